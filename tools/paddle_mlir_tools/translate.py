"""Write a program in another format."""

import argparse

import paddle_mlir
from paddle_mlir_tools.command import Parser, output


def translate(args: argparse.Namespace) -> None:
    text = str(paddle_mlir.load(args.program, args.params))
    with output(args.output) as file:
        file.write(text.encode())


def main() -> None:
    parser = Parser("pd-translate", __doc__, reads_stdin=True)
    parser.add_argument("--to", required=True, choices=["mlir"], help="the format to write")
    parser.add_argument("-o", dest="output", default="-", metavar="OUT", help="the file to write")
    parser.run(translate)

"""Write a program in another format."""

import argparse

import paddle_mlir
from paddle_mlir.formats.saving import FORMATS, render
from paddle_mlir_tools.command import Parser, output, read_source


def translate(args: argparse.Namespace) -> None:
    if args.builtin_spelling and args.to != "pir":
        raise paddle_mlir.Error("--builtin-spelling is for --to pir")
    program = read_source(args).parse()
    if args.to == "json" and args.output != "-":
        paddle_mlir.save(program, args.output, "json")
        return
    text = render(program, args.to, args.builtin_spelling)
    with output(args.output) as file:
        file.write(text.encode())


def main() -> None:
    parser = Parser("pd-translate", __doc__, reads_stdin=True)
    parser.add_argument("--to", required=True, choices=FORMATS, help="the format to write")
    parser.add_argument(
        "-o",
        dest="output",
        default="-",
        metavar="OUT",
        help="the file to write; JSON gets its weights beside it, and may go to a folder",
    )
    parser.add_argument(
        "--builtin-spelling",
        action="store_true",
        help="write PIR text as in 2024, with builtin.tensor<...> and typed attributes",
    )
    parser.run(translate)

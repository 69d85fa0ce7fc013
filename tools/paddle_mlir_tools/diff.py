"""Name the first layer at which two programs, or two devices, give different results."""

import argparse
import sys

import paddle_mlir
from paddle_mlir import Error
from paddle_mlir.target.options import DEVICES
from paddle_mlir_tools.command import Parser, read_program
from paddle_mlir_tools.feeds import add_input_flags, feed


def diff(args: argparse.Namespace) -> None:
    program = read_program(args)
    # What the program is compared with has the same cut and shapes, but does not get the passes.
    changes = {"program": args.other or args.program, "pass_pipeline": []}
    changes["params"] = args.other_params or args.params
    if args.program == changes["program"] == "-":
        if args.pass_pipeline:
            raise Error("standard input can be read only once; name a file")
        other = program
    else:
        other = read_program(argparse.Namespace(**vars(args) | changes))
    # A program that was read without weights is most likely the other one, rewritten.
    program.parameters = {**other.parameters, **program.parameters}
    other.parameters = {**program.parameters, **other.parameters}
    is_same = not (args.other or args.other_params or args.pass_pipeline)
    default = "reference" if is_same and args.device != "reference" else args.device
    devices = (args.device, args.other_device or default)
    inputs = feed(args, paddle_mlir.compile(program, args.device), "pd-diff")
    divergence = paddle_mlir.first_divergence(program, other, inputs, devices, args.tolerance)
    print(divergence or f"the outputs agree on {devices[0]} and {devices[1]}")
    if divergence:
        sys.stdout.flush()
        sys.exit(1)


def main() -> None:
    parser = Parser("pd-diff", __doc__)
    parser.add_argument("other", nargs="?", help="the program that gives the expected values")
    parser.add_argument("--other-params", metavar="FILE", help="its weights, if they differ")
    add_input_flags(parser)
    parser.add_argument("--device", default="cpu", help=", ".join(DEVICES))
    parser.add_argument(
        "--other-device", help="by default the same, or reference if the programs are the same"
    )
    parser.run(diff)

"""Quantise a program to int8, calibrated on a few typical inputs."""

import argparse

import paddle_mlir
from paddle_mlir.ir.function_io import named_inputs
from paddle_mlir.ir.program import entry_block
from paddle_mlir.quantization import Report
from paddle_mlir.quantization.quantizer import DEFAULT_MAX_ERROR
from paddle_mlir.target.cpu import CPUS
from paddle_mlir_tools.arrays import by_name, read_arrays
from paddle_mlir_tools.command import Parser, read_program
from paddle_mlir_tools.feeds import share


def quantize(args: argparse.Namespace) -> None:
    program = read_program(args)
    names = list(dict(named_inputs(entry_block(program.main()))))
    feeds = [by_name(list(arrays), names) for arrays in args.inputs]
    reports: list[Report] = []
    options = {"max_error": args.max_error, "cpu": args.cpu, "report": reports.append}
    paddle_mlir.save(paddle_mlir.quantize(program, feeds, **options), args.output)
    print(*reports)
    for name, reason in reports[0].left if args.list else ():
        print(f"{name}: {reason}")


def main() -> None:
    parser = Parser("pd-quantize", __doc__)
    parser.add_argument(
        "--inputs",
        action="append",
        required=True,
        type=read_arrays,
        metavar="IN",
        help="one run's inputs: IN.npz by name, or IN.npy for an only input; repeatable",
    )
    parser.add_argument(
        "-o", dest="output", required=True, metavar="OUT", help="a folder/, or a file in any format"
    )
    parser.add_argument(
        "--max-error",
        type=share,
        default=DEFAULT_MAX_ERROR,
        metavar="SHARE",
        help="the mean error allowed on those inputs, as a share of the results' mean size",
    )
    parser.add_argument("--cpu", default="host", help=f"the target: host, {', '.join(CPUS)}")
    parser.add_argument("--list", action="store_true", help="name each layer left in float32")
    parser.run(quantize)

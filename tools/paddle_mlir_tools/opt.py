"""Run passes on a program, in the order given, and print it as MLIR."""

import argparse
import sys

import paddle_mlir
from paddle_mlir.pipelines import pass_summaries
from paddle_mlir_tools.command import Parser, output

_OWN_FLAGS = ("--help", "--params", "--mlir-print-debuginfo")


def optimize(args: argparse.Namespace) -> None:
    program = paddle_mlir.load(args.program, args.params)
    paddle_mlir.run_pipeline(program, ",".join(args.pass_pipeline))
    text = program.module.operation.get_asm(enable_debug_info=args.mlir_print_debuginfo)
    with output(args.output) as file:
        file.write(text.encode())


def _as_pipeline(argument: str) -> str:
    """Any flag that is not the tool's own names a pass, ours or upstream's."""
    flag, _, options = argument.partition("=")
    if not flag.startswith("--") or flag in ("--", "--pass-pipeline", *_OWN_FLAGS):
        return argument
    return f"--pass-pipeline={flag[2:]}" + (f"{{{options}}}" if options else "")


def main() -> None:
    parser = Parser("pd-opt", __doc__, reads_stdin=True)
    parser.add_argument("-o", dest="output", default="-", metavar="OUT", help="the file to write")
    parser.add_argument(
        "--pass-pipeline",
        action="append",
        default=[],
        metavar="TEXT",
        help="passes, as for mlir-opt",
    )
    parser.add_argument("--mlir-print-debuginfo", action="store_true", help="print locations")
    listing = "\n".join(
        f"  --{name}\n      {summary}" for name, summary in pass_summaries().items()
    )
    parser.epilog = (
        f"passes, as --NAME or --NAME='OPTION=VALUE ...'; upstream's work too:\n{listing}"
    )
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.run(optimize, [_as_pipeline(argument) for argument in sys.argv[1:]])

"""Compile a model, run it, and print or save its outputs, or time it."""

import argparse
import sys
import time

import numpy as np

import paddle_mlir
from paddle_mlir import Error, Model
from paddle_mlir.target.cpu import CPUS
from paddle_mlir.target.options import DEVICES
from paddle_mlir_tools import timing
from paddle_mlir_tools.arrays import read_arrays, write_outputs
from paddle_mlir_tools.command import Parser, edits, output, read_program
from paddle_mlir_tools.description import describe
from paddle_mlir_tools.expectations import check_outputs
from paddle_mlir_tools.feeds import add_input_flags, feed


def run(args: argparse.Namespace) -> None:
    if args.describe:
        print(describe(read_program(args)))
        return
    expected = read_arrays(args.expect) if args.expect else None
    keeps_outputs = args.output or args.expect
    is_timed = args.benchmark or args.profile or args.trace
    start = time.perf_counter()
    model = _model(args)
    compiled = time.perf_counter()
    if args.save_compiled:
        model.save(args.save_compiled)
        if not (args.inputs or keeps_outputs or is_timed):
            return
    if keeps_outputs and model.inputs and not args.inputs:
        raise Error(f"give --inputs an .npz file that holds {', '.join(map(repr, model.inputs))}")
    inputs = feed(args, model, "pd-run")
    ready = time.perf_counter()
    outputs = list(zip(model.output_names, model.run(inputs), strict=True))
    ran = time.perf_counter() - ready
    # An .npz file holds dense arrays only.
    outputs = [(name, x.toarray() if hasattr(x, "toarray") else x) for name, x in outputs]
    if args.output:
        write_outputs(args.output, outputs)
    if expected is not None:
        print(*check_outputs(outputs, expected, args.expect, args.tolerance), sep="\n")
    if not (keeps_outputs or is_timed):
        for name, array in outputs:
            print(f"{name}: {array.dtype}{list(array.shape)}")
            print(np.array2string(array, threshold=200))
    verb = "loaded" if args.compiled else "compiled"
    print(f"{verb} in {compiled - start:.2f} s, ran in {1e3 * ran:.2f} ms", file=sys.stderr)
    if args.benchmark:
        print(timing.summary(timing.benchmark(model, inputs)))
    if args.profile or args.trace:
        runs = timing.profile(model, inputs)
        if args.profile:
            print(timing.table(runs))
        if args.trace:
            with output(args.trace) as file:
                file.write(timing.chrome_trace(runs[-1]).encode())


def _model(args: argparse.Namespace) -> Model:
    if not args.compiled:
        return paddle_mlir.compile(
            read_program(args), args.device, args.threads, args.cpu, args.tf32
        )
    if args.params or edits(args) or (args.device, args.cpu) != ("cpu", "host"):
        raise Error("with --compiled, the file decides the program, the weights and the device")
    return paddle_mlir.load_compiled(args.program, args.threads)


def main() -> None:
    parser = Parser("pd-run", __doc__)
    parser.add_argument("--describe", action="store_true", help="list inputs, outputs and ops")
    add_input_flags(parser)
    parser.add_argument("--expect", metavar="REF", help="fail unless the outputs match this file")
    parser.add_argument("--output", metavar="OUT", help="OUT.npz, or OUT.npy for an only output")
    parser.add_argument("--save-compiled", metavar="FILE", help="save the compiled model")
    parser.add_argument(
        "--compiled",
        action="store_true",
        help="run the machine code of such a file, if you trust it",
    )
    parser.add_argument("--device", default="cpu", help=", ".join(DEVICES))
    parser.add_argument("--tf32", action="store_true", help="on a GPU, use the tensor cores")
    parser.add_argument("--threads", type=int, metavar="N", help="by default, all usable cores")
    parser.add_argument("--cpu", default="host", help=f"the target: host, {', '.join(CPUS)}")
    parser.add_argument("--benchmark", action="store_true", help="time runs for about a second")
    parser.add_argument("--profile", action="store_true", help="list the kernels, slowest first")
    parser.add_argument("--trace", metavar="OUT.json", help="save a Chrome trace of one run")
    parser.run(run)

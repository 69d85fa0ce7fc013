"""Compile a model, run it, and print or save its outputs, or time it."""

import argparse
import sys
import time

import numpy as np

import paddle_mlir
from paddle_mlir import Error, Model
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.target.cpu import CPUS
from paddle_mlir_tools import timing
from paddle_mlir_tools.arrays import by_name, read_inputs, write_outputs
from paddle_mlir_tools.command import Parser, edits, output, read_program
from paddle_mlir_tools.description import describe


def run(args: argparse.Namespace) -> None:
    if args.describe:
        print(describe(read_program(args)))
        return
    given = [each for argument in args.inputs for each in read_inputs(argument)]
    start = time.perf_counter()
    model = _model(args)
    compiled = time.perf_counter()
    if args.save_compiled:
        model.save(args.save_compiled)
        if not (args.inputs or args.output or args.benchmark or args.profile or args.trace):
            return
    inputs = by_name(given, list(model.inputs))
    if not args.inputs and model.inputs:
        names = ", ".join(map(repr, model.inputs))
        if args.output:
            raise Error(f"give --inputs an .npz file that holds {names}")
        print(f"pd-run: there is no --inputs, so {names} will be random", file=sys.stderr)
        inputs = {name: _random(*type) for name, type in model.inputs.items()}
    ready = time.perf_counter()
    outputs = list(zip(model.output_names, model.run(inputs), strict=True))
    ran = time.perf_counter() - ready
    # An .npz file holds dense arrays only.
    outputs = [(name, x.toarray() if hasattr(x, "toarray") else x) for name, x in outputs]
    if args.output:
        write_outputs(args.output, outputs)
    elif not (args.profile or args.trace or args.benchmark):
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


def _random(shape: tuple[int, ...], dtype: DType) -> Array:
    """A batch of one. Other dynamic sizes are 32, which networks that halve an image can take."""
    sizes = [size if size >= 0 else 32 if axis else 1 for axis, size in enumerate(shape)]
    try:
        return np.random.default_rng(0).uniform(0, 2, sizes).astype(dtype)
    except (MemoryError, ValueError):
        raise Error(f"there is not enough memory for an input of the shape {sizes}") from None


def main() -> None:
    parser = Parser("pd-run", __doc__)
    parser.add_argument("--describe", action="store_true", help="list inputs, outputs and ops")
    parser.add_argument(
        "--inputs",
        action="append",
        default=[],
        metavar="IN",
        help="IN.npz with inputs by name, NAME=IN.npy, or IN.npy for an only input; repeatable",
    )
    parser.add_argument("--output", metavar="OUT", help="OUT.npz, or OUT.npy for an only output")
    parser.add_argument("--save-compiled", metavar="FILE", help="save the compiled model")
    parser.add_argument(
        "--compiled",
        action="store_true",
        help="run the machine code of such a file, if you trust it",
    )
    parser.add_argument("--device", default="cpu", help="cpu, gpu or gpu-emulator")
    parser.add_argument("--tf32", action="store_true", help="on a GPU, use the tensor cores")
    parser.add_argument("--threads", type=int, metavar="N", help="by default, all usable cores")
    parser.add_argument("--cpu", default="host", help=f"the target: host, {', '.join(CPUS)}")
    parser.add_argument("--benchmark", action="store_true", help="time runs for about a second")
    parser.add_argument("--profile", action="store_true", help="list the kernels, slowest first")
    parser.add_argument("--trace", metavar="OUT.json", help="save a Chrome trace of one run")
    parser.run(run)

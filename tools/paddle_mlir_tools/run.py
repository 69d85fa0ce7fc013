"""Compile a model, run it, and print or save its outputs, or time it."""

import argparse
import sys
import time
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

import paddle_mlir
from paddle_mlir.target.cpu import CPUS
from paddle_mlir_tools import timing
from paddle_mlir_tools.command import Parser, output, read_program, write_npz


def run(args: argparse.Namespace) -> None:
    program = read_program(args)
    inputs = _read_npz(args.inputs) if args.inputs else {}
    start = time.perf_counter()
    model = paddle_mlir.compile(program, args.device, args.threads, args.cpu)
    compiled = time.perf_counter()
    if not args.inputs and model.inputs:
        names = ", ".join(map(repr, model.inputs))
        if args.output:
            raise paddle_mlir.Error(f"give --inputs an .npz file that holds {names}")
        print(f"pd-run: there is no --inputs, so {names} will be random", file=sys.stderr)
        inputs = {name: _random(*type) for name, type in model.inputs.items()}
    ready = time.perf_counter()
    outputs = list(zip(model.output_names, model.run(inputs), strict=True))
    ran = time.perf_counter() - ready
    # An .npz file holds dense arrays only.
    outputs = [(name, x.toarray() if hasattr(x, "toarray") else x) for name, x in outputs]
    if args.output:
        write_npz(args.output, outputs)
    elif not (args.profile or args.trace or args.benchmark):
        for name, array in outputs:
            print(f"{name}: {array.dtype}{list(array.shape)}")
            print(np.array2string(array, threshold=200))
    print(f"compiled in {compiled - start:.2f} s, ran in {1e3 * ran:.2f} ms", file=sys.stderr)
    if args.benchmark:
        print(timing.summary(timing.benchmark(model, inputs)))
    if args.profile or args.trace:
        runs = timing.profile(model, inputs)
        if args.profile:
            print(timing.table(runs))
        if args.trace:
            with output(args.trace) as file:
                file.write(timing.chrome_trace(runs[-1]).encode())


def _random(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A batch of one. Other dynamic sizes are 32, which networks that halve an image can take."""
    sizes = [size if size >= 0 else 32 if axis else 1 for axis, size in enumerate(shape)]
    return np.random.default_rng(0).uniform(0, 2, sizes).astype(dtype)


def _read_npz(name: str) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(name), np.load(name) as archive:
            return dict(archive)
    except OSError as error:
        raise paddle_mlir.Error(f"{name}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise paddle_mlir.Error(f"{name}: cannot read it as an .npz file: {error}") from None


def main() -> None:
    parser = Parser("pd-run", __doc__)
    parser.add_argument("--inputs", metavar="IN.npz", help="the inputs, by name")
    parser.add_argument("--output", metavar="OUT.npz", help="save the outputs, by name")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, metavar="N", help="by default, all usable cores")
    parser.add_argument("--cpu", default="host", help=f"the target: host, {', '.join(CPUS)}")
    parser.add_argument("--benchmark", action="store_true", help="time runs for about a second")
    parser.add_argument("--profile", action="store_true", help="list the kernels, slowest first")
    parser.add_argument("--trace", metavar="OUT.json", help="save a Chrome trace of one run")
    parser.run(run)

"""The inputs of a run, as the command line gives them."""

import argparse
import math
import sys

import numpy as np

from paddle_mlir import Error, Model
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir_tools.arrays import by_name, read_arrays


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--inputs",
        action="append",
        default=[],
        type=read_arrays,
        metavar="IN",
        help="IN.npz with inputs by name, NAME=IN.npy, or IN.npy for an only input; repeatable",
    )
    parser.add_argument(
        "--tolerance",
        type=share,
        metavar="SHARE",
        help="the error allowed in floats, as a share of the largest magnitude expected",
    )


def feed(args: argparse.Namespace, model: Model, command: str) -> dict[str, Array]:
    """With no --inputs they are random, and the user is told."""
    if args.inputs or not model.inputs:
        return by_name([each for file in args.inputs for each in file], list(model.inputs))
    names = ", ".join(map(repr, model.inputs))
    print(f"{command}: there is no --inputs, so {names} will be random", file=sys.stderr)
    return {name: _random(*type) for name, type in model.inputs.items()}


def share(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def _random(shape: tuple[int, ...], dtype: DType) -> Array:
    """A batch of one. Other dynamic sizes are 32, which networks that halve an image can take."""
    sizes = [size if size >= 0 else 32 if axis else 1 for axis, size in enumerate(shape)]
    try:
        return np.random.default_rng(0).uniform(0, 2, sizes).astype(dtype)
    except (MemoryError, ValueError):
        raise Error(f"there is not enough memory for an input of the shape {sizes}") from None

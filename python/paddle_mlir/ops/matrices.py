"""What the ops of linear algebra share. The last two axes of a tensor are those of its matrices."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arithmetic import past_diagonal
from paddle_mlir.ops.matmul import matmul, transposed
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.complex_parts import conjugate, real_dtype
from paddle_mlir.prims.elementwise import require_full_width


def require_matrices(x: Tensor) -> Dim:
    """Returns the length of their diagonal."""
    require_full_width(x.dtype)
    is_valid = x.rank >= 2 and real_dtype(x.dtype) in (FLOAT32, FLOAT64)
    require(is_valid, f"{x.type} does not hold matrices of floats")
    return dims.minimum(*x.shape[-2:])


def require_square(x: Tensor) -> None:
    require_matrices(x)
    require(Condition(x.shape[-2], "==", x.shape[-1]), f"{x.type} does not hold square matrices")


@contextmanager
def reporting(message: str) -> Iterator[None]:
    """Inside a host function, give a failure of LAPACK's this message."""
    try:
        yield
    except np.linalg.LinAlgError:
        raise Error(message) from None


def adjoint(x: Tensor) -> Tensor:
    return conjugate(transposed(x))


def product(first: Tensor, *others: Tensor) -> Tensor:
    for each in others:
        first = matmul(first, each, transpose_x=False, transpose_y=False)
    return first


def identity(rows: Dim, columns: Dim, dtype: DType) -> Tensor:
    row, column = dims.indices((rows, columns))
    return prims.convert(prims.equal(prims.iota((rows, columns), row - column), 0), dtype)


def with_diagonal(x: Tensor, diagonal: prims.Operand) -> Tensor:
    """`diagonal` broadcasts to `x`."""
    return prims.select(prims.equal(past_diagonal(x), 0), diagonal, x)


def diagonal_of(x: Tensor) -> Tensor:
    """Of square matrices."""
    return prims.reindex(x, x.shape[:-1], lambda *at: (*at, at[-1]))


def as_rows(x: Tensor) -> Tensor:
    """Each vector on the last axis as a matrix of one row."""
    return prims.reshape(x, (*x.shape[:-1], 1, x.shape[-1]))


def as_columns(x: Tensor) -> Tensor:
    return prims.reshape(x, (*x.shape, 1))


def cut(x: Tensor, axis: int, count: Dim) -> tuple[Tensor, Tensor]:
    """The first rows (axis -2) or columns (axis -1), and the others."""
    axis += x.rank
    rest = prims.take_range(x, axis, count, x.shape[axis] - count)
    return prims.take_range(x, axis, 0, count), rest

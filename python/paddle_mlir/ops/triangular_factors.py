"""The Cholesky, QR and LU factorisations, as host functions. Primitives give the gradients."""

import math

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, INT32, INT64, Array, DType
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.arithmetic import logical_and, tril
from paddle_mlir.ops.matmul import transposed
from paddle_mlir.ops.matrices import (
    adjoint,
    as_columns,
    cut,
    product,
    reporting,
    require_matrices,
    require_square,
    with_diagonal,
)
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.ops.solvers import substituted, system_gradients, triangle
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.complex_parts import conjugate, real_dtype


def _over_adjoint(x: Tensor, upper_factor: Tensor) -> Tensor:
    """`x` times the inverse of the adjoint of an upper triangle."""
    return adjoint(substituted(upper_factor, adjoint(x), upper=True))


@prims.host_function("cholesky_factors")
def _cholesky_factors(x: Array) -> tuple[Array]:
    with reporting("a matrix is not positive definite"):
        return (np.linalg.cholesky(x),)


@opaque
def cholesky(x: Tensor, *, upper: bool) -> Tensor:
    # Only the triangle of `x` in which the factor will lie is read.
    require_square(x)
    source = adjoint(x) if upper else x
    lower: Tensor = prims.call(_cholesky_factors, [source], [source.type])[0]
    return adjoint(lower) if upper else lower


@op
def cholesky_grad(out: Tensor, out_grad: Tensor, *, upper: bool) -> Tensor:
    require_square(out)
    top, lower_grad = (out, adjoint(out_grad)) if upper else (adjoint(out), out_grad)
    inner = product(top, lower_grad)
    halved = with_diagonal(tril(inner, diagonal=0), inner * 0.5)
    grad = _over_adjoint(substituted(top, halved, upper=True), top)
    return (grad + adjoint(grad)) * 0.5


@prims.host_function("qr_factors")
def _qr_factors(x: Array, *, mode: str) -> tuple[Array, ...]:
    if mode == "r":
        return np.empty(0, x.dtype), np.asarray(np.linalg.qr(x, "r"))
    return tuple(np.linalg.qr(x, "complete" if mode == "complete" else "reduced"))


@opaque
def qr(x: Tensor, *, mode: str) -> tuple[Tensor, ...]:
    one_of("mode", mode, "reduced", "complete", "r")
    diagonal = require_matrices(x)
    *batch, rows, columns = x.shape
    inner = rows if mode == "complete" else diagonal
    shapes = (0,) if mode == "r" else (*batch, rows, inner), (*batch, inner, columns)
    types = [TensorType(each, x.dtype) for each in shapes]
    return tuple(prims.call(_qr_factors, [x], types, mode=mode))


@op
def qr_grad(
    x: Tensor, q: Tensor, r: Tensor, q_grad: Tensor, r_grad: Tensor, *, mode: str
) -> Tensor:
    diagonal = require_matrices(x)
    require(mode != "r", "the mode 'r' has no gradient")
    is_unique = Condition(q.shape[-1], "==", diagonal)
    require(is_unique, "the complete factors of a tall matrix have no gradient")
    # The first columns of a wide matrix decide Q. The others are Q times the rest of R.
    (r, _), (r_grad, rest_grad) = cut(r, -1, diagonal), cut(r_grad, -1, diagonal)
    q_grad = q_grad + product(cut(x, -1, diagonal)[1], adjoint(rest_grad))
    inner = product(r, adjoint(r_grad)) - product(adjoint(q_grad), q)
    below = tril(inner, diagonal=-1)
    real_part = prims.convert(inner, real_dtype(x.dtype))
    hermitian = with_diagonal(below + adjoint(below), real_part)
    first_grad = _over_adjoint(q_grad + product(q, hermitian), r)
    return prims.concatenate([first_grad, product(q, rest_grad)], x.rank - 1)


@prims.host_function("lu_factors")
def _lu_factors(x: Array) -> tuple[Array, ...]:
    """LAPACK's getrf, which NumPy does not offer. Crout's order makes each step two products."""
    *batch, rows, columns = x.shape
    count, diagonal = math.prod(batch), min(rows, columns)
    lu, each = x.reshape(count, rows, columns).copy(), np.arange(count)
    pivots, infos = np.empty((count, diagonal), INT32), np.zeros(count, INT32)
    for n in range(diagonal):
        at, before, after = slice(n, n + 1), slice(0, n), slice(n + 1, None)
        lu[:, n:, at] -= lu[:, n:, before] @ lu[:, before, at]
        best = n + np.argmax(np.abs(lu[:, n:, n].real) + np.abs(lu[:, n:, n].imag), axis=1)
        lu[each, n], lu[each, best] = lu[each, best], lu[each, n]
        lu[:, at, after] -= lu[:, at, before] @ lu[:, before, after]
        lu[:, after, at] *= 1 / np.where(lu[:, at, at] == 0, 1, lu[:, at, at])
        # Both count from 1. The info is the position of the first zero on the diagonal.
        pivots[:, n] = best + 1
        infos[(lu[:, n, n] == 0) & (infos == 0)] = n + 1
    return lu.reshape(x.shape), pivots.reshape(*batch, diagonal), infos.reshape(batch)


@opaque
def lu(x: Tensor, *, pivot: bool) -> tuple[Tensor, ...]:
    require(pivot, "pivot must be true, as in Paddle on a CPU")
    diagonal, batch = require_matrices(x), x.shape[:-2]
    types = [x.type, TensorType((*batch, diagonal), INT32), TensorType(batch, INT32)]
    return tuple(prims.call(_lu_factors, [x], types))


def _permutation(pivots: Tensor, rows: Dim, dtype: DType) -> Tensor:
    """The matrices P of `P @ L @ U`. Step n of the factorisation swapped row n with `pivots[n]`."""
    require(pivots.rank >= 1 and pivots.dtype.kind == "i", f"{pivots.type} does not hold pivots")
    *batch, count = pivots.shape
    require(Condition(rows, ">=", count), f"{pivots.type} has more pivots than there are rows")
    partners = prims.convert(pivots, INT64) - 1
    is_valid = logical_and(partners >= 0, partners < rows)
    partners = prims.check(partners, is_valid, "a pivot is not from 1 to the number of rows")
    numbers = prims.iota((rows,), dims.indices((rows,))[0])

    def swap(step: Tensor, places: Tensor) -> list[Tensor]:
        other = as_columns(prims.gather(partners, step, len(batch)))
        moved = prims.select(prims.equal(places, other), step, places)
        return [step + 1 < count, step + 1, prims.select(prims.equal(places, step), other, moved)]

    first, places = prims.known(0, INT64), prims.broadcast_to(numbers, (*batch, rows))
    _, places = prims.while_loop(first < count, [first, places], swap)
    return prims.convert(prims.equal(as_columns(places), numbers), dtype)


def _unpacked(lu: Tensor) -> list[Tensor]:
    diagonal = require_matrices(lu)
    lower = triangle(cut(lu, -1, diagonal)[0], upper=False, is_unit=True)
    return [lower, triangle(cut(lu, -2, diagonal)[0], upper=True)]


@op
def lu_unpack(
    x: Tensor, y: Tensor, *, unpack_ludata: bool, unpack_pivots: bool
) -> tuple[Tensor, ...]:
    nothing, factors = prims.zeros((0,), FLOAT32), _unpacked(x)
    permutation = _permutation(y, x.shape[-2], x.dtype) if unpack_pivots else nothing
    return permutation, *(factors if unpack_ludata else [nothing, nothing])


@op
def lu_unpack_grad(
    x: Tensor,
    y: Tensor,
    l: Tensor,  # noqa: E741  It is Paddle's name.
    u: Tensor,
    pmat: Tensor,
    l_grad: Tensor,
    u_grad: Tensor,
) -> Tensor:
    return vjp(_unpacked, [x], [l_grad, u_grad])[0]


@op
def lu_grad(x: Tensor, out: Tensor, pivots: Tensor, out_grad: Tensor) -> Tensor:
    diagonal = require_matrices(out)

    def blocks(whole: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The square at the corner, and what is right of it and below it. One of those is empty."""
        top, bottom = cut(whole, -2, diagonal)
        return *cut(top, -1, diagonal), cut(bottom, -1, diagonal)[0]

    (square, right, below), (grad, right_grad, below_grad) = blocks(out), blocks(out_grad)
    lower, upper = _unpacked(square)
    right_grad = substituted(adjoint(lower), right_grad, upper=True)
    below_grad = _over_adjoint(below_grad, upper)
    lower_grad = tril(grad - product(right_grad, adjoint(right)), diagonal=-1)
    upper_grad = triangle(grad - product(adjoint(below), below_grad), upper=True)
    inner = tril(product(adjoint(lower), lower_grad), diagonal=-1)
    inner += triangle(product(upper_grad, adjoint(upper)), upper=True)
    grad = _over_adjoint(substituted(adjoint(lower), inner, upper=True), upper)
    top = prims.concatenate([grad, right_grad], out.rank - 1)
    bottom = prims.pad(below_grad, out.rank - 1, 0, right.shape[-1])
    permutation = _permutation(pivots, out.shape[-2], out.dtype)
    return product(permutation, prims.concatenate([top, bottom], out.rank - 2))


def _lu_solved(b: Tensor, lu: Tensor, permutation: Tensor, trans: str) -> Tensor:
    if trans == "N":
        forward = substituted(lu, product(transposed(permutation), b), upper=False, is_unit=True)
        return substituted(lu, forward, upper=True)
    lu = transposed(lu) if trans == "T" else adjoint(lu)
    forward = substituted(lu, b, upper=False)
    return product(permutation, substituted(lu, forward, upper=True, is_unit=True))


@opaque
def lu_solve(b: Tensor, lu: Tensor, pivots: Tensor, *, trans: str) -> Tensor:
    require_square(lu)
    require_matrices(b)
    permutation = _permutation(pivots, lu.shape[-1], lu.dtype)
    return _lu_solved(b, lu, permutation, one_of("trans", trans, "N", "T", "C"))


@op
def lu_solve_grad(
    b: Tensor, lu: Tensor, pivots: Tensor, out: Tensor, out_grad: Tensor, *, trans: str
) -> tuple[Tensor, Tensor]:
    require_square(lu)
    permutation = _permutation(pivots, lu.shape[-1], lu.dtype)

    def matrix_of(lu: Tensor) -> Tensor:
        matrix = product(permutation, *_unpacked(lu))
        if trans == "N":
            return matrix
        return transposed(matrix) if trans == "T" else adjoint(matrix)

    factors = conjugate(lu) if trans == "T" else lu
    back = _lu_solved(out_grad, factors, permutation, "C" if trans == "N" else "N")
    lu_grad, b_grad = system_gradients(matrix_of, lu, b, out, back)
    return b_grad, lu_grad

"""Systems of linear equations. Host functions solve them, and primitives give the gradients."""

from collections.abc import Callable

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT64, INT32, Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.arithmetic import as_scalar, tril, triu
from paddle_mlir.ops.matmul import transposed
from paddle_mlir.ops.matrices import (
    adjoint,
    as_columns,
    product,
    reporting,
    require_matrices,
    require_square,
    with_diagonal,
)
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.complex_parts import conjugate


def _solution_type(matrix: Tensor, right: Tensor) -> TensorType:
    """Their batches broadcast."""
    require_matrices(matrix)
    message = f"{right.type} cannot be the right side for {matrix.type}"
    require(right.rank >= 2 and right.dtype == matrix.dtype, message)
    require(Condition(matrix.shape[-2], "==", right.shape[-2]), message)
    batch = prims.broadcast_shapes(matrix.shape[:-2], right.shape[:-2])
    return TensorType((*batch, matrix.shape[-1], right.shape[-1]), right.dtype)


def system_gradients(
    matrix_of: Callable[[Tensor], Tensor], factor: Tensor, right: Tensor, out: Tensor, back: Tensor
) -> tuple[Tensor, ...]:
    """Those of `factor` and `right`, where `matrix_of(factor) @ out` is `right`.

    `back` solves the adjoint system for the gradient of `out`.
    """
    return tuple(vjp(lambda a, b: [b - product(matrix_of(a), out)], [factor, right], [back]))


@prims.host_function("solutions")
def _solutions(x: Array, y: Array) -> tuple[Array]:
    with reporting("a matrix is not invertible"):
        return (np.linalg.solve(x, y),)


def solved(x: Tensor, y: Tensor) -> Tensor:
    require_square(x)
    return prims.call(_solutions, [x, y], [_solution_type(x, y)])[0]


def _holds_vectors(x: Tensor, y: Tensor) -> bool:
    """Paddle takes `y` for vectors if it is one, or if its shape is that of `x` less an axis."""
    if y.rank == 1 or y.rank != x.rank - 1:
        return y.rank == 1
    conditions = [Condition(a, "==", b) for a, b in zip(x.shape[:-1], y.shape, strict=True)]
    if any(each.decide() is False for each in conditions):
        return False
    for each in conditions:
        require(each, f"{y.type} must hold a vector for each matrix of {x.type}")
    return True


@opaque
def solve(x: Tensor, y: Tensor) -> Tensor:
    if not _holds_vectors(x, y):
        return solved(x, y)
    out = solved(x, as_columns(y))
    return prims.reshape(out, out.shape[:-1])


@op
def solve_grad(x: Tensor, y: Tensor, out: Tensor, out_grad: Tensor) -> tuple[Tensor, Tensor]:
    right = y
    if _holds_vectors(x, y):
        right, out, out_grad = map(as_columns, (y, out, out_grad))
    x_grad, y_grad = system_gradients(lambda x: x, x, right, out, solved(adjoint(x), out_grad))
    return x_grad, prims.reshape(y_grad, y.shape)


@prims.host_function("substitutions")
def _substitutions(x: Array, y: Array, *, upper: bool, is_unit: bool) -> tuple[Array]:
    """As in BLAS, a zero on the diagonal gives infinities and no error."""
    size = x.shape[-1]
    shape = (*np.broadcast_shapes(x.shape[:-2], y.shape[:-2]), *y.shape[-2:])
    out = np.broadcast_to(y, shape).copy()
    for n in reversed(range(size)) if upper else range(size):
        row, solved = slice(n, n + 1), slice(n + 1, size) if upper else slice(0, n)
        out[..., row, :] -= x[..., row, solved] @ out[..., solved, :]
        if not is_unit:
            out[..., row, :] /= x[..., row, row]
    return (out,)


def substituted(x: Tensor, y: Tensor, *, upper: bool, is_unit: bool = False) -> Tensor:
    """Solve for one triangle of `x`. If it `is_unit`, its diagonal counts as ones."""
    require_square(x)
    types = [_solution_type(x, y)]
    return prims.call(_substitutions, [x, y], types, upper=upper, is_unit=is_unit)[0]


def triangle(x: Tensor, *, upper: bool, is_unit: bool = False) -> Tensor:
    part = (triu if upper else tril)(x, diagonal=0)
    return with_diagonal(part, 1) if is_unit else part


@opaque
def triangular_solve(
    x: Tensor, y: Tensor, *, upper: bool, transpose: bool, unitriangular: bool
) -> Tensor:
    require_square(x)
    matrix = transposed(x) if transpose else x
    return substituted(matrix, y, upper=upper != transpose, is_unit=unitriangular)


@op
def triangular_solve_grad(
    x: Tensor,
    y: Tensor,
    out: Tensor,
    out_grad: Tensor,
    *,
    upper: bool,
    transpose: bool,
    unitriangular: bool,
) -> tuple[Tensor, ...]:
    def matrix_of(x: Tensor) -> Tensor:
        part = triangle(x, upper=upper, is_unit=unitriangular)
        return transposed(part) if transpose else part

    back = triangular_solve(
        conjugate(x), out_grad, upper=upper, transpose=not transpose, unitriangular=unitriangular
    )
    return system_gradients(matrix_of, x, y, out, back)


@opaque
def cholesky_solve(x: Tensor, y: Tensor, *, upper: bool) -> Tensor:
    # Here `y` is the factor, and `x` the right side.
    require_square(y)
    lower = adjoint(y) if upper else y
    return substituted(adjoint(lower), substituted(lower, x, upper=False), upper=True)


@op
def cholesky_solve_grad(
    x: Tensor, y: Tensor, out: Tensor, out_grad: Tensor, *, upper: bool
) -> tuple[Tensor, Tensor]:
    def matrix_of(y: Tensor) -> Tensor:
        lower = triangle(adjoint(y) if upper else y, upper=False)
        return product(lower, adjoint(lower))

    back = cholesky_solve(out_grad, y, upper=upper)
    y_grad, x_grad = system_gradients(matrix_of, y, x, out, back)
    return x_grad, y_grad


@prims.host_function("least_squares")
def _least_squares(
    x: Array, y: Array, rcond: Array, *, driver: str, residual_rank: int
) -> tuple[Array, ...]:
    """All of LAPACK's drivers find the shortest of the best solutions, so one SVD serves."""
    if not np.isfinite(x).all():
        raise Error("a matrix is not finite")
    with reporting("the singular values did not converge"):
        u, s, vh = np.linalg.svd(x, full_matrices=False)
    rows, columns = x.shape[-2:]
    if driver == "gels":
        counts = s > 0
        if not counts.all():
            raise Error("the driver 'gels' needs matrices of full rank")
    else:
        counts = s > s[..., :1] * (rcond if rcond >= 0 else np.finfo(x.dtype).eps)
    weights = np.where(counts, 1 / s, 0)[..., None]
    solution = vh.conj().mT @ (weights * (u.conj().mT @ y))
    residuals = np.square(np.abs(x @ solution - y)).sum(-2)
    if driver == "gelsy" or rows <= columns or not counts.all():
        residuals = np.empty((0, *residuals.shape[1:residual_rank]), x.dtype)
    return solution, residuals, counts.sum(-1, dtype=INT32), s


@opaque
def lstsq(x: Tensor, y: Tensor, rcond: Tensor, *, driver: str) -> tuple[Tensor, ...]:
    one_of("driver", driver, "gels", "gelsd", "gelss", "gelsy")
    diagonal, solution = require_matrices(x), _solution_type(x, y)
    require(x.dtype.kind == "f", f"{x.type} must hold real floats")
    batch = prims.unify(x.shape[:-2], y.shape[:-2], f"the batches of {x.type} and {y.type} differ")
    is_tall = Condition(x.shape[-2], ">=", x.shape[-1] + 1).decide()
    residuals = (*batch, y.shape[-1])
    if driver == "gelsy" or is_tall is False:
        residuals = (0,)
    elif driver != "gels" or is_tall is None:
        # There are none unless the run finds tall matrices of full rank.
        residuals = (prims.unknown_size(), *residuals[1:])
    types = [
        solution,
        TensorType(residuals, x.dtype),
        TensorType(batch, INT32),
        TensorType((*batch, diagonal), x.dtype),
    ]
    operands = [x, y, as_scalar(rcond, FLOAT64)]
    return tuple(
        prims.call(_least_squares, operands, types, driver=driver, residual_rank=len(residuals))
    )

"""Singular values and eigenvalues, which LAPACK finds through NumPy, and what follows from them."""

import numpy as np
from numpy.linalg import _umath_linalg as routines

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import INT64, Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.matmul import transposed
from paddle_mlir.ops.matrices import (
    adjoint,
    as_columns,
    as_rows,
    cut,
    diagonal_of,
    product,
    require_matrices,
    require_square,
    with_diagonal,
)
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.ops.solvers import solved
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.complex_parts import conjugate, real_dtype


def _lapack(routine: np.ufunc, x: Array) -> tuple[Array, ...]:
    """NumPy's public functions compute in float64, where many vectors get the other sign.

    The routines under them keep the dtype, as Paddle does. They report a failure as a NaN.
    """
    if not np.isfinite(x).all():
        raise Error("a matrix is not finite")  # LAPACK may never return from an infinity.
    results = routine(x)
    results = results if isinstance(results, tuple) else (results,)
    if any(np.isnan(each).any() for each in results):
        raise Error("the factorisation did not converge")
    return results


@prims.host_function("singular_values")
def _singular_values(x: Array) -> tuple[Array, ...]:
    return _lapack(routines.svd, x)


@prims.host_function("singular_vectors")
def _singular_vectors(x: Array, *, full_matrices: bool) -> tuple[Array, ...]:
    return _lapack(routines.svd_f if full_matrices else routines.svd_s, x)


@opaque
def svdvals(x: Tensor) -> Tensor:
    diagonal = require_matrices(x)
    types = [TensorType((*x.shape[:-2], diagonal), real_dtype(x.dtype))]
    return prims.call(_singular_values, [x], types)[0]


@opaque
def svd(x: Tensor, *, full_matrices: bool) -> tuple[Tensor, ...]:
    diagonal = require_matrices(x)
    *batch, rows, columns = x.shape
    types = [
        TensorType((*batch, rows, rows if full_matrices else diagonal), x.dtype),
        TensorType((*batch, diagonal), real_dtype(x.dtype)),
        TensorType((*batch, columns if full_matrices else diagonal, columns), x.dtype),
    ]
    return tuple(prims.call(_singular_vectors, [x], types, full_matrices=full_matrices))


def _over_gaps(x: Tensor, values: Tensor) -> Tensor:
    """`x[i, j] / (values[j] - values[i])` off the diagonal, and 0 on it and where `x` is 0."""
    quotient = x / (as_rows(values) - as_columns(values))
    return with_diagonal(prims.select(prims.equal(x, 0), 0, quotient), 0)


@op
def svdvals_grad(x: Tensor, s_grad: Tensor) -> Tensor:
    u, _, vh = svd(x, full_matrices=False)
    return product(u * as_rows(s_grad), vh)


@op
def svd_grad(
    x: Tensor,
    u: Tensor,
    vh: Tensor,
    s: Tensor,
    u_grad: Tensor | None,
    vh_grad: Tensor | None,
    s_grad: Tensor | None,
) -> Tensor:
    # The vectors that only complete a basis are arbitrary, so they pass no gradient on.
    diagonal = require_matrices(x)
    u, v = (cut(each, -1, diagonal)[0] for each in (u, adjoint(vh)))

    def through(vectors: Tensor, grad: Tensor, others: Tensor) -> Tensor:
        """What comes back through the left vectors. The right ones are those of the adjoint."""
        grad = cut(grad, -1, diagonal)[0]
        inside = product(adjoint(vectors), grad)
        skew = inside - adjoint(inside)
        # The diagonal is imaginary. It turns a pair of vectors, so each side has half of it.
        outside = grad - product(vectors, inside - (skew - with_diagonal(skew, 0)) * 0.25)
        scaled = prims.select(prims.equal(outside, 0), 0, outside / as_rows(s))
        rotation = product(vectors, _over_gaps(skew, s * s) * as_rows(s))
        return product(rotation + scaled, adjoint(others))

    grad = prims.zeros(x.shape, x.dtype)
    if s_grad is not None:
        grad = product(u * as_rows(prims.convert(s_grad, s.dtype)), adjoint(v))
    if u_grad is not None:
        grad += through(u, u_grad, v)
    if vh_grad is not None:
        grad += adjoint(through(v, adjoint(vh_grad), u))
    return grad


def _complex(dtype: DType) -> DType:
    return np.result_type(dtype, np.complex64)


@prims.host_function("eigenvalues")
def _eigenvalues(x: Array) -> tuple[Array, ...]:
    return tuple(each.astype(_complex(x.dtype)) for each in _lapack(routines.eigvals, x))


@prims.host_function("eigenvectors")
def _eigenvectors(x: Array) -> tuple[Array, ...]:
    return tuple(each.astype(_complex(x.dtype)) for each in _lapack(routines.eig, x))


@opaque
def eigvals(x: Tensor) -> Tensor:
    require_square(x)
    # Paddle gives LAPACK the transpose, which has the same values in another order.
    types = [TensorType(x.shape[:-1], _complex(x.dtype))]
    return prims.call(_eigenvalues, [transposed(x)], types)[0]


@opaque
def eig(x: Tensor) -> tuple[Tensor, ...]:
    require_square(x)
    types = [TensorType(each, _complex(x.dtype)) for each in (x.shape[:-1], x.shape)]
    return tuple(prims.call(_eigenvectors, [x], types))


@op
def eig_grad(
    out_w: Tensor, out_v: Tensor, out_w_grad: Tensor | None, out_v_grad: Tensor | None
) -> Tensor:
    require_square(out_v)
    inner = prims.zeros(out_v.shape, out_v.dtype)
    if out_v_grad is not None:
        # Each vector has the length 1, so the part of its gradient that lies along it is lost.
        lengthening = diagonal_of(product(adjoint(out_v), out_v_grad))
        along = out_v * as_rows(prims.convert(lengthening, real_dtype(out_v.dtype)))
        inner = _over_gaps(product(adjoint(out_v), out_v_grad - along), conjugate(out_w))
    if out_w_grad is not None:
        inner = with_diagonal(inner, as_rows(out_w_grad))
    return solved(adjoint(out_v), product(inner, adjoint(out_v)))


@prims.host_function("hermitian_eigenvalues")
def _hermitian_eigenvalues(x: Array, *, triangle: str) -> tuple[Array, ...]:
    if triangle == "L":
        return _lapack(routines.eigvalsh_lo, np.tril(x))
    return _lapack(routines.eigvalsh_up, np.triu(x))


@prims.host_function("hermitian_eigenvectors")
def _hermitian_eigenvectors(x: Array, *, triangle: str) -> tuple[Array, ...]:
    if triangle == "L":
        return _lapack(routines.eigh_lo, np.tril(x))
    return _lapack(routines.eigh_up, np.triu(x))


@opaque
def eigh(x: Tensor, *, UPLO: str) -> tuple[Tensor, ...]:
    require_square(x)
    types = [TensorType(x.shape[:-1], real_dtype(x.dtype)), x.type]
    triangle = one_of("the triangle", UPLO, "L", "U")
    return tuple(prims.call(_hermitian_eigenvectors, [x], types, triangle=triangle))


@opaque
def eigvalsh(x: Tensor, *, uplo: str, is_test: bool) -> tuple[Tensor, ...]:
    if not is_test:
        return eigh(x, UPLO=uplo)
    require_square(x)
    types = [TensorType(x.shape[:-1], real_dtype(x.dtype))]
    triangle = one_of("the triangle", uplo, "L", "U")
    return tuple(prims.call(_hermitian_eigenvalues, [x], types, triangle=triangle))


@op
def eigh_grad(out_w: Tensor, out_v: Tensor, out_w_grad: Tensor, out_v_grad: Tensor) -> Tensor:
    require_square(out_v)
    inner = _over_gaps(product(adjoint(out_v), out_v_grad), out_w)
    grad = product(out_v, with_diagonal(inner, as_rows(out_w_grad)), adjoint(out_v))
    return (grad + adjoint(grad)) * 0.5


@op
def eigvalsh_grad(eigenvectors: Tensor, eigenvalues_grad: Tensor) -> Tensor:
    require_square(eigenvectors)
    return product(eigenvectors * as_rows(eigenvalues_grad), adjoint(eigenvectors))


def _rounding(x: Tensor) -> Tensor:
    """The share of a matrix's largest singular value below which one may be mere rounding."""
    require_matrices(x)
    dtype = real_dtype(x.dtype)
    return prims.scalar(dims.maximum(*x.shape[-2:]), dtype) * float(np.finfo(dtype).eps)


def _rank(x: Tensor, atol: Tensor, rtol: Tensor, hermitian: bool) -> Tensor:
    """The tolerances broadcast with the batch."""
    values = prims.absolute(eigvalsh(x, uplo="L", is_test=True)[0]) if hermitian else svdvals(x)
    atol, rtol = (as_columns(prims.convert(each, values.dtype)) for each in (atol, rtol))
    largest = prims.reduce("maximum", values, (values.rank - 1,))
    counts = prims.convert(values > prims.maximum(atol, rtol * largest), INT64)
    return prims.reshape(prims.reduce("add", counts, (counts.rank - 1,)), counts.shape[:-1])


@opaque(stops_gradient=True)
def matrix_rank_tol(
    x: Tensor, atol_tensor: Tensor, *, use_default_tol: bool, hermitian: bool
) -> Tensor:
    rtol = _rounding(x) if use_default_tol else prims.known(0, atol_tensor.dtype)
    return _rank(x, atol_tensor, rtol, hermitian)


@opaque(stops_gradient=True)
def matrix_rank(x: Tensor, *, tol: float, use_default_tol: bool, hermitian: bool) -> Tensor:
    atol = prims.known(0 if use_default_tol else tol, real_dtype(x.dtype))
    return matrix_rank_tol(x, atol, use_default_tol=use_default_tol, hermitian=hermitian)


@opaque(stops_gradient=True)
def matrix_rank_atol_rtol(
    x: Tensor, atol: Tensor, rtol: Tensor | None, *, hermitian: bool
) -> Tensor:
    if rtol is None:
        # As in Paddle, an absolute tolerance this close to 0 counts as not given.
        rtol = prims.select(prims.absolute(atol) < 1e-15, _rounding(x), 0)
    return _rank(x, atol, rtol, hermitian)

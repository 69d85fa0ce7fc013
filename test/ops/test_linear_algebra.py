from functools import partial

import numpy as np
import paddle
import pytest
from paddle import _C_ops as C
from paddle import linalg

from oracle import check, compiled, f32, given, sampled_table, table, typed
from paddle_mlir import Error

f64, c128 = partial(typed, "float64"), partial(typed, "complex128")
N = (2, 1)


def regular(x):
    return x + 5 * paddle.eye(x.shape[-1]).astype(x.dtype)


def determinants(x):
    x = regular(x)
    powers = [linalg.matrix_power(x, n) for n in (-2, 0, 1, 5)]
    return [linalg.det(x), paddle.inverse(x), C.slogdet(x), *C.slogdet_v2(x), *powers]


def systems(x, y):
    x = regular(x)
    factor = linalg.cholesky(x @ x.mT)
    return [
        factor,
        linalg.solve(x, y),
        linalg.cholesky_solve(y, factor),
        linalg.triangular_solve(x, y),
        linalg.lu_solve(y, *linalg.lu(x)),
        C.lstsq(y, y * y, 1e-12, "gelsy")[0],
    ]


def factors(x):
    lu, pivots, infos = linalg.lu(x, get_infos=True)
    return [*linalg.svd(x), *linalg.qr(x), lu, pivots, infos, *linalg.lu_unpack(lu, pivots)]


def eigenvalues(x):
    return [*linalg.eig(x), linalg.eigvals(x), *linalg.eigh(x), C.eigvalsh(x, "U", True)[0]]


def ranks(x, tolerance):
    return [
        C.svdvals(x),
        C.matrix_rank(x, 0.0, True, False),
        C.matrix_rank_tol(x, tolerance, False, False),
        C.matrix_rank_atol_rtol(x, tolerance, None, False),
    ]


def other_ranks(x, tolerance):
    return [
        C.matrix_rank(x, 1.0, False, True),
        C.matrix_rank_tol(x, tolerance, True, True),
        C.matrix_rank_atol_rtol(x, tolerance * 0, None, False),
        C.matrix_rank_atol_rtol(x, tolerance * 0, tolerance / 4, False),
    ]


def triangles(x, y):
    flags = [(True, True, False), (False, False, True), (False, True, True), (False, False, False)]
    return [C.triangular_solve(regular(x), y, *each) for each in flags]


def least_squares(x, y):
    return [*C.lstsq(x, y, 1e-9, "gels")[:2], *C.lstsq(x, y, 1e-9, "gelsd")]


def gradients_of(function):
    """Those of the sum of the results' squared magnitudes, each with a weight of its own."""

    def run(*inputs):
        for each in inputs:
            each.stop_gradient = False
        results = function(*inputs)
        results = results if isinstance(results, list | tuple) else [results]
        loss = sum((each.abs().flatten().cumsum() ** 2).sum() for each in results)
        return paddle.static.gradients([loss], list(inputs))

    return run


test_op = table(
    determinants=(determinants, f32(2, 3, 3)),
    systems=(systems, f64(2, 4, 4), f64(2, 4, 3)),
    factors=(factors, f64(N, 4, 3)),
    eigenvalues=(eigenvalues, f64(N, 4, 4)),
    ranks=(ranks, f64(N, 3, 5), given(1.5, "float64")),
)

test_variant = sampled_table(
    one_determinant=(determinants, f64(5, 5)),
    complex_determinants=(determinants, c128(2, 3, 3)),
    singular_determinants=(lambda x: [C.slogdet(x), C.det(x)], given([[1, 2], [2, 4]])),
    dynamic_factors=(factors, f64((4, 2, 3), (3, 5, 3))),
    complex_factors=(factors, c128(N, 2, 3, 4)),
    narrow_factors=(factors, f32(3, 2)),
    narrow_eigenvalues=(eigenvalues, f32(3, 3)),
    narrow_complex=(lambda x: [*eigenvalues(x), *factors(x)], typed("complex64", 3, 3)),
    complete_factors=(
        lambda x: [*linalg.svd(x, True), *linalg.qr(x, "complete"), C.qr(x, "r")[1]],
        f64(N, (5, 2), 3),
    ),
    singular_lu=(lambda x: C.lu(x, True), given([[[1, 2], [2, 4]], [[0, 0], [0, 0]]])),
    complex_eigenvalues=(eigenvalues, c128(N, 3, 3)),
    eigenvalues_for_training=(lambda x: C.eigvalsh(x, "L", False)[0], f64((3, 5), (3, 5))),
    other_ranks=(other_ranks, f64(2, 4, 4), given([0.5, 2], "float64")),
    deficient_ranks=(ranks, given([[1, 2, 3], [2, 4, 6]]), given(1e-4)),
    triangles=(triangles, f64(2, 1, 3, 3), f64(4, 3, N)),
    complex_triangles=(triangles, c128(3, 3), c128(N, 3, 2)),
    upper_cholesky=(
        lambda x, y: [C.cholesky(regular(x), True), C.cholesky_solve(y, regular(x), True)],
        f64(N, 3, 3, high=1, low=-1),
        f64(3, 2),
    ),
    vectors=(
        lambda x, v, w: [C.solve(regular(x), v), C.solve(regular(x), w), C.solve(x[0], w.T)],
        *(f64(2, 3, 3), f64(3), f64(2, 3)),
    ),
    transposed_lu_solve=(
        lambda x, y: [C.lu_solve(y, *linalg.lu(x), trans) for trans in "NT"],
        *(c128(2, 4, 4), c128(2, 4, 2)),
    ),
    tall_least_squares=(least_squares, f64(2, 5, 3), f64(2, 5, 2)),
    dynamic_least_squares=(least_squares, f64((5, 2, 3), 3), f64((5, 2, 3), 2)),
    deficient_least_squares=(
        lambda x, y: C.lstsq(x, y, 1e-5, "gelss")[:3],
        *(given([[1, 2], [2, 4], [3, 6]]), f32(3, 1)),
    ),
    empty_spectra=(lambda x: [*C.svd(x, False), *C.lu(x, True)[:2]], f32((0, 2), 3, 2)),
    empty=(lambda x: [C.det(x), C.inverse(x), *C.slogdet_v2(x), *C.qr(x, "reduced")], f32(0, 0)),
)

GRADIENTS = {
    "svd": (linalg.svd, f64(2, 4, 3)),
    "qr": (linalg.qr, f64(3, 4)),
    "lu": (lambda x: linalg.lu(x)[0], f64(4, 3)),
    "eig": (linalg.eig, c128(3, 3)),
    "eig_of_real": (linalg.eig, f64(3, 3)),
    "eigh": (linalg.eigh, f64(3, 3)),
    "cholesky": (lambda x: linalg.cholesky(regular(x)), f64(3, 3)),
    "cholesky_solve": (
        lambda x, y: linalg.cholesky_solve(x, regular(y).tril()),
        f64(3, 2),
        f64(3, 3),
    ),
    "solve": (linalg.solve, f64(N, 3, 3), f64(3)),
    "triangular_solve": (linalg.triangular_solve, f64(3, 3), f64(3, 2)),
    "lu_solve": (lambda x, y: linalg.lu_solve(y, *linalg.lu(x)), f64(3, 3), f64(3, 2)),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", GRADIENTS)
def test_gradient(name):
    function, *inputs = GRADIENTS[name]
    check(gradients_of(function), *inputs, tolerance=1e-9)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (paddle.inverse, r"pd_op\.inverse: a matrix is not invertible"),
        (lambda x: linalg.solve(x, x), r"pd_op\.solve: a matrix is not invertible"),
        (linalg.cholesky, r"pd_op\.cholesky: a matrix is not positive definite"),
        (lambda x: linalg.svd(x / (x - x)), r"pd_op\.svd: a matrix is not finite"),
        (lambda x: linalg.lu_unpack(x, 3 * x[0].astype("int32")), "a pivot is not from 1"),
    ],
)
def test_a_matrix_that_does_not_suit(function, message):
    with pytest.raises(Error, match=message):
        compiled(function, f32(2, 2)).run({"x0": np.ones((2, 2), np.float32)})

"""Products, norms and factorisations."""

import numpy as np

from gradient_cases import M, V, constant, each
from paddle_mlir import pd_op as op

SPREAD = {"axis": [1], "keepdim": False, "unbiased": True, "correction": 1.0}

PRODUCTS = {
    **each("legacy_matmul", (2, 4, 3), (4, 5), transpose_x=True, transpose_y=False, alpha=0.5),
    **each("matmul_with_flatten", (2, 3, 2), (6, 2, 2), x_num_col_dims=1, y_num_col_dims=1),
    **each("dot", M, M),
    **each("mv", M, (4,)),
    **each("kron", M, (2,)),
    **each("addmm", V, M, (4, 5), beta=0.5, alpha=2.0),
    **each("baddbmm", (1, 3, 1), (2, 3, 4), (2, 4, 5), beta=0.5, alpha=2.0),
    **each("linear_v2", (2, 3, 4), (5, 4), V, transpose_weight=True),
    **each("bilinear", M, (3, 2), (5, 4, 2), (1, 5)),
    "multi_dot": (lambda *x: op.multi_dot(list(x)), (3,), M, (4, 5), V),
}

NORMS = {
    **each("l1_norm", M),
    "angle": (lambda x: op.angle(op.as_complex(x)), (3, 2)),
    **each("dist", M, (4,), p=3.0),
    **each("var std", M, **SPREAD),
    **each("nansum", M, axis=[0], dtype=None, keepdim=False),
    "frobenius_norm": (lambda x: op.frobenius_norm(x, [1], keep_dim=False, reduce_all=False), M),
}


def regular(x):
    size = x.type.shape[-1]
    return op.add(x, constant(5 * np.eye(size), "float64"))


def gram(x):
    return regular(op.matmul(x, x, transpose_y=True))


def squares(values):
    """Vectors whose sign, or complex phase, is arbitrary."""
    return [op.square(op.abs(each)) for each in values]


def pairs(values):
    return [op.as_real(each) if "complex" in str(each.type) else each for each in values]


def with_complex(**cases):
    """Each case, and the same on complex matrices, which come and go as pairs of floats."""

    def on_pairs(function):
        return lambda *x: pairs(function(*map(op.as_complex, x)))

    return cases | {
        f"complex_{name}": (on_pairs(function), *((*shape, 2) for shape in shapes))
        for name, (function, *shapes) in cases.items()
    }


def lu_solve(trans):
    pivots = [[2, 3, 3], [3, 2, 3]]
    return (
        lambda b, lu: [op.lu_solve(b, lu, constant(pivots, "int32"), trans=trans)],
        (2, 3, 2),
        SQUARES,
    )


def triangular_solve(*flags):
    return lambda x, y: [op.triangular_solve(x, y, *flags)], (3, 3), (2, 3, 4)


def singular(x):
    u, s, vh = op.svd(x, False)
    return [*squares([u, vh]), s, op.matmul(u, vh)]


def hermitian(x):
    return op.add(x, op.conj(op.transpose(x, [0, 2, 1])))


SQUARES = (2, 3, 3)

SYSTEMS = {
    "cholesky": (lambda x: [op.cholesky(gram(x), each) for each in (False, True)], SQUARES),
    "cholesky_solve": (
        lambda x, y: [op.cholesky_solve(x, regular(y), each) for each in (False, True)],
        M,
        SQUARES,
    ),
    "solve": (lambda x, y, v: [op.solve(x, y), op.solve(x, v)], SQUARES, M, (3,)),
    **with_complex(
        determinants=(lambda x: [op.det(x), op.slogdet(x), *op.slogdet_v2(x)], SQUARES),
        powers=(lambda x: [op.inverse(x), *(op.matrix_power(x, n) for n in (-2, 0, 5))], SQUARES),
        upper=triangular_solve(True, False, False),
        unit=triangular_solve(False, True, True),
        lu_solve_n=lu_solve("N"),
        lu_solve_t=lu_solve("T"),
    ),
}

FACTORS = {
    "svdvals": (op.svdvals, M),
    "eig_of_real": (lambda x: pairs([op.eig(x)[0]]), SQUARES),
    **with_complex(
        tall_qr=(lambda x: list(op.qr(x, "reduced")), (4, 3)),
        wide_qr=(lambda x: list(op.qr(x, "complete")), (2, 3, 4)),
        tall_lu=(lambda x: [op.lu(x, True)[0]], (2, 4, 3)),
        wide_lu=(lambda x: list(op.lu_unpack(*op.lu(x, True)[:2], True, True)[1:]), M),
        tall_svd=(singular, (2, 4, 3)),
        wide_svd=(singular, M),
        eig=(lambda x: squares(op.eig(x)), SQUARES),
        eigh=(lambda x: squares(op.eigh(hermitian(x), "U")), SQUARES),
        eigvalsh=(lambda x: [op.eigvalsh(hermitian(x), "L", False)[0]], SQUARES),
    ),
}

UNARY = (op.abs, op.acosh, op.asin, op.atan, op.exp, op.log, op.softsign, op.sqrt, op.tanh)

COMPLEX = {
    "unary": (lambda x: pairs([each(op.as_complex(x)) for each in UNARY]), (5, 2)),
    "power": (lambda *x: pairs([op.elementwise_pow(*map(op.as_complex, x))]), (5, 2), (5, 2)),
    "product": (lambda x: pairs([op.prod(op.as_complex(x), [1], False, False)]), (3, 4, 2)),
}

CASES = {
    "products_of_matrices": PRODUCTS,
    "norms": NORMS,
    "complex_functions": COMPLEX,
    "linear_systems": SYSTEMS,
    "factorisations": FACTORS,
}

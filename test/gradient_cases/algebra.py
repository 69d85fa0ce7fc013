"""Products, norms and factorisations."""

from gradient_cases import M, V, each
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

CASES = {"products_of_matrices": PRODUCTS, "norms": NORMS}

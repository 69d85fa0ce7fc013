import numpy as np
import paddle
from paddle import _C_ops as C

from oracle import f32, given, sampled_table, table, typed

N = (3, 1, 40)


def norms(x, y):
    return [
        C.l1_norm(x),
        C.frobenius_norm(x, [0, 2], True, False),
        paddle.dist(x, y),
        C.nansum(x.log(), [0], None, False),
        C.var(x, [0, 1], False, True, 1.0),
        C.std(x, [-1], True, False, 0.0),
        C.variance(x, [1], False),
    ]


def distances(x, y):
    return [paddle.dist(x, y, p) for p in (0, 1, 2.5, -1, np.inf, -np.inf)]


def corrections(x):
    return [f(x, [0], False, True, c) for f in (C.var, C.std) for c in (0.0, 1.5, 3.0, 4.0)]


def gradients_at_ties(x):
    x.stop_gradient = False
    norms = [C.frobenius_norm(x, [1], False, False), C.std(x, [1], False, True, 1.0)]
    norms += [paddle.dist(x, paddle.zeros([3]), p) for p in (0, 1, 2, np.inf, -np.inf)]
    return paddle.static.gradients(norms, [x])


test_op = table(norms=(norms, f32(N, 4, 5), f32(4, 1)))

test_variant = sampled_table(
    distances=(distances, typed("float64", N, 4), typed("float64", 4)),
    empty_distances=(distances, f32((0, 2), 4), f32(4)),
    corrections=(corrections, typed("float64", (3, 1, 0), 2)),
    scalars=(
        lambda x: [C.var(x, [], True, True, 1.0), C.nansum(x, [], None, True), paddle.dist(x, -x)],
        f32(),
    ),
    nansum_dtypes=(
        lambda x, n: [C.nansum(x, [], paddle.int32, False), C.nansum(n, [-1], None, True)],
        given([1.5, np.nan, 1.6]),
        typed("int32", N, 3),
    ),
    empty_norms=(
        lambda x: [
            paddle.logsumexp(x, 0),
            *(C.p_norm(x, p, 0, 1e-12, False, False) for p in (np.inf, -np.inf, -1.0, 2.0)),
        ],
        f32((0, 2), 3),
    ),
    einsum_onto_a_diagonal=(lambda x: paddle.einsum("ij->jiij", x), f32((2, 1), 3)),
    gradients_at_ties=(gradients_at_ties, given([[0, 0, 0], [1, 1, -1]])),
    whole_frobenius=(lambda x: C.frobenius_norm(x, [0], False, True), f32(N, 3)),
)

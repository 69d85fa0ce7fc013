"""The ops that index, sort and scan, and those on graphs and sequences."""

from gradient_cases import M, constant, each
from paddle_mlir import pd_op as op

SOURCES, TARGETS = [0, 1, 2, 0, 1], [2, 2, 0, 0, 2]
POOLS = ("SUM", "MEAN", "MAX", "MIN")


def first(function, *arguments, **options):
    return lambda x: function(x, *arguments, **options)[0], M


def with_zeros(x):
    return op.multiply(x, constant([[1, 0, 1, 1], [1, 0, 0, 1], [1, 1, 1, 1]], "float64"))


def edges():
    return constant(SOURCES), constant(TARGETS)


def segments(x):
    return [op.segment_pool(x, constant([0, 8, 8]), pool) for pool in POOLS]


def from_nodes(x):
    return [op.send_u_recv(x, *edges(), reduce_op=pool) for pool in POOLS]


def from_edges(x, y):
    return [op.send_ue_recv(x, y, *edges(), message_op="MUL", reduce_op=each) for each in POOLS]


CASES = {
    "scatters": {
        "scatter_nd_add": (lambda x, y: op.scatter_nd_add(x, constant([[2], [0], [2]]), y), M, M),
        "index_add": (lambda x, y: op.index_add(x, constant([3, 3]), y, 1), M, (3, 2)),
        "repeat_interleave_with_tensor_index": (
            lambda x: op.repeat_interleave_with_tensor_index(x, constant([2, 0, 7]), 0),
            M,
        ),
    },
    "scans and medians": {
        **each("cumprod", M, dim=1, exclusive=True, reverse=True),
        "cumprod_of_zeros": (lambda x: op.cumprod(with_zeros(x), 1), M),
        **each("logcumsumexp", M, axis=0),
        "logcumsumexp_exclusive": (
            lambda x: op.exp(op.logcumsumexp(x, 1, exclusive=True, reverse=True)),
            M,
        ),
        "cummax": first(op.cummax, 0),
        "cummin": first(op.cummin, 1),
        "mode": first(op.mode),
        "median": first(op.median, [1]),
        "nanmedian": first(op.nanmedian, [0], False, "min"),
    },
    "graphs": {
        "segment_pool": (segments, M),
        "send_u_recv": (from_nodes, M),
        "send_ue_recv": (from_edges, M, (5, 2, 1)),
        "send_uv": (lambda x, y: op.send_uv(x, y, *edges(), "MUL"), M, (3, 1)),
    },
}

"""The ops that index, sort and scan, and those on graphs and sequences."""

from functools import partial

from gradient_cases import M, constant, each
from paddle_mlir import pd_op as op

SOURCES, TARGETS = [0, 1, 2, 0, 1], [2, 2, 0, 0, 0]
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


def strided(function, *arguments):
    return function(*arguments, [2, 4], [0, 1], [3, -1, 2, 1], [32], 0)


def rows():
    return [constant([2, 0])]


def ctc(x):
    labels = constant([[1, 1], [2, 0], [3, 3]], "int32")
    return op.warpctc(x, labels, constant([5, 3, 2]), constant([2, 1, 2]))


def transducer(x):
    integers = ([[1, 1], [2, 0]], [4, 2], [2, 1])
    return op.warprnnt(x, *(constant(each, "int32") for each in integers))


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
    "diagonals and views": {
        **each("diagonal trace fill_diagonal", M, offset=1),
        "fill_diagonal_tensor": (
            lambda x: op.fill_diagonal_tensor(x, constant([1, 2], "float64"), -1),
            M,
        ),
        "partial_concat": (lambda *x: op.partial_concat(x, 1, 2), M, M),
        "partial_sum": (lambda *x: op.partial_sum(x, 1), M, M),
        "multiplex": (lambda *x: op.multiplex(x, constant([[1], [0], [1]])), M, M),
        "crop": (lambda x: op.crop(x, [2, -1], [1, 2]), M),
        "reverse": (lambda x: op.reverse(x, [1]), M),
        "view_shape": (lambda x: op.view_shape(x, [2, 6]), M),
        "legacy_reshape": (lambda x: op.legacy_reshape(x, [2, 6]), M),
        "trans_layout": (lambda x: op.trans_layout(x, [1, 0]), M),
        "lookup_table": (lambda x: op.lookup_table(x, constant([[2], [0], [2]])), M),
        "get": (lambda x: strided(op.index_elementwise_get, x, rows()), M),
        "put": (lambda x: strided(op.index_elementwise_put, x, rows(), 3.0), M),
        "put_with_tensor": (
            lambda x, y: strided(op.index_elementwise_put_with_tensor, x, rows(), y),
            M,
            (4,),
        ),
    },
    "sequences": {
        "warpctc": (ctc, (5, 3, 4)),
        "warprnnt": (transducer, (2, 4, 3, 3)),
        "gru_unit": (op.gru_unit, (3, 6), (3, 2), (2, 6), (1, 6)),
        "gru_unit_without_bias": (partial(op.gru_unit, origin_mode=True), (3, 6), (3, 2), (2, 6)),
    },
}

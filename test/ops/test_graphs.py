import numpy as np
import paddle
import pytest
from paddle import geometric

import paddle_mlir
from oracle import compiled, f32, given, sampled_table, table, typed

EDGES = (9, 2)
NODES = f32((6, 4), 5)
POOLS = ("sum", "mean", "max", "min")


def ids(*shape, high=4, dtype="int64"):
    return typed(dtype, *shape, low=0, high=high)


def segments(x, steps, pools=POOLS):
    return [getattr(geometric, f"segment_{pool}")(x, steps.cumsum(0)) for pool in pools]


def from_nodes(size=None):
    return lambda x, *edges: [geometric.send_u_recv(x, *edges, pool, size) for pool in POOLS]


def from_edges(message):
    return lambda *inputs: [geometric.send_ue_recv(*inputs, message, pool) for pool in POOLS]


test_op = table(
    segment_pool=(lambda *x: segments(*x, ["mean"]), f32(EDGES, 5), ids(EDGES, high=3)),
    messages=(
        lambda x, y, *edges: [
            geometric.send_u_recv(x, *edges),
            geometric.send_ue_recv(x, y, *edges, "mul", "max"),
            geometric.send_uv(x, x, *edges),
        ],
        NODES,
        f32(EDGES, 1),
        ids(EDGES),
        ids(EDGES),
    ),
    reindex_graph=(
        geometric.reindex_graph,
        given([7, 2, 9], "int64"),
        ids(12, high=12),
        given([5, 0, 7], "int32"),
    ),
)

test_variant = sampled_table(
    each_segment_pool=(segments, f32(EDGES, 2, 3), ids(EDGES, high=3)),
    segments_of_integers=(segments, typed("int32", 20, low=-9, high=9), ids(20, high=2)),
    segments_of_empty_rows=(segments, f32(3, 0), ids(3)),
    send_u_recv=(from_nodes(), NODES, ids(EDGES), ids(EDGES)),
    send_u_recv_without_edges=(from_nodes(), NODES, ids((0, 1)), ids((0, 1))),
    send_u_recv_of_integers=(
        from_nodes(7),
        typed("int64", 4, low=-9, high=9),
        ids(9, 1, dtype="int32"),
        ids(9, 1, dtype="int32"),
    ),
    out_size_from_data=(
        lambda x, at, n: [geometric.send_u_recv(x, at, at, "mean", size) for size in (n, -n)],
        NODES,
        ids(EDGES),
        given([8], "int32"),
    ),
    send_ue_recv=(from_edges("add"), NODES, f32(EDGES, 3, 1), ids(EDGES), ids(EDGES)),
    send_ue_recv_of_vectors=(from_edges("div"), f32(4), f32(9, low=1), ids(9), ids(9)),
    send_uv=(
        lambda *inputs: [geometric.send_uv(*inputs, each) for each in ("sub", "mul")],
        f32((6, 4), 1, 3),
        f32((6, 4), 2, 1),
        ids(EDGES),
        ids(EDGES),
    ),
    reindex_several_kinds_of_edge=(
        lambda x, a, b, m, n: geometric.reindex_heter_graph(x, [a, b], [m, n]),
        given([3, 1, 3], "int32"),
        ids(4, high=9, dtype="int32"),
        ids(30, high=40, dtype="int32"),
        given([1, 1, 2], "int32"),
        given([0, 20, 10], "int32"),
    ),
)


def test_unsorted_segments_are_an_error():
    model = compiled(paddle.geometric.segment_sum, f32(2), ids(2))
    with pytest.raises(paddle_mlir.Error, match="must be sorted"):
        model.run({"x0": np.ones(2, "float32"), "x1": np.array([1, 0])})

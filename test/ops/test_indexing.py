import paddle
import pytest
from paddle import _C_ops as ops

from oracle import check, check_built, f32, given, sampled_table, table, typed
from paddle_mlir import pd_op

X = f32((4, 7), 5, 11)


def ids(*shape, low=-4, high=4, dtype="int64"):
    return typed(dtype, *shape, low=low, high=high)


def put(reduce, include_self=True):
    return lambda x, at, new: ops.put_along_axis(x, at, new, 1, reduce, include_self)


test_op = table(
    gather=(lambda x, at: [paddle.gather(x, at, axis) + 1 for axis in (0, 1, -1)], X, ids((6, 1))),
    gather_by_a_column=(paddle.gather, X, ids(3, 1, dtype="int32")),
    gather_by_a_scalar=(paddle.gather, X, ids()),
    index_select=(lambda x, at: paddle.index_select(x, at, 2), X, ids((20, 3))),
    index_select_by_a_column=(paddle.index_select, X, ids((3, 2), 1)),
    gather_nd=(lambda x, a, b: [x.gather_nd(a), x.gather_nd(b)], X, ids(2, (9, 1), 2), ids(13, 3)),
    gather_nd_without_coordinates=(paddle.gather_nd, X, ids(2, 0)),
    take_along_axis=(
        lambda x, at: [ops.take_along_axis(x, at, axis) for axis in (0, 1, 2)],
        X,
        ids(3, 2, 9, low=0, high=2),
    ),
    take_from_the_end=(lambda x, at: ops.take_along_axis(x, at, 1), f32(3, 4), ids(3, 4)),
    index_sample=(paddle.index_sample, f32((3, 1), 9), ids((3, 1), 19, low=0, high=9)),
    scatter=(
        lambda x, at, new: [paddle.scatter(x, at, new, mode) for mode in (True, False)],
        X,
        ids((6, 2), low=0),
        f32((6, 2), 5, 11),
    ),
    scatter_into_a_vector=(paddle.scatter, f32(9), given([3, -1, 3], "int32"), f32(3)),
    scatter_nd_add_and_index_add=(
        lambda x, at, new: [
            paddle.scatter_nd_add(x, at, new[:, 0]),
            paddle.index_add(x, at[:, 0], 0, new),
        ],
        X,
        ids((6, 2), 2),
        f32((6, 2), 5, 11),
    ),
    multiplex=(
        lambda x, at: paddle.multiplex([x, -x, x * x], at),
        X,
        ids((4, 5), 1, low=0, high=3, dtype="int32"),
    ),
    put_along_axis=(
        lambda *all: [put(each)(*all) for each in ("assign", "add", "mul", "amax", "amin", "mean")],
        X,
        ids(3, 7, 9, low=0),
        f32(3, 7, 9),
    ),
    mean_of_integers_rounds_down=(put("mean"), ids(3, 4, low=-9), ids(3, 7), ids(3, 7, low=-9)),
    put_along_axis_without_self=(
        lambda *all: [put(each, False)(*all) for each in ("add", "mul", "amax", "mean")],
        X,
        ids(3, 7, 9, low=0),
        f32(3, 7, 9),
    ),
    index_put_by_a_mask=(
        lambda x, row, one: [
            paddle.index_put(x, (x[:, :, 0] > 0,), row, True),
            paddle.index_put(x, (x > 0,), one),
            paddle.index_put(x, (x > 0,), 2 * x.masked_select(x > 0)),
        ],
        X,
        f32(11),
        f32(1),
    ),
    index_put_by_a_mask_and_indices=(
        lambda x, mask, at, new: paddle.index_put(x, (at, mask), new),
        X,
        given([1, 0, 0, 1, 1], "bool"),
        given([3, -1, 0], "int64"),
        f32(3, 11),
    ),
    index_put_accumulates_bools=(
        lambda x, at, new: paddle.index_put(x > 0, (at,), new > 0, True),
        f32(4, 5),
        ids(6),
        f32(6, 5),
    ),
    index_put=(
        lambda x, a, b, new: [paddle.index_put(x, (a, b), new, mode) for mode in (True, False)],
        X,
        given([0, -1, 2], "int64"),
        given([4, 1, -2], "int64"),
        f32(11),
    ),
)


def read_and_write(x, at, new):
    return [
        paddle.gather(x, at[:, 0]),
        paddle.gather_nd(x, at[:, :1]),
        ops.take_along_axis(x, at, 0),
        ops.put_along_axis(x, at, new, 0, "add", False),
        paddle.scatter(x, at[:, 0], new),
        paddle.scatter_nd_add(x, at[:, :1], new),
        paddle.index_add(x, at[:, 0], 0, new),
        paddle.index_put(x, (at[:, 0],), new),
    ]


test_variant = sampled_table(
    # Paddle leaves the results of the first two uninitialised.
    an_empty_tensor=(lambda *x: read_and_write(*x)[2:], f32(0, 3), ids(2, 3, low=0), f32(2, 3)),
    no_indices=(read_and_write, f32(2, 3), ids(0, 3), f32(0, 3)),
    integers=(read_and_write, ids(4, 3), given([[3, 0, 1], [0, 0, 2]], "int32"), ids(2, 3)),
    scatter_nd_add_of_a_scalar=(paddle.scatter_nd_add, f32(4, 5), ids(2), f32()),
    scatter_nd_add_without_coordinates=(paddle.scatter_nd_add, f32(4, 3), ids(2, 0), f32(2, 4, 3)),
    scatter_nd=(lambda at, new: paddle.scatter_nd(at, new, [4, 5, 2]), ids(3, 6, 2), f32(3, 6, 2)),
    index_add_in_place=(
        lambda x, at, new: ops.index_add_(x + 1, at, new, -1),
        f32(3, 4),
        ids(9),
        f32(3, 9),
    ),
    multiplex_of_fewer_rows=(
        lambda x, at: paddle.multiplex([x, x + 1], at),
        ids(4, 2, 3),
        given([[1], [0]], "int32"),
    ),
    padding_outside_the_table=(
        lambda table, at: ops.embedding(at, table, 5, False),
        f32(3, 4),
        given([5, 1], "int64"),
    ),
)


def test_lookup_table():
    check_built(
        lambda w, at: [pd_op.lookup_table(w, at, padding_idx=1)], f32(4, 3), ids(2, 5, 1, low=0)
    )


@pytest.mark.parametrize("table", [f32(3, 4, 5), f32((3, 6), (4,), 5)], ids=["static", "dynamic"])
def test_gather_nd_with_a_dynamic_number_of_coordinates(table):
    def gathered(x, index):
        rows = paddle.gather_nd(x, index)
        return paddle.exp(rows), paddle.shape(rows)

    check(gathered, table, typed("int64", 2, (3, 1, 2), low=0, high=3))


def test_the_shape_alone_of_such_a_gather_nd():
    def shape(x, index):
        return [pd_op.shape(pd_op.gather_nd(x, index))]

    check_built(shape, f32(3, 4), typed("int64", 2, (2, 1), low=0, high=3))
    check(
        lambda *x: paddle.shape(paddle.gather_nd(*x)),
        f32(3, 4),
        typed("int64", 2, (2, 1), low=0, high=3),
    )

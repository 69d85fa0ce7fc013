from paddle import _C_ops as ops

from oracle import f32, given, sampled_table, table, typed

# The view x[rows, 1:] of a 3x4 tensor of float32: its shape and strides, and then the rows'.
ROWS = [2, 3], [0, 1], [3, -1, 2, 1], [16], 4
# The view x[:, a, b] of a 2x3x4 tensor of int64.
PAIRS = [2, 2], [12, 0], [3, 4, -1, 2], [32, 8], 0


def indexed(view):
    def function(x, value, *indices):
        return [
            ops.index_elementwise_get(x, indices, *view, True, False),
            ops.index_elementwise_put(x, indices, 7.5, *view),
            ops.index_elementwise_put_with_tensor(x, indices, value, *view),
        ]

    return function


test_op = table(
    index_elementwise=(indexed(ROWS), f32(3, 4), f32(3), given([2, -3], "int64")),
    set=(lambda x, y: ops.set(x, y, [2, 3], [1, 2], 4), f32(2), f32(3, 4)),
)

test_variant = sampled_table(
    several_indices=(
        indexed(PAIRS),
        typed("int64", 2, 3, 4, high=99),
        typed("int64", 2, 1, high=99),
        given([0, -1], "int64"),
        given([3, 1], "int64"),
    ),
    set_in_place=(lambda x, y: ops.set_(x + 1, y, [2, 3], [3, 1], 8) + 1, f32(2), f32(3, 4)),
)

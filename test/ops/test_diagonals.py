import paddle
from paddle import _C_ops as ops

from oracle import f32, sampled_table, table, typed

L = (9, 1, 20)
X = f32((3, 1, 5), 4, (6, 2, 1))
OFFSETS = (0, 2, -1, 7, -7)


def fills(x):
    ways = [(offset, wrap) for offset in (0, 1, -2) for wrap in (False, True)]
    return [ops.fill_diagonal(x, 7.5, *way) for way in ways]


test_op = table(
    diag_of_a_vector=(lambda x: [x.diag(), paddle.diag(x, 2, 7), x.diag(-1)], f32(L)),
    diag_of_a_matrix=(lambda x: [x.diag(), x.diag(2), x.diag(-1)], f32(L, 12)),
    read=(lambda x: [x.diagonal(1, 2, 0), x.trace(-1, 1, 2)], X),
    write=(
        lambda x, y: [
            paddle.diag_embed(y, -1, 2, 0),
            ops.fill_diagonal(x[0], 7.5, 1, False),
            ops.fill_diagonal_tensor(x, y, 1, 2, 1),
        ],
        f32((2, 1), 4, 5),
        f32((2, 1), 3),
    ),
)

test_variant = sampled_table(
    diagonal=(lambda x: [x.diagonal(offset, -1, 0) for offset in OFFSETS], X),
    diagonal_of_bools=(paddle.diagonal, typed("bool", (3, 0), 3, low=0)),
    trace=(lambda x: [x.trace(offset) for offset in OFFSETS], typed("int32", (4, 0, 9), 5)),
    diag_embed=(
        lambda x: [x.diag_embed(*way) for way in [(0, -2, -1), (2, 0, 3), (-3, 2, 1)]],
        typed("int64", (2, 0, 1), 3, (4, 1, 0), high=99),
    ),
    diag_of_a_scalar=(lambda x: [x.diag(), paddle.diag(x, -1, 3)], f32()),
    fill_diagonal=(fills, typed("int32", (9, 2, 1, 0, 5), (3, 5, 1, 2, 1), high=99)),
    fill_diagonal_of_a_cube=(fills, f32(3, 3, 3)),
    fill_diagonal_of_a_column=(fills, f32(5, 1)),
    fill_diagonal_of_bools=(fills, typed("bool", 5, 2, low=0)),
    fill_in_place=(
        lambda x, y: ops.fill_diagonal_tensor_(ops.fill_diagonal_(x + 1, 5, 0, True), y, -2, 0, 1),
        f32((5, 8), 3),
        f32(3),
    ),
)

import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle import check, compiled, f32, table, typed, weight

M = (13, 1, 250)

test_op = table(
    cross_on_the_first_axis_of_3=(paddle.cross, *[f32((3, 2, 4), (3, 3, 1), 3)] * 2),
    weights=(lambda x: x @ weight(40, 37) + weight(37), f32((2, 1), M, 40)),
    transposed_weights=(lambda x: paddle.matmul(x, weight(50, 9), transpose_y=True), f32(M, 9)),
    large_weights=(lambda x: x @ weight(700, 300), f32(M, 700)),
    batched_weights=(lambda x: x @ weight(3, 8, 20), f32(3, M, 8)),
    all_dynamic=(paddle.matmul, f32(M, (9, 1, 30)), f32((9, 1, 30), (37, 16, 3))),
    both_transposed=(
        lambda x, y: paddle.matmul(x, y, True, True),
        f32(2, 7, M),
        f32(2, (5, 33), 7),
    ),
    broadcast_batches=(paddle.matmul, f32(2, 1, 5, 7), f32(3, 7, 19)),
    matrix_by_batch=(paddle.matmul, f32(5, 7), f32((3, 1), 7, 19)),
    vectors=(lambda x, y: [x @ y, y @ x.transpose([0, 2, 1]), y @ y], f32(2, M, 9), f32(9)),
    empty_depth=(paddle.matmul, f32(3, (0, 2)), f32((0, 2), 4)),
    float64=(lambda x: x @ weight(9, 11, dtype="float64"), typed("float64", M, 9)),
    integers=(paddle.matmul, typed("int64", 7, 5), typed("int64", 5, 9)),
    bmm=(paddle.bmm, f32(3, M, 4), f32(3, 4, 6)),
    transposed_result=(lambda x: paddle.tanh((x @ weight(8, 20)).transpose([1, 0])), f32(M, 8)),
    transposed_dynamic_result=(
        lambda x, y: (x @ y).transpose([1, 0]) + 1,
        f32(M, 8),
        f32(8, (21, 3)),
    ),
    cross=(lambda x, y: [paddle.cross(x, y), paddle.cross(x, y, -1)], f32(2, 3, 3), f32(2, 3, 3)),
)


@pytest.mark.parametrize("shapes", [((5, 300), (300, 20)), ((300,), (300,)), ((2, 3, 70), (70,))])
def test_int8_gives_int32(shapes):
    """Paddle declares that type, but has no kernel for the CPU."""
    rng = np.random.default_rng(0)
    x, y = (rng.integers(-128, 128, shape, np.int8) for shape in shapes)
    model = compiled(paddle.matmul, *(typed("int8", *shape) for shape in shapes))
    (got,) = model.run({"x0": x, "x1": y})
    np.testing.assert_array_equal(got, x.astype(np.int32) @ y.astype(np.int32), strict=True)


@given(st.integers(1, 30), st.integers(1, 70), st.integers(1, 100), st.booleans(), st.booleans())
def test_random_shapes(cpu, rows, depth, columns, is_weight, is_dynamic):
    x = f32((rows, 2 * rows + 1) if is_dynamic else rows, depth)
    if is_weight:
        check(lambda x: x @ weight(depth, columns), x)
    else:
        check(paddle.matmul, x, f32(depth, (columns, 1) if is_dynamic else columns))

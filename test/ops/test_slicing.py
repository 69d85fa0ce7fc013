import numpy as np
import paddle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paddle import _C_ops as ops

import paddle_mlir
from oracle import check_built, f32, sampled_table, table, typed
from paddle_mlir import pd_op
from samples import fused_text

X = f32((2, 5), (9, 4), 12)


def assigned(index, value):
    return lambda x: paddle.static.setitem(x * 1, index, value)


def set_from(starts, ends, steps, axes, decrease=()):
    return lambda x, y: ops.set_value_with_tensor(
        x, y, starts, ends, steps, axes, list(decrease), []
    )


def crop_from_data(x, shape, offsets):
    return [paddle.crop(x, shape * 2 - 1, offsets), paddle.crop(x, [2, -1], offsets)]


test_variant = sampled_table(
    crop_from_data=(
        crop_from_data,
        typed("int32", (5, 9, 6), 7, high=99),
        typed("int32", 2, low=0, high=3),
        typed("int32", 2, low=0, high=3),
    ),
    crop_to_nothing=(lambda x: ops.crop(x, [0, 2], [1, 7]), f32(3, 4)),
    an_axis_named_twice=(lambda x: paddle.slice(x, [0, 0], [2, 1], [4, 5]), f32(5)),
    values_with_a_spare_dynamic_axis=(
        lambda x, values: paddle.static.setitem(x, 1, values),
        f32(3, 2),
        f32((1,), (2, 1)),
    ),
)

test_op = table(
    crop_and_view_slice=(
        lambda x: [paddle.crop(x, [-1, 2], [1, 2]), ops.view_slice(x, 1, 3) + 1],
        f32(4, (5, 9)),
    ),
    strided_slice=(lambda x: [x[:, ::2], x[:, ::-1, 9:2:-3], x[::3, 1:100:2, -2::-5]], X),
    set_a_number=(assigned(np.s_[:, 1:3, ::5], 7), X),
    set_backwards=(assigned(np.s_[..., 8:2:-2], -1.5), X),
    set_an_index=(assigned(np.s_[-1, None, 2], 3), X),
    set_a_tensor=(set_from([1, 2], [4, 12], [2, 3], [1, 2]), X, f32(2, 4)),
    set_a_row=(set_from([1], [2], [1], [1], [1]), X, f32((2, 5), 12)),
)

bounds = st.integers(-9, 9)


@given(bounds, bounds, st.integers(-3, 3).filter(bool))
def test_random_bounds_follow_python(start, end, step):
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.strided_slice(pd_op.data("x", [-1]), [start], [end], [step], [0]))
    model = paddle_mlir.compile(program)
    for size in range(8):
        x = np.arange(size, dtype=np.float32)
        assert model.run({"x": x})[0].tolist() == x[start:end:step].tolist()


INT32_MAX, INT64_MAX = 2**31 - 1, 2**63 - 1
LONG = 2**31 + 4096
FAR_CUTS = [
    np.s_[2**31 : 2**31 + 4 : 1],
    np.s_[INT32_MAX - 3 : INT32_MAX : 1],
    np.s_[-4:INT32_MAX:1],
    np.s_[-4:INT64_MAX:1],
    np.s_[-INT32_MAX : 2 - INT32_MAX : 1],
    np.s_[INT32_MAX : INT32_MAX - 3 : -1],
    np.s_[4100 : -(2**31) : -1],
    np.s_[INT64_MAX : -INT64_MAX : -(2**31)],
    np.s_[1:INT64_MAX:INT64_MAX],
]


@pytest.mark.cpu_only
@pytest.mark.parametrize("size", [-1, LONG])
def test_bounds_past_32_bits_are_plain_numbers(size):
    """The pages of zeros that nothing touches take no memory."""
    x = np.zeros(LONG, np.uint8)
    for cut in FAR_CUTS:
        x[cut] = np.arange(len(x[cut])) + 1
    with paddle_mlir.build() as program:
        data = pd_op.data("x", [size], "uint8")
        for cut in FAR_CUTS:
            pd_op.fetch(pd_op.strided_slice(data, [cut.start], [cut.stop], [cut.step], [0]))
        start, end = pd_op.data("start", [1], "int64"), pd_op.data("end", [1], "int64")
        pd_op.fetch(pd_op.strided_slice(data, start, end, [1], [0]))
    feed = {"x": x, "start": np.array([2**31]), "end": np.array([2**31 + 4])}
    got = paddle_mlir.compile(program).run(feed)
    assert [each.tolist() for each in got] == [x[cut].tolist() for cut in [*FAR_CUTS, FAR_CUTS[0]]]


@pytest.mark.parametrize("channels", [1, 64])
def test_an_open_end_does_not_make_a_broadcast(channels):
    """A broadcast would read an element at a time."""
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [-1, channels])
        later = pd_op.strided_slice(x, [1], [INT32_MAX], [1], [0])
        pd_op.fetch(pd_op.subtract(later, pd_op.strided_slice(x, [0], [-1], [1], [0])))
    model = paddle_mlir.compile(program)
    for length in (0, 1, 2, 9):
        x = np.random.default_rng(0).random((length, channels), np.float32)
        np.testing.assert_array_equal(model.run({"x": x})[0], x[1:] - x[:-1], strict=True)
    assert "broadcast(" not in fused_text(program)


def test_partial_concat_and_sum():
    def function(*x):
        return [pd_op.partial_concat(x, -4, 3), pd_op.partial_concat(x, 2), pd_op.partial_sum(x, 1)]

    check_built(function, f32((3, 1), 6), f32((3, 1), 6))

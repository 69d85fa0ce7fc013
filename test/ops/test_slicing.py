import numpy as np
import paddle
from hypothesis import given
from hypothesis import strategies as st
from paddle import _C_ops as ops

import paddle_mlir
from oracle import f32, table
from paddle_mlir import pd_op

X = f32((2, 5), (9, 4), 12)


def assigned(index, value):
    return lambda x: paddle.static.setitem(x * 1, index, value)


def set_from(starts, ends, steps, axes, decrease=()):
    return lambda x, y: ops.set_value_with_tensor(
        x, y, starts, ends, steps, axes, list(decrease), []
    )


test_op = table(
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

import numpy as np
import pytest
from paddle import _C_ops as ops

import paddle_mlir
from oracle import f32, table
from paddle_mlir import pd_op
from samples import assert_close

N = (5, 2)


def einsum(equation):
    return lambda *operands: ops.einsum(list(operands), equation)[0]


test_op = table(
    attention=(einsum("bihd,bjhd->bhij"), f32(2, N, 3, 8), f32(2, (7, 1), 3, 8)),
    outer=(einsum("i,j->ji"), f32(N), f32(9)),
    dot=(einsum("i,i->"), f32(N), f32(N)),
    summed_first=(einsum("abc,cd->bd"), f32(3, N, 4), f32(4, 6)),
    transpose_and_sum=(einsum("abc->ca"), f32(3, N, 4)),
    diagonal=(einsum("iji->ij"), f32(4, N, 4)),
)


@pytest.mark.parametrize("equation", ["...ij,...j->...i", "k...j,...j"])
def test_an_ellipsis_follows_numpy(equation):
    """Paddle's Python API spells it out, so that its op never sees one."""
    rng = np.random.default_rng(0)
    feed = {"a": rng.random((2, 3, 1, 4), np.float32), "b": rng.random((1, 4), np.float32)}
    with paddle_mlir.build() as program:
        operands = [pd_op.data(name, array.shape) for name, array in feed.items()]
        pd_op.fetch(pd_op.einsum(operands, equation)[0])
    assert_close(paddle_mlir.compile(program).run(feed), [np.einsum(equation, *feed.values())])

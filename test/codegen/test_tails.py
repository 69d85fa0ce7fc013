"""The last vector of a row is partly idle, and LLVM treats each count of lanes in its own way."""

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import pd_op
from paddle_mlir.target.features import host_architecture
from samples import assert_close, built, feed_of


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("size", [10, 11, 18])
def test_a_tail_of_doubles_keeps_its_order(size, shift):
    def doubled(x, mask):
        x = pd_op.roll(x, [shift], [0]) if shift else x
        return pd_op.where(mask, pd_op.scale(x, 2.0), x)

    x, mask = np.arange(size, dtype=np.float64), np.arange(size) < 5
    got = paddle_mlir.compile(built(doubled, [x, mask])).run(feed_of([x, mask]))
    assert_close(got, [np.roll(x, shift) * (1 + mask)])


@pytest.mark.parametrize("target", ["host", *["sse2"] * (host_architecture() == "x86_64")])
def test_a_tail_of_one_element(target):
    def distance(x):
        return pd_op.abs(pd_op.subtract(x, pd_op.max(x, [0], True)))

    x = np.random.default_rng(0).random((9, 17), np.float32)
    got = paddle_mlir.compile(built(distance, [x]), cpu=target).run(feed_of([x]))
    assert_close(got, [x.max(0) - x])

import numpy as np

import paddle_mlir
from oracle import check_built, f32, typed
from paddle_mlir import pd_op
from samples import built, feed_of


def test_the_gradient_undoes_the_shuffle_and_the_seed_moves_on_as_in_paddle():
    def round_trip(x, seed):
        out, places, next_seed = pd_op.shuffle_batch(x, seed)
        return pd_op.shuffle_batch_grad(places, out), next_seed

    check_built(round_trip, f32((5, 2), 2, 3), typed("int64", 1, low=-(2**40), high=2**40))


def test_every_row_moves():
    arrays = [np.arange(100.0).reshape(50, 2), np.int64([1])]
    model = paddle_mlir.compile(built(pd_op.shuffle_batch, arrays), "reference")
    out, places, _ = model.run(feed_of(arrays))
    np.testing.assert_array_equal(out[places], arrays[0])
    assert (places != np.arange(50)).all()
    assert (places != model.run(feed_of(arrays))[1]).any()

"""Compare ops that Paddle's Python API does not have, in programs from our own builder."""

import tempfile

import numpy as np

import paddle_mlir
from oracle import run_saved
from paddle_mlir import pd_op
from samples import assert_close


def check_built(function, *inputs, for_paddle=lambda feed: feed):
    """`function` takes and gives values of `pd_op`. `for_paddle` may add a LoD to Paddle's feed."""
    with paddle_mlir.build() as program:
        data = [pd_op.data(f"x{n}", x.declared, x.dtype) for n, x in enumerate(inputs)]
        for result in function(*data):
            pd_op.fetch(result)
    model, rng = paddle_mlir.compile(program), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        paddle_mlir.save(program, f"{folder}/inference.json")
        for turn in range(2):
            feed = {f"x{n}": x.sample(turn, rng) for n, x in enumerate(inputs)}
            assert_close(model.run(feed), run_saved(folder, for_paddle(feed)))

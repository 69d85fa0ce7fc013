import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import check, compiled, export, f32, given
from samples import assert_close

KEYS, QUERY = f32((2, 1), 4, (3, 0), 32), f32((2, 1), 4, 1, 32)


def decode(cache, query, steps):
    """Each step attends to all the earlier ones. The old cache is read after it has grown."""

    def step(count, cache, query):
        grown = paddle.concat([cache, paddle.tanh(query)], 2)
        weights = F.softmax(paddle.matmul(query, grown, transpose_y=True) * 0.2)
        return count + 1, grown, weights @ grown + query + cache.sum(2, keepdim=True) * 0.01

    start = [paddle.zeros([1], "int64"), cache, query]
    _, grown, query = paddle.static.nn.while_loop(lambda count, *_: count < steps, step, start)
    return grown, query


@pytest.mark.parametrize("steps", [0, 1, 30])
def test_a_decoder_matches_paddle(steps):
    check(decode, KEYS, QUERY, given([steps], "int64"), tolerance=1e-4)


@pytest.mark.cpu_only
def test_no_step_copies_the_cache():
    model = compiled(decode, KEYS, QUERY, given([1], "int64"))
    rng = np.random.default_rng(0)
    feed = {"x0": KEYS.sample(0, rng), "x1": QUERY.sample(0, rng), "x2": np.array([10])}
    names = [event.name for event in model.profile(feed)]
    assert names.count("append_rows") == 10
    assert sum(name.startswith(("reindex", "concatenate", "materialize")) for name in names) < 10


def test_the_reference_device_appends_too(tmp_path):
    inputs = KEYS, QUERY, given([4], "int64")
    run_in_paddle, program = export(decode, inputs, tmp_path), paddle_mlir.load(tmp_path)
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel,pd-decompose,pd-grow-in-place")
    feed = {f"x{n}": x.sample(0, np.random.default_rng(n)) for n, x in enumerate(inputs)}
    assert_close(paddle_mlir.compile(program, "reference").run(feed), run_in_paddle(feed), 1e-4)

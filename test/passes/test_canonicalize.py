import random

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import PaddleOp, pd_op
from samples import FIXTURES


def filled(value):
    return pd_op.full([1], value, "float32")


def swapped(x):
    return pd_op.transpose(x, [1, 0])


def through(dtype):
    return lambda x: pd_op.cast(pd_op.cast(x, dtype), "float32")


def dropout(mode):
    return lambda x: pd_op.dropout(x, None, 0.5, is_test=True, mode=mode, seed=0, fix_seed=False)


def first(result):
    return result[0] if isinstance(result, tuple | list) else result


def branch(x):
    flag = pd_op.greater_than(pd_op.numel(x), pd_op.full([], 7, "int64"))
    return pd_op.if_(flag, lambda: [pd_op.abs(x)], lambda: [swapped(swapped(x))])


def loop(x):
    """The slice takes all of the first iteration's value, and not of the second's."""

    def step(count, y):
        wider = pd_op.concat([pd_op.slice(y, [0], [3], [1], [1], []), x], 1)
        return [pd_op.less_than(count, filled(1)), pd_op.add(count, filled(1)), wider]

    _, y = pd_op.while_(pd_op.full([1], 1, "bool"), [filled(0), x], step)
    return pd_op.slice(y, [-3], [9], [1], [1], [])


def read_around_a_write(x):
    copy = pd_op.assign(x)
    before = pd_op.square(copy)
    pd_op.relu_(copy)
    return pd_op.add(pd_op.subtract(before, pd_op.square(copy)), x)


# Each takes and gives a float32 tensor of the shape [n, 3].
IDENTITIES = [
    pd_op.assign,
    lambda x: swapped(swapped(x)),
    lambda x: pd_op.reshape(pd_op.reshape(x, [3, -1]), [-1, 3]),
    lambda x: pd_op.reshape(x, [0, 3]),
    lambda x: pd_op.squeeze(pd_op.unsqueeze(x, [0]), [0]),
    lambda x: pd_op.cast(x, "float32"),
    through("float64"),
    lambda x: pd_op.scale(x, 1, bias=-0.0),
    lambda x: pd_op.multiply(filled(1), x),
    lambda x: pd_op.divide(x, filled(1)),
    lambda x: pd_op.subtract(x, filled(0)),
    lambda x: pd_op.expand(x, [-1, 3]),
    lambda x: pd_op.tile(x, [1, 1]),
    lambda x: pd_op.slice(x, [0], [3], [1], [1], []),
    lambda x: pd_op.concat([x], 0),
    dropout("upscale_in_train"),
]
OTHERS = [
    pd_op.abs,
    pd_op.reciprocal,
    through("float16"),
    through("int64"),
    lambda x: pd_op.scale(x, 1, bias=0),
    lambda x: pd_op.add(x, filled(0)),
    lambda x: pd_op.subtract(filled(0), x),
    lambda x: pd_op.multiply(x, filled(0)),
    lambda x: pd_op.flip(x, [1]),
    lambda x: pd_op.reshape(swapped(x), [-1, 3]),
    lambda x: swapped(pd_op.reshape(pd_op.reshape(x, [3, -1]), [0, -1])),
    dropout("downgrade_in_infer"),
    branch,
    loop,
    read_around_a_write,
]
STAGES = ["", "pd-op-to-kernel{place=gpu}", "pd-kernel-pipeline", "pd-op-to-kernel,pd-decompose"]
ELEMENTS = np.float32([-0.0, 0, np.nan, np.inf, -1.5, 0.1, 3, -np.inf, 1e30, 7, -2, 1])


def bits(program, inputs):
    outputs = paddle_mlir.compile(program, "reference").run(inputs)
    return [(x.shape, np.where(x != x, np.nan, x).tobytes()) for x in outputs]


@pytest.mark.parametrize("stage", ["", "pd-op-to-kernel"])
def test_identities_go(stage):
    with paddle_mlir.build() as program:
        x = pd_op.abs(pd_op.data("x", [-1, 3]))
        for step in IDENTITIES:
            x = first(step(x))
        pd_op.fetch(x)
    paddle_mlir.run_pipeline(program, f"{stage},pd-canonicalize")
    left = [op.name for op in map(PaddleOp.of, program.walk()) if op]
    assert left == ["pd_op.data", "pd_op.abs", "pd_op.fetch"]


@pytest.mark.parametrize("seed", range(16))
def test_results_stay_the_same(seed):
    rng = random.Random(seed)
    with paddle_mlir.build() as program:
        values = [pd_op.data("x", [rng.choice([-1, 4]), 3])]
        steps = rng.sample(IDENTITIES, 4) + rng.sample(OTHERS, 4)
        for _ in range(14):
            values.append(first(rng.choice(steps)(rng.choice(values[-4:]))))
        for value in values[1::2]:
            pd_op.fetch(value)
    paddle_mlir.run_pipeline(program, STAGES[seed % len(STAGES)])
    inputs = {"x": np.float32(rng.sample(list(ELEMENTS), 12)).reshape(4, 3)}
    expected = bits(program, inputs)
    paddle_mlir.run_pipeline(program, "pd-canonicalize")
    assert bits(program, inputs) == expected
    once = str(program)
    paddle_mlir.run_pipeline(program, "pd-canonicalize")
    assert str(program) == once


@pytest.mark.parametrize("name", ["while_tensor_array", "inplace_ops", "combine_split_concat"])
def test_fixtures_stay_the_same(name):
    program = paddle_mlir.load(FIXTURES / name)
    inputs = dict(np.load(FIXTURES / name / "inputs_0.npz"))
    expected = bits(program, inputs)
    paddle_mlir.run_pipeline(program, "pd-canonicalize")
    assert bits(paddle_mlir.loads(paddle_mlir.dumps(program, "json")), inputs) == expected

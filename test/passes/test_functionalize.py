"""Random programs that write in place, built once and also run on NumPy's arrays and views."""

import random
from functools import partial

import numpy as np
import pytest

import paddle_mlir
from oracle import run_saved
from paddle_mlir import PaddleOp, pattern, pd_op, rewrite_greedily, training
from paddle_mlir.ir import variadic
from samples import assert_close

SHAPES = [(2, 3), (3, 2), (6,)]


class Built:
    if_, while_ = staticmethod(pd_op.if_), staticmethod(pd_op.while_)
    tanh_, share = staticmethod(pd_op.tanh_), staticmethod(pd_op.share_data)
    reshape, view = staticmethod(pd_op.reshape), staticmethod(pd_op.reshape_)
    add, add_, copy = map(staticmethod, (pd_op.add, pd_op.add_, pd_op.assign))
    vector, add_n = staticmethod(variadic.combine), staticmethod(pd_op.add_n)

    def shape(self, x):
        return x.type.shape

    def weight(self):
        return pd_op.get_parameter("w", "float64", [2, 3])

    def overwrite(self, x, new):
        return pd_op.assign_out_(new, x)

    def counter(self):
        return pd_op.full([], 0, "int64")

    def count_up_to(self, counter, limit):
        pd_op.increment_(counter, 1)
        return pd_op.less_than(counter, pd_op.full([], limit, "int64"))

    def is_positive(self, x):
        return pd_op.greater_than(pd_op.sum(x), pd_op.full([], 0.01, "float64"))


class Eager:
    add, copy, shape, vector, add_n = np.add, *map(staticmethod, (np.copy, np.shape, list, sum))

    def __init__(self, weight):
        self.weight = lambda: weight

    def if_(self, condition, then, otherwise):
        return [each.copy() for each in (then() if condition else otherwise())]

    def while_(self, condition, values, body):
        while condition:
            condition, *values = body(*map(np.copy, values))
        return list(map(np.copy, values))

    def tanh_(self, x):
        return np.tanh(x, out=x)

    def add_(self, x, y):
        return np.add(x, y, out=x)

    def share(self, x):
        return x

    def reshape(self, x, shape):
        return x.reshape(shape).copy()

    def view(self, x, shape):
        return x.reshape(shape)

    def overwrite(self, x, new):
        x[...] = new
        return x

    def counter(self):
        return np.zeros((), np.int64)

    def count_up_to(self, counter, limit):
        counter += 1
        return counter < limit

    def is_positive(self, x):
        return x.sum() > 0.01


def block(on, seed, values, depth, shape):
    """Some steps, and then one value of this shape. A seed fixes all choices."""
    rng, values = random.Random(seed), list(values)
    for _ in range(rng.randint(1, 3) * (depth + 1)):
        a, b = rng.choices(values, k=2)
        like_a, seeds = partial(on.reshape, b, on.shape(a)), (rng.random(), rng.random())
        inner = partial(block, on, depth=depth - 1, shape=on.shape(a))
        steps = ["tanh", "add", "overwrite", "view", "view", "share", "copy", "weight", "vector"]
        match rng.choice(steps + ["if", "while"] * depth):
            case "tanh":
                new = on.tanh_(a)
            case "add":
                new = on.add_(a, like_a())
            case "overwrite":
                new = on.overwrite(a, like_a())
            case "view":
                new = on.view(a, rng.choice(SHAPES))
            case "share":
                new = on.share(a)
            case "copy":
                new = on.add(a, like_a())
            case "weight":
                new = on.weight()
            case "vector":
                vector = on.vector([a, like_a()])
                on.tanh_(a)
                new = on.add_n(vector)
            case "if":
                (new,) = on.if_(on.is_positive(b), *(partial(inner, x, values) for x in seeds))
            case "while":

                def body(carried, counter=on.counter(), inner=inner, seed=seeds[0]):  # noqa: B008
                    return [on.count_up_to(counter, 2), *inner(seed, [*values, carried])]

                (new,) = on.while_(on.is_positive(b), [a], body)
        values.append(new)
    if shape is None:
        return values
    return [on.reshape(rng.choice(values), shape)]


def in_place_ops(program):
    return [op.name for op in map(PaddleOp.of, program.walk()) if op and op.name.endswith("_")]


@pattern("pd_op.reshape")
def drop_reshape(op):
    """This would let later writes reach the operand, and later reads see them."""
    return op["x"] if op["x"].type == op["out"].type else None


PREPARATIONS = [
    lambda program: paddle_mlir.run_pipeline(program, "pd-functionalize,pd-functionalize"),
    lambda program: paddle_mlir.run_pipeline(program, "pd-kernel-pipeline,pd-functionalize"),
    lambda program: paddle_mlir.run_pipeline(
        program, "pd-op-to-kernel{place=gpu},pd-inplace,pd-functionalize"
    ),
    lambda program: paddle_mlir.run_pipeline(program, "pd-fix-shapes"),
    lambda program: rewrite_greedily(program, [drop_reshape]),
]


@pytest.mark.parametrize("seed", range(2 * len(PREPARATIONS)))
def test_random_writes(seed):
    with paddle_mlir.build() as program:
        inputs = [pd_op.data(name, [2, 3], "float64") for name in "xy"]
        for value in block(Built(), seed, [*inputs, Built().weight()], 2, None):
            pd_op.fetch(value)
    rng = np.random.default_rng(seed)
    weight = rng.standard_normal((2, 3))
    program.parameters["w"] = weight.copy()
    PREPARATIONS[seed % len(PREPARATIONS)](program)
    assert not in_place_ops(program)
    model = paddle_mlir.compile(program)
    for bias in (0, 1, -1):
        x, y = rng.standard_normal((2, 2, 3)) + bias
        want = block(Eager(weight), seed, [x.copy(), y.copy(), weight], 2, None)
        assert_close(model.run({"x": x, "y": y}), want)


def test_views_behave_as_in_paddle(tmp_path):
    with paddle_mlir.build() as program:
        x = pd_op.abs(pd_op.data("x", [-1, 3]))
        flat, copy = pd_op.reshape_(x, [-1]), pd_op.reshape(x, [-1])
        doubled = pd_op.add_(flat, copy)
        # Paddle orders ops only by their operands, so this read of x must depend on the write.
        pd_op.fetch(pd_op.add(x, pd_op.sum(doubled)))
    paddle_mlir.save(program, tmp_path)
    feed = {"x": np.float32([[1, -2, 3], [4, 5, -6]])}
    assert_close(paddle_mlir.compile(program).run(feed), run_saved(tmp_path, feed))


def test_paddle_runs_a_step_that_was_made_functional(tmp_path):
    with paddle_mlir.build() as program:
        w = pd_op.get_parameter("w", "float32", [2])
        training.Adam(0.25).minimize(program, pd_op.multiply(w, pd_op.data("x", [2])))
        pd_op.fetch(pd_op.exp(w))
    program.parameters["w"] = np.float32([1, 2])
    paddle_mlir.run_pipeline(program, "pd-functionalize")
    paddle_mlir.save(program, tmp_path)
    feed, want = {"x": np.float32([3, -3])}, [np.exp(np.float32([0.75, 2.25]))]
    assert_close(run_saved(tmp_path, feed), want)
    assert_close(paddle_mlir.compile(tmp_path).run(feed), want)

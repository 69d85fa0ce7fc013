"""Random nests of branches and loops, built once and also run in NumPy.

They try what shares memory: values that swap, that outlive a turn, or that change in place.
"""

import random
from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import paddle_mlir
from paddle_mlir import pd_op
from samples import assert_close

WIDTH = 3


class Built:
    add, tanh, if_, while_ = map(staticmethod, (pd_op.add, pd_op.tanh, pd_op.if_, pd_op.while_))

    def constant(self, number):
        return pd_op.full([], number, "int64")

    def less(self, a, b):
        return pd_op.less_than(a, b)

    def is_positive(self, x):
        return pd_op.greater_than(pd_op.sum(x), pd_op.full([], 0.01, "float64"))

    def mean(self, x):
        return pd_op.mean(x, [0], keepdim=True)

    def flip(self, x):
        return pd_op.flip(x, [0])

    def grow(self, x):
        return pd_op.concat([x, self.mean(x)], 0)

    def put(self, x, row):
        return pd_op.scatter(x, pd_op.full([1], 0, "int64"), row)


class Eager:
    add, tanh, less, constant = np.add, np.tanh, np.less, int

    def if_(self, condition, then, otherwise):
        return then() if condition else otherwise()

    def while_(self, condition, values, body):
        while condition:
            condition, *values = body(*values)
        return values

    def is_positive(self, x):
        return x.sum() > 0.01

    def mean(self, x):
        return x.mean(0, keepdims=True)

    def flip(self, x):
        return x[::-1]

    def grow(self, x):
        return np.concatenate([x, self.mean(x)])

    def put(self, x, row):
        return np.concatenate([row, x[1:]])


def block(on, seed, values, count, depth, grows):
    """Some steps, and then `count` of the values in scope. A seed fixes all choices."""
    rng, values = random.Random(seed), list(values)
    for _ in range(rng.randint(0 if depth < 2 else 3, 4)):
        a, b, *start = rng.choices(values[-6:], k=2 + rng.randint(1, 3))
        seeds, turns = (rng.random(), rng.random()), rng.randint(0, 3)

        def inner(seed, *more, count=len(start)):  # noqa: B008
            return block(on, seed, [*values, *more], count, depth - 1, grows)

        def turn(i, *carried, seed=seeds[0], turns=turns):
            i = on.add(i, on.constant(1))
            return [on.less(i, on.constant(turns)), i, *inner(seed, *carried)]

        match rng.choice(
            ["add", "put", "put", "flip", *["grow"] * grows, *["if", "while"] * depth]
        ):
            case "add":
                values.append(on.tanh(on.add(a, on.mean(b))))
            case "put":
                values.append(on.put(a, on.tanh(on.mean(b))))
            case "flip":
                values.append(on.flip(a))
            case "grow":
                values.append(on.grow(a))
            case "if":
                values.extend(on.if_(on.is_positive(a), *(partial(inner, x) for x in seeds)))
            case "while":
                values.extend(on.while_(on.is_positive(a), [on.constant(0), *start], turn)[1:])
    return rng.choices(values[-5:], k=count)


@given(st.integers(0, 1 << 30), st.booleans())
def test_random_control_flow(seed, grows):
    with paddle_mlir.build() as program:
        inputs = [pd_op.data(name, [4, WIDTH], "float64") for name in "xy"]
        for result in block(Built(), seed, inputs, 3, 2, grows):
            pd_op.fetch(result)
    model, rng = paddle_mlir.compile(program), np.random.default_rng(seed)
    for bias in (0, 1, 0.2):
        x, y = rng.standard_normal((2, 4, WIDTH)) + bias
        want = block(Eager(), seed, [x.copy(), y.copy()], 3, 2, grows)
        assert_close(model.run({"x": x, "y": y}), want)

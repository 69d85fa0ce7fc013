"""A random program as it grows. Paddle's eager mode runs each statement on every feed.

So a step knows its operands' real shapes and values, and can avoid those for which Paddle's answer
depends on the order of its loops.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import paddle
import paddle.nn.functional as F

MAX_ELEMENTS = 1_500_000
HUGE = 1e4


class UnfitError(Exception):
    """A step found no operands that suit it."""


def require(value):
    if not value:
        raise UnfitError
    return value


def weight(seed, shape, dtype="float32", whole=True):
    """Small whole numbers keep a result exact. Noise takes the paths that trained weights do."""
    rng = np.random.default_rng(seed)
    values = rng.integers(-2, 3, shape) if whole else rng.uniform(-0.5, 0.5, shape)
    initializer = paddle.nn.initializer.Assign(values.astype(dtype))
    return paddle.create_parameter(shape, dtype, default_initializer=initializer)


def replaced(x, index, value):
    """`x[index] = value` on a copy, in eager mode or in a static program."""
    if not paddle.in_dynamic_mode():
        return paddle.static.setitem(x.clone(), index, value)
    copy = x.clone()
    copy[index] = value
    return copy


NAMESPACE = {"paddle": paddle, "F": F, "np": np, "weight": weight, "replaced": replaced}


def names_in(expression):
    return set(re.findall(r"\b[vx]\d+\b", expression))


@dataclass
class Variable:
    name: str
    arrays: list
    """Its value on each feed."""
    is_exact: bool
    """No rounding went into it, so it must match exactly, and a comparison cannot flip."""

    def __str__(self):
        return self.name

    @property
    def dtype(self):
        return self.arrays[0].dtype.name

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shapes(self):
        return [array.shape for array in self.arrays]

    def static_size(self, axis):
        sizes = {shape[axis] for shape in self.shapes}
        return sizes.pop() if len(sizes) == 1 else None

    def size(self, axis):
        """The source of an expression for it."""
        return str(self.static_size(axis) or f"paddle.shape({self})[{axis}]")

    def least_size(self, axis):
        return min(shape[axis] for shape in self.shapes)

    @cached_property
    def magnitudes(self):
        return np.concatenate([abs(array.astype(float)).ravel() for array in self.arrays])

    @cached_property
    def huge_values(self):
        return self.magnitudes[(self.magnitudes > HUGE) & np.isfinite(self.magnitudes)]

    @property
    def has_nan(self):
        return np.isnan(self.magnitudes).any()

    @property
    def is_tame(self):
        return (self.magnitudes <= HUGE).all()

    @property
    def can_be_summed(self):
        """Huge floats that cancel each other leave whatever the order of the sum gives."""
        return "float" not in self.dtype or len(set(self.huge_values)) == len(self.huge_values)


class Draft:
    def __init__(self, feeds, random):
        self.random = random
        self.statements = {}
        self.variables = {}
        for name in feeds[0]:
            self.variables[name] = Variable(name, [feed[name] for feed in feeds], is_exact=True)
        self._operands = list(self.variables.values())

    def add(self, expression, rounds):
        """Append a statement, unless Paddle refuses it or its result is of no use."""
        operands = [self.variables[name] for name in names_in(expression)]
        arrays = []
        for feed in range(len(self._operands[0].arrays)):
            tensors = {each.name: paddle.to_tensor(each.arrays[feed]) for each in operands}
            try:
                arrays.append(eval(expression, NAMESPACE | tensors).numpy())
            except Exception as error:  # Paddle raises all kinds.
                raise UnfitError from error
            require(0 < arrays[-1].size <= MAX_ELEMENTS and arrays[-1].ndim == arrays[0].ndim <= 5)
        result = Variable(f"v{len(self.statements)}", arrays, is_exact=True)
        if "float" in result.dtype:
            finite = result.magnitudes[np.isfinite(result.magnitudes)]
            has_few_bits = (finite * 64 % 1 == 0).all() and finite.max(initial=0) < 512
            result.is_exact = has_few_bits and not rounds and all(x.is_exact for x in operands)
        self.statements[result.name], self.variables[result.name] = expression, result
        # The rounding error of a huge value would swamp the small values of later statements.
        if not (rounds and len(result.huge_values)):
            self._operands.append(result)

    def choose(self, *choices):
        return self.random.choice(choices)

    def pick(self, dtypes=None, rank=0, where=lambda x: True):
        """An operand of at least this rank. The latest is the likeliest, which makes chains."""
        found = [x for x in self._operands if x.dtype in (dtypes or [x.dtype]) and x.rank >= rank]
        found = require([x for x in found if where(x)])
        return found[-1] if self.random.random() < 0.5 else self.random.choice(found)

    def partner(self, x, where=lambda y: True, same_shape=False):
        """The source of a second operand, which has the dtype of `x` and broadcasts with it."""

        def fits(y):
            if y.dtype != x.dtype and not (y.is_exact and y.is_tame):
                return False
            if same_shape:
                return y.shapes == x.shapes
            return all(map(_can_broadcast, x.shapes, y.shapes))

        y = self.random.choice(require([y for y in self._operands if fits(y) and where(y)]))
        return str(y) if y.dtype == x.dtype else f"{y}.astype('{x.dtype}')"

    def axis(self, x):
        return self.random.randrange(-x.rank, x.rank)

    def weight(self, *shape, dtype="float32"):
        seed, whole = self.random.randrange(1000), self.choose(True, False)
        return f"weight({seed}, {list(shape)}, '{dtype}', whole={whole})"


def _can_broadcast(first, second):
    return all(m == n or 1 in (m, n) for m, n in zip(first[::-1], second[::-1], strict=False))

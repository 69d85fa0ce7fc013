"""Symbolic integers against Python's own."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from paddle_mlir import Error
from paddle_mlir.core import dims
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.sizes import Sizes

N, M = dims.symbol("s0"), dims.symbol("s1")
SHAPE = (N, 4, M + 1)
LEAVES = {"s0": N, "s1": M} | {f"i{axis}": i for axis, i in enumerate(dims.indices(SHAPE))}
OPERATIONS = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "//": (operator.floordiv, operator.floordiv),
    "%": (operator.mod, operator.mod),
    "min": (dims.minimum, min),
    "max": (dims.maximum, max),
}

# Divisors are sizes, so they are positive.
DIVISORS = st.sampled_from([1, 2, 3, 4, 8, 12, ("+", "s1", 1), ("*", 2, ("+", "s1", 1)), "s0"])
TREES = st.recursive(
    st.sampled_from(list(LEAVES)) | st.integers(-9, 16),
    lambda inner: (
        st.tuples(st.sampled_from(["+", "+", "-", "*", "min", "max"]), inner, inner)
        | st.tuples(st.sampled_from(["//", "%"]), inner, DIVISORS)
    ),
    max_leaves=8,
)


def evaluate(tree, leaves, side):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][side](*(evaluate(each, leaves, side) for each in tree[1:]))
    return leaves.get(tree, tree)


def points():
    for n, m in itertools.product([1, 2, 5], [0, 3]):
        for i, j, k in np.ndindex(n, 4, m + 1):
            yield {"s0": n, "s1": m, "i0": i, "i1": j, "i2": k}


@settings(max_examples=settings().max_examples * 30)
@given(TREES)
def test_simplifying_keeps_the_value(tree):
    dim = evaluate(tree, LEAVES, 0)
    values = [evaluate(tree, point, 1) for point in points()]
    assert [dims.substitute(dim, point) for point in points()] == values
    assert [Sizes(point)[dim] for point in points()] == values
    assert not dims.is_nonnegative(dim) or min(values) >= 0
    assert parse_dim(str(dim), SHAPE) == dim


@given(st.lists(st.sampled_from([1, 2, 3, N, M, N * M, (N + 1) // 2 - 1]), min_size=1, max_size=5))
def test_ravel_undoes_unravel(shape):
    assume(dims.product(shape) != 1)
    offset = dims.index("i0", dims.product(shape))
    assert dims.ravel(dims.unravel(offset, tuple(shape)), tuple(shape)) == offset


def test_halving_five_times_stays_short():
    size = N
    for _ in range(5):
        size = (size + 2 - 3) // 2 + 1
    assert size == (N + 31) // 32


def test_a_size_divides_a_product_of_sizes():
    assert N * (M + 1) * 6 // (3 * (M + 1)) == 2 * N


@pytest.mark.parametrize(
    "text", ["", "s0 +", "x", "i0", "s0 / 2", "1.5", "min(s0)", "__import__('os')"]
)
def test_bad_expressions_are_refused(text):
    with pytest.raises(Error, match="not an expression"):
        parse_dim(text)


def test_a_guard_shows_the_sizes_of_the_run():
    guard = Guard(Condition(N, "==", 2 * M), f"{N} is not twice {[M]}")
    guard.check(Sizes({"s0": 4, "s1": 2}))
    with pytest.raises(Error, match=r"^5 is not twice \[2\]$"):
        guard.check(Sizes({"s0": 5, "s1": 2}))

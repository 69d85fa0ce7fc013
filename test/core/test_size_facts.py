"""What is proved from guards holds for all the sizes that pass them."""

import itertools
import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from paddle_mlir.core import dims
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.size_facts import SizeFacts
from paddle_mlir.core.sizes import Sizes

N, M = dims.symbol("s0"), dims.symbol("s1")
BINARY = [operator.add, operator.sub, operator.sub, operator.mul, dims.minimum, dims.maximum]
SIZES = st.recursive(
    st.sampled_from([N, N, M]) | st.integers(-5, 5),
    lambda inner: (
        st.builds(lambda function, a, b: function(a, b), st.sampled_from(BINARY), inner, inner)
        | st.builds(operator.floordiv, inner, st.integers(2, 4))
    ),
    max_leaves=7,
)


def knowing(*nonnegative):
    facts = SizeFacts()
    for size in nonnegative:
        facts.learn(Condition(size, ">=", 0))
    return facts


@settings(max_examples=settings().max_examples * 20)
@given(SIZES, st.integers(0, 4), SIZES, SIZES)
def test_simplifying_keeps_the_value(guarded, least, a, b):
    facts = knowing(guarded - least)
    is_ordered, larger = facts.is_nonnegative(a - b), facts.maximum(a, b)
    simple = facts.simplify(a)
    for n, m in itertools.product(range(12), range(0, 12, 3)):
        sizes = Sizes({"s0": n, "s1": m})
        if sizes[guarded] >= least:
            assert sizes[simple] == sizes[a] >= facts.least(a)
            assert sizes[larger] == max(sizes[a], sizes[b])
            assert sizes[a] >= sizes[b] or not is_ordered


def test_a_guard_on_a_pooled_size_bounds_the_input():
    facts = knowing(N // 2 - 5)
    assert facts.is_nonnegative(N - 10)
    assert not facts.is_nonnegative(N - 11)


def test_pooling_and_upsampling_gives_no_more_than_there_was():
    assert SizeFacts().minimum(N // 2 * 2, N) == N // 2 * 2


def test_a_crop_of_a_crop_is_one_crop():
    assert SizeFacts().maximum(dims.maximum(N - 2, 0) - 2, 0) == dims.maximum(N - 4, 0)

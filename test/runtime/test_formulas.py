"""The quick ways to a table agree with the plain ones."""

import itertools

import pytest

from paddle_mlir import Error
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.bounds import Bounds
from paddle_mlir.runtime.formulas import Formulas

SYMBOLS = [{"s0": a, "s1": b} for a, b in itertools.product([0, 1, 2, 3, 7, 8], repeat=2)]


def test_formulas_give_what_sizes_do():
    texts = ["3", "s0", "2*s0*s1-s1+5", "(s0-4)//3", "s0//s1", "(s0-9)%s1", "min(s0, s1-2)"]
    texts += ["max(s0%4, s1)", "broadcast(s0, s1)", "scaled(s0, 1, 3)", f"{1 << 70}*s0"]
    formulas, sizes = Formulas(), list(map(parse_dim, texts))
    cells = list(map(formulas.of, sizes))
    for symbols in SYMBOLS:
        values = formulas.evaluate(symbols)
        assert tuple(values[cell] for cell in cells) == Sizes(symbols).shape(sizes)


@pytest.mark.parametrize(
    ("text", "has_margins"),
    [
        ("i0*min(s1-1, 1)", True),
        ("(i0-i1+2)//2", True),
        ("max(5-i0*s1, i0*0+1)+i1", True),
        ("i0%3", False),
        ("i0*i0-4*i0+3", False),
        ("i0-2*(i0//2)+i1", False),
        ("s1//(i0-2)", False),
    ],
)
def test_margins_decide_bounds(text, has_margins):
    shape = parse_dim("s0"), 2
    bounds = Bounds(parse_dim(text, shape), shape, parse_dim("s1"))
    assert (bounds.margins() is not None) == has_margins
    for sizes in (Sizes(each) for each in SYMBOLS if each["s0"] and has_margins):
        if min(sizes.shape(bounds.margins())) >= 0:
            bounds.check(sizes)
        else:
            with pytest.raises(Error, match="out of range"):
                bounds.check(sizes)

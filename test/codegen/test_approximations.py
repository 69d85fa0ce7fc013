import numpy as np
import pytest
import scipy.special

import paddle_mlir
from paddle_mlir import pd_op
from samples import built, compile_text


def unary(name):
    return compile_text(f"""
        func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
          %y = "pd_op.{name}"(%x) : (tensor<?xf32>) -> tensor<?xf32>
          return %y : tensor<?xf32>
        }}""")


@pytest.mark.parametrize(
    ("name", "exact", "limit"),
    [("exp", np.exp, 86), ("tanh", np.tanh, 12), ("erf", scipy.special.erf, 6)],
)
def test_error_is_a_few_units_in_the_last_place(name, exact, limit):
    small = np.geomspace(1e-30, 1, 10_000)
    x = np.concatenate([np.linspace(-limit, limit, 1_000_001), small, -small]).astype(np.float32)
    (got,) = unary(name).run({"arg0": x})
    np.testing.assert_array_max_ulp(got, exact(x.astype(float)).astype(np.float32), maxulp=4)


@pytest.mark.parametrize(
    ("name", "want"),
    [
        ("exp", [np.nan, np.inf, 0, np.inf, 0, 1]),
        ("tanh", [np.nan, 1, -1, 1, -1, 0]),
        ("erf", [np.nan, 1, -1, 1, -1, 0]),
    ],
)
def test_special_values(name, want):
    x = np.array([np.nan, np.inf, -np.inf, 88.8, -200, 0], np.float32)
    np.testing.assert_array_equal(*unary(name).run({"arg0": x}), want)


def test_tails_are_right_relative_to_their_own_size():
    """`assert_close` cannot see an error in an element that is far below its neighbours."""

    def tails(x):
        return pd_op.softmax(x), pd_op.sigmoid(x), pd_op.silu(x)

    x = np.linspace(-60, 0, 203, dtype=np.float32)
    results = paddle_mlir.compile(built(tails, [x])).run({"x0": x})
    x = x.astype(float)
    sigmoid = scipy.special.expit(x)
    wanted = scipy.special.softmax(x), sigmoid, x * sigmoid
    for got, want in zip(results, wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5)


def test_exp_reaches_the_largest_floats():
    x = np.array([88.0, 88.7], np.float32)
    np.testing.assert_allclose(*unary("exp").run({"arg0": x}), np.exp(x), rtol=1e-6)

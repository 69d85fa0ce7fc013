import numpy as np
import paddle
import pytest
from paddle import _C_ops as ops

import paddle_mlir
from oracle import compiled, f32, given, sampled_table, table, typed

IDS = typed("int64", (30, 3), low=0, high=9)


def histograms(x, weight=None, ranges=((0, 0), (-1.5, 1.25), (1, 1))):
    return [ops.histogram(x, weight, 7, *ends, dense) for ends in ranges for dense in (False, True)]


test_op = table(
    bincount_and_histogram=(
        lambda ids, x: [paddle.bincount(ids, x, 5), paddle.histogram(x, 7)],
        IDS,
        f32((30, 3)),
    ),
)

test_variant = sampled_table(
    bincount=(lambda x: [x.bincount(), x.bincount(minlength=20)], typed("int32", (9, 0), low=0)),
    bincount_with_each_weight=(
        lambda ids, x: [ids.bincount(x.astype(dtype)) for dtype in ("float64", "int32", "int64")],
        IDS,
        f32((30, 3)),
    ),
    minlength_from_data=(lambda x, n: x.bincount(minlength=n), IDS, given([12], "int32")),
    histogram=(histograms, f32((3, 40), 9)),
    histogram_with_weights=(histograms, typed("float64", 5, 9), typed("float64", 5, 9, low=0)),
    histogram_of_integers=(histograms, typed("int32", 99, low=-9, high=9)),
    histogram_of_a_scalar=(lambda x: histograms(x, None, [(0, 0), (-3, 3)]), f32()),
    # With no elements, Paddle's counts have the dtype of the input.
    histogram_of_nothing=(
        lambda x: [x.histogram(4), x.histogram(4, 1, 2)],
        typed("int64", (0, 2), 3),
    ),
    histogram_on_the_edges=(lambda x: x.histogram(10, 0, 1), given(np.arange(-1, 12) / 10)),
    histogram_skips_nan=(lambda x: x.histogram(3, 0, 3), given([np.nan, 1, np.inf, 3])),
)


@pytest.mark.parametrize(
    ("function", "x", "message"),
    [
        (paddle.bincount, np.array([1, -1]), "is negative"),
        (paddle.histogram, np.array([1, np.inf]), "not finite"),
    ],
)
def test_what_has_no_bin_is_an_error(function, x, message):
    with pytest.raises(paddle_mlir.Error, match=message):
        compiled(function, typed(x.dtype.name, 2)).run({"x0": x})

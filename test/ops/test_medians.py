import numpy as np
import paddle
from paddle import _C_ops as ops

from oracle import f32, given, sampled_table, table, typed

NAN = np.nan
WITH_NAN = given([[4, NAN, 1, 2], [NAN] * 4, [3, 0, 2, 7], [NAN, 5, NAN, 6]])


def medians(axis, keepdim=False, modes=("avg", "min"), functions=(ops.median, ops.nanmedian)):
    return lambda x: [y for f in functions for mode in modes for y in f(x, axis, keepdim, mode)]


def values(function):
    return lambda x: function(x)[::2]


def gradients(x):
    x.stop_gradient = False
    outs = [ops.median(x, [1], False, "avg")[0], ops.nanmedian(x, [], False, "min")[0]]
    return [paddle.static.gradients([out.sum()], [x])[0] for out in outs]


test_op = table(
    median_and_nanmedian=(medians([1], modes=["avg"]), f32((2, 3), (8, 5, 1), 3)),
)

test_variant = sampled_table(
    all_axes=(medians([]), f32(3, (4, 5))),
    all_axes_kept=(medians([], True), typed("float64", 3, 4)),
    several_axes=(medians([0, -1], True), f32((3, 2), 4, 5)),
    a_scalar=(medians([]), f32()),
    a_scalar_with_an_axis=(medians([-1], True), f32()),
    integers=(values(medians([0])), typed("int32", (6, 7), 30, low=-50, high=50)),
    nan_is_skipped=(medians([1], functions=[ops.nanmedian]), WITH_NAN),
    nan_spreads=(medians([1], modes=["min"], functions=[ops.median]), WITH_NAN),
    nan_spreads_to_a_mean=(values(medians([1], functions=[ops.median])), WITH_NAN),
    ties_share_the_gradient=(gradients, given([[1, 1, 1, 2], [0, 4, 3, 5], [0, 1, 1, 5]])),
    empty=(medians([1]), f32((2, 0, 2), (0, 3, 2))),
)

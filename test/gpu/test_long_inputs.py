"""Long reductions, scans, scatters and sorts, whose work many blocks share, beside NumPy.

The emulator flips the order of the blocks between launches, and each run must give the same bits.
"""

from functools import partial

import numpy as np
import pytest

import paddle_mlir
from gpu.test_schedules import arrays
from paddle_mlir import Error, pd_op
from paddle_mlir.backends.gpu.kernels import generate
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.target.gpu import gpu_named
from samples import assert_close, built, feed_of


def runs(device, function, *feeds):
    model = paddle_mlir.compile(built(function, *feeds), device)
    for feed in feeds:
        first = model.run(feed_of(feed))
        np.testing.assert_equal(model.run(feed_of(feed)), first)
        yield first, *feed


@pytest.mark.parametrize(
    ("axis", "shapes"), [(1, [(3, 20001), (3, 600)]), (0, [(40000, 36), (70, 36)])]
)
def test_blocks_split_a_reduction(device, axis, shapes):
    def mean(x):
        return pd_op.mean(pd_op.abs(x), [axis])

    for got, x in runs(device, mean, *map(arrays, shapes)):
        assert_close(got, [np.abs(x).mean(axis, np.float64).astype(np.float32)])


def launched(function, feeds):
    """For each feed, how often an H100 would launch the only kernel, and with how many blocks."""
    paddle_mlir.run_pipeline(program := built(function, *feeds), "pd-gpu-pipeline")
    lowered = read_plan(program)
    (body,) = lowered.kernels.values()
    variants = list(generate(body, gpu_named("sm_90"), program.context))
    for feed in feeds:
        sizes = Sizes(dict(lowered.plan.bind(tuple(each.shape for each in feed))))
        geometry = next(each.geometry for each in variants if sizes[each.margin] >= 0)
        yield geometry.launches, sizes[geometry.blocks]


@pytest.mark.parametrize(
    ("axis", "shapes"),
    [(1, [(1, 70000)]), (1, [(2, 20001), (3, 600)]), (0, [(2100, 36), (70, 36)])],
    ids=["fixed", "rows", "columns"],
)
def test_each_pass_of_a_long_softmax_has_many_blocks(device, axis, shapes):
    softmax, feeds = partial(pd_op.softmax, axis=axis), list(map(arrays, shapes))
    for got, x in runs(device, softmax, *feeds):
        weights = np.exp(x.astype(np.float64))
        assert_close(got, [(weights / weights.sum(axis, keepdims=True)).astype(np.float32)])
    (launches, blocks), *short = launched(softmax, feeds)
    assert launches == 3
    assert blocks >= 4
    assert all(launches == 1 for launches, _ in short)


def test_many_long_rows_take_one_launch():
    feeds = [[np.zeros((rows, 70000), np.float32)] for rows in (1, 200)]
    assert [launches for launches, _ in launched(pd_op.softmax, feeds)] == [3, 1]


def test_a_long_row_whose_passes_have_other_types(device):
    feeds = [np.round(arrays((2, 30000))[0])], arrays((3, 9))
    for (got,), x in runs(device, lambda x: pd_op.argmax(x, 1), *feeds):
        np.testing.assert_array_equal(got, x.argmax(1))


@pytest.mark.parametrize(
    ("axis", "shapes"),
    [(1, [(2, 30011), (3, 70), (2, 0)]), (0, [(5003, 3)])],
    ids=["row", "column"],
)
def test_many_warps_share_a_long_scan(device, axis, shapes):
    def cumsum(x):
        return pd_op.cumsum(x, axis)

    # Small integers give exact sums in any order.
    feeds = [[np.round(arrays(shape)[0])] for shape in shapes]
    for (got,), x in runs(device, cumsum, *feeds):
        np.testing.assert_array_equal(got, x.cumsum(axis))
    (launches, blocks), *short = launched(cumsum, feeds)
    assert launches == 2
    assert blocks >= 4
    assert all(launches == 1 for launches, _ in short)


@pytest.mark.parametrize("columns", [1, 12, 530])
def test_scatters_keep_the_order_of_many_updates(device, columns):
    def overwrite(table, ids, updates):
        return pd_op.scatter(table, ids, updates, overwrite=True)

    def feed(rows, count):
        table, updates = arrays((rows, columns), (count, columns))
        ids = np.random.default_rng(0).integers(rows, size=count)
        return [table, np.where(ids % 3, ids, rows - 1), updates]

    feeds = feed(1300, 2100), feed(2, 1025), feed(9, 5)
    for (got,), table, ids, updates in runs(device, overwrite, *feeds):
        want = table.copy()
        for row, update in zip(ids, updates, strict=True):
            want[row] = update
        np.testing.assert_array_equal(got, want)


def test_a_bad_index_among_many_is_reported(device):
    table, updates = arrays((5, 4), (200, 4))
    feed = [np.where(np.arange(200) == 150, 77, 1), table, updates]
    with pytest.raises(Error, match=r"index 77 is out of range.* 5"):
        list(runs(device, pd_op.embedding_grad, feed))


def with_ties(shape):
    x = np.round(arrays(shape)[0] * 8)
    return [np.where(x == 3, np.nan, x)]


def test_a_merge_sort_is_stable(device):
    feeds = map(with_ties, [(2, 9001), (3, 513), (1, 4096), (2, 7)])
    for (_, order), x in runs(device, pd_op.argsort, *feeds):
        np.testing.assert_array_equal(order, np.argsort(x, 1, "stable"))


@pytest.mark.parametrize("count", [3, 2500])
def test_the_largest_of_long_columns(device, count):
    x = np.round(arrays((6150, 2))[0] * 8).astype(np.int32)
    (((_, order), _),) = runs(device, lambda x: pd_op.topk(x, count, 0), [x])
    np.testing.assert_array_equal(order, np.argsort(-x, 0, "stable")[:count])

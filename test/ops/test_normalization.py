import numpy as np
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import export, f32, given, table, typed, weight
from samples import assert_close

X = f32((2, 1), 6, (5, 40), 11)


def batch_norm(x, channels=6, **options):
    statistics = weight(channels), weight(channels, low=0.5)
    return F.batch_norm(
        x, *statistics, weight(channels, high=3), weight(channels, low=-4), **options
    )


def batch_statistics(x, **options):
    """Saving sets is_test, so it takes trainable_statistics. Each run moves the running ones."""
    out = batch_norm(x, use_global_stats=False, momentum=0.7, **options)
    return out.get_defining_op().results()[:5]


def layer_norm_statistics(x):
    return F.layer_norm(x, 11).get_defining_op().results()


test_op = table(
    instance_norm=(lambda x: F.instance_norm(x, weight=weight(6), bias=weight(6, low=0)), X),
    softmax=(lambda x: [F.softmax(x, axis) for axis in (0, 1, 2, -1)], X),
    softmax_of_dynamic_rows=(F.softmax, f32(3, (1, 8, 37, 200))),
    softmax_of_large_logits=(lambda x: F.softmax(x * 1e30), f32(2, 17)),
    softmax_of_masked_logits=(F.softmax, given([[0, -np.inf, 1], [-np.inf, -np.inf, 2]])),
    softmax_float64=(F.softmax, typed("float64", 2, 9)),
    log_softmax=(lambda x: [F.log_softmax(x * 50, axis) for axis in (1, -1)], X),
    layer_norm=(lambda x: F.layer_norm(x, 11, weight(11), weight(11, low=0)), X),
    layer_norm_statistics=(layer_norm_statistics, X),
    layer_norm_of_two_axes=(
        lambda x: F.layer_norm(x, [4, 9], weight(36), None, 1e-3),
        f32((2, 3), 4, 9),
    ),
    layer_norm_without_weights=(lambda x: F.layer_norm(x, 70), f32(3, 70, low=9, high=12)),
    batch_norm=(batch_norm, X),
    batch_norm_channels_last=(lambda x: batch_norm(x, 11, data_format="NHWC", epsilon=0.1), X),
    batch_norm_of_vectors=(batch_norm, f32((2, 1), 6)),
    batch_norm_after_conv=(
        lambda x: batch_norm(F.conv2d(x, weight(6, 3, 3, 3), weight(6, high=2), groups=2)),
        X,
    ),
    batch_norm_after_conv_transpose=(
        lambda x: batch_norm(F.conv2d_transpose(x, weight(6, 3, 2, 2), stride=2, groups=2)),
        X,
    ),
    group_norm=(lambda x: F.group_norm(x, 3, 1e-3, weight(6), weight(6, low=0)), X),
    group_norm_channels_last=(
        lambda x: F.group_norm(x, 2, data_format="NHWC"),
        f32((2, 1), 3, 5, 8),
    ),
)


@pytest.mark.parametrize("options", [{}, {"channels": 3, "data_format": "NHWC"}])
def test_batch_statistics_move_the_running_ones(options, tmp_path):
    x = f32((4, 1, 2), 6, (5, 1, 3), 3) if options else f32((4, 1, 2), 6, (5, 1, 3))
    run_in_paddle = export(lambda x: batch_statistics(x, **options), [x], tmp_path)
    model, rng = paddle_mlir.compile(tmp_path), np.random.default_rng(0)
    for turn in range(3):
        feed = {"x0": x.sample(turn, rng)}
        assert_close(got := model.run(feed), run_in_paddle(feed))
    assert sum(np.array_equal(each, got[1]) for each in model.parameters().values()) == 1


@pytest.mark.parametrize("use_global_stats", [True, False])
def test_sync_batch_norm_in_one_process_is_batch_norm(use_global_stats, tmp_path):
    """Paddle has no CPU kernel for it."""
    run_in_paddle = export(
        lambda x: batch_norm(x, use_global_stats=use_global_stats), [X], tmp_path
    )
    file = tmp_path / "inference.json"
    text = file.read_text()
    assert '"1.batch_norm_"' in text
    file.write_text(text.replace('"1.batch_norm_"', '"1.sync_batch_norm_"'))
    feed = {"x0": X.sample(0, np.random.default_rng(0))}
    assert_close(paddle_mlir.compile(tmp_path).run(feed), run_in_paddle(feed))

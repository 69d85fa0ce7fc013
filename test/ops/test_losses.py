import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops as ops

import paddle_mlir
from oracle import export, f32, given, table, typed, weight
from paddle_mlir import pd_op
from samples import assert_close, built, feed_of

X = f32((3, 1), 7, 10)
SHARES = f32((3, 1), 7, 10, low=0, high=1)


def cross_entropy(soft_label=False, use_softmax=True, axis=-1):
    return lambda x, y: ops.cross_entropy_with_softmax(x, y, soft_label, use_softmax, True, 2, axis)


def hierarchical(x, label, path=None, code=None):
    return F.hsigmoid_loss(x, label, 6, weight(5, 4), weight(5, 1), path, code)


def small_losses(p, label):
    return [
        F.log_loss(p, label),
        paddle._C_ops.hinge_loss(p * 4 - 2, label.round()),
        *(paddle.incubate.identity_loss(p, each) for each in ("sum", "mean", "none")),
    ]


test_op = table(
    small_losses=(small_losses, *[f32((9, 1), 1, low=0, high=1)] * 2),
    hierarchical=(hierarchical, f32((19, 1), 4), typed("int64", (19, 1), 1, low=0, high=6)),
    custom_tree=(
        hierarchical,
        f32(2, 4, low=-60, high=60),
        given([0, 1], "int64"),
        given([[0, 4, 2], [3, -1, 1]], "int64"),
        given([[1, 0, 1], [1, 1, 1]], "int64"),
    ),
    accuracy=(
        lambda x, label: paddle._C_ops.accuracy(*paddle.topk(x, 2), label),
        f32((19, 1), 5),
        typed("int64", (19, 1), 1, low=0, high=5),
    ),
    bce=(ops.bce_loss, SHARES, SHARES),
    bce_at_the_ends=(ops.bce_loss, given([0, 1, 0, 1]), given([0, 0, 1, 1])),
    huber=(lambda x, y: F.smooth_l1_loss(x, y, "none", 0.7), X, X),
    with_logits=(
        lambda x, y, w: [
            ops.sigmoid_cross_entropy_with_logits(x * 50, y, None, False, -100),
            ops.sigmoid_cross_entropy_with_logits(x, y, w, False, -100),
            ops.sigmoid_cross_entropy_with_logits(x, (y * 3).floor(), None, True, 2),
        ],
        X,
        SHARES,
        SHARES,
    ),
    cross_entropy=(cross_entropy(), X, typed("int64", (3, 1), 7, 1, low=0, high=10)),
    cross_entropy_in_the_middle=(
        cross_entropy(axis=1),
        X,
        typed("int32", (3, 1), 1, 10, low=0, high=7),
    ),
    nll=(
        lambda x, y, w: [
            *ops.nll_loss(x[..., 1, 1], y[:, 1, 1], w, 2, "mean"),
            *ops.nll_loss(x[..., 0, 0], y[:, 0, 0], None, 2, "sum"),
            # After it reduces the losses of an image, Paddle may hang.
            ops.nll_loss(x, y, w, 2, "none")[0],
        ],
        f32((3, 1), 4, 2, 5),
        typed("int64", (3, 1), 2, 5, low=0, high=4),
        f32(4, low=0.5),
    ),
    kl=(
        lambda x, y: [F.kl_div(x, y, n, n == "sum") for n in ("none", "sum", "mean", "batchmean")],
        X,
        X,
    ),
    label_smooth=(lambda x, y: [F.label_smooth(x), F.label_smooth(x, y, 0.3)], X, f32(1, 10)),
    soft_labels=(cross_entropy(soft_label=True), X, SHARES),
    of_probabilities=(
        cross_entropy(use_softmax=False),
        SHARES,
        typed("int64", (3, 1), 7, 1, low=0, high=9),
    ),
)


def test_margin_cross_entropy(tmp_path):
    """Paddle has no CPU kernel for it, so it computes the formula from other ops."""

    def formula(x, label):
        handicapped = paddle.cos(1.1 * paddle.acos(x) + 0.3) - 0.2
        logits = paddle.where(F.one_hot(label, 5) > 0, handicapped, x) * 8
        return [F.softmax(logits), F.cross_entropy(logits, label[:, None], reduction="none")]

    def fused(x, label):
        return pd_op.margin_cross_entropy(x, label, margin1=1.1, margin2=0.3, margin3=0.2, scale=8)

    arrays = np.linspace(-1, 1, 15, dtype="float32").reshape(3, 5), np.int64([0, 4, 2])
    want = export(formula, [f32(3, 5), typed("int64", 3)], tmp_path)(feed_of(arrays))
    assert_close(paddle_mlir.compile(built(fused, arrays)).run(feed_of(arrays)), want)

import paddle.nn.functional as F
from paddle import _C_ops as ops

from oracle import f32, given, table, typed

X = f32((3, 1), 7, 10)
SHARES = f32((3, 1), 7, 10, low=0, high=1)


def cross_entropy(soft_label=False, use_softmax=True, axis=-1):
    return lambda x, y: ops.cross_entropy_with_softmax(x, y, soft_label, use_softmax, True, 2, axis)


test_op = table(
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

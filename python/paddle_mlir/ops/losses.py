"""Loss functions."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.ops.arguments import normalize_axis, one_of
from paddle_mlir.ops.indexing import take_along_axis
from paddle_mlir.ops.normalization import log_of_softmax
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


@op
def bce_loss(input: Tensor, label: Tensor) -> Tensor:
    p = prims.check(input, prims.minimum(input >= 0, input <= 1), "an input is not from 0 to 1")
    miss, hit = (prims.maximum(prims.log(each), -100) for each in (1 - p, p))
    return (label - 1) * miss - label * hit


@op
def bce_loss_grad(input: Tensor, label: Tensor, out_grad: Tensor) -> Tensor:
    # Where the loss is cut off, Paddle keeps a steep slope.
    return out_grad * (input - label) / prims.maximum((1 - input) * input, 1e-12)


@op
def huber_loss(input: Tensor, label: Tensor, *, delta: float) -> tuple[Tensor, Tensor]:
    size = prims.absolute(residual := label - input)
    return prims.select(size <= delta, 0.5 * size * size, delta * (size - 0.5 * delta)), residual


@op
def huber_loss_grad(residual: Tensor, out_grad: Tensor, *, delta: float) -> tuple[Tensor, Tensor]:
    grad = out_grad * prims.clamp(residual, -delta, delta)
    return -grad, grad


@op
def sigmoid_cross_entropy_with_logits(
    x: Tensor, label: Tensor, pos_weight: Tensor | None, *, normalize: bool, ignore_index: int
) -> Tensor:
    # -log(sigmoid(x)), without overflow. Paddle's kernel weights it whatever the label.
    surprise = prims.maximum(-x, 0) + prims.log(1 + prims.exp(-prims.absolute(x)))
    surprise = surprise if pos_weight is None else surprise * pos_weight
    is_ignored = prims.equal(prims.convert(label, INT64), ignore_index)
    loss = prims.select(is_ignored, 0, (1 - label) * x + surprise)
    if not normalize:
        return loss
    counted = prims.convert(prims.equal(is_ignored, False), x.dtype)
    return loss / prims.maximum(prims.reduce("add", counted, range(x.rank)), 1e-5)


@op
def cross_entropy_with_softmax(
    input: Tensor,
    label: Tensor,
    *,
    soft_label: bool,
    use_softmax: bool,
    ignore_index: int,
    axis: int,
) -> tuple[Tensor, Tensor]:
    axis = normalize_axis(axis, input.rank)
    # Paddle keeps the logarithm of 0 finite.
    logs = log_of_softmax(input, axis) if use_softmax else prims.maximum(prims.log(input), -1e20)
    probabilities = prims.exp(logs) if use_softmax else input
    if soft_label:
        return probabilities, -prims.reduce("add", label * logs, [axis])
    classes = prims.convert(label, INT64)
    is_ignored = prims.equal(classes, ignore_index)
    classes = prims.select(is_ignored, 0, classes)
    chosen = take_along_axis(
        logs, prims.check(classes, classes >= 0, "a label is negative"), axis=axis
    )
    return probabilities, prims.select(is_ignored, 0, -chosen)


@op
def cross_entropy_with_softmax_grad(
    label: Tensor,
    softmax: Tensor,
    loss_grad: Tensor,
    *,
    soft_label: bool,
    use_softmax: bool,
    ignore_index: int,
    axis: int,
) -> Tensor:
    axis, shape = normalize_axis(axis, softmax.rank), softmax.shape
    if not soft_label:
        classes = prims.reshape(prims.convert(label, INT64), replace(shape, axis, 1))
        loss_grad = prims.reshape(loss_grad, classes.shape)
        loss_grad = prims.select(prims.equal(classes, ignore_index), 0, loss_grad)
        is_chosen = prims.equal(prims.iota(shape, dims.indices(shape)[axis]), classes)
        label = prims.convert(is_chosen, softmax.dtype)
    if use_softmax:
        # As in Paddle, soft labels are taken to add up to 1.
        return (softmax - label) * loss_grad
    weight = label * loss_grad
    return prims.select(prims.equal(weight, 0), 0, -weight / softmax)


@op
def nll_loss(
    input: Tensor, label: Tensor, weight: Tensor | None, *, ignore_index: int, reduction: str
) -> tuple[Tensor, Tensor]:
    require(input.rank >= 2, f"{input.type} has no axis of classes")
    is_ignored = prims.equal(classes := prims.convert(label, INT64), ignore_index)
    classes = prims.select(is_ignored, 0, classes)
    classes = prims.check(classes, classes >= 0, "a label is negative")
    chosen = take_along_axis(input, prims.reshape(classes, replace(input.shape, 1, 1)), axis=1)
    share = prims.known(1, input.dtype) if weight is None else prims.gather(weight, classes, 0)
    loss = prims.select(is_ignored, 0, -prims.reshape(chosen, label.shape) * share)
    if one_of("reduction", reduction, "none", "mean", "sum") == "none":
        return loss, prims.known(0, input.dtype)
    loss, total = _total(loss), _total(prims.select(is_ignored, 0, share))
    count = prims.select(prims.equal(total, 0), 1, total) if reduction == "mean" else 1
    return loss / count, total


def _total(x: Tensor) -> Tensor:
    return prims.reshape(prims.reduce("add", x, range(x.rank)), ())


@op
def kldiv_loss(x: Tensor, label: Tensor, *, reduction: str, log_target: bool) -> Tensor:
    if log_target:
        loss = prims.exp(label) * (label - x)
    else:
        loss = prims.select(label <= 0, 0, label * (prims.log(label) - x))
    counts = {"sum": 1, "mean": x.type.size, "batchmean": dims.product(x.shape[:1])}
    is_whole = one_of("reduction", reduction, "none", *counts) == "none"
    return loss if is_whole else _total(loss) / counts[reduction]


@op
def label_smooth(label: Tensor, prior_dist: Tensor | None, *, epsilon: float) -> Tensor:
    require(label.rank > 0, "a scalar has no classes")
    classes = label.shape[-1]
    if prior_dist is None:
        return label * (1 - epsilon) + epsilon / prims.scalar(classes, label.dtype)
    return label * (1 - epsilon) + epsilon * prims.reshape(prior_dist, (classes,))


@op
def label_smooth_grad(out_grad: Tensor, *, epsilon: float) -> Tensor:
    return out_grad * (1 - epsilon)

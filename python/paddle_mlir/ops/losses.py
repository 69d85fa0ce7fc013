"""Loss functions."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import FLOAT32, INT32, INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import normalize_axis, one_of
from paddle_mlir.ops.indexing import take_along_axis
from paddle_mlir.ops.normalization import log_of_softmax
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.transcendental import acos
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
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
def log_loss(input: Tensor, label: Tensor, *, epsilon: float) -> Tensor:
    label = prims.reshape(label, input.shape)
    return -label * prims.log(input + epsilon) - (1 - label) * prims.log(1 - input + epsilon)


@op
def hinge_loss(logits: Tensor, labels: Tensor) -> Tensor:
    shortfall = 1 - logits * (2 * prims.reshape(labels, logits.shape) - 1)
    return prims.select(shortfall <= 0, 0, shortfall)


@op
def identity_loss(x: Tensor, *, reduction: int) -> Tensor:
    require(reduction in (0, 1, 2), "reduction must be 0 for the sum, 1 for the mean or 2 for none")
    if reduction == 2:
        return x
    return _total(x) / x.type.size if reduction == 1 else _total(x)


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
def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    *,
    nranks: int,
    margin1: float,
    margin2: float,
    margin3: float,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """ArcFace's loss. The logits are cosines, and that of the true class is handicapped."""
    if nranks != 1:
        raise UnsupportedError("classes that are split between processes are not supported")
    require(logits.rank == 2, f"the logits must be a matrix, not {logits.type}")
    classes = prims.reshape(prims.convert(label, INT64), (logits.shape[0], 1))
    cosine = take_along_axis(logits, classes, axis=1)
    if (margin1, margin2) != (1, 0):
        cosine = prims.apply("cos", margin1 * acos(cosine) + margin2)
    is_true = prims.equal(prims.iota(logits.shape, dims.indices(logits.shape)[1]), classes)
    logs = log_of_softmax(prims.select(is_true, cosine - margin3, logits) * scale, 1)
    return prims.exp(logs), -take_along_axis(logs, classes, axis=1)


@op
def margin_cross_entropy_grad(
    logits: Tensor,
    label: Tensor,
    softmax: Tensor,
    loss_grad: Tensor,
    *,
    nranks: int,
    margin1: float,
    margin2: float,
    margin3: float,
    scale: float,
) -> Tensor:
    def loss(x: Tensor) -> list[Tensor]:
        margins = {"margin1": margin1, "margin2": margin2, "margin3": margin3}
        return [margin_cross_entropy(x, label, nranks=nranks, scale=scale, **margins)[1]]

    return vjp(loss, [logits], [loss_grad])[0]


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


@op(stops_gradient=True)
def accuracy(x: Tensor, indices: Tensor, label: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The share and the number of the rows of `indices` that hold their label, and of all rows."""
    require(indices.rank == 2, f"the indices must be a matrix, not {indices.type}")
    rows = indices.shape[0]
    require(Condition(label.type.size, ">=", rows), f"{label.type} has too few labels")
    labels = prims.reshape(prims.convert(label, INT64), (label.type.size, 1))
    labels = prims.take_range(labels, 0, 0, rows)
    labels = prims.check(labels, labels >= 0, "a label is negative")
    is_hit = prims.reduce("maximum", prims.equal(prims.convert(indices, INT64), labels), [1])
    correct = _total(prims.convert(is_hit, INT32))
    share = prims.convert(correct, FLOAT32) / dims.maximum(rows, 1)
    return share, correct, prims.scalar(rows, INT32)

"""Two ops of click-through models: the features of counts, and the area under the ROC curve."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import BOOL, FLOAT64, INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arithmetic import first_element, logical_and, remainder
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


def _past_counts(x: Tensor) -> Tensor:
    require(x.rank == 2, f"it takes a matrix, not {x.type}")
    require(Condition(x.shape[1], ">=", 2), f"the rows of {x.type} must start with two counts")
    return prims.take_range(x, 1, 2, x.shape[1] - 2)


@op
def cvm(x: Tensor, cvm: Tensor, *, use_cvm: bool) -> Tensor:
    """Each row starts with how often an item was shown, and how often it was clicked."""
    rest = _past_counts(x)
    if not use_cvm:
        return rest
    shows, clicks = (prims.log1p(prims.take_range(x, 1, at, 1)) for at in (0, 1))
    return prims.concatenate([shows, clicks - shows, rest], 1)


@op
def cvm_grad(x: Tensor, cvm: Tensor, out_grad: Tensor, *, use_cvm: bool) -> Tensor:
    # Paddle passes the new counts off as the gradient of the old ones.
    return prims.concatenate([cvm, _past_counts(out_grad) if use_cvm else out_grad], 1)


def _updated(state: Tensor, counts: Tensor, steps: int, is_real: Tensor) -> tuple[Tensor, Tensor]:
    """The next state of a histogram, and the totals in it.

    With a sliding window, the state holds a histogram for each batch, their sum, and a step count.
    """
    (bins,) = counts.shape
    if steps == 0:
        totals = prims.reshape(state, (bins,)) + prims.select(is_real, counts, 0)
        return prims.reshape(totals, (1, bins)), totals
    flat = prims.reshape(state, ((steps + 1) * bins + 1,))
    batches = prims.reshape(prims.take_range(flat, 0, 0, steps * bins), (steps, bins))
    step = prims.take_range(flat, 0, (steps + 1) * bins, 1)
    slot = remainder(step, prims.known(steps, INT64))
    oldest = prims.reshape(prims.gather(batches, slot, 0), (bins,))
    totals = prims.take_range(flat, 0, steps * bins, bins) - oldest
    totals = totals + prims.select(is_real, counts, 0)
    is_replaced = prims.equal(prims.iota((steps, 1), dims.indices((steps, 1))[0]), slot)
    batches = prims.reshape(prims.select(is_replaced, counts, batches), (steps * bins,))
    return prims.concatenate([batches, totals, step + 1], 0), totals


@op(stops_gradient=True)
def auc(
    x: Tensor,
    label: Tensor,
    stat_pos: Tensor,
    stat_neg: Tensor,
    ins_tag_weight: Tensor | None,
    *,
    num_thresholds: int,
    slide_steps: int,
) -> tuple[Tensor, Tensor, Tensor]:
    # Paddle's kernel ignores the attribute `curve`.
    require(x.rank == 2, f"the predictions must be a matrix, not {x.type}")
    require(num_thresholds >= 1 and slide_steps >= 0, "num_thresholds or slide_steps is too small")
    rows, width = x.shape
    require(Condition(width, ">=", 1), f"{x.type} holds no predictions")
    chance = prims.reshape(prims.take_range(x, 1, width - 1, 1), (rows,))
    chance = prims.check(
        chance, logical_and(chance >= 0, chance <= 1), "a prediction is not from 0 to 1"
    )
    bins, labels = prims.convert(chance * num_thresholds, INT64), prims.reshape(label, (rows,))
    is_real = prims.known(True, BOOL)
    if ins_tag_weight is not None:
        is_real = prims.convert(first_element(ins_tag_weight), BOOL)

    def histogram(is_counted: Tensor) -> Tensor:
        empty = prims.zeros((num_thresholds + 1,), INT64)
        return prims.scatter("add", empty, bins, prims.convert(is_counted, INT64), 0)

    stat_pos, positives = _updated(stat_pos, histogram(labels > 0), slide_steps, is_real)
    stat_neg, negatives = _updated(
        stat_neg, histogram(prims.equal(labels, 0)), slide_steps, is_real
    )
    positives, negatives = prims.convert(positives, FLOAT64), prims.convert(negatives, FLOAT64)
    # A positive beats the negatives of lower bins, and half of those of its own.
    wins = prims.reduce("add", positives * (prims.scan("add", negatives, 0) - 0.5 * negatives), [0])
    pairs = prims.reduce("add", positives, [0]) * prims.reduce("add", negatives, [0])
    return prims.reshape(wins / prims.maximum(pairs, 1), ()), stat_pos, stat_neg

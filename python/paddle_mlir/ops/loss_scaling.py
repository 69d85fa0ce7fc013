"""The ops that scale a loss in mixed-precision training, so that small gradients survive."""

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL
from paddle_mlir.ops.arithmetic import as_scalar, isfinite, logical_and, logical_not, logical_or
from paddle_mlir.ops.manipulation import flat
from paddle_mlir.ops.optimizers import stored, unless_skipped
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor


@op
def check_finite_and_unscale(x: list[Tensor], scale: Tensor) -> tuple[list[Tensor], Tensor]:
    """From the first tensor that is not finite on, Paddle's CPU kernel multiplies by 0."""
    found, unscaled = prims.known([False], BOOL), []
    for each in x:
        found = logical_or(found, prims.reduce("maximum", logical_not(isfinite(flat(each))), (0,)))
        factor = prims.select(as_scalar(found, BOOL), 0, 1 / as_scalar(scale, each.dtype))
        unscaled.append(each * factor)
    return unscaled, found


@op
def update_loss_scaling(
    x: list[Tensor],
    found_infinite: Tensor,
    prev_loss_scaling: Tensor,
    in_good_steps: Tensor,
    in_bad_steps: Tensor,
    stop_update: Tensor,
    *,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
) -> tuple[list[Tensor] | Tensor | None, ...]:
    is_bad = as_scalar(found_infinite, BOOL)
    old = (prev_loss_scaling, in_good_steps, in_bad_steps)
    scaling, good, bad = (prims.reshape(each, ()) for each in old)
    good, bad = prims.select(is_bad, 0, good + 1), prims.select(is_bad, bad + 1, 0)
    grows = logical_and(logical_not(is_bad), prims.equal(good, incr_every_n_steps))
    shrinks = logical_and(is_bad, prims.equal(bad, decr_every_n_nan_or_inf))
    larger, smaller = scaling * incr_ratio, prims.maximum(scaling * decr_ratio, 1)
    scaling = prims.select(logical_and(grows, isfinite(larger)), larger, scaling)
    scaling = prims.select(shrinks, smaller, scaling)
    new = stored(old, (scaling, prims.select(grows, 0, good), prims.select(shrinks, 0, bad)))
    return [prims.select(is_bad, 0, each) for each in x], *unless_skipped(stop_update, old, new)

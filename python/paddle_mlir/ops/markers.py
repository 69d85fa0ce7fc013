"""Ops that serve Paddle's executor or a person who debugs, and that change no element."""

import math

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, INT64
from paddle_mlir.ops.arithmetic import isfinite, isinf, isnan
from paddle_mlir.ops.comparison import isclose
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor


@op_named("memcpy_d2h", "memcpy_h2d", "shadow_feed", "npu_identity", passes_gradient=True)
@op_named("enable_check_model_nan_inf", "disable_check_model_nan_inf")
@op_named("nop", writes=lambda _: {}, passes_gradient=True)
def unchanged(x: Tensor) -> Tensor:
    return x


@op
def shadow_feed_tensors(x: list[Tensor]) -> list[Tensor]:
    return x


@op(passes_gradient=True)
def depend(x: Tensor, dep: list[Tensor]) -> Tensor:
    return x


@op_named("print")
def silent_print(in_: Tensor) -> Tensor:
    """A compiled model writes nothing to the standard streams."""
    return in_


@op_named("print_grad", "straight_through_estimator_grad")
@op_named("enable_check_model_nan_inf_grad", "disable_check_model_nan_inf_grad")
def unchanged_grad(out_grad: Tensor) -> Tensor:
    return out_grad


@op
def lod_reset(x: Tensor, y: Tensor | None) -> Tensor:
    """No op here reads a LoD, so none is kept."""
    return x


@op
def lod_reset_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad


@op(stops_gradient=True)
def accuracy_check(
    x: Tensor, y: Tensor, *, fn_name: str, rtol: float, atol: float, equal_nan: bool
) -> Tensor:
    """Stop the run unless the two are close everywhere."""
    prims.unify(x.shape, y.shape, f"{x.type} and {y.type} differ in shape")
    if x.dtype.kind != "c":
        x, y = prims.convert(x, FLOAT64), prims.convert(y, FLOAT64)
    # Paddle allows this much on top of the tolerances.
    tolerances = prims.known(rtol, FLOAT64), prims.known(atol + 1e-10, FLOAT64)
    is_close = isclose(x, y, *tolerances, equal_nan=equal_nan)
    return prims.check(is_close, is_close, f"the accuracy check of {fn_name} failed")


def _over_all(combiner: str, x: Tensor) -> Tensor:
    return prims.reshape(prims.reduce(combiner, x, range(x.rank)), (1,))


@op(stops_gradient=True)
def check_numerics(tensor: Tensor, *, check_nan_inf_level: int) -> tuple[Tensor, Tensor]:
    """The counts of NaNs, infinities and zeros; and the maximum, the minimum and the mean."""
    x = prims.widened(tensor)
    if check_nan_inf_level == 0:
        x = prims.check(x, isfinite(x), "the tensor holds NaN or an infinity")
    kinds = isnan(x), isinf(x), prims.equal(x, 0)
    counts = [_over_all("add", prims.convert(each, INT64)) for each in kinds]
    values = [
        _over_all("maximum", prims.select(isnan(x), -math.inf, x)),
        _over_all("minimum", prims.select(isnan(x), math.inf, x)),
        _over_all("add", x / x.type.size),
    ]
    return prims.concatenate(counts, 0), prims.convert(prims.concatenate(values, 0), FLOAT32)

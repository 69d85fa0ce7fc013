"""Softmax and the normalisation layers."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.arguments import Ints, normalize_axes, normalize_axis, one_of
from paddle_mlir.ops.reduction import average
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


def _shifted(x: Tensor, axes: Ints) -> Tensor:
    # Subtracting the maximum keeps exp from overflowing. Paddle clamps at -64 in every dtype.
    return prims.maximum(x - prims.reduce("maximum", x, axes), -64)


@op
def softmax(x: Tensor, *, axis: int) -> Tensor:
    axes = normalize_axes((axis,), x.rank)
    weights = prims.exp(_shifted(x, axes))
    return weights * (1 / prims.reduce("add", weights, axes))


@op
def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    axes = normalize_axes((axis,), x.rank)
    shifted = _shifted(x, axes)
    return shifted - prims.log(prims.reduce("add", prims.exp(shifted), axes))


def _standardized(x: Tensor, axes: Ints, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    mean = average(x, axes)
    centred = x - mean
    variance = average(centred * centred, axes)
    return centred * (1 / prims.sqrt(variance + epsilon)), mean, variance


def _affine(x: Tensor, scale: Tensor | None, bias: Tensor | None, shape: Shape) -> Tensor:
    x = x if scale is None else x * prims.reshape(scale, shape)
    return x if bias is None else x + prims.reshape(bias, shape)


@op
def layer_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, *, epsilon: float, begin_norm_axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    begin = normalize_axis(begin_norm_axis, x.rank)
    normal, mean, variance = _standardized(x, tuple(range(begin, x.rank)), epsilon)
    out = _affine(normal, scale, bias, x.shape[begin:])
    return out, prims.reshape(mean, x.shape[:begin]), prims.reshape(variance, x.shape[:begin])


@op
def group_norm(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    *,
    epsilon: float,
    groups: int,
    data_format: str,
) -> tuple[Tensor, Tensor, Tensor]:
    require(x.rank >= 2 and groups > 0, f"cannot cut {x.type} into {groups} groups")
    if one_of("data_format", data_format, "NCHW", "NHWC") == "NCHW":
        grouped = prims.reshape(x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))
        axes, per_channel = tuple(range(2, grouped.rank)), (x.shape[1], *(1,) * (x.rank - 2))
    else:
        grouped = prims.reshape(x, (*x.shape[:-1], groups, x.shape[-1] // groups))
        axes, per_channel = (*range(1, x.rank - 1), x.rank), x.shape[-1:]
    normal, *statistics = _standardized(grouped, axes, epsilon)
    mean, variance = (prims.reshape(each, (x.shape[0], groups)) for each in statistics)
    return _affine(prims.reshape(normal, x.shape), scale, bias, per_channel), mean, variance


def uses_stored_statistics(
    *, is_test: bool, use_global_stats: bool, trainable_statistics: bool
) -> bool:
    return use_global_stats or (is_test and not trainable_statistics)


@op
def batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    *,
    is_test: bool,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    if not uses_stored_statistics(
        is_test=is_test,
        use_global_stats=use_global_stats,
        trainable_statistics=trainable_statistics,
    ):
        raise UnsupportedError("training mode is not supported; export the model after eval()")
    require(x.rank >= 2, f"{x.type} has no channel axis")
    channels_first = one_of("data_format", data_format, "NCHW", "NHWC") == "NCHW"
    gain = (1 if scale is None else scale) / prims.sqrt(variance + epsilon)
    shift = (0 if bias is None else bias) - mean * gain
    shape = (x.shape[1], *(1,) * (x.rank - 2)) if channels_first else x.shape[-1:]
    prims.unify(gain.shape, (dims.product(shape),), f"{x.type} does not suit {mean.type} means")
    return x * prims.reshape(gain, shape) + prims.reshape(shift, shape), mean, variance

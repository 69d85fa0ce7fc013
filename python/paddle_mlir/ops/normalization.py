"""Softmax, the normalisation layers and dropout."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.arguments import Ints, normalize_axes, normalize_axis, one_of
from paddle_mlir.ops.arithmetic import as_scalar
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


@op
def layer_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, *, epsilon: float, begin_norm_axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    begin = normalize_axis(begin_norm_axis, x.rank)
    axes = tuple(range(begin, x.rank))
    mean = average(x, axes)
    centred = x - mean
    variance = average(centred * centred, axes)
    out = centred * (1 / prims.sqrt(variance + epsilon))
    if scale is not None:
        out = out * prims.reshape(scale, x.shape[begin:])
    if bias is not None:
        out = out + prims.reshape(bias, x.shape[begin:])
    return out, prims.reshape(mean, x.shape[:begin]), prims.reshape(variance, x.shape[:begin])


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


@op
def dropout(
    x: Tensor, seed_tensor: Tensor | None, p: Tensor, *, is_test: bool, mode: str
) -> Tensor:
    if not is_test:
        raise UnsupportedError("training mode is not supported; export the model after eval()")
    # Paddle's Python API and its kernels spell the second mode differently.
    one_of("mode", mode, "upscale_in_train", "downgrade_in_infer", "downscale_in_infer")
    return x if mode == "upscale_in_train" else x * (1 - as_scalar(p, x.dtype))

"""Softmax and the normalisation layers."""

from collections.abc import Sequence
from functools import partial

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import INT64, UINT8, lowest
from paddle_mlir.ops.arguments import Ints, normalize_axes, normalize_axis, one_of
from paddle_mlir.ops.facts import Attributes
from paddle_mlir.ops.reduction import average
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import gradient_of

# Only cuDNN keeps anything there.
_NO_RESERVE = prims.known([], UINT8)


def _shifted(x: Tensor, peak: Tensor) -> Tensor:
    # Subtracting the maximum keeps exp from overflowing. Paddle clamps at -64 in every dtype.
    return prims.maximum(x - peak, -64)


def _finite_peak(x: Tensor, axes: Ints) -> Tensor:
    """The maximum, but never -inf. So a row that is masked all along gives 1/n, and not NaN."""
    peak = prims.reduce("maximum", x, axes)
    return prims.maximum(peak, lowest(x.dtype))


def _normalized_logs(shifted: Tensor, axes: Ints) -> Tensor:
    return shifted - prims.log(prims.reduce("add", prims.exp(shifted), axes))


def log_of_softmax(x: Tensor, axis: int) -> Tensor:
    """It differs from Paddle's `log_softmax` in a fully masked row, for which that gives NaN."""
    axes = normalize_axes((axis,), x.rank)
    return _normalized_logs(_shifted(x, _finite_peak(x, axes)), axes)


@op(defaults={"axis": -1})
def softmax(x: Tensor, *, axis: int) -> Tensor:
    axes = normalize_axes((axis,), x.rank)
    weights = prims.exp(_shifted(x, _finite_peak(x, axes)))
    return weights * (1 / prims.reduce("add", weights, axes))


@op
def softmax_grad(out: Tensor, out_grad: Tensor, *, axis: int) -> Tensor:
    return out * (out_grad - prims.reduce("add", out * out_grad, normalize_axes((axis,), out.rank)))


@op
def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    axes = normalize_axes((axis,), x.rank)
    return _normalized_logs(_shifted(x, prims.reduce("maximum", x, axes)), axes)


@op
def log_softmax_grad(out: Tensor, out_grad: Tensor, *, axis: int) -> Tensor:
    return out_grad - prims.exp(out) * prims.reduce(
        "add", out_grad, normalize_axes((axis,), out.rank)
    )


def _standardized(x: Tensor, axes: Ints, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """With its mean and variance. For 16-bit floats, all three are float32."""
    x = prims.widened(x)
    mean = average(x, axes)
    centred = x - mean
    variance = average(centred * centred, axes)
    return centred * (1 / prims.sqrt(variance + epsilon)), mean, variance


def _affine(x: Tensor, scale: Tensor | None, bias: Tensor | None, shape: Shape) -> Tensor:
    x = x if scale is None else x * prims.reshape(prims.widened(scale), shape)
    return x if bias is None else x + prims.reshape(prims.widened(bias), shape)


@op
def layer_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, *, epsilon: float, begin_norm_axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    begin = normalize_axis(begin_norm_axis, x.rank)
    normal, mean, variance = _standardized(x, tuple(range(begin, x.rank)), epsilon)
    out = prims.convert(_affine(normal, scale, bias, x.shape[begin:]), x.dtype)
    return out, prims.reshape(mean, x.shape[:begin]), prims.reshape(variance, x.shape[:begin])


def _restandardized(x: Tensor, mean: Tensor, gain: Tensor) -> Tensor:
    """It shares no op with the forward pass, which would then have to store that op's result."""
    return (mean - prims.widened(x)) * -gain


@op
def layer_norm_grad(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    out_grad: Tensor,
    *,
    epsilon: float,
    begin_norm_axis: int,
) -> tuple[Tensor | None, ...]:
    begin = normalize_axis(begin_norm_axis, x.rank)
    axes, rows = tuple(range(begin, x.rank)), x.shape[:begin] + (1,) * (x.rank - begin)
    gain = 1 / prims.sqrt(prims.reshape(variance, rows) + epsilon)
    normal, grad = _restandardized(x, prims.reshape(mean, rows), gain), gradient_of(x, out_grad)
    scaled = _affine(grad, scale, None, x.shape[begin:])
    x_grad = (scaled - average(scaled, axes) - normal * average(scaled * normal, axes)) * gain
    sums = (prims.reduce("add", each, range(begin)) for each in (grad * normal, grad))
    return _typed_as((x, scale, bias), (x_grad, *sums))


def _typed_as(
    operands: Sequence[Tensor | None], grads: Sequence[Tensor]
) -> tuple[Tensor | None, ...]:
    pairs = zip(operands, grads, strict=True)
    return tuple(x and prims.convert(prims.reshape(grad, x.shape), x.dtype) for x, grad in pairs)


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
    out = _affine(prims.reshape(normal, x.shape), scale, bias, per_channel)
    return prims.convert(out, x.dtype), mean, variance


@op
def instance_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, *, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    _, shape = _per_channel(x, "NCHW")
    normal, mean, variance = _standardized(x, tuple(range(2, x.rank)), epsilon)
    out, flat = prims.convert(_affine(normal, scale, bias, shape), x.dtype), (mean.type.size,)
    return out, prims.reshape(mean, flat), prims.reshape(1 / prims.sqrt(variance + epsilon), flat)


def uses_stored_statistics(
    *, is_test: bool, use_global_stats: bool, trainable_statistics: bool
) -> bool:
    return use_global_stats or (is_test and not trainable_statistics)


def _per_channel(x: Tensor, data_format: str) -> tuple[Ints, Shape]:
    """The axes that a batch norm averages over, and the shape in which its vectors broadcast."""
    require(x.rank >= 2, f"{x.type} has no channel axis")
    channel = 1 if one_of("data_format", data_format, "NCHW", "NHWC") == "NCHW" else x.rank - 1
    axes = tuple(axis for axis in range(x.rank) if axis != channel)
    return axes, (x.shape[channel], *(1,) * (x.rank - channel - 1))


def _running_statistics(attributes: Attributes) -> dict[int, int]:
    """In training mode, a batch norm overwrites its mean and its variance."""
    flags = ("is_test", "use_global_stats", "trainable_statistics")
    is_frozen = uses_stored_statistics(**{name: attributes[name] for name in flags})
    return {} if is_frozen else {1: 1, 2: 2}


# One process has nothing to synchronise, so a sync_batch_norm is a plain one.
@op_named("sync_batch_norm", writes=_running_statistics, pure_form="batch_norm")
@op(
    writes=_running_statistics,
    defaults={
        "is_test": True,
        "momentum": 0.9,
        "epsilon": 1e-5,
        "data_format": "NCHW",
        "use_global_stats": False,
        "trainable_statistics": False,
    },
)
def batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    *,
    is_test: bool,
    momentum: float,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Tensor, ...]:
    axes, shape = _per_channel(x, data_format)
    for each in filter(None, (mean, variance, scale, bias)):
        prims.unify(each.shape, shape[:1], f"{x.type} does not suit a vector of {each.type}")
    wide, stored = prims.widened(x), (prims.widened(mean), prims.widened(variance))
    if uses_stored_statistics(
        is_test=is_test,
        use_global_stats=use_global_stats,
        trainable_statistics=trainable_statistics,
    ):
        gain = (1 if scale is None else prims.widened(scale)) / prims.sqrt(stored[1] + epsilon)
        shift = (0 if bias is None else prims.widened(bias)) - stored[0] * gain
        out = prims.convert(_affine(wide, gain, shift, shape), x.dtype)
        return out, mean, variance, stored[0], 1 / prims.sqrt(stored[1] + epsilon), _NO_RESERVE
    normal, *statistics = _standardized(wide, axes, epsilon)
    batch = [prims.reshape(each, shape[:1]) for each in statistics]
    moved = [old * momentum + new * (1 - momentum) for old, new in zip(stored, batch, strict=True)]
    usual = (
        _affine(normal, scale, bias, shape),
        *moved,
        batch[0],
        1 / prims.sqrt(batch[1] + epsilon),
    )
    # Paddle passes a batch of one element per channel through, and learns nothing from it.
    is_single = prims.scalar(dims.product(x.shape[axis] for axis in axes), INT64) <= 1
    out, *rest = map(partial(prims.select, is_single), (wide, *stored, 0, 0), usual)
    running = (prims.convert(each, mean.dtype) for each in rest[:2])
    return prims.convert(out, x.dtype), *running, *rest[2:], _NO_RESERVE


@op
def sync_batch_norm_grad(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    saved_mean: Tensor,
    saved_variance: Tensor,
    reserve_space: Tensor | None,
    out_grad: Tensor,
    *,
    data_format: str,
    is_test: bool,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Tensor | None, ...]:
    axes, shape = _per_channel(x, data_format)
    # What Paddle calls the saved variance is the reciprocal of the deviation.
    mean, gain = (prims.reshape(prims.widened(n), shape) for n in (saved_mean, saved_variance))
    grad, count = gradient_of(x, out_grad), dims.product(x.shape[axis] for axis in axes)
    deficit = mean - prims.widened(x)  # Unlike x - mean, the forward pass need not store this.
    bias_grad = prims.reduce("add", grad, axes)
    scale_grad = prims.reduce("add", grad * deficit, axes) * -gain
    factor = _affine(gain, scale, None, shape)
    if uses_stored_statistics(
        is_test=is_test,
        use_global_stats=use_global_stats,
        trainable_statistics=trainable_statistics,
    ):
        return _typed_as((x, scale, bias), (grad * factor, scale_grad, bias_grad))
    # One element per channel was passed through.
    is_single = prims.scalar(count, INT64) <= 1
    bias_grad, factor = prims.select(is_single, 0, bias_grad), prims.select(is_single, 1, factor)
    x_grad = (grad - bias_grad / count + deficit * (scale_grad * gain / count)) * factor
    return _typed_as((x, scale, bias), (x_grad, scale_grad, bias_grad))


@op
def batch_norm_grad(
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    mean_out: Tensor | None,
    variance_out: Tensor | None,
    saved_mean: Tensor,
    saved_variance: Tensor,
    reserve_space: Tensor | None,
    out_grad: Tensor,
    *,
    data_format: str,
    is_test: bool,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Tensor | None, ...]:
    operands = (x, scale, bias, saved_mean, saved_variance, reserve_space, out_grad)
    return sync_batch_norm_grad(
        *operands,
        data_format=data_format,
        is_test=is_test,
        use_global_stats=use_global_stats,
        trainable_statistics=trainable_statistics,
    )

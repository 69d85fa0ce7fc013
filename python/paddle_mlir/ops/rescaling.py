"""Ops that scale a tensor by one of its norms, or channel by channel."""

from paddle_mlir import prims
from paddle_mlir.ops.arguments import normalize_axes, normalize_axis, one_of
from paddle_mlir.ops.arithmetic import power
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.stepping import for_each_step
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


def _channel_axis(x: Tensor, layout: str) -> int:
    require(x.rank >= 2, f"{x.type} has no channel axis")
    return x.rank - 1 if layout == "NHWC" else 1


@op
def affine_channel(x: Tensor, scale: Tensor, bias: Tensor, *, data_layout: str) -> Tensor:
    one_of("data_layout", data_layout, "NCHW", "NHWC", "AnyLayout")
    # Paddle's kernel takes every layout but NCHW for NHWC.
    axis = _channel_axis(x, "NCHW" if data_layout == "NCHW" else "NHWC")
    shape = (x.shape[axis], *(1,) * (x.rank - axis - 1))
    return x * prims.reshape(scale, shape) + prims.reshape(bias, shape)


@op
def lrn(
    x: Tensor, *, n: int, k: float, alpha: float, beta: float, data_format: str
) -> tuple[Tensor, Tensor]:
    require(n >= 1, f"the window must hold at least one channel, not {n}")
    axis = _channel_axis(x, one_of("data_format", data_format, "NCHW", "NHWC", "AnyLayout"))
    squares = prims.pad(x * x, axis, (n - 1) // 2, n // 2)
    windows = prims.reindex(
        squares, (n, *x.shape), lambda tap, *at: replace(at, axis, at[axis] + tap)
    )
    energy = k + alpha * prims.reshape(prims.reduce("add", windows, [0]), x.shape)
    return x * prims.apply("power", energy, -beta), energy


@op
def norm(x: Tensor, *, axis: int, epsilon: float) -> tuple[Tensor, Tensor]:
    length = prims.sqrt(prims.reduce("add", x * x, normalize_axes((axis,), x.rank)) + epsilon)
    return x / length, length


@op
def renorm(x: Tensor, *, p: float, axis: int, max_norm: float) -> Tensor:
    require(p != 0, "p must not be 0")
    axis = normalize_axis(axis, x.rank)
    others = (each for each in range(x.rank) if each != axis)
    length = power(prims.reduce("add", power(prims.absolute(x), y=p), others), y=1 / p)
    is_long = length > max_norm
    return x * prims.select(is_long, max_norm / prims.select(is_long, length, 1), 1)


def _total(x: Tensor) -> Tensor:
    return prims.reduce("add", x, range(x.rank))


def _leading_direction(
    weight: Tensor, u: Tensor, v: Tensor, dim: int, power_iters: int, eps: float
) -> Tensor:
    """The outer product of the leading singular vectors, by power iteration from `u` and `v`.

    The weight counts as a matrix whose rows lie along `dim`.
    """
    require(0 <= dim < weight.rank, f"{weight.type} has no axis {dim}")
    u = prims.reshape(u, replace((1,) * weight.rank, dim, weight.shape[dim]))
    v = prims.reshape(v, replace(weight.shape, dim, 1))
    others = [axis for axis in range(weight.rank) if axis != dim]

    def unit(x: Tensor) -> Tensor:
        return x / (prims.sqrt(_total(x * x)) + eps)

    def iterate(_: Tensor | None, u: Tensor, v: Tensor) -> list[Tensor]:
        v = unit(prims.reduce("add", weight * u, [dim]))
        return [unit(prims.reduce("add", weight * v, others)), v]

    # The usual single step needs no loop, so that constant weights are normalised just once.
    u, v = iterate(None, u, v) if power_iters == 1 else for_each_step(power_iters, [u, v], iterate)
    return u * v


@op
def spectral_norm(
    weight: Tensor, u: Tensor, v: Tensor, *, dim: int, power_iters: int, eps: float
) -> Tensor:
    return weight / _total(weight * _leading_direction(weight, u, v, dim, power_iters, eps))


@op
def spectral_norm_grad(
    weight: Tensor,
    u: Tensor,
    v: Tensor,
    out_grad: Tensor,
    *,
    dim: int,
    power_iters: int,
    eps: float,
) -> Tensor:
    # The singular vectors count as constants.
    direction = _leading_direction(weight, u, v, dim, power_iters, eps)
    sigma = _total(weight * direction)
    return (out_grad - direction * (_total(out_grad * weight) / sigma)) / sigma

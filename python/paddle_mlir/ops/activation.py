"""Activation functions."""

import math

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT32
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.manipulation import reshape, split_with_num
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.autodiff import vjp


@op
def relu(x: Tensor) -> Tensor:
    # Not `maximum`: Paddle's relu takes NaN to 0.
    return prims.select(x > 0, x, 0)


@op
def relu_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return prims.select(out > 0, out_grad, 0)


@op
def relu6(x: Tensor) -> Tensor:
    return prims.clamp(x, 0, 6)


@op
def relu6_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return prims.select(prims.minimum(out > 0, out < 6), out_grad, 0)


@op
def leaky_relu(x: Tensor, *, negative_slope: float) -> Tensor:
    return prims.select(x < 0, x * negative_slope, x)


@op
def prelu(x: Tensor, alpha: Tensor, *, data_format: str, mode: str) -> Tensor:
    channel = (-1,) if data_format == "NHWC" else (-1, *(1,) * (x.rank - 2))
    shapes = {"all": (), "channel": channel, "element": x.shape[1:]}
    slope = reshape(alpha, shapes[one_of("mode", mode, *shapes)])
    return prims.select(x > 0, x, x * slope)


@op
def elu(x: Tensor, *, alpha: float) -> Tensor:
    return prims.select(x > 0, x, alpha * (prims.exp(x) - 1))


@op
def celu(x: Tensor, *, alpha: float) -> Tensor:
    return prims.select(x < 0, alpha * prims.expm1(x / alpha), x)


@op
def selu(x: Tensor, *, scale: float, alpha: float) -> Tensor:
    return scale * prims.select(x <= 0, alpha * prims.expm1(x), x)


@op
def selu_grad(out: Tensor, out_grad: Tensor, *, scale: float, alpha: float) -> Tensor:
    # Paddle multiplies the two attributes in float32.
    limit = prims.convert(prims.known(scale * alpha, FLOAT32), out.dtype)
    return out_grad * prims.select(out <= 0, out + limit, scale)


@op
def soft_relu(x: Tensor, *, threshold: float) -> Tensor:
    return prims.log1p(prims.exp(hardtanh(x, t_min=-threshold, t_max=threshold)))


@op
def softplus(x: Tensor, *, beta: float, threshold: float) -> Tensor:
    return prims.select(x * beta > threshold, x, prims.log(1 + prims.exp(x * beta)) / beta)


@op
def mish(x: Tensor, *, lambda_: float) -> Tensor:
    return x * prims.tanh(softplus(x, beta=1, threshold=lambda_))


@op
def mish_grad(x: Tensor, out_grad: Tensor, *, lambda_: float) -> Tensor:
    return vjp(lambda x: [mish(x, lambda_=lambda_)], [x], [out_grad])[0]


@op
def hardsigmoid(x: Tensor, *, slope: float, offset: float) -> Tensor:
    return prims.clamp(x * slope + offset, 0, 1)


@op
def hardsigmoid_grad(out: Tensor, out_grad: Tensor, *, slope: float) -> Tensor:
    return prims.select(prims.minimum(out > 0, out < 1), out_grad * slope, 0)


@op
def hardswish(x: Tensor) -> Tensor:
    return x * hardsigmoid(x, slope=1 / 6, offset=0.5)


@op
def hardswish_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    # At each kink Paddle takes the outer slope.
    return out_grad * prims.select(x >= 3, 1, prims.select(x > -3, x * (1 / 3) + 0.5, 0))


@op
def sigmoid(x: Tensor) -> Tensor:
    return 1 / (1 + prims.exp(-x))


@op
def sigmoid_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * out * (1 - out)


@op
def logsigmoid(x: Tensor) -> Tensor:
    return prims.minimum(x, 0) - prims.log1p(prims.exp(-prims.absolute(x)))


@op
def logit(x: Tensor, *, eps: float) -> Tensor:
    if eps:
        x = prims.maximum(prims.minimum(x, 1 - eps), eps)
    return prims.log(x / (1 - x))


@op
def logit_grad(x: Tensor, out_grad: Tensor, *, eps: float) -> Tensor:
    is_outside = prims.maximum(x < eps, x > 1 - eps)
    return prims.select(is_outside, 0 if eps else math.nan, out_grad / ((1 - x) * x))


@op_named("silu", "swish")
def silu(x: Tensor) -> Tensor:
    return x / (1 + prims.exp(-x))


@op
def swiglu(x: Tensor, y: Tensor | None) -> Tensor:
    gate, value = split_with_num(x, -1, num=2) if y is None else (x, y)
    return silu(gate) * value


@op
def tanh(x: Tensor) -> Tensor:
    return prims.tanh(x)


@op
def tanh_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * (1 - out * out)


@op
def stanh(x: Tensor, *, scale_a: float, scale_b: float) -> Tensor:
    return scale_b * prims.tanh(scale_a * x)


@op
def tanh_shrink(x: Tensor) -> Tensor:
    return x - prims.tanh(x)


@op
def softsign(x: Tensor) -> Tensor:
    return x / (1 + prims.absolute(x))


@op
def hardtanh(x: Tensor, *, t_min: float, t_max: float) -> Tensor:
    # Unlike `clamp`, this has no gradient at a bound, as in Paddle.
    above = prims.select(x <= t_min, t_min, x)
    return prims.select(above >= t_max, t_max, above)


@op
def hardshrink(x: Tensor, *, threshold: float) -> Tensor:
    return prims.select(prims.absolute(x) < threshold, 0, x)


@op
def softshrink(x: Tensor, *, threshold: float) -> Tensor:
    return prims.select(prims.absolute(x) <= threshold, 0, x - prims.copysign(threshold, x))


@op
def thresholded_relu(x: Tensor, *, threshold: float, value: float) -> Tensor:
    return prims.select(x <= threshold, value, x)


@op
def gelu(x: Tensor, *, approximate: bool) -> Tensor:
    if approximate:
        return 0.5 * x * (1 + prims.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + prims.erf(x * math.sqrt(0.5)))

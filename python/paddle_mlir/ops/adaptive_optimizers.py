"""The optimisers besides Adam that adapt their step to each element's past gradients."""

from paddle_mlir import prims
from paddle_mlir.core.errors import Error
from paddle_mlir.ops.arithmetic import as_scalar, logical_and, power, sign
from paddle_mlir.ops.optimizers import State, like_parameter, precise, stored, unless_skipped
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor


def _moved(average: Tensor, sample: Tensor, decay: float) -> Tensor:
    kept = prims.known(decay, sample.dtype)
    return kept * like_parameter(average, sample) + (1 - kept) * sample


@op
def adagrad(
    param: Tensor,
    grad: Tensor,
    moment: Tensor,
    learning_rate: Tensor,
    master_param: Tensor | None,
    *,
    epsilon: float,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    total = like_parameter(moment, x) + slope * slope
    x = x - as_scalar(learning_rate, x.dtype) * slope / (prims.sqrt(total) + epsilon)
    return stored((param, moment, master_param), (x, total, x if multi_precision else None))


@op
def adadelta(
    param: Tensor,
    grad: Tensor,
    avg_squared_grad: Tensor,
    avg_squared_update: Tensor,
    learning_rate: Tensor,
    master_param: Tensor | None,
    *,
    rho: float,
    epsilon: float,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    square = _moved(avg_squared_grad, slope * slope, rho)
    stride = prims.sqrt(like_parameter(avg_squared_update, x) + epsilon)
    update = stride / prims.sqrt(square + epsilon) * slope
    x = x - as_scalar(learning_rate, x.dtype) * update
    return stored(
        (param, avg_squared_grad, avg_squared_update, master_param),
        (
            x,
            square,
            _moved(avg_squared_update, update * update, rho),
            x if multi_precision else None,
        ),
    )


@op
def adamax(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    moment: Tensor,
    inf_norm: Tensor,
    beta1_pow: Tensor,
    master_param: Tensor | None,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    mean = _moved(moment, slope, beta1)
    peak = prims.maximum(prims.absolute(slope), beta2 * like_parameter(inf_norm, x) + epsilon)
    rate = as_scalar(learning_rate, x.dtype) / (1 - as_scalar(beta1_pow, x.dtype))
    x = x - rate * (mean / peak)
    old = (param, moment, inf_norm, master_param)
    return stored(old, (x, mean, peak, x if multi_precision else None))


@op
def rmsprop(
    param: Tensor,
    mean_square: Tensor,
    grad: Tensor,
    moment: Tensor,
    learning_rate: Tensor,
    mean_grad: Tensor | None,
    master_param: Tensor | None,
    *,
    epsilon: float,
    decay: float,
    momentum: float,
    centered: bool,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    square = _moved(mean_square, slope * slope, decay)
    mean, variance = None, square
    if centered:
        if mean_grad is None:
            raise Error("centered needs mean_grad")
        mean = _moved(mean_grad, slope, decay)
        variance = square - mean * mean
    push = as_scalar(learning_rate, x.dtype) * slope / prims.sqrt(variance + epsilon)
    speed = momentum * like_parameter(moment, x) + push
    x = x - speed
    old = (param, moment, mean_square, mean_grad, master_param)
    return stored(old, (x, speed, square, mean, x if multi_precision else None))


def _length(x: Tensor) -> Tensor:
    return prims.sqrt(prims.reduce("add", x * x, range(x.rank)))


@op
def lamb(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    beta1_pow: Tensor,
    beta2_pow: Tensor,
    master_param: Tensor | None,
    skip_update: Tensor | None,
    *,
    weight_decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    always_adapt: bool,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    rate, power1, power2 = (as_scalar(n, x.dtype) for n in (learning_rate, beta1_pow, beta2_pow))
    slope = like_parameter(grad, x)
    mean, square = _moved(moment1, slope, beta1), _moved(moment2, slope * slope, beta2)
    update = mean / (1 - power1) / (prims.sqrt(square / (1 - power2)) + epsilon) + weight_decay * x
    if weight_decay > 0 or always_adapt:
        size, stride = _length(x), _length(update)
        rate = rate * prims.select(logical_and(size > 0, stride > 0), size / stride, 1)
    x = x - rate * update
    old = (param, moment1, moment2, beta1_pow, beta2_pow, master_param)
    powers = power1 * beta1, power2 * beta2
    new = stored(old, (x, mean, square, *powers, x if multi_precision else None))
    return unless_skipped(skip_update, old, new)


@op
def nadam(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    momentum_decay_pow: Tensor,
    beta2_pow: Tensor,
    mu_product: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    master_param: Tensor | None,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
    momentum_decay: float,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    schedule, power2 = prims.widened(momentum_decay_pow) * 0.96, prims.widened(beta2_pow) * beta2
    damping = 0.5 * prims.apply("power", schedule, momentum_decay)
    mu, next_mu = beta1 * (1 - damping), beta1 * (1 - damping * 0.96**momentum_decay)
    product = prims.widened(mu_product) * mu
    mean, square = _moved(moment1, slope, beta1), _moved(moment2, slope * slope, beta2)
    ahead = next_mu * mean / (1 - product * next_mu) + (1 - mu) * slope / (1 - product)
    x = x - as_scalar(learning_rate, x.dtype) * ahead / (
        prims.sqrt(square / (1 - power2)) + epsilon
    )
    old = (param, momentum_decay_pow, beta2_pow, mu_product, moment1, moment2, master_param)
    return stored(old, (x, schedule, power2, product, mean, square, x if multi_precision else None))


@op
def radam(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    beta1_pow: Tensor,
    beta2_pow: Tensor,
    rho: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    master_param: Tensor | None,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    power1, power2 = prims.widened(beta1_pow) * beta1, prims.widened(beta2_pow) * beta2
    shortfall = (prims.widened(rho) * (beta2 - power2) + power2) / (1 - power2)
    mean, square = _moved(moment1, slope, beta1), _moved(moment2, slope * slope, beta2)
    # These are the lengths of the simple averages that `square` resembles, in the end and now.
    limit = 2 / (1 - prims.known(beta2, x.dtype)) - 1
    length = limit - 2 * shortfall
    ratio = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
    gain = prims.sqrt(ratio) * prims.sqrt(1 - power2) / (prims.sqrt(square) + epsilon)
    rate = as_scalar(learning_rate, x.dtype) * prims.select(length > 5, gain, 1)
    x = x - rate * (mean / (1 - power1))
    old = (param, beta1_pow, beta2_pow, rho, moment1, moment2, master_param)
    return stored(old, (x, power1, power2, shortfall, mean, square, x if multi_precision else None))


@op
def rprop(
    param: Tensor,
    grad: Tensor,
    prev: Tensor,
    learning_rate: Tensor,
    master_param: Tensor | None,
    learning_rate_range: Tensor,
    etas: Tensor,
    *,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)

    def pair(both: Tensor) -> list[Tensor]:
        flat = prims.reshape(both, (2,))
        return [as_scalar(prims.take_range(flat, 0, at, 1), x.dtype) for at in (0, 1)]

    shrink, grow = pair(etas)
    slope = like_parameter(grad, x)
    agreement = slope * like_parameter(prev, x)
    factor = prims.select(agreement > 0, grow, prims.select(agreement < 0, shrink, 1))
    rate = prims.clamp(like_parameter(learning_rate, x) * factor, *pair(learning_rate_range))
    slope = prims.select(agreement < 0, 0, slope)
    x = x - sign(slope) * rate
    old = (param, prev, learning_rate, master_param)
    return stored(old, (x, slope, rate, x if multi_precision else None))


@op
def decayed_adagrad(
    param: Tensor,
    grad: Tensor,
    moment: Tensor,
    learning_rate: Tensor,
    *,
    decay: float,
    epsilon: float,
) -> State:
    slope = like_parameter(grad, param)
    square = _moved(moment, slope * slope, decay)
    x = param - as_scalar(learning_rate, param.dtype) * slope / (prims.sqrt(square) + epsilon)
    return stored((param, moment), (x, square))


@op
def ftrl(
    param: Tensor,
    squared_accumulator: Tensor,
    linear_accumulator: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    *,
    l1: float,
    l2: float,
    lr_power: float,
) -> State:
    def inverse_rate(squares: Tensor) -> Tensor:
        root = prims.sqrt(squares) if lr_power == -0.5 else power(squares, y=-lr_power)
        return root / as_scalar(learning_rate, param.dtype)

    # Paddle adds this much to both penalties.
    l1, l2 = l1 + 1e-10, l2 + 1e-10
    slope, before = like_parameter(grad, param), like_parameter(squared_accumulator, param)
    after = before + slope * slope
    linear = like_parameter(linear_accumulator, param) + slope
    linear = linear - (inverse_rate(after) - inverse_rate(before)) * param
    shrunk = (sign(linear) * l1 - linear) / (inverse_rate(after) + 2 * l2)
    x = prims.select(prims.absolute(linear) > l1, shrunk, 0)
    return stored((param, squared_accumulator, linear_accumulator), (x, after, linear))

"""The optimisers. Each gives the next values of a parameter and of its state."""

from typing import TypeAlias

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.arithmetic import as_scalar
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

State: TypeAlias = tuple[Tensor | None, ...]


def precise(param: Tensor, master_param: Tensor | None, multi_precision: bool) -> Tensor:
    """What is updated: a 16-bit parameter may have a master copy in float32."""
    require(master_param is not None or not multi_precision, "multi_precision needs master_param")
    return prims.widened(master_param if multi_precision and master_param else param)


def like_parameter(x: Tensor, param: Tensor) -> Tensor:
    prims.unify(x.shape, param.shape, f"{x.type} does not suit the parameter {param.type}")
    return prims.widened(x)


def stored(old: State, new: State) -> State:
    """Each new value in the type of the one that it overwrites. None changes nothing."""
    return tuple(
        prims.reshape(prims.convert(value, was.dtype), was.shape) if was and value else was
        for was, value in zip(old, new, strict=True)
    )


def unless_skipped(skip_update: Tensor | None, old: State, new: State) -> State:
    if skip_update is None:
        return new
    skips = as_scalar(skip_update, BOOL)
    return tuple(a and b and prims.select(skips, a, b) for a, b in zip(old, new, strict=True))


@op(for_selected_rows="sgd_dense_param_sparse_grad")
def sgd(
    param: Tensor,
    learning_rate: Tensor,
    grad: Tensor,
    master_param: Tensor | None,
    *,
    multi_precision: bool,
) -> State:
    x = precise(param, master_param, multi_precision)
    x = x - as_scalar(learning_rate, x.dtype) * like_parameter(grad, x)
    return stored((param, master_param), (x, x if multi_precision else None))


@op
def asgd(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    d: Tensor,
    y: Tensor,
    n: Tensor,
    master_param: Tensor | None,
    *,
    multi_precision: bool,
) -> State:
    """`d` sums the last gradients of `n` batches, and `y` is the last one of this batch."""
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    total = like_parameter(d, x) - like_parameter(y, x) + slope
    x = x - as_scalar(learning_rate, x.dtype) / as_scalar(n, x.dtype) * total
    return stored((param, d, y, master_param), (x, total, slope, x if multi_precision else None))


@op
def momentum(
    param: Tensor,
    grad: Tensor,
    velocity: Tensor,
    learning_rate: Tensor,
    master_param: Tensor | None,
    *,
    mu: float,
    use_nesterov: bool,
    regularization_method: str,
    regularization_coeff: float,
    multi_precision: bool,
) -> State:
    # Paddle's CPU kernel ignores rescale_grad.
    x = precise(param, master_param, multi_precision)
    slope = like_parameter(grad, x)
    if regularization_method and one_of("regularization_method", regularization_method, "l2_decay"):
        slope = slope + x * regularization_coeff
    speed = like_parameter(velocity, x) * mu + slope
    x = x - as_scalar(learning_rate, x.dtype) * (slope + speed * mu if use_nesterov else speed)
    return stored((param, velocity, master_param), (x, speed, x if multi_precision else None))


@op
def adamw(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    moment2_max: Tensor | None,
    beta1_pow: Tensor,
    beta2_pow: Tensor,
    master_param: Tensor | None,
    skip_update: Tensor | None,
    beta1: Tensor,
    beta2: Tensor,
    epsilon: Tensor,
    *,
    multi_precision: bool,
    use_global_beta_pow: bool,
    amsgrad: bool,
    with_decay: bool,
    coeff: float,
    lr_ratio: float,
) -> State:
    require(moment2_max is not None or not amsgrad, "amsgrad needs moment2_max")
    x = precise(param, master_param, multi_precision)
    numbers = (learning_rate, beta1, beta2, epsilon, beta1_pow, beta2_pow)
    rate, beta1, beta2, epsilon, power1, power2 = (as_scalar(each, x.dtype) for each in numbers)
    slope = like_parameter(grad, x)
    mean = beta1 * like_parameter(moment1, x) + (1 - beta1) * slope
    square = beta2 * like_parameter(moment2, x) + (1 - beta2) * slope * slope
    peak = (
        prims.maximum(square, like_parameter(moment2_max, x)) if amsgrad and moment2_max else None
    )
    if with_decay:
        # On the CPU, Paddle's lr_ratio scales the decay alone.
        x = x - rate * lr_ratio * coeff * x
    unbias = prims.sqrt(1 - power2)
    x = x - rate * unbias / (1 - power1) * (mean / (prims.sqrt(peak or square) + epsilon * unbias))
    powers = (None, None) if use_global_beta_pow else (power1 * beta1, power2 * beta2)
    old = (param, moment1, moment2, moment2_max, beta1_pow, beta2_pow, master_param)
    new = stored(old, (x, mean, square, peak, *powers, x if multi_precision else None))
    return unless_skipped(skip_update, old, new)


@op(for_selected_rows="adam_dense_param_sparse_grad")
def adam(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    moment2_max: Tensor | None,
    beta1_pow: Tensor,
    beta2_pow: Tensor,
    master_param: Tensor | None,
    skip_update: Tensor | None,
    beta1: Tensor,
    beta2: Tensor,
    epsilon: Tensor,
    *,
    multi_precision: bool,
    use_global_beta_pow: bool,
    amsgrad: bool,
) -> State:
    return adamw(
        *(param, grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow),
        *(master_param, skip_update, beta1, beta2, epsilon),
        multi_precision=multi_precision,
        use_global_beta_pow=use_global_beta_pow,
        amsgrad=amsgrad,
        with_decay=False,
        coeff=0,
        lr_ratio=1,
    )

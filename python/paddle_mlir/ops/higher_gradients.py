"""Second and third derivatives. Most follow from the definition of the op that is one order lower.

Such an op often lacks values that the lower one takes, as no derivative depends on their elements.
Then any tensor of the right shape stands in for them.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from paddle_mlir import prims
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.arithmetic import absolute
from paddle_mlir.ops.gradient_roles import Roles, roles
from paddle_mlir.ops.gradients import vjp_by_name
from paddle_mlir.ops.indexing import index_add
from paddle_mlir.ops.matmul import matmul
from paddle_mlir.ops.normalization import batch_norm, uses_stored_statistics
from paddle_mlir.ops.registry import definition, derives, op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp

# The attributes that some of these ops lack, with values under which the lower ops do the same.
_NEUTRAL = {"axis": -1, "dtype": None, "output_size": -1, "reduce_all": False, "value": 0}


@derives
@cache
def _derived(name: str) -> Callable[..., Any] | None:
    own = roles(name)
    if own is None or definition(own.lower.name) is None:
        return None
    operands = [slot.name for slot in own.signature.operands]

    def function(*arguments: Traced, **attributes: Any) -> tuple[Traced, ...]:
        return _derivatives(own, dict(zip(operands, arguments, strict=True)), attributes)

    kinds = inspect.Parameter
    positional = [kinds(each, kinds.POSITIONAL_OR_KEYWORD, annotation=Traced) for each in operands]
    keywords = [kinds(each, kinds.KEYWORD_ONLY) for each in own.signature.attributes]
    function.__signature__ = inspect.Signature(positional + keywords)  # type: ignore[attr-defined]
    return function


def _applied(name: str, values: Mapping[str, Traced], options: Mapping[str, Any]) -> dict[str, Any]:
    """An op's results by name."""
    found = definition(name)
    assert found is not None
    results = found([values.get(slot.name) for slot in found.signature.operands], options)
    return dict(zip((slot.name for slot in found.signature.results), results, strict=False))


def _derivatives(
    own: Roles, given: Mapping[str, Traced], attributes: Mapping[str, Any]
) -> tuple[Traced, ...]:
    if attributes.get("reduce") in ("mul", "multiply"):
        raise UnsupportedError("a product of the updates has no second derivative")
    options = {**_NEUTRAL, **attributes}
    values = {lower: given[name] for name, lower in own.values.items()}
    seeds = {lower: given[name] for name, lower in own.seeds.items() if given[name] is not None}
    if roles(own.lower.name):
        _complete_second(own, values)
    else:
        _complete_first(own, values, seeds, options)

    def seeded_results(changed: Mapping[str, Traced]) -> list[Traced]:
        results = _applied(own.lower.name, {**values, **changed}, options)
        return [results.get(name) for name in seeds]

    inputs = {name: values[name] for name in own.targets}
    return tuple(vjp_by_name(seeded_results, inputs, list(seeds.values())).values())


def _zeros_like(x: Traced) -> Tensor:
    require(isinstance(x, Tensor), "an operand that it needs is absent")
    assert isinstance(x, Tensor)
    return prims.zeros(x.shape, x.dtype)


def _complete_second(own: Roles, values: dict[str, Traced]) -> None:
    """An absent operand of a second derivative is a gradient of zeros."""
    first = next(iter(values.values()))
    for name in own.targets:
        if values[name] is None:
            primal = name.removeprefix("grad_").removesuffix("_grad")
            values[name] = _zeros_like(values.get(primal, first))


def _complete_first(
    own: Roles, values: dict[str, Traced], seeds: Mapping[str, Traced], options: Mapping[str, Any]
) -> None:
    """Add the operands and results of the forward op that are not among the values."""
    forward = definition(own.lower.name.removesuffix("_grad"))
    assert forward is not None
    any_seed = next(iter(seeds.values()), None)
    for slot in forward.signature.operands:
        if values.get(slot.name) is None:
            fallback = None if slot.is_optional else values.get("out_grad", any_seed)
            values[slot.name] = seeds.get(f"{slot.name}_grad", fallback)
    gradient = f"{forward.signature.results[0].name}_grad"
    results = [slot.name for slot in forward.signature.results]
    lacking = {slot.name for slot in own.lower.operands}.difference(values)
    if not lacking.isdisjoint([*results, gradient]):
        computed = _applied(forward.signature.name, values, options)
        for name, value in {**computed, gradient: computed[results[0]]}.items():
            values.setdefault(name, value)


# The ops below get something from which the first derivative's operands cannot be told.


def _total(like: Tensor, *terms: Tensor | None) -> Tensor:
    return sum((each for each in terms if each is not None), _zeros_like(like))


@op
def sqrt_double_grad(out: Tensor, grad_x: Tensor, grad_x_grad: Tensor) -> tuple[Tensor, Tensor]:
    return -grad_x * grad_x_grad / out, 0.5 * grad_x_grad / out


@op
def rsqrt_double_grad(out: Tensor, grad_x: Tensor, grad_x_grad: Tensor) -> tuple[Tensor, Tensor]:
    return 3 * grad_x * grad_x_grad / out, -0.5 * grad_x_grad * out * out * out


@op
def divide_double_grad(
    y: Tensor,
    out: Tensor,
    grad_out: Tensor,
    grad_x: Tensor | None,
    grad_x_grad: Tensor | None,
    grad_y_grad: Tensor | None,
) -> tuple[Tensor, ...]:
    def change(y: Tensor, out: Tensor) -> list[Tensor]:
        return [_total(out, grad_x_grad, grad_y_grad and -out * grad_y_grad) / y]

    return *vjp(change, [y, out], [grad_out]), *change(y, out)


@op
def linear_v2_double_grad(
    input: Tensor,
    weight: Tensor,
    grad_out: Tensor,
    grad_input_grad: Tensor | None,
    grad_weight_grad: Tensor | None,
    grad_bias_grad: Tensor | None,
    *,
    transpose_weight: bool,
) -> tuple[Tensor, ...]:
    def change(x: Tensor, w: Tensor) -> list[Tensor]:
        times = partial(matmul, transpose_x=False, transpose_y=transpose_weight)
        by_input = grad_input_grad and times(grad_input_grad, w)
        by_weight = grad_weight_grad and times(x, grad_weight_grad)
        return [_total(grad_out, by_input, by_weight, grad_bias_grad)]

    return *vjp(change, [input, weight], [grad_out]), *change(input, weight)


@op
def index_add_double_grad(
    index: Tensor,
    grad_out: Tensor,
    grad_x_grad: Tensor | None,
    grad_add_value_grad: Tensor | None,
    *,
    axis: int,
) -> Tensor:
    start = _total(grad_out, grad_x_grad)
    if grad_add_value_grad is None:
        return start
    return index_add(start, index, grad_add_value_grad, axis=axis)


@op
def masked_fill_double_grad(
    mask: Tensor, grad_x_grad: Tensor | None, grad_value_grad: Tensor | None
) -> Tensor:
    require(bool(grad_x_grad or grad_value_grad), "it needs the gradient of x or of the value")
    return prims.select(mask, grad_value_grad or 0, grad_x_grad or 0)


@op
def batch_norm_double_grad(
    x: Tensor,
    scale: Tensor | None,
    out_mean: Tensor | None,
    out_variance: Tensor | None,
    saved_mean: Tensor,
    saved_variance: Tensor,
    grad_out: Tensor,
    grad_x_grad: Tensor | None,
    grad_scale_grad: Tensor | None,
    grad_bias_grad: Tensor | None,
    *,
    epsilon: float,
    data_format: str,
    is_test: bool,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Tensor | None, ...]:
    flags = {
        "is_test": is_test,
        "use_global_stats": use_global_stats,
        "trainable_statistics": trainable_statistics,
    }
    has_statistics = out_mean is not None and out_variance is not None
    require(has_statistics or not uses_stored_statistics(**flags), "it needs the stored statistics")
    statistics = out_mean or saved_mean, out_variance or saved_variance
    bias = _zeros_like(saved_mean)

    def normalized(x: Tensor, scale: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
        options = {"momentum": 1, "epsilon": epsilon, "data_format": data_format, **flags}
        return batch_norm(x, *statistics, scale, bias, **options)[:1]  # type: ignore[arg-type]

    def first(x: Tensor, scale: Tensor, grad: Tensor) -> list[Tensor]:
        return vjp(normalized, [x, scale, bias], [grad])

    seeds = [_total(x, grad_x_grad), _total(bias, grad_scale_grad), _total(bias, grad_bias_grad)]
    x_grad, scale_grad, grad_out_grad = vjp(first, [x, scale or bias + 1, grad_out], seeds)
    return x_grad, scale and scale_grad, grad_out_grad


@op
def abs_triple_grad(x: Tensor, grad_out_grad_grad: Tensor) -> Tensor:
    return vjp(lambda x: [absolute(x)], [x], [grad_out_grad_grad])[0]


@op
def add_triple_grad(
    grad_grad_x: Tensor, grad_grad_y: Tensor, grad_grad_out_grad: Tensor
) -> tuple[Tensor, ...]:
    def added(x: Tensor, y: Tensor) -> list[Tensor]:
        return [_total(grad_grad_out_grad, x, y)]

    return tuple(vjp(added, [grad_grad_x, grad_grad_y], [grad_grad_out_grad]))

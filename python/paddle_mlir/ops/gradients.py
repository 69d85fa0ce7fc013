"""The gradient ops that follow from their op's definition, by the derivatives of the primitives.

That takes a signature with the op's operands. A gradient op that gets something else in their
place, as `tanh_grad` gets the result, is written beside its op.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from paddle_mlir import prims
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.registry import Definition, definition, derives, facts, op_named
from paddle_mlir.ops.signatures import Signature, signatures
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.autodiff import vjp

# The attributes that some gradient ops lack, as no gradient depends on them.
_IRRELEVANT = {"bias": 0, "bias_after_scale": True, "dtype": None, "padding_value": 0}


@op_named("sign_grad", "uniform_inplace_grad", "gaussian_inplace_grad")
def no_gradient(out_grad: Tensor) -> Tensor:
    return prims.zeros(out_grad.shape, out_grad.dtype)


@op_named("assign_out__grad", "set_value_grad")
def same_gradient(out_grad: Tensor) -> Tensor:
    # Paddle does not tell `set_value_grad` which elements were overwritten.
    return out_grad


@derives
def _derived(name: str) -> Callable[..., Any] | None:
    own, signature = name.removesuffix("_grad"), signatures().get(name)
    if own == name or own.endswith("_grad") or not signature or not name.startswith("pd_op."):
        return None
    if (forward := definition(own)) is None or forward.is_opaque:
        return None
    taken, given = ({slot.name for slot in x.operands} for x in (forward.signature, signature))
    is_enough = taken <= given or facts(own).has_constant_derivative
    return gradient_function(forward.function, own) if is_enough else None


@cache
def gradient_function(function_of_op: Callable[..., Any], name: str) -> Callable[..., Any]:
    """The gradient op's function, given the op's."""
    forward = Definition(signatures()[name], function_of_op)
    signature = signatures()[f"{name}_grad"]
    operands = {each.name: each for each in forward.parameters[0]}
    for slot in signature.operands:
        annotation = list[Tensor] if slot.is_list else Tensor
        other = inspect.Parameter(slot.name, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        operands.setdefault(slot.name, other.replace(annotation=annotation))

    def function(*arguments: Any, **attributes: Any) -> tuple[Traced, ...]:
        given = dict(zip((slot.name for slot in signature.operands), arguments, strict=True))
        return _gradients(forward, signature, given, attributes)

    keywords = [inspect.Parameter(x, inspect.Parameter.KEYWORD_ONLY) for x in signature.attributes]
    positional = [operands[slot.name] for slot in signature.operands]
    function.__signature__ = inspect.Signature(positional + keywords)  # type: ignore[attr-defined]
    function.__module__ = forward.function.__module__
    return function


def _members(value: Any) -> list[Tensor]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _gradients(
    forward: Definition, signature: Signature, given: dict[str, Any], attributes: Mapping[str, Any]
) -> tuple[Traced, ...]:
    forward = forward.form_for(given.values())
    positional, keywords = forward.parameters
    grads = _members(given[f"{forward.signature.results[0].name}_grad"])
    operands = {each.name: given.get(each.name, grads[0]) for each in positional}
    options = {name: {**_IRRELEVANT, **attributes}[name] for name in keywords}
    if attributes.get("reduce_all"):
        (operands if "axis" in operands else options)["axis"] = ()
    if "axis" not in operands | options and attributes.get("axis", -1) != -1:
        raise UnsupportedError(f"only an axis of -1 is supported, not {attributes['axis']}")
    wanted = [slot.name.removesuffix("_grad") for slot in signature.results]

    def first_result(changed: Mapping[str, Traced]) -> list[Traced]:
        results = forward.function(*{**operands, **changed}.values(), **options)
        return [results[0] if isinstance(results, tuple) else results]

    inputs = {name: operands[name] for name in wanted}
    return tuple(vjp_by_name(first_result, inputs, [grads]).values())


def vjp_by_name(
    function: Callable[[Mapping[str, Traced]], list[Traced]],
    inputs: Mapping[str, Traced],
    grads: list[Traced],
) -> dict[str, Traced]:
    """As `vjp`, for values that may be vectors or absent."""

    def regrouped(tensors: Sequence[Tensor]) -> dict[str, Traced]:
        rest = iter(tensors)
        groups = {name: [next(rest) for _ in _members(value)] for name, value in inputs.items()}
        return {
            name: group if isinstance(inputs[name], list) else next(iter(group), None)
            for name, group in groups.items()
        }

    def flat(values: Iterable[Traced]) -> list[Tensor]:
        return [each for value in values for each in _members(value)]

    def flat_function(*tensors: Tensor) -> list[Tensor]:
        return flat(function(regrouped(tensors)))

    return regrouped(vjp(flat_function, flat(inputs.values()), flat(grads)))

"""The result types that follow from a signature alone, where no definition gives them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from paddle_mlir import ops, prims
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.paddle.types import DenseTensorType, ShapedType, Type
from paddle_mlir.ops.signatures import Signature, Slot
from paddle_mlir.prims.tracing import Trace, tracing


def by_rule(signature: Signature, operands: Sequence[Type]) -> list[Type] | None:
    """None if the signature has no rule."""
    named = _by_name(signature, operands)
    match [named.get(each, each) for each in signature.items("type_rule")]:
        case "like", *like if len(like) == len(signature.results):
            return [each for each in like if isinstance(each, Type)]
        case ("broadcast" | "predicate") as rule, ShapedType() as first, *others:
            dtype = "bool" if rule == "predicate" else first.dtype
            return [replace(first, dtype=dtype, dims=_broadcast([first, *others]))]
    # A result has the type of the operand that it overwrites, or that it is the gradient of.
    gradients = {f"{name}_grad": type for name, type in named.items()}
    found = [gradients.get(slot.name) for slot in signature.results]
    for result, operand in signature.inplace.items():
        found[result] = operands[operand]
    return None if None in found else [each for each in found if each]


def with_auxiliary(
    signature: Signature, operands: Sequence[Type], leading: list[Type]
) -> list[Type]:
    """Add plausible types for the results that only training reads, which definitions leave out."""
    named = _by_name(signature, operands)
    return leading + [_auxiliary(x, leading[0], named) for x in signature.results[len(leading) :]]


def of_auxiliary(signature: Signature, operands: Sequence[Type], slot: Slot) -> Type | None:
    """The type of a result that a definition leaves out, where it is that of an operand."""
    name = slot.name.removeprefix("saved_").removesuffix("_out")
    like = _by_name(signature, operands).get(name) if name != slot.name else None
    return like if isinstance(like, DenseTensorType) and ops.definition(signature.name) else None


def _by_name(signature: Signature, operands: Sequence[Type]) -> dict[str, Type]:
    return {slot.name: type for slot, type in zip(signature.operands, operands, strict=True)}


def _broadcast(operands: Sequence[object]) -> list[int]:
    shapes = []
    with tracing(trace := Trace()):
        for type in operands:
            if not isinstance(type, ShapedType):
                raise Error("its operands must be tensors")
            shapes.append(tuple(trace.new_size() if n < 0 else n for n in type.dims))
        shape = prims.broadcast_shapes(*shapes)
    return [size if isinstance(size, int) else -1 for size in shape]


def _auxiliary(slot: Slot, first: Any, operands: dict[str, Type]) -> Type:
    if like := operands.get(slot.name.removeprefix("saved_").removesuffix("_out")):
        return like
    if slot.name == "mask":
        return DenseTensorType("uint8", first.dims)
    return DenseTensorType("uint8" if slot.name == "reserve_space" else first.dtype, [-1])

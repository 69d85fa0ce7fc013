"""How an op's operands reach its definition, and the checks that many ops make on them."""

from collections.abc import Callable
from typing import Any, TypeAlias

from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import DType
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.prims import Store, Tensor, require

Traced: TypeAlias = Tensor | list[Tensor] | Store | None
"""A value of Paddle's: a tensor, a vector of tensors, a tensor array or stack, or nothing."""

Ints: TypeAlias = tuple[int, ...]


def _tensor(operand: Traced) -> Tensor:
    if not isinstance(operand, Tensor):
        raise Error("it must be a tensor")
    return operand


def _tensors(operand: Traced) -> list[Tensor]:
    if not isinstance(operand, list) or not operand:
        raise Error("it must be a vector of one or more tensors")
    return operand


def _array(operand: Traced) -> Store:
    if not isinstance(operand, Store):
        raise Error("it must be a tensor array")
    return operand


def numbers(operand: Traced) -> tuple[Any, ...]:
    """The elements of a tensor, or of a vector of them, that is known when compiling."""
    elements: list[Any] = []
    for tensor in operand if isinstance(operand, list) else [_tensor(operand)]:
        if tensor.known is None:
            raise UnsupportedError("only constants and sizes are supported here, not computed data")
        elements += tensor.known.ravel().tolist()
    return tuple(elements)


def _sizes(operand: Traced) -> Shape:
    values = numbers(operand)
    require(all(each % 1 == 0 for each in values), f"{list(values)} must be whole numbers")
    return tuple(int(each) if isinstance(each, float) else each for each in values)


def _ints(operand: Traced) -> Ints:
    values = _sizes(operand)
    if len(static := [each for each in values if isinstance(each, int)]) < len(values):
        raise UnsupportedError("only constants are supported here, not dynamic sizes")
    return tuple(static)


def _int(operand: Traced) -> int:
    values = _ints(operand)
    require(len(values) == 1, f"it must be one integer, not {list(values)}")
    return values[0]


def _optional(convert: Callable[[Traced], object]) -> Callable[[Traced], object]:
    return lambda operand: None if operand is None else convert(operand)


CONVERTERS: dict[object, Callable[[Traced], object]] = {
    Tensor: _tensor,
    Tensor | None: _optional(_tensor),
    list[Tensor]: _tensors,
    Store: _array,
    # These three fold to Python values, and only a Shape may hold dynamic sizes.
    Shape: _sizes,
    Shape | None: _optional(_sizes),
    Ints: _ints,
    int: _int,
}


def normalize_axis(axis: int, rank: int) -> int:
    """An axis counted from the front. A scalar has the one axis 0, as in Paddle."""
    count = max(rank, 1)
    require(-count <= axis < count, f"axis {axis} is out of range; use {-count} to {count - 1}")
    return axis % count


def normalize_axes(axes: Ints, rank: int) -> Ints:
    """Distinct axes in order. No axes mean all of them."""
    chosen = {normalize_axis(axis, rank) for axis in axes}
    return tuple(axis for axis in range(rank) if axis in chosen or not axes)


def checked_shape(shape: Shape) -> Shape:
    for size in shape:
        require(Condition(size, ">=", 0), f"the shape {list(shape)} has a negative size")
    return shape


def defined(dtype: DType | None) -> DType:
    if dtype is None:
        raise Error("the dtype is undefined")
    return dtype


def one_of(name: str, value: str, *choices: str) -> str:
    require(value in choices, f"{name} is {value!r}; use {' or '.join(choices)}")
    return value

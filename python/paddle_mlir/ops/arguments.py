"""How an op's operands reach its definition, and the checks that many ops make on them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64, DType
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.sparse_tensors import Coo, Csr, SelectedRows, Sparse
from paddle_mlir.prims import Store, Tensor, require
from paddle_mlir.prims.tracing import FOLD_LIMIT

Traced: TypeAlias = Tensor | Sparse | list[Any] | Store | None
"""A value of Paddle's: any kind of tensor, a vector of them, an array or stack, or nothing."""

Ints: TypeAlias = tuple[int, ...]

Integers: TypeAlias = Sequence[Dim | Tensor]
"""Each is a size, or a scalar int64 tensor if it depends on data."""


def _tensor(operand: Traced) -> Tensor:
    if not isinstance(operand, Tensor):
        raise Error(
            "it must be a dense tensor" if isinstance(operand, Sparse) else "it must be a tensor"
        )
    return operand


def _tensors(operand: Traced) -> list[Tensor]:
    if not isinstance(operand, list) or not operand:
        raise Error("it must be a vector of one or more tensors")
    return list(map(_tensor, operand))


def _sparse(kind: type[Sparse], operand: Traced) -> Sparse:
    if not isinstance(operand, kind):
        raise Error(f"it must be {kind.title}")
    return operand


def _addend(operand: Traced) -> Tensor | SelectedRows:
    return operand if isinstance(operand, SelectedRows) else _tensor(operand)


def _addends(operand: Traced) -> Sequence[Tensor | SelectedRows]:
    if not isinstance(operand, list) or not operand:
        return _tensors(operand)
    return list(map(_addend, operand))


def _array(operand: Traced) -> Store:
    if not isinstance(operand, Store):
        raise Error("it must be a tensor array")
    return operand


def numbers(operand: Traced) -> tuple[Any, ...]:
    """The elements of a tensor, or of a vector of them, that is known when compiling."""
    elements: list[Any] = []
    for tensor in map(_tensor, operand if isinstance(operand, list) else [operand]):
        if tensor.known is None:
            raise UnsupportedError("only constants and sizes are supported here, not computed data")
        elements += tensor.known.ravel().tolist()
    return tuple(elements)


def _whole(values: Sequence[Any]) -> Shape:
    require(all(each % 1 == 0 for each in values), f"{list(values)} must be whole numbers")
    return tuple(int(each) if isinstance(each, float) else each for each in values)


def _integers(operand: Traced) -> Integers:
    elements: list[Dim | Tensor] = []
    for tensor in map(_tensor, operand if isinstance(operand, list) else [operand]):
        if tensor.known is not None:
            elements += _whole(numbers(tensor))
            continue
        if not tensor.type.is_static:
            raise UnsupportedError(f"the number of its elements must be fixed, not {tensor.type}")
        require(math.prod(tensor.type.static_shape) <= FOLD_LIMIT, f"{tensor.type} is too long")
        flat = prims.reshape(prims.convert(tensor, INT64), (tensor.type.size,))
        elements += (
            prims.reshape(prims.take_range(flat, 0, at, 1), ()) if each is None else each
            for at, each in enumerate(tensor.elements.flat)
        )
    return tuple(elements)


def as_shape(values: Integers) -> Shape:
    """Those that depend on data are read as new sizes, which ends a segment."""
    unknown = [prims.reshape(each, (1,)) for each in values if isinstance(each, Tensor)]
    message = "a size is negative"
    read = iter(prims.read_sizes(prims.concatenate(unknown, 0), message) if unknown else ())
    return tuple(next(read) if isinstance(each, Tensor) else each for each in values)


def has_data(values: Integers) -> bool:
    return any(isinstance(each, Tensor) for each in values)


def _sizes(operand: Traced) -> Shape:
    return as_shape(_integers(operand))


def as_ints(operand: Traced) -> Ints:
    values = _whole(numbers(operand))
    if len(static := [each for each in values if isinstance(each, int)]) < len(values):
        raise UnsupportedError("only constants are supported here, not dynamic sizes")
    return tuple(static)


def _int(operand: Traced) -> int:
    values = as_ints(operand)
    require(len(values) == 1, f"it must be one integer, not {list(values)}")
    return values[0]


def _optional(convert: Callable[[Traced], object]) -> Callable[[Traced], object]:
    return lambda operand: None if operand is None else convert(operand)


CONVERTERS: dict[object, Callable[[Traced], object]] = {
    Tensor: _tensor,
    Tensor | None: _optional(_tensor),
    list[Tensor]: _tensors,
    list[Tensor] | None: _optional(_tensors),
    Tensor | SelectedRows: _addend,
    list[Tensor | SelectedRows]: _addends,
    **{kind: partial(_sparse, kind) for kind in (Sparse, Coo, Csr, SelectedRows)},
    Store: _array,
    Traced: lambda operand: operand,
    # These become Python values. The last two must be constants.
    Integers: _integers,
    Shape: _sizes,
    Shape | None: _optional(_sizes),
    Ints: as_ints,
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

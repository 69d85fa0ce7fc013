"""Turn what a caller passes into operands and attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from paddle_mlir.core import places
from paddle_mlir.core.dtypes import BOOL, FLOAT64, INT64, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir import variadic
from paddle_mlir.ir.erased import check_alive
from paddle_mlir.ir.paddle.attributes import DataType, IntArray, Scalar, conform
from paddle_mlir.ir.paddle.types import DenseTensorType, check_integers
from paddle_mlir.ops.signatures import Slot


def absent() -> ir.Value:
    return variadic.create("pir.null", types=[ir.NoneType.get()])[0]


def create_constant(name: str, sizes: Sequence[int], dtype: DType, **named: object) -> ir.Value:
    """An op without operands, such as `pd_op.full`, whose result is on the CPU."""
    named |= {"dtype": dtype, "place": places.CPU}
    return variadic.create(name, [], [DenseTensorType(dtype, sizes).to_mlir()], named)[0]


def constant_operand(value: Any) -> ir.Value:
    """A number or a list of integers, as the operand for a mutable attribute."""
    if isinstance(value, list | tuple):
        items = check_integers(value)
        return create_constant("pd_op.full_int_array", [len(items)], INT64, value=items)
    if not isinstance(value, int | float):
        raise Error(f"expected a value or a number, not {value!r:.60}")
    dtype = BOOL if isinstance(value, bool) else INT64 if isinstance(value, int) else FLOAT64
    return create_constant("pd_op.full", [1], dtype, shape=IntArray([1]), value=_scalar(value))


def _scalar(value: Any) -> Any:
    """Paddle has a double here. An integer stays one where that would round it."""
    return float(value) if isinstance(value, int) and abs(value) <= 1 << 53 else value


def _python(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_python(each) for each in value] if isinstance(value, list | tuple | range) else value


def checked(value: Any) -> ir.Value:
    if not isinstance(value, ir.Value):
        raise Error(f"expected a value of the program, not {value!r:.60}")
    # MLIR would take it, and crash once the other context is freed.
    if value.context != ir.Context.current:
        raise Error("this value belongs to another program")
    check_alive(value)
    return value


def operand_value(given: Any, slot: Slot) -> ir.Value:
    given = _python(given)
    if given is None and slot.is_optional:
        return absent()
    if isinstance(given, ir.Value) or not (slot.is_list or slot.is_mutable_attribute):
        return checked(given)
    if not slot.is_list:
        return constant_operand(given)
    items = given if isinstance(given, list) else [given]
    if slot.is_mutable_attribute and not any(isinstance(each, ir.Value) for each in items):
        return constant_operand(items)
    is_size = [slot.is_mutable_attribute and isinstance(each, int) for each in items]
    pairs = zip(items, is_size, strict=True)
    return variadic.combine([constant_operand(x) if size else checked(x) for x, size in pairs])


def attribute_value(given: Any, kind: str) -> Any:
    given = _python(given)
    match kind, given:
        case "dtype", _ if not isinstance(given, DataType):
            return DataType(given)
        case "place", str() | None:
            return Place.parse(given or "undefined")
        case "scalar", _ if not isinstance(given, Scalar):
            return _scalar(given)
        case "scalar[]", list():
            return tuple(map(_scalar, given))
    return conform(given, kind)

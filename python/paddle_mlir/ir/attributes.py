"""Convert between MLIR's attributes and Python values."""

from typing import Any

import numpy as np
from mlir import ir

from paddle_mlir.core import dtypes
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir.irdl_parameters import parameters, quote, read_once, string
from paddle_mlir.ir.paddle.attributes import (
    Complex64,
    DataLayout,
    DataType,
    Float32,
    Index,
    Int32,
    IntArray,
    KernelKey,
    OpaqueAttribute,
    Pointer,
    Scalar,
)
from paddle_mlir.ir.paddle.types import ElementType, Type

_DENSE_ARRAYS: dict[type, type] = {
    ir.DenseBoolArrayAttr: bool,
    ir.DenseI32ArrayAttr: Int32,
    ir.DenseI64ArrayAttr: int,
    ir.DenseF32ArrayAttr: Float32,
    ir.DenseF64ArrayAttr: float,
}


def to_attribute(value: object) -> ir.Attribute:
    """The uniqued attribute for a value, in the current context. An attribute stays as it is."""
    match value:
        case ir.Attribute():
            return value
        case bool():
            return ir.BoolAttr.get(value)
        case str():
            return ir.StringAttr.get(value)
        case Pointer():
            return _define("pir.pointer", f"{value:#x}")
        case Index():
            return ir.IntegerAttr.get(ir.IndexType.get(), _checked(value, 64))
        case int():
            bits = 32 if isinstance(value, Int32) else 64
            return ir.IntegerAttr.get(ir.IntegerType.get_signless(bits), _checked(value, bits))
        case float():
            return (ir.FloatAttr.get_f32 if isinstance(value, Float32) else ir.FloatAttr.get_f64)(
                value
            )
        case list(items) | tuple(items) if set(map(type, items)) == {Int32}:
            # `array<i32: 1, 1>` says the same as `[1 : i32, 1 : i32]`, and strides are everywhere.
            return ir.DenseI32ArrayAttr.get([_checked(item, 32) for item in items])
        case list() | tuple():
            return ir.ArrayAttr.get([to_attribute(item) for item in value])
        case complex():
            part = Float32 if isinstance(value, Complex64) else float
            return _define("pir.complex", part(value.real), part(value.imag))
        case np.dtype():
            return to_attribute(DataType(value))
        case Type():
            return ir.TypeAttr.get(value.to_mlir())
        case DataType(dtype):
            return _define("pd_op.dtype", dtype)
        case Place():
            return _define("pd_op.place", str(value))
        case IntArray(values):
            return _define("pd_op.int_array", values)
        case DataLayout(layout):
            return _define("pd_op.layout", layout)
        case Scalar(number, dtype):
            return _define("pd_op.scalar", number, ElementType(dtype))
        case KernelKey(backend, layout, dtype):
            return _define("pd_kernel.key", backend, layout, ElementType(dtype))
        case OpaqueAttribute(format, text):
            return _define("pir.opaque_attribute", format, text)
    raise Error(f"there is no attribute for {value!r:.60}")


def _checked(value: int, bits: int) -> int:
    # The bindings would wrap it silently.
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise Error(f"{value} does not fit in {bits} bits")
    return value


def _define(name: str, *values: object) -> ir.Attribute:
    items = (quote(each) if isinstance(each, str) else str(to_attribute(each)) for each in values)
    return ir.Attribute.parse(f"#{name}<{', '.join(items)}>")


@read_once
def from_attribute(attribute: ir.Attribute) -> Any:
    """The inverse of `to_attribute`. An attribute that Paddle lacks stays as it is."""
    kind = type(attribute)
    if kind is ir.BoolAttr:
        return attribute.value
    if kind is ir.StringAttr:
        return string(attribute)
    if kind is ir.IntegerAttr:
        return {"i32": Int32, "index": Index}.get(str(attribute.type), int)(attribute.value)
    if kind is ir.FloatAttr:
        return (Float32 if attribute.type.width == 32 else float)(attribute.value)
    if kind is ir.ArrayAttr:
        return tuple(map(from_attribute, attribute))
    if kind in _DENSE_ARRAYS:
        return tuple(map(_DENSE_ARRAYS[kind], attribute))
    if kind is ir.TypeAttr:
        return Type.from_mlir(attribute.value.maybe_downcast())
    is_ours = str(attribute).startswith(("#pd_op.", "#pd_kernel.", "#pir."))
    return _from_definition(attribute) if is_ours else attribute


def _from_definition(attribute: ir.Attribute) -> object:
    parts: list[Any] = [
        str(attribute).partition("<")[0],
        *map(from_attribute, parameters(attribute)),
    ]
    match parts:
        case "#pd_op.dtype", name:
            return DataType(name)
        case "#pd_op.place", name:
            return Place.parse(name)
        case "#pd_op.int_array", values:
            return IntArray(values)
        case "#pd_op.layout", layout:
            return DataLayout(layout)
        case "#pd_op.scalar", number, ElementType(dtype):
            return Scalar(number, str(dtype))
        case "#pd_kernel.key", backend, layout, ElementType(dtype):
            return KernelKey(backend, layout, dtype)
        case "#pir.complex", real, imaginary:
            return (Complex64 if isinstance(real, Float32) else complex)(real, imaginary)
        case "#pir.pointer", digits if set(digits[2:]) <= set("0123456789abcdef") and digits[2:]:
            return Pointer(digits[2:], 16)
        case "#pir.opaque_attribute", format, text:
            return OpaqueAttribute(format, text)
    raise Error(f"Paddle has no attribute {attribute}")


@read_once
def plain_value(attribute: ir.Attribute) -> Any:
    return plain(from_attribute(attribute))


def plain(value: Any) -> Any:
    """What an op's definition gets: numbers, strings, tuples, places, and NumPy dtypes or None."""
    match value:
        case Int32() | Index():
            return int(value)
        case Float32():
            return float(value)
        case tuple(items) | IntArray(items):
            return tuple(map(plain, items))
        case DataType(dtype):
            return dtypes.named(str(dtype)) if dtype in dtypes.STORABLE else None
        case Scalar(inner) | DataLayout(inner):
            return plain(inner)
    return value

"""Convert between MLIR's attributes and Python values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from paddle_mlir.core import dtypes
from paddle_mlir.core.dtypes import DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir.types import parameters

_SEQUENCES = (
    ir.DenseI32ArrayAttr,
    ir.DenseI64ArrayAttr,
    ir.DenseF32ArrayAttr,
    ir.DenseF64ArrayAttr,
)


def integer(value: int, bits: int = 64) -> ir.Attribute:
    # The bindings would wrap it silently.
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise Error(f"{value} does not fit in {bits} bits")
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(bits), value)


def int_array(values: Sequence[int]) -> ir.Attribute:
    return ir.Attribute.parse(f"#pd_op.int_array<{to_attribute(values)}>")


def dtype_attribute(dtype: DType | None) -> ir.Attribute:
    return ir.Attribute.parse(f'#pd_op.dtype<"{"Undefined" if dtype is None else dtype.name}">')


def to_attribute(value: object) -> ir.Attribute:
    """Numbers are 64 bits wide. An attribute stays as it is."""
    match value:
        case ir.Attribute():
            return value
        case bool():
            return ir.BoolAttr.get(value)
        case int():
            return integer(value)
        case float():
            return ir.FloatAttr.get(ir.F64Type.get(), value)
        case str():
            return ir.StringAttr.get(value)
        case np.dtype():
            return dtype_attribute(value)
        case Place():
            return ir.Attribute.parse(f"#pd_op.place<{ir.StringAttr.get(str(value))}>")
        case list() | tuple():
            return ir.ArrayAttr.get([to_attribute(item) for item in value])
    raise TypeError(f"no attribute for {value!r}")


def from_attribute(attribute: ir.Attribute) -> Any:
    """Arrays become tuples. An attribute with no Python equivalent stays as it is."""
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr):
        return attribute.value
    if isinstance(attribute, ir.StringAttr):
        return attribute.value_bytes.decode(errors="replace")
    if isinstance(attribute, ir.ArrayAttr):
        return tuple(from_attribute(item) for item in attribute)
    if isinstance(attribute, _SEQUENCES):
        return tuple(attribute)
    kind = str(attribute).partition("<")[0]
    if kind not in ("#pd_op.dtype", "#pd_op.place", "#pd_op.int_array"):
        return attribute
    value = from_attribute(parameters(attribute)[0])
    if kind == "#pd_op.dtype":
        return named_dtype(value)
    return Place.parse(value) if kind == "#pd_op.place" else value


def named_dtype(name: str) -> DType | None:
    # Paddle writes "Undefined", or "Undefined(ALL_DTYPE)".
    if not name.startswith("Undefined") and name not in dtypes.BY_NAME:
        raise Error(f"unknown dtype {name!r}")
    return dtypes.BY_NAME.get(name)

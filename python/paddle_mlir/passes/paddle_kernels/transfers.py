"""Add the kernels that move a value to the place, layout or dtype that its reader wants."""

from dataclasses import replace

from mlir import ir

from paddle_mlir.core import places
from paddle_mlir.core.places import Place
from paddle_mlir.ir import variadic
from paddle_mlir.ir.definitions import PHI_KERNEL
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.attributes import DataType, Int32, KernelKey
from paddle_mlir.ir.paddle.ops import result_flag
from paddle_mlir.ir.paddle.placement import backend_of, misplaced
from paddle_mlir.ir.paddle.types import (
    ANY_LAYOUT,
    AllocatedDenseTensorArrayType,
    AllocatedDenseTensorType,
    AllocatedType,
    Type,
    VectorType,
)
from paddle_mlir.ir.program import producer
from paddle_mlir.passes.paddle_kernels.selection import KernelChoice


def _transfer(name: str, value: ir.Value, type: Type, key: KernelKey, **named: object) -> ir.Value:
    if name != "shadow_feed" and (flag := result_flag(value, "persistable")) is not None:
        named["persistable"] = [flag]
    kernel = KernelChoice(PHI_KERNEL, f"pd_op.{name}", name, key)
    return variadic.create(PHI_KERNEL, [value], [type.to_mlir()], kernel.attributes | named)[0]


def _members(vector: ir.Value) -> list[ir.Value]:
    op = producer(vector)
    return variadic.operands(op) if op and op.name == "pir.combine" else variadic.split(vector)


def to_place(value: ir.Value, wanted: Place | None, reader: KernelKey | None = None) -> ir.Value:
    """The copy takes the key of the kernel that reads it, as in Paddle."""
    type = Type.from_mlir(value.type)
    if wanted is None or not misplaced(type, wanted):
        return value
    if isinstance(type, VectorType):
        return variadic.combine([to_place(each, wanted, reader) for each in _members(value)])
    assert isinstance(type, AllocatedType)
    key = KernelKey("GPU", *((reader.layout, reader.dtype) if reader else (ANY_LAYOUT, type.dtype)))
    moved = type.type.placed(wanted)
    if wanted != places.CPU:
        return _transfer("memcpy_h2d", value, moved, key, dst_place_type=Int32(1))
    name = (
        "memcpy_d2h_multi_io" if isinstance(type, AllocatedDenseTensorArrayType) else "memcpy_d2h"
    )
    return _transfer(name, value, moved, key, dst_place_type=Int32(0))


def memcpy(value: ir.Value, wanted: Place) -> ir.Value:
    """As `to_place` for a dense tensor, whose symbolic sizes it keeps."""
    key = KernelKey("GPU", ANY_LAYOUT, types.dtype_of(value.type).name)
    name, code = ("memcpy_d2h", 0) if wanted == places.CPU else ("memcpy_h2d", 1)
    named = KernelChoice(PHI_KERNEL, f"pd_op.{name}", name, key).attributes
    moved = types.allocated(wanted, types.dense(value.type))
    return variadic.create(PHI_KERNEL, [value], [moved], named | {"dst_place_type": Int32(code)})[0]


def to_plain_layout(value: ir.Value) -> ir.Value:
    """Only oneDNN's kernels can read what they write."""
    type = Type.from_mlir(value.type)
    if all(getattr(each, "layout", None) != "ONEDNN" for each in type.tensors()):
        return value
    if isinstance(type, VectorType):
        return variadic.combine(list(map(to_plain_layout, _members(value))))
    if not isinstance(type, AllocatedDenseTensorType):
        return value
    key, plain = KernelKey("CPU", ANY_LAYOUT, type.dtype), type.changed(layout=ANY_LAYOUT)
    return _transfer("onednn_to_paddle_layout", value, plain, key, dst_layout=Int32(0))


def to_dtype(value: ir.Value, reader: KernelKey, device: Place) -> ir.Value:
    type = Type.from_mlir(value.type)
    if not isinstance(type, AllocatedDenseTensorType) or reader.dtype in (type.dtype, "undefined"):
        return value
    key = KernelKey(backend_of(device), type.layout, type.dtype)
    converted = replace(type.type, dtype=reader.dtype).placed(device)
    return _transfer("cast", value, converted, key, dtype=DataType(reader.dtype))


def shadow_feed(value: ir.Value, device: Place) -> ir.Value:
    """Bring an input to the device, from wherever the caller has it."""
    type = Type.from_mlir(value.type)
    if not isinstance(type, AllocatedDenseTensorType):
        return value
    key = KernelKey("GPU", ANY_LAYOUT, type.dtype)
    return _transfer("shadow_feed", value, type.type.placed(device), key, dst_place_type=Int32(1))

"""Upstream's types, constants and sizes as traced values. A scalar is a tensor of no axes."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, STORABLE, Array, DType, is_float, named
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.prims import Tensor

_DTYPES = {each.mlir: name for name, each in STORABLE.items()} | {"index": "int64"}


def dtype_of(type: ir.Type) -> DType:
    """That of a scalar, or of a tensor's elements."""
    element = type.element_type if isinstance(type, ir.RankedTensorType) else type
    if str(element) not in _DTYPES:
        raise UnsupportedError(f"a value of type {type} is not supported")
    return named(_DTYPES[str(element)])


def as_declared(x: Tensor, type: ir.Type) -> Tensor:
    """Require the static sizes that a tensor type states."""
    if not isinstance(type, ir.RankedTensorType):
        return x
    message = f"its result is {x.type}, which is not {type}"
    prims.require(x.rank == type.rank, message)
    stated = [x.shape[axis] if n < 0 else n for axis, n in enumerate(type.shape)]
    shape = prims.unify(x.shape, tuple(stated), message)
    return x if shape == x.shape else prims.reshape(x, shape)


def as_size(x: Tensor) -> Dim:
    (size,) = prims.read_sizes(x, "a size, an offset or a stride is negative")
    return size


def mixed_sizes(static: Sequence[int], dynamic: Iterator[Tensor]) -> list[Dim]:
    """Upstream lists sizes in an attribute, with a mark for each that is an operand."""
    mark = ir.ShapedType.get_dynamic_size()
    return [as_size(next(dynamic)) if size == mark else size for size in static]


def require_inside(first: Dim, last: Dim, size: Dim, is_read: Dim) -> None:
    """Of the least and the greatest index. `is_read` is 0 if no element is touched, else 1."""
    message = f"the indices {first} to {last} are out of range for an axis of size {size}"
    for room in (first, size - 1 - last):
        prims.require(Condition(room * is_read, ">=", 0), message)


def constant(attribute: ir.Attribute, type: ir.Type) -> Tensor:
    dtype = dtype_of(type)
    if not isinstance(type, ir.RankedTensorType):
        return prims.known(attribute.value, dtype)
    if isinstance(attribute, ir.DenseElementsAttr) and attribute.is_splat:
        element = constant(attribute.get_splat_value(), type.element_type)
        return prims.broadcast_to(element, tuple(type.shape))
    return prims.known(_elements(attribute, dtype).reshape(type.shape), dtype)


def _elements(attribute: ir.Attribute, dtype: DType) -> Array:
    if not isinstance(attribute, ir.DenseElementsAttr):
        return _resource(attribute, dtype)
    if dtype == BOOL or not len(attribute):
        return np.array([attribute[n] for n in range(len(attribute))], dtype)
    if is_float(dtype) and dtype.kind != "f":
        return _bfloat16_elements(attribute, dtype)
    return np.array(attribute)


def _bfloat16_elements(attribute: ir.Attribute, dtype: DType) -> Array:
    """The bindings have no buffer for these, but their text reads back as float32 or as bits."""
    text = str(attribute).rpartition(" : ")[0]
    if bits := re.fullmatch(r'dense<"0x(\w*)">', text):
        return np.frombuffer(bytes.fromhex(bits[1]), dtype)
    numbers = re.findall(r"[-+.\w]+", text.removeprefix("dense"))
    return np.array([ir.Attribute.parse(f"{each} : bf16").value for each in numbers], dtype)


def _resource(attribute: ir.Attribute, dtype: DType) -> Array:
    """The bindings show a resource's bytes only in the text of a module that refers to it."""
    if not str(attribute).startswith("dense_resource"):
        raise UnsupportedError("its value must be dense<...> or dense_resource<...>")
    module = ir.Module.create()
    module.operation.attributes["pir.resource"] = attribute
    blob = re.search(r'dialect_resources.*?: "0x(\w*)"', module.operation.get_asm(), re.DOTALL)
    # The first four bytes are the alignment.
    data = bytes.fromhex(blob[1])[4:] if blob else b""
    if len(data) != np.prod(attribute.type.shape) * dtype.itemsize:
        raise Error(f"the file holds {len(data)} bytes for {attribute}")
    return np.frombuffer(data, dtype)

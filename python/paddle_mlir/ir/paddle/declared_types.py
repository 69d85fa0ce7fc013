"""Between Paddle's declared types, and traced values of which only the type is known."""

from dataclasses import replace
from typing import Any

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.types import (
    DenseTensorArrayType,
    DenseTensorType,
    NullType,
    SelectedRowsType,
    ShapedType,
    SparseCooTensorType,
    SparseCsrTensorType,
    Type,
    VectorType,
)
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.sparse_tensors import Coo, Csr, SelectedRows, Sparse
from paddle_mlir.prims.tracing import current_trace

SPARSE: dict[type[Type], type[Sparse]] = {
    SparseCooTensorType: Coo,
    SparseCsrTensorType: Csr,
    SelectedRowsType: SelectedRows,
}


def declared_type(value: ir.Value) -> Type:
    """A value's type without its place, so that pd_op and pd_kernel look alike."""
    return Type.from_mlir(value.type).unplaced()


def is_compatible(a: Type, b: Type) -> bool:
    """Whether one value can have both types. A dynamic size is compatible with any."""
    if a.__class__ is not b.__class__:
        return False
    if isinstance(a, VectorType) and isinstance(b, VectorType):
        return len(a.types) == len(b.types) and all(map(is_compatible, a.types, b.types))
    if isinstance(a, DenseTensorArrayType):
        return True  # Paddle declares an array before it knows what will be written to it.
    if not (isinstance(a, ShapedType) and isinstance(b, ShapedType)):
        return a == b
    if (a.dtype, len(a.dims)) != (b.dtype, len(b.dims)):
        return False
    return all(x == y or -1 in (x, y) for x, y in zip(a.dims, b.dims, strict=True))


def abstract_value(type: Type) -> Any:
    """A traced value of this type. Each dynamic size is a new symbol of the current trace."""
    if isinstance(type, VectorType):
        return [abstract_value(member) for member in type.types]
    if isinstance(type, NullType):
        return None
    if isinstance(type, DenseTensorType) and type.dtype not in ("index", "undefined"):
        return prims.Tensor(types.tensor_type(type.to_mlir(), current_trace().new_size))
    kind = SPARSE.get(type.__class__)
    if kind is None or not isinstance(type, ShapedType):
        raise UnsupportedError(f"a value of type {type.mlir} is not followed")
    whole = abstract_value(DenseTensorType(type.dtype, type.dims))
    count = current_trace().new_size()
    depth = 1 if kind is SelectedRows else whole.rank
    values = prims.Tensor(TensorType((count, *whole.shape[depth:]), whole.dtype))
    return kind(whole.shape, (prims.Tensor(TensorType((count,), INT64)),) * depth, values, False)


def type_of(traced: Traced) -> Type:
    """The type to declare for a traced value. A symbolic size is a dynamic one."""
    if traced is None:
        return NullType()
    if isinstance(traced, prims.Store):
        raise UnsupportedError("it gives a tensor array")
    if isinstance(traced, list):
        return VectorType([type_of(member) for member in traced])
    kind: Any = next((k for k, each in SPARSE.items() if isinstance(traced, each)), DenseTensorType)
    return kind(traced.type.dtype, [n if isinstance(n, int) else -1 for n in traced.shape])


def narrowed(declared: Type, found: Type) -> Type:
    """A declared type, with the static sizes of one that was inferred."""
    if isinstance(declared, VectorType) and isinstance(found, VectorType):
        if len(declared.types) != len(found.types):
            return declared
        return VectorType(list(map(narrowed, declared.types, found.types)))
    if not isinstance(declared, DenseTensorType) or not isinstance(found, ShapedType):
        return declared
    if len(found.dims) != len(declared.dims):
        # A dynamic size that is squeezed may have turned out to be 1.
        return declared if -1 in found.dims else replace(declared, dims=found.dims)
    pairs = zip(found.dims, declared.dims, strict=True)
    return replace(declared, dims=[old if new < 0 else new for new, old in pairs])

"""Infer an op's result types: from its definition, or else by the rule in its signature."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.paddle_types import (
    DenseTensorType,
    NullType,
    SelectedRowsType,
    ShapedType,
    SparseCooTensorType,
    SparseCsrTensorType,
    Type,
    VectorType,
)
from paddle_mlir.ir.program import producer
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.extensions import Extension
from paddle_mlir.ops.signatures import Signature, Slot
from paddle_mlir.ops.sparse_tensors import Coo, Csr, SelectedRows, Sparse
from paddle_mlir.prims.tracing import FOLD_LIMIT, Trace, tracing

# How many ops back a shape or an axis is followed to its constants.
_DEPTH = 16

FORMATS: dict[str, type[ShapedType]] = {
    "dense": DenseTensorType,
    "coo": SparseCooTensorType,
    "csr": SparseCsrTensorType,
}

_SPARSE: dict[type[ShapedType], type[Sparse]] = {
    SparseCooTensorType: Coo,
    SparseCsrTensorType: Csr,
    SelectedRowsType: SelectedRows,
}


def infer_types(
    signature: Signature, operands: Sequence[ir.Value], attributes: Mapping[str, Any]
) -> list[Type]:
    pairs = zip(signature.operands, operands, strict=True)
    named = {slot.name: Type.from_mlir(value.type) for slot, value in pairs}
    cause = "it has no shape rule"
    leading: list[Type] | None = None
    kinds = {type(x) for each in named.values() for x in each.tensors()}
    if (definition := ops.definition(signature.name)) and kinds <= {DenseTensorType, *_SPARSE}:
        try:
            with tracing(tracer := _Tracer()):
                traced = definition(tracer.operands(signature, operands), attributes)
            leading = list(map(_declared, traced))
        except UnsupportedError as error:
            cause = str(error)
    if leading is None and (leading := _by_rule(signature, named)) is None:
        raise UnsupportedError(
            f"its result types cannot be inferred, as {cause}; give result_types"
        )
    return leading + [_auxiliary(x, leading[0], named) for x in signature.results[len(leading) :]]


def infer_extension_types(
    extension: Extension, operands: Sequence[ir.Value], attributes: Mapping[str, Any]
) -> list[Type]:
    with tracing(tracer := _Tracer()):
        traced = extension.trace([tracer.read(each, 0) for each in operands], attributes)
    return list(map(_declared, traced))


class _Tracer(Trace):
    """A trace that keeps only types. It follows small values back, as they may be sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[ir.Value, Traced] = {}

    def operands(self, signature: Signature, values: Sequence[ir.Value]) -> list[Traced]:
        pairs = zip(signature.operands, values, strict=True)
        return [self.read(x, _DEPTH * (_may_be_sizes(slot) or _is_sparse(x))) for slot, x in pairs]

    def read(self, value: ir.Value, depth: int) -> Traced:
        if depth and value not in self.values and (op := producer(value)) is not None:
            self.follow(op, depth)
        if value not in self.values:
            self.values[value] = self.unknown(Type.from_mlir(value.type))
        return self.values[value]

    def follow(self, op: ir.Operation, depth: int) -> None:
        paddle = PaddleOp.of(op)
        definition = ops.definition(paddle.name) if paddle and paddle.has_signature else None
        if definition is None and op.name != "pir.combine":
            return
        operands = [
            self.read(x, (depth - 1) * (_is_small(x) or _is_sparse(x)))
            for x in variadic.operands(op)
        ]
        if paddle and definition:
            results = definition(operands, paddle.attributes)
            self.values.update(zip(paddle.results, results, strict=False))
        else:
            self.values[op.result] = [x for x in operands if isinstance(x, prims.Tensor | Sparse)]

    def unknown(self, type: Type) -> Any:
        if isinstance(type, VectorType):
            return list(map(self.unknown, type.types))
        if isinstance(type, NullType):
            return None
        if isinstance(type, ShapedType) and (kind := _SPARSE.get(type.__class__)):
            whole, count = self.unknown(DenseTensorType(type.dtype, type.dims)), self.new_size()
            depth = 1 if kind is SelectedRows else whole.rank
            values = prims.Tensor(TensorType((count, *whole.shape[depth:]), whole.dtype))
            return kind(
                whole.shape, (prims.Tensor(TensorType((count,), INT64)),) * depth, values, False
            )
        return prims.Tensor(types.tensor_type(type.to_mlir(), self.new_size))


def _may_be_sizes(slot: Slot) -> bool:
    return slot.is_mutable_attribute or slot.name in ("out_size", "size_tensor", "scale_tensor")


def _is_sparse(value: ir.Value) -> bool:
    """Its type does not say how many of its axes are sparse, but the op that made it does."""
    return type(Type.from_mlir(value.type)) in _SPARSE


def _is_small(value: ir.Value) -> bool:
    shapes = (getattr(each, "dims", ()) for each in Type.from_mlir(value.type).tensors())
    return all(len(shape) <= 1 and sum(shape) <= FOLD_LIMIT for shape in shapes)


def _declared(traced: Traced) -> Type:
    if traced is None:
        return NullType()
    if isinstance(traced, prims.Store):
        raise UnsupportedError("it gives a tensor array")
    if isinstance(traced, list):
        return VectorType(list(map(_declared, traced)))
    kind = next((k for k, each in _SPARSE.items() if isinstance(traced, each)), DenseTensorType)
    return kind(traced.type.dtype, [n if isinstance(n, int) else -1 for n in traced.shape])


def _by_rule(signature: Signature, named: dict[str, Type]) -> list[Type] | None:
    operands: list[Any] = list(named.values())
    match [named.get(each, each) for each in signature.items("type_rule")]:
        case "like", *like if len(like) == len(signature.results):
            return [each for each in like if isinstance(each, Type)]
        case ("broadcast" | "predicate") as rule, ShapedType() as first, *others:
            shapes = [_dtype_and_dims(each)[1] for each in (first, *others)]
            dtype = "bool" if rule == "predicate" else first.dtype
            return [replace(first, dtype=dtype, dims=_broadcast(shapes))]
    # A result has the type of the operand that it overwrites, or that it is the gradient of.
    gradients = {f"{name}_grad": type for name, type in named.items()}
    found = [gradients.get(slot.name) for slot in signature.results]
    for result, operand in signature.inplace.items():
        found[result] = operands[operand]
    return None if None in found else [each for each in found if each]


def _dtype_and_dims(type: object) -> tuple[Any, Sequence[int]]:
    if not isinstance(type, ShapedType):
        raise Error("its operands must be tensors")
    return type.dtype, type.dims


def _broadcast(shapes: list[Sequence[int]]) -> list[int]:
    with tracing(trace := Trace()):
        symbolic = [tuple(trace.new_size() if n < 0 else n for n in shape) for shape in shapes]
        shape = prims.broadcast_shapes(*symbolic)
    return [size if isinstance(size, int) else -1 for size in shape]


def _auxiliary(slot: Slot, first: Any, operands: dict[str, Type]) -> Type:
    """A result that only training reads, and that a definition therefore leaves out."""
    if like := operands.get(slot.name.removeprefix("saved_").removesuffix("_out")):
        return like
    if slot.name == "mask":
        return DenseTensorType("uint8", first.dims)
    return DenseTensorType("uint8" if slot.name == "reserve_space" else first.dtype, [-1])

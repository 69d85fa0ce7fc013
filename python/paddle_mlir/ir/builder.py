"""Trace primitives into `prim` ops, folding chains of views and repeated ops on the way."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import types
from paddle_mlir.ir.prim_ops import REQUIRE, PrimOp, create_guard, create_prim, read_guard
from paddle_mlir.ir.program import operations
from paddle_mlir.prims import Primitive, Reindex, Reshape, Tensor
from paddle_mlir.prims.tracing import tracing


class PrimBuilder:
    """Adds ops to one block. Use it from the top of the block down, as it reuses what it made."""

    def __init__(self, block: ir.Block) -> None:
        self._made: dict[tuple[object, ...], ir.Value] = {}
        requires = (op for op in operations(block) if op.name == REQUIRE)
        self._conditions: set[Condition] = {read_guard(op).condition for op in requires}

    @contextmanager
    def before(self, op: ir.Operation, location: ir.Location | None = None) -> Iterator[None]:
        """Inside this, the functions of `prims` add their ops just before `op`."""
        with ir.InsertionPoint(op), location or op.location, tracing(self):
            yield

    def guard(self, guard: Guard) -> None:
        if guard.condition not in self._conditions:
            self._conditions.add(guard.condition)
            create_guard(guard)

    def emit(
        self, primitive: Primitive, operands: tuple[Tensor, ...], result: TensorType
    ) -> ir.Value:
        values = [self.value(operand) for operand in operands]
        if isinstance(primitive, Reindex | Reshape):
            primitive, source = _shortest_view(primitive, values[0])
            if primitive == Reshape(_shape(source)):
                return source
            values = [source]
        key = (primitive, *values)
        if key not in self._made:
            self._made[key] = create_prim(primitive, values, result)
        return self._made[key]

    def value(self, tensor: Tensor) -> ir.Value:
        """The SSA value of a tensor. A known one gets its ops only now."""
        elements = tensor.known
        if elements is None:
            return tensor.handle
        if elements.dtype == object:
            sizes = [self._unfolded(prims.Iota((1,), tensor.dtype, size)) for size in elements.flat]
            return prims.reshape(prims.concatenate(sizes, 0), tensor.shape).handle
        data = np.ascontiguousarray(elements).tobytes()
        first = data[: tensor.dtype.itemsize]
        if elements.size == 0 or data != first * elements.size:
            return self._unfolded(prims.Constant(tensor.shape, tensor.dtype, data)).handle
        scalar = self._unfolded(prims.Constant((), tensor.dtype, first))
        return prims.broadcast_to(scalar, tensor.shape).handle

    def _unfolded(self, source: Primitive) -> Tensor:
        result = source.infer()
        return Tensor(result, self.emit(source, (), result))


def traced(value: ir.Value) -> Tensor:
    return Tensor(types.tensor_type(value.type), value)


def _shape(value: ir.Value) -> Shape:
    return types.tensor_type(value.type).shape


def _shortest_view(view: Reindex | Reshape, source: ir.Value) -> tuple[Reindex | Reshape, ir.Value]:
    """Merge a view with the views under it. One that keeps the order of elements is a reshape."""
    shape = _shape(source)
    if isinstance(view, Reindex) and dims.product(view.shape) == dims.product(shape):
        in_order = dims.ravel(dims.indices(view.shape), view.shape)
        view = Reshape(view.shape) if dims.ravel(view.indices, shape) == in_order else view
    inner = PrimOp.defining(source)
    if inner is None or not isinstance(inner.primitive, Reindex | Reshape):
        return view, source
    (origin,) = inner.operands
    if isinstance(view, Reshape) and isinstance(inner.primitive, Reshape):
        return _shortest_view(view, origin)
    first, second = as_reindex(inner.primitive, _shape(origin)), as_reindex(view, shape)
    if first is None or second is None:
        return view, source
    return _shortest_view(Reindex(view.shape, first.source_index(second.indices)), origin)


def as_reindex(primitive: Primitive, source: Shape) -> Reindex | None:
    """A reindex as it is, or the one that equals a reshape which only moves axes of size 1."""
    if not isinstance(primitive, Reshape):
        return primitive if isinstance(primitive, Reindex) else None
    if [size for size in source if size != 1] != [size for size in primitive.shape if size != 1]:
        return None
    variables = (variable for variable in dims.indices(primitive.shape) if variable != 0)
    return Reindex(primitive.shape, tuple(0 if size == 1 else next(variables) for size in source))

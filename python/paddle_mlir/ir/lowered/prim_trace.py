"""Trace primitives into `prim` ops, folding chains of views and repeated ops on the way."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Expr, Shape
from paddle_mlir.core.guards import Guard
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.lowered import host_ops, types
from paddle_mlir.ir.lowered.prim_ops import (
    DEFINE_SIZE,
    READ_SIZES,
    REQUIRE,
    PrimOp,
    create_guard,
    prim_creator,
    read_guard,
)
from paddle_mlir.ir.program import blocks, operations
from paddle_mlir.prims import Primitive, Reindex, Reshape, Store, Tensor
from paddle_mlir.prims.complex_parts import COMPLEX_VIEWS, in_memory
from paddle_mlir.prims.movement import MAX_INDEX_LENGTH
from paddle_mlir.prims.tracing import Trace, Types, tracing


@dataclass(frozen=True)
class _Region:
    draft: ir.Operation
    """Holds the block until the types of the real op are known."""
    made: ChainMap[object, Any]


class PrimBuilder(Trace):
    """Adds ops to one block. Use it from the top of the block down, as it reuses what it made."""

    def __init__(self, block: ir.Block | None, taken: Collection[Dim] = ()) -> None:
        """Given the block, it does not repeat the guards that are there."""
        super().__init__(taken)
        self._creator = cache(prim_creator)
        requires = (op for op in operations(block) if op.name == REQUIRE) if block else ()
        self._made: ChainMap[object, Any] = ChainMap({read_guard(x).condition: x for x in requires})

    @contextmanager
    def before(self, op: ir.Operation, location: ir.Location | None = None) -> Iterator[None]:
        """Inside this, the functions of `prims` add their ops just before `op`."""
        with ir.InsertionPoint(op), location or op.location, tracing(self):
            yield

    def guard(self, guard: Guard) -> None:
        if guard.condition not in self._made:
            self._made[guard.condition] = guard
            create_guard(guard)

    def emit(
        self, primitive: Primitive, operands: tuple[Tensor, ...], result: TensorType
    ) -> ir.Value:
        values = [self.value(operand) for operand in operands]
        if isinstance(primitive, Reindex | Reshape):
            primitive, source = shortest_view(primitive, values[0])
            if primitive == Reshape(_shape(source)):
                return source
            values = [source]
        key = (primitive, *values)
        if key not in self._made:
            self._made[key] = self._creator(primitive, result)(values)
        return self._made[key]

    def read_sizes(self, x: Tensor, message: str) -> Shape:
        if (key := (READ_SIZES, self.value(x))) not in self._made:
            sizes = self._made[key] = super().read_sizes(x, message)
            variadic.create(
                READ_SIZES, [key[1]], [], host_ops.defining(sizes) | {"message": message}
            )
        return self._made[key]

    def emit_definition(self, size: Expr, value: Dim) -> None:
        variadic.create(DEFINE_SIZE, attributes=host_ops.defining((size,)) | {"value": str(value)})

    def call(
        self,
        callee: str,
        operands: Sequence[Any],
        options: Mapping[str, Any],
        types: Types,
        sizes: Shape,
    ) -> list[ir.Value]:
        values = list(map(self.value, operands))
        if callee not in COMPLEX_VIEWS:
            return host_ops.create_call(callee, values, options, types, sizes)
        if (key := (callee, *values)) not in self._made:
            self._made[key] = host_ops.create_call(callee, values, options, types, sizes)
        return list(self._made[key])

    def region(self, types: Types) -> tuple[_Region, list[ir.Value]]:
        draft = variadic.create_op("scf.execute_region", regions=1)
        block = draft.regions[0].blocks.append(*map(host_ops.stored_type, types))
        return _Region(draft, self._made.new_child()), list(block.arguments)

    @contextmanager
    def inside(self, region: _Region) -> Iterator[None]:
        outer, self._made = self._made, region.made
        try:
            with ir.InsertionPoint(blocks(region.draft)[0]), super().inside(region):
                yield
        finally:
            self._made = outer

    def discard(self, region: _Region) -> None:
        region.draft.erase()

    def branch(
        self,
        condition: Tensor,
        arms: Sequence[tuple[_Region, Sequence[Any]]],
        types: Types,
        sizes: Shape,
    ) -> list[ir.Value]:
        results = list(map(host_ops.stored_type, types))
        op = control_flow.create_if(self.value(condition), results, host_ops.defining(sizes))
        return self._fill(op, arms, types)

    def loop(
        self, start: Sequence[Any], body: tuple[_Region, Sequence[Any]], types: Types, sizes: Shape
    ) -> list[ir.Value]:
        carried = [start[0].type, *types]
        condition, *inputs = self._edges(start, carried)
        results = [each.type for each in inputs]
        op = control_flow.create_while(condition, inputs, results, host_ops.defining(sizes))
        return self._fill(op, [body], carried)

    def _edges(self, values: Sequence[Any], types: Types) -> list[ir.Value]:
        """Each has a cast, so that passes are free to change the types of the values."""
        pairs = zip(values, map(host_ops.stored_type, types), strict=True)
        return [variadic.create(control_flow.CAST, [self.value(x)], [type])[0] for x, type in pairs]

    def _fill(
        self, op: ir.Operation, arms: Sequence[tuple[_Region, Sequence[Any]]], types: Types
    ) -> list[ir.Value]:
        for (region, yielded), block in zip(arms, control_flow.bodies(op), strict=True):
            with self.inside(region):
                variadic.create(control_flow.YIELD, self._edges(yielded, types))
            (draft,) = blocks(region.draft)
            for old, new in zip(draft.arguments, block.arguments, strict=True):
                old.replace_all_uses_with(new)
            for each in operations(draft):
                block.append(each)
            self.discard(region)
        return list(op.results)

    def value(self, tensor: Tensor | Store) -> ir.Value:
        """The SSA value of a tensor. A known one gets its ops only now."""
        if isinstance(tensor, Tensor) and tensor.dtype.kind == "c" and tensor.handle is None:
            return in_memory(tensor).handle
        if isinstance(tensor, Store) or (elements := tensor.known) is None:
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


@lru_cache(maxsize=1024)
def keeps_order(view: Reindex | Reshape, source: Shape) -> bool:
    """Whether a view has all the elements of its source, in their order."""
    if isinstance(view, Reshape):
        return True
    if dims.product(view.shape) != dims.product(source):
        return False
    return dims.ravel(view.indices, source) == dims.ravel(dims.indices(view.shape), view.shape)


def shortest_view(view: Reindex | Reshape, source: ir.Value) -> tuple[Reindex | Reshape, ir.Value]:
    """Merge a view with the views under it. One that keeps the order of elements is a reshape."""
    shape = _shape(source)
    if keeps_order(view, shape):
        view = Reshape(view.shape)
    inner = PrimOp.defining(source)
    if inner is None or not isinstance(inner.primitive, Reindex | Reshape):
        return view, source
    (origin,) = inner.operands
    if isinstance(view, Reshape) and isinstance(inner.primitive, Reshape):
        return shortest_view(view, origin)
    first, second = as_reindex(inner.primitive, _shape(origin)), as_reindex(view, shape)
    if first is None or second is None:
        return view, source
    indices = first.source_index(second.indices)
    if dims.length(*indices) > max(
        MAX_INDEX_LENGTH, *(dims.length(*x.indices) for x in (first, second))
    ):
        return view, source
    return shortest_view(Reindex(view.shape, indices), origin)


def as_reindex(primitive: Primitive, source: Shape) -> Reindex | None:
    """A reindex as it is, or the one that equals a reshape which only moves axes of size 1."""
    if not isinstance(primitive, Reshape):
        return primitive if isinstance(primitive, Reindex) else None
    if [size for size in source if size != 1] != [size for size in primitive.shape if size != 1]:
        return None
    variables = (variable for variable in dims.indices(primitive.shape) if variable != 0)
    return Reindex(primitive.shape, tuple(0 if size == 1 else next(variables) for size in source))

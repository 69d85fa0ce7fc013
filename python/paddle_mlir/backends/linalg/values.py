"""Give each primitive its ops. Views and runs of elementwise primitives share one generic."""

from collections.abc import Iterable

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.backends.linalg import checks, loops, named, scalars, views
from paddle_mlir.backends.linalg.emitter import Emitter, Shaped
from paddle_mlir.backends.linalg.softmax import match_softmax
from paddle_mlir.backends.linalg.weights import Weights, literal
from paddle_mlir.codegen.arithmetic import bitcast
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Index, Shape
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.ir.locations import fused, layers
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import as_reindex
from paddle_mlir.ir.program import producer
from paddle_mlir.plan.bounds import unproved_bounds
from paddle_mlir.prims.clusters import POINTWISE

# These cost nothing to repeat, so each user reads through them.
_FREE = (prims.Constant, prims.Iota, prims.Reindex, prims.Reshape)

# The longest run of primitives in one generic, which bounds the depth of recursion.
_RUN = 32


def location_of(op: ir.Operation) -> ir.Location:
    """An op's layers, in the output's context."""
    return fused(map(ir.Location.name, layers(op.location)))


class Values:
    """What stands for each value of the program. One that its users absorb gets no tensor."""

    def __init__(self, code: Emitter, weights: Weights, ops: Iterable[ir.Operation]) -> None:
        self.code, self.weights = code, weights
        self.prims = {prim.result: prim for prim in map(PrimOp.of, ops) if prim}
        matches = {value: match_softmax(op) for value, op in self.prims.items()}
        self.softmaxes = {value: match for value, match in matches.items() if match}
        self.inside_softmax = {part for each in self.softmaxes.values() for part in each.parts}
        self.absorbed: dict[ir.Value, int] = {}
        """The elementwise results that their user computes, each with the length of its run."""
        self.inner_views: set[ir.Value] = set()
        """Views under a view that they could not merge with. Each gets a tensor, in order."""

    def add(self, op: PrimOp) -> None:
        """Check what a primitive assumes, and emit it unless its users may not need a tensor."""
        for bounds in unproved_bounds(op.primitive, op.operand_types, op.type):
            checks.check_bounds(self.code, bounds)
        if op.result in self.weights or op.result in self.inside_softmax:
            return
        if self._is_view(op.result) and self._is_view(op.operands[0]):
            self.inner_views.add(op.operands[0])
            self.tensor(op.operands[0])
        run = 1 + max((self.absorbed.get(each, 0) for each in op.operands), default=0)
        if run < _RUN and self._has_one_reader(op):
            self.absorbed[op.result] = run
        elif not isinstance(op.primitive, _FREE):
            self.tensor(op.result)

    def _is_view(self, value: ir.Value) -> bool:
        op = self.prims.get(value)
        return op is not None and isinstance(op.primitive, prims.Reindex | prims.Reshape)

    def _has_one_reader(self, op: PrimOp) -> bool:
        """Whether it is elementwise, and so is its only user, in the same block and layer."""
        users = {use.owner.operation for use in op.result.uses}
        if (
            not isinstance(op.primitive, POINTWISE)
            or op.result in self.softmaxes
            or len(users) != 1
        ):
            return False
        user = PrimOp.of(users.pop())
        return (
            user is not None
            and isinstance(user.primitive, POINTWISE)
            and user.operation.block == op.operation.block
            and layers(user.operation.location) == layers(op.operation.location)
        )

    def define(self, value: ir.Value, tensor: Shaped) -> None:
        self.code.once(value, lambda: tensor)

    def tensor(self, value: ir.Value) -> Shaped:
        def emit() -> Shaped:
            op = producer(value)
            if op is None or not (value in self.weights or value in self.prims):
                raise Error("only inputs, weights and the results of primitives can be read")
            with location_of(op):
                if value in self.weights:
                    return self.weights.constant(value)
                return self._emit(self.prims[value])

        with self.code.outside():
            return self.code.once(value, emit)

    def _emit(self, op: PrimOp) -> Shaped:
        code, result, operands = self.code, op.type, map(self.tensor, op.operands)
        if softmax := self.softmaxes.get(op.result):
            return named.softmax(code, self.tensor(softmax.x), softmax.axis)
        match op.primitive:
            case prims.Constant() as constant:
                return literal(constant.evaluate(result))
            case prims.Reshape(shape):
                return views.reshape(code, next(operands), shape)
            case prims.Reindex() as view if axes := view.permutation(op.operand_types[0].shape):
                return views.transpose(code, next(operands), axes)
            case prims.Reindex() as view if box := views.as_slice(view):
                return views.extract(code, next(operands), box[0], result.shape, box[1])
            case primitive if isinstance(primitive, (prims.Reindex, prims.Iota, *POINTWISE)):
                return code.generate(result, lambda at: self._compute(op, at))
            case prims.Materialize():
                return next(operands)
            case prims.Concatenate(axis):
                return views.concatenate(list(operands), axis, result.shape)
            case prims.Check(message):
                holds = op.operands[1]
                shape = op.operand_types[1].shape
                checks.check_all(code, shape, lambda at: self._read(holds, at), message)
                return views.cast(next(operands), result.shape)
            case prims.Gather(axis):
                return self._gather(op, axis, *operands)
            case prims.Scatter(axis=axis) as scatter:
                x, ids, updates = operands
                checks.check_indices(code, ids, x.shape[axis])
                return loops.scatter(code, scatter, x, ids, updates)
            case prims.Scan() as scan:
                return loops.scan(code, scan, next(operands))
            case prims.Argsort() as sort:
                return loops.argsort(code, sort, next(operands))
            case prims.Reduce(combiner, axes):
                reduced = named.reduce(code, combiner, next(operands), axes)
                return views.reshape(code, reduced, result.shape)
            case prims.ReduceWindow() as window:
                return named.pool(code, window, next(operands), result)
            case prims.IntegerConv() | prims.IntegerContract():
                pass
            case prims.Conv() as conv:
                return named.convolve(code, conv, next(operands), next(operands), result)
            case prims.Contract():
                return named.contract(code, next(operands), next(operands), result)
        raise UnsupportedError("it has no form in linalg")

    def _gather(self, op: PrimOp, axis: int, table: Shaped, ids: Shaped) -> Shaped:
        size, after = table.shape[axis], axis + ids.type.rank
        checks.check_indices(self.code, ids, size)

        def element(at: Index) -> ir.Value:
            row = loops.chosen_row(self.code, ids, at[axis:after], size)
            return self.code.load(table, (*at[:axis], row, *at[after:]))

        return self.code.generate(op.type, element)

    def _read(self, value: ir.Value, at: Index, shape: Shape | None = None) -> ir.Value:
        """An element, inside a generic. `shape` is one that a guard has found equal to its own."""
        op = self.prims.get(value)
        if op and value not in self.inner_views and self._is_read_through(op):
            return self.code.once((value, at), lambda: self._compute(op, at))
        with self.code.outside():
            x = self.tensor(value)
            x = x if shape is None else views.cast(x, shape)
        return self.code.load(x, at)

    def _is_read_through(self, op: PrimOp) -> bool:
        match op.primitive:
            case prims.Constant():
                return op.type.size == 1
            case prims.Reindex() as view if len(op.operand_types[0].shape) == len(view.shape):
                return op.result not in self.weights and views.as_slice(view) is None
            case prims.Reindex() | prims.Reshape():
                is_view = as_reindex(op.primitive, op.operand_types[0].shape) is not None
                return is_view and op.result not in self.weights
        return isinstance(op.primitive, prims.Iota) or op.result in self.absorbed

    def _compute(self, op: PrimOp, at: Index) -> ir.Value:
        match op.primitive:
            case prims.Constant(dtype=dtype, value=data):
                return scalars.constant(np.frombuffer(data, dtype).item(), dtype)
            case prims.Iota(dtype=dtype, formula=formula):
                return scalars.from_index(self.code.index(dims.at(formula, at)), dtype)
            case prims.Elementwise(function):
                operands = [self._read(each, at, op.type.shape) for each in op.operands]
                return scalars.apply(function, op.operand_types[-1].dtype, *operands)
            case prims.Convert(dtype):
                x = self._read(op.operands[0], at)
                return scalars.convert(x, op.operand_types[0].dtype, dtype)
            case prims.Bitcast(dtype):
                return bitcast(self._read(op.operands[0], at), scalars.element_type(dtype))
        view = as_reindex(op.primitive, op.operand_types[0].shape)
        assert view is not None
        return self._read(op.operands[0], view.source_index(at))

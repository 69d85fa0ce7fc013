"""Where each value of lowered IR lies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from mlir import ir

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.errors import Error
from paddle_mlir.core.parts import Part
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.ir import variadic
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.host_ops import type_of
from paddle_mlir.ir.lowered.kernel_ops import JOIN, as_primitive, buffer_of, storage
from paddle_mlir.ir.lowered.lifetimes import Lifetime, joined_pieces, lifetimes
from paddle_mlir.ir.program import Program, with_nested
from paddle_mlir.plan.bounds import unproved_bounds
from paddle_mlir.plan.plan import Plan
from paddle_mlir.plan.steps import Storage, Value
from paddle_mlir.plan.weights import Initializer, Parameter, Weight
from paddle_mlir.prims import Concatenate, Reindex
from paddle_mlir.prims.kernels import KernelFunction


class Values:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.memory: dict[ir.Value, Storage] = {}
        self.constants: dict[ir.Value, Weight] = {}
        self.weights: dict[int, Weight] = {}
        """The constants that are read, by slot."""
        self.parts: dict[ir.Value, Part] = {}
        """The slices, and the operands of joins."""
        self._wholes: dict[ir.Value, ir.Value] = {}

    def new(self, kind: Literal["weight", "given", "result"]) -> Storage:
        self._plan.slots += 1
        return Storage(kind, self._plan.slots - 1)

    def define(self, value: ir.Value, kind: Literal["given", "result"]) -> Value:
        if value not in self.memory:
            self.memory[value] = self.new(kind)
        return self[value]

    def __getitem__(self, value: ir.Value) -> Value:
        stored = storage(value)
        if value in self.parts or stored in self.parts:
            raise Error("only kernels and slices can read a slice, or an operand of a join")
        if stored not in self.memory:
            if stored not in self.constants:
                raise Error("only inputs, weights and the results of kernels can be read")
            self.memory[stored] = weight = self.new("weight")
            self.weights[weight.number] = self.constants[stored]
        return Value(self.memory[stored], type_of(value))

    def whole(self, value: ir.Value) -> ir.Value:
        """The value that this one is a part of, or else itself."""
        return self._wholes.get(value, value)

    def add_slice(self, op: ir.Operation) -> None:
        view, source = as_primitive(op), op.operands[0]
        assert isinstance(view.primitive, Reindex)
        part = self._part(source).sliced(view.type, view.primitive.indices)
        if part is None:
            raise Error("its indices must move by fixed steps, and by 1 along the last axis")
        self.parts[op.result], self._wholes[op.result] = part, self.whole(source)

    def _part(self, value: ir.Value) -> Part:
        return self.parts.get(value) or Part.whole(types.tensor_type(value.type))

    def lay_out(self, segment: Sequence[ir.Operation]) -> None:
        """Give the results of a segment their buffers, and their places in joins."""
        wholes = joined_pieces(segment)
        self._wholes |= wholes
        joins = [as_primitive(op) for op in with_nested(segment) if op.name == JOIN]
        for join in reversed(joins):
            assert isinstance(join.primitive, Concatenate)
            axis, whole = join.primitive.axis, self._part(join.result)
            start: Dim = 0
            for piece, type in zip(join.operands, join.operand_types, strict=True):
                self.parts[piece] = whole.piece(type, axis, start)
                start += type.shape[axis]
        self._share_buffers(lifetimes(segment, wholes))

    def _share_buffers(self, temporaries: Sequence[Lifetime]) -> None:
        numbers: dict[object, int] = {}
        busy_until: dict[int, int] = {}
        for lifetime in temporaries:
            label = buffer_of(lifetime.value)
            number = numbers.setdefault(label, len(numbers))
            if busy_until.get(number, -1) >= lifetime.start:
                with errors_at(lifetime.value.owner.operation):
                    raise Error(f"buffer {label} still holds a value that is read here or later")
            busy_until[number] = lifetime.end
            self.memory[lifetime.value] = Storage("buffer", number)

    def initialize(self, op: ir.Operation, function: KernelFunction) -> None:
        operands = variadic.operands(op)
        is_static = not any(each.primitive.sizes for each in function.ops)
        if not is_static or not all(each in self.constants for each in operands):
            raise Error("an initializer can depend only on weights")
        for each in function.ops:
            for bounds in unproved_bounds(each.primitive, each.operand_types, each.type):
                bounds.check(Sizes({}))
        weights = tuple(self.constants[each] for each in operands)
        self.constants[op.result] = Initializer(function, weights)


def parameter(program: Program, name: str, value: ir.Value) -> Parameter:
    if name not in program.parameters:
        raise Error(
            f"there are no weights for {name!r}; put "
            f"{Path(program.source).stem}.pdiparams beside the program, "
            "name the file with --params, or fill in program.parameters"
        )
    array, type = np.asarray(program.parameters[name]), types.tensor_type(value.type)
    if (array.shape, array.dtype) != (type.shape, type.dtype):
        raise Error(f"the weights for {name!r} are {array.dtype}{list(array.shape)}, not {type}")
    return Parameter(name, type)

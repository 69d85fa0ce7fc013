"""Where each value of lowered IR lies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.host_ops import type_of
from paddle_mlir.ir.lowered.kernel_ops import BUFFER, lifetimes, storage
from paddle_mlir.ir.program import Program
from paddle_mlir.plan.bounds import unproved_bounds
from paddle_mlir.plan.plan import Plan
from paddle_mlir.plan.steps import Storage, Value
from paddle_mlir.plan.weights import Initializer, Parameter, Weight
from paddle_mlir.prims.kernels import KernelFunction


class Values:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.memory: dict[ir.Value, Storage] = {}
        self.constants: dict[ir.Value, Weight] = {}
        self.weights: dict[int, Weight] = {}
        """The constants that are read, by slot."""

    def new(self, kind: Literal["weight", "given", "result"]) -> Storage:
        self._plan.slots += 1
        return Storage(kind, self._plan.slots - 1)

    def define(self, value: ir.Value, kind: Literal["given", "result"]) -> Value:
        if value not in self.memory:
            self.memory[value] = self.new(kind)
        return self[value]

    def __getitem__(self, value: ir.Value) -> Value:
        stored = storage(value)
        if stored not in self.memory:
            if stored not in self.constants:
                raise Error("only inputs, weights and the results of kernels can be read")
            self.memory[stored] = weight = self.new("weight")
            self.weights[weight.number] = self.constants[stored]
        return Value(self.memory[stored], type_of(value))

    def share_buffers(self, segment: Sequence[ir.Operation]) -> None:
        numbers: dict[object, int] = {}
        busy_until: dict[int, int] = {}
        for lifetime in lifetimes(segment):
            label = from_attribute(lifetime.kernel.attributes[BUFFER])
            number = numbers.setdefault(label, len(numbers))
            if busy_until.get(number, -1) >= lifetime.start:
                with errors_at(lifetime.kernel):
                    raise Error(f"buffer {label} still holds a value that is read here or later")
            busy_until[number] = lifetime.end
            self.memory[lifetime.kernel.result] = Storage("buffer", number)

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

"""Read the plan off fully lowered IR, and run its initializers."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Symbol
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.bodies import (
    BUFFER,
    FUSED_KERNEL,
    INITIALIZER,
    VIEW,
    Body,
    callee,
    lifetimes,
    storage,
)
from paddle_mlir.ir.locations import blaming, describe
from paddle_mlir.ir.paddle_ops import PaddleOp, parameter_name, stored_name
from paddle_mlir.ir.prim_ops import REQUIRE
from paddle_mlir.ir.program import Program, body, is_used
from paddle_mlir.ir.verifier import assumptions
from paddle_mlir.plan.bounds import unproved_bounds
from paddle_mlir.plan.plan import Launch, Plan, Storage

_ENDS = ("func.return", "pir.shadow_output", "pir.set_parameter")


def read_plan(program: Program) -> tuple[Plan, dict[str, Body]]:
    """The plan for @main, and the bodies of the kernels that it launches."""
    reader = _Reader(program)
    return reader.read(), reader.kernels


class _Reader:
    def __init__(self, program: Program) -> None:
        self.program, self.functions = program, program.functions()
        self.plan = Plan()
        self.kernels: dict[str, Body] = {}
        self.memory: dict[ir.Value, Storage] = {}
        self.constants: dict[ir.Value, Array] = {}
        self.conditions: set[object] = set()
        self.input_sizes: set[Symbol] = set()

    def read(self) -> Plan:
        block = body(self.program.main())
        everything = variadic.real_operations(block)
        paddle_ops = [op for op in map(PaddleOp.of, everything) if op]
        for number, argument in enumerate(block.arguments):
            self._input(f"arg{number}", argument)
        for feed in paddle_ops:
            if feed.name in ops.FEEDS and parameter_name(feed.operation) is None:
                with blaming(feed.operation, feed.name):
                    self._input(feed.attributes["name"], feed.results[0])
        stores = {name: op for op in everything if (name := stored_name(op)) is not None}
        self.plan.updates = list(stores)
        self._share_buffers(block)
        for op in everything:
            with blaming(op):
                self._step(op)
        fetches = [op for op in paddle_ops if op.name == ops.FETCH]
        for fetch in sorted(fetches, key=lambda op: op.attributes["col"]):
            self._output(fetch.attributes["name"], fetch.operands[0])
        for op in everything:
            if op.name == "pir.shadow_output":
                self._output(from_attribute(op.attributes["output_name"]), op.operands[0])
        for number, value in enumerate(everything[-1].operands):
            self._output(f"result{number}", value)
        for name, store in stores.items():
            self._output(name, store.operands[0])
        return self.plan

    def _output(self, name: str, value: ir.Value) -> None:
        self.plan.outputs.append((name, self._storage(value), types.tensor_type(value.type)))

    def _input(self, name: str, value: ir.Value) -> None:
        type = self.plan.inputs.setdefault(name, types.tensor_type(value.type))
        if not all(isinstance(size, int) or str(size).isalnum() for size in type.shape):
            raise Error(f"each size of an input must be a number or a symbol, not as in {type}")
        self.input_sizes |= dims.symbols(*type.shape)
        self.memory[value] = Storage("input", list(self.plan.inputs).index(name))

    def _share_buffers(self, block: ir.Block) -> None:
        numbers: dict[object, int] = {}
        busy_until: dict[int, int] = {}
        for lifetime in lifetimes(block):
            label = from_attribute(lifetime.kernel.attributes[BUFFER])
            number = numbers.setdefault(label, len(numbers))
            if busy_until.get(number, -1) >= lifetime.start:
                with blaming(lifetime.kernel):
                    raise Error(f"buffer {label} still holds a value that is read here or later")
            busy_until[number] = lifetime.end
            self.plan.buffers += [set() for _ in range(len(self.plan.buffers), number + 1)]
            self.plan.buffers[number].add(types.tensor_type(lifetime.kernel.result.type))
            self.memory[lifetime.kernel.result] = Storage("buffer", number)

    def _step(self, op: ir.Operation) -> None:
        if (name := parameter_name(op)) in self.plan.updates:
            if is_used(op.result):
                self.plan.variables[name] = self._parameter(name, op.result)
                self._input(f"the parameter {name!r}", op.result)
        elif name is not None:
            self.constants[op.result] = self._parameter(name, op.result)
        elif op.name == INITIALIZER:
            self._initialize(op)
        elif op.name == FUSED_KERNEL:
            self._launch(op)
        elif op.name in (REQUIRE, VIEW):
            self._assume(op)
        elif op.name not in _ENDS and PaddleOp.of(op) is None:
            raise Error("only Paddle's ops and primitives can run")

    def _parameter(self, name: str, value: ir.Value) -> Array:
        if name not in self.program.parameters:
            raise Error(
                f"there are no weights for {name!r}; put "
                f"{Path(self.program.source).stem}.pdiparams beside the program, "
                "name the file with --params, or fill in program.parameters"
            )
        array, type = np.asarray(self.program.parameters[name]), types.tensor_type(value.type)
        if (array.shape, array.dtype) != (type.shape, type.dtype):
            raise Error(
                f"the weights for {name!r} are {array.dtype}{list(array.shape)}, not {type}"
            )
        return array

    def _initialize(self, op: ir.Operation) -> None:
        operands, function = variadic.operands(op), Body.read(self.functions[callee(op)])
        is_static = not any(each.primitive.sizes for each in function.ops)
        if not is_static or not all(each in self.constants for each in operands):
            raise Error("an initializer can depend only on weights")
        for bounds in (bounds for each in function.ops for bounds in unproved_bounds(each)):
            bounds.check(Sizes({}))
        self.constants[op.result] = function.evaluate([self.constants[x] for x in operands])

    def _launch(self, op: ir.Operation) -> None:
        name = callee(op)
        if name not in self.kernels:
            self.kernels[name] = Body.read(self.functions[name])
            for prim in self.kernels[name].ops:
                self._assume(prim.operation)
                self._require_known(prim.primitive.sizes)
                for bounds in unproved_bounds(prim):
                    self.plan.checks.setdefault(bounds, describe(prim.operation.location))
        if op.result not in self.memory:
            self.memory[op.result] = Storage("result", len(self.plan.results))
            self.plan.results.append(types.tensor_type(op.result.type))
        memory = tuple(map(self._storage, [*variadic.operands(op), op.result]))
        self.plan.launches.append(Launch(name, memory))

    def _assume(self, op: ir.Operation) -> None:
        for guard in assumptions(op):
            if guard.condition not in self.conditions:
                self.conditions.add(guard.condition)
                self._require_known(dims.symbols(guard.condition.left, guard.condition.right))
                self.plan.checks[guard] = describe(op.location)

    def _require_known(self, sizes: Iterable[Symbol]) -> None:
        if unknown := set(sizes) - self.input_sizes:
            raise Error(f"no input has the size {min(symbol.name for symbol in unknown)}")

    def _storage(self, value: ir.Value) -> Storage:
        value = storage(value)
        if value not in self.memory:
            if value not in self.constants:
                raise Error("only inputs, weights and the results of kernels can be read")
            self.memory[value] = Storage("weight", len(self.plan.weights))
            self.plan.weights.append(self.constants[value])
        return self.memory[value]

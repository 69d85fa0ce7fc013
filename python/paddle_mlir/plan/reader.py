"""Read the plan off fully lowered IR."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import dims, places
from paddle_mlir.core.dims import Symbol
from paddle_mlir.core.dtypes import BOOL, INT64
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Guard
from paddle_mlir.core.parts import Part
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.control_flow import CAST, CONDITION, IF, WHILE, YIELD, tested_tensor, uncast
from paddle_mlir.ir.locations import describe, errors_at
from paddle_mlir.ir.lowered import host_ops, types
from paddle_mlir.ir.lowered.assumptions import assumptions
from paddle_mlir.ir.lowered.kernel_ops import (
    FUSED_KERNEL,
    INITIALIZER,
    JOIN,
    JOURNAL,
    SLICE,
    VIEW,
    KernelBody,
    as_primitive,
    callee,
)
from paddle_mlir.ir.lowered.prim_ops import DEFINE_SIZE, READ_SIZES, REQUIRE
from paddle_mlir.ir.paddle.ops import PaddleOp, is_unsaved, parameter_name, stored_name
from paddle_mlir.ir.program import Program, attributes, entry_block, is_used, operations
from paddle_mlir.plan.bounds import unproved_bounds
from paddle_mlir.plan.moves import add_moves
from paddle_mlir.plan.origins import origin
from paddle_mlir.plan.overwriting import is_last_reader
from paddle_mlir.plan.plan import Fetch, Journal, Plan
from paddle_mlir.plan.signature import Output
from paddle_mlir.plan.steps import (
    Block,
    Branch,
    Check,
    HostCall,
    Launch,
    Loop,
    ReadSizes,
    Segment,
    Storage,
    Value,
    launches,
    mentioned,
    pass_on,
)
from paddle_mlir.plan.values import Values, parameter
from paddle_mlir.plan.weights import Weight
from paddle_mlir.prims.host import host_function_named
from paddle_mlir.prims.kernels import KernelFunction
from paddle_mlir.target.gpu import alignment_of

_PASSIVE = ("func.return", "pir.shadow_output", "pir.set_parameter", CAST, CONDITION, YIELD)

Checks = dict[Check, str]


@dataclass(frozen=True)
class Lowered:
    """All that a back end needs of a program."""

    plan: Plan
    kernels: dict[str, KernelFunction]
    weights: dict[int, Weight]
    """By slot."""


def read_plan(program: Program) -> Lowered:
    reader = _PlanReader(program)
    plan = reader.read()
    kernels = {launch.kernel: reader.kernels[launch.kernel] for launch in launches(plan.main)}
    return Lowered(plan, kernels, reader.values.weights)


class _PlanReader:
    def __init__(self, program: Program) -> None:
        self.program, self.functions = program, program.functions()
        self.plan = Plan()
        self.signature = self.plan.signature
        self.values = Values(self.plan)
        self.kernels: dict[str, KernelFunction] = {}
        self.needs = cache(self._needs)
        self.known: set[Symbol] = set()
        """The sizes that have values at the op that is being read."""
        self.segment: Segment | None = None
        self.journals: dict[Storage, tuple[str, Journal]] = {}
        """Those that wait for their scatter, by weight."""

    def read(self) -> Plan:
        block = entry_block(self.program.main())
        everything = variadic.real_operations(block)
        paddle_ops = [op for op in map(PaddleOp.of, everything) if op]
        stores = {name: op for op in everything if (name := stored_name(op)) is not None}
        self.signature.updates = list(stores)
        for number, argument in enumerate(block.arguments):
            self._input(f"arg{number}", argument)
        for feed in paddle_ops:
            if feed.name in ops.FEEDS and parameter_name(feed.operation) is None:
                with errors_at(feed.operation, feed.name):
                    self._input(feed.attributes["name"], feed.results[0])
                if host_ops.SPARSE in feed.operation.attributes:
                    self.signature.sparse_inputs.append(feed["name"])
        for op in everything:
            if (name := parameter_name(op)) in stores and is_used(op.result):
                with errors_at(op):
                    parameter(self.program, name, op.result)
                if name not in self.signature.variables:
                    self.signature.variables.append(name)
                self._input(f"the parameter {name!r}", op.result)
        self.plan.main = self._block(block)
        fetches = [op for op in paddle_ops if op.name == ops.FETCH]
        for fetch in sorted(fetches, key=lambda op: op.attributes["col"]):
            axes = attributes(fetch.operation).get(host_ops.SQUEEZED)
            squeezed = () if axes is None else from_attribute(axes)
            with errors_at(fetch.operation, fetch.name):
                self._output(fetch.attributes["name"], fetch.operands[0], squeezed)
            if (mark := attributes(fetch.operation).get(host_ops.SPARSE)) is not None:
                self.signature.outputs[-1] = replace(
                    self.signature.outputs[-1], sparse=from_attribute(mark)
                )
        for op in everything:
            if op.name == "pir.shadow_output":
                self._output(from_attribute(op.attributes["output_name"]), op.operands[0])
        for number, value in enumerate(everything[-1].operands):
            self._output(f"result{number}", value)
        journals = zip(self.signature.journaled, self.plan.journals, strict=True)
        in_place = {Storage("given", each.weight): name for name, each in journals}
        for name, store in stores.items():
            if in_place.get(self.values[store.operands[0]].storage) == name:
                self.signature.updates.remove(name)
            else:
                self._output(name, store.operands[0])
        return self.plan

    def _output(self, name: str, value: ir.Value, squeezed: object = ()) -> None:
        if not isinstance(squeezed, tuple):
            raise Error(f"attribute '{host_ops.SQUEEZED}' must list axes")
        self._use(dims.symbols(*types.tensor_type(value.type).shape))
        self.signature.outputs.append(Output(name))
        self.plan.fetches.append(Fetch(self.values[value], squeezed))

    def _input(self, name: str, value: ir.Value) -> None:
        type = self.signature.inputs.setdefault(name, types.tensor_type(value.type))
        if not all(isinstance(size, int) or str(size).isalnum() for size in type.shape):
            raise Error(f"each size of an input must be a number or a symbol, not as in {type}")
        self.known |= dims.symbols(*type.shape)
        self.values.memory[value] = Storage("given", list(self.signature.inputs).index(name))
        self.plan.slots = len(self.signature.inputs)

    def _block(self, source: ir.Block) -> Block:
        block = Block()
        for is_segment, stretch in host_ops.stretches(source):
            opens = is_segment and self.segment is None
            with self._in_segment(stretch, block) if opens else nullcontext(block) as target:
                for op in stretch:
                    self._step(op, target)
        return block

    @contextmanager
    def _in_segment(self, stretch: list[ir.Operation], block: Block) -> Iterator[Block]:
        self.segment = segment = Segment()
        self.values.lay_out(stretch)
        yield segment.block
        self.segment = None
        if segment.block.steps or segment.block.checks or segment.definitions:
            block.steps.append(segment)

    def _step(self, op: ir.Operation, block: Block) -> None:
        if op.name in (IF, WHILE):
            (self._branch if op.name == IF else self._loop)(op, block)
            return
        with errors_at(op):
            if (name := parameter_name(op)) is not None:
                is_needed = is_used(op.result) or not is_unsaved(op)
                if is_needed and name not in self.signature.updates:
                    self.values.constants[op.result] = parameter(self.program, name, op.result)
            elif op.name == INITIALIZER:
                self.values.initialize(op, KernelBody.read(self.functions[callee(op)]).plain())
            elif op.name == FUSED_KERNEL:
                self._launch(op, block)
            elif op.name == JOURNAL:
                self._journal(op)
            elif op.name == SLICE:
                self._slice(op, block)
            elif op.name in (REQUIRE, VIEW):
                self._require(block, *_assumed([op]))
            elif op.name == JOIN:
                self._require(block, *_assumed([op]))
                self._use(dims.symbols(*types.tensor_type(op.result.type).shape))
            elif op.name == host_ops.HOST_CALL:
                self._call(op, block)
            elif op.name == READ_SIZES:
                message = f"{describe(op.location)}: {from_attribute(op.attributes['message'])}"
                source, sizes = self.values[op.operands[0]], self._define_sizes(op)
                if source.type != TensorType((len(sizes),), INT64):
                    raise Error("its operand must hold one int64 for each size")
                block.steps.append(ReadSizes(source.storage, sizes, message))
            elif op.name == DEFINE_SIZE:
                self._define_size(op)
            elif op.name not in _PASSIVE and PaddleOp.of(op) is None:
                raise Error("only Paddle's ops and primitives can run")

    def _needs(self, name: str) -> tuple[Checks, set[Symbol]]:
        source = KernelBody.read(self.functions[name])
        kernel = self.kernels[name] = source.plain()
        checks, sizes = _assumed(prim.operation for prim in source.ops)
        for prim in kernel.ops:
            sizes |= prim.primitive.sizes.union(
                *(dims.symbols(*x.shape) for x in prim.operand_types)
            )
            bounds = unproved_bounds(prim.primitive, prim.operand_types, prim.type)
            checks |= dict.fromkeys(bounds, prim.place)
        return checks, sizes

    def _slice(self, op: ir.Operation, block: Block) -> None:
        view, (checks, _) = as_primitive(op), _assumed([op])
        bounds = unproved_bounds(view.primitive, view.operand_types, view.type)
        checks |= dict.fromkeys(bounds, describe(op.location))
        sizes = view.primitive.sizes | dims.symbols(*view.operand_types[0].shape)
        self._require(block, checks, set(sizes))
        self.values.add_slice(op)

    def _launch(self, op: ir.Operation, block: Block) -> None:
        self._require(block, *self.needs(name := callee(op)))
        values, read = self.values, variadic.operands(op)
        operands = tuple(values[values.whole(each)].storage for each in read)
        parts = tuple(map(values.parts.get, [*read, *op.results]))
        if any(parts):
            is_on_gpu = types.place_of(op.results[0].type) == places.GPU
            name = self._strided_kernel(name, parts, is_on_gpu)
        else:
            parts = ()
        kernel = self.kernels[name]
        self._write_in_place(op, operands, kernel.overwritable)
        results = tuple(values.define(values.whole(each), "result") for each in op.results)
        block.steps.append(
            Launch(name, operands, results, kernel.overwritable, origin(op, kernel), parts)
        )

    def _strided_kernel(self, name: str, parts: Sequence[Part | None], is_on_gpu: bool) -> str:
        """The name of a copy of the kernel, for tensors that lie in larger ones."""
        strides = tuple(part.strides if part else None for part in parts)
        # A CPU loads a vector from any address, so there one kernel serves all offsets.
        offsets = (part.byte_offset if part else 0 for part in parts)
        alignments = tuple(map(alignment_of, offsets)) if is_on_gpu else ()
        kernel = replace(self.kernels[name], strides=strides, alignments=alignments)
        names = (f"{name}.{number}" for number in itertools.count(1))
        return next(each for each in names if self.kernels.setdefault(each, kernel) == kernel)

    def _journal(self, op: ir.Operation) -> None:
        weight, marks, rows = self._values(op.operands)
        assert self.segment and weight.type and marks.type and rows.type
        kept = marks.type.size * dims.product(weight.type.shape[1:]), weight.type.dtype
        if marks.type.dtype != INT64 or (rows.type.size, rows.type.dtype) != kept:
            raise Error("it needs an int64 mark for each of the rows, which are the weight's")
        variables = enumerate(
            self.signature.variables, len(self.signature.inputs) - len(self.signature.variables)
        )
        name = {Storage("given", slot): name for slot, name in variables}.get(weight.storage)
        # Marks that are constants would not say how far a run came.
        is_marked = marks.storage in mentioned(self.segment.block.steps)
        if name and is_marked and marks.storage.kind == "result" and op.parent.name == "func.func":
            slots = (each.storage.number for each in (weight, marks, rows))
            self.journals[weight.storage] = name, Journal(*slots)
            self.segment.zeroed.add(marks.storage.number)

    def _write_in_place(
        self, op: ir.Operation, operands: tuple[Storage, ...], overwritable: int | None
    ) -> None:
        if overwritable is None or operands[overwritable] not in self.journals:
            return
        name, journal = self.journals.pop(operands[overwritable])
        weight, memory = operands[overwritable], self.values.memory
        names = [value for value, storage in memory.items() if storage == weight]
        is_alone = operands.count(weight) == 1 and op.parent.name == "func.func"
        if is_alone and all(is_last_reader(op, each) for each in names):
            memory[op.result] = weight
            self.signature.journaled.append(name)
            self.plan.journals.append(journal)

    def _call(self, op: ir.Operation, block: Block) -> None:
        function = host_function_named(from_attribute(op.attributes["callee"]))
        operands, sizes = self._values(variadic.operands(op)), self._define_sizes(op)
        results = self._values(variadic.results(op), defines=True)
        _require_shown(sizes, results)
        options, where = host_ops.call_options(op), describe(op.location)
        block.steps.append(HostCall(function, operands, options, results, sizes, where, origin(op)))

    def _branch(self, op: ir.Operation, block: Block) -> None:
        with errors_at(op):
            condition = self._condition(tested_tensor(op.operands[0]))
            before, sizes = set(self.known), self._define_sizes(op)
            results = self._values(op.results, defines=True)
        arms, after = [], self.known
        for source in control_flow.bodies(op):
            self.known = set(before)
            arms.append(self._block(source))
            with errors_at(op):
                self._move(arms[-1], operations(source)[-1], results, sizes)
        self.known = after
        block.steps.append(Branch(condition, arms[0], arms[1] if arms[1:] else Block()))

    def _loop(self, op: ir.Operation, block: Block) -> None:
        loop, (source,) = control_flow.Loop(op), control_flow.bodies(op)
        with errors_at(op):
            if loop.passed_on(header := list(loop.header.arguments)) != header:
                raise Error("its first region must pass all its values on, in order")
            sizes = self._define_sizes(op)
            carried = self._values(header, defines=True)
            for argument, result, value in zip(
                source.arguments, op.results, carried[1:], strict=True
            ):
                self.values.memory[argument] = self.values.memory[result] = value.storage
            condition = self._condition(header[0])
            # What goes into the loop may be read after it, so it is always copied.
            self._move(start := Block(), op, carried, sizes)
        block.steps += start.steps
        after = set(self.known)
        iteration = self._block(source)
        with errors_at(op):
            self._move(iteration, operations(source)[-1], carried, sizes)
        self.known = after
        block.steps.append(Loop(condition, iteration))

    def _condition(self, tensor: ir.Value) -> Storage:
        if types.tensor_type(tensor.type) != TensorType((), BOOL):
            raise Error("its condition must be a scalar bool")
        return self.values[tensor].storage

    def _move(
        self, block: Block, op: ir.Operation, targets: tuple[Value, ...], sizes: tuple[Symbol, ...]
    ) -> None:
        """End a block by giving the operands of an op to the targets."""
        sources = self._values(map(uncast, op.operands))
        if self.segment is None:
            _require_shown(sizes, targets)
            block.steps.append(
                HostCall(pass_on, sources, {}, targets, sizes, describe(op.location))
            )
            return
        if [each.type for each in sources] != [each.type for each in targets]:
            raise Error(f"a value changes its type, and '{host_ops.SIZES}' names no new size")
        moves = [(source.storage, target) for source, target in zip(sources, targets, strict=True)]
        add_moves(self.segment, block.steps, moves, partial(self.values.new, "result"))

    def _values(self, values: Iterable[ir.Value], defines: bool = False) -> tuple[Value, ...]:
        define = partial(self.values.define, kind="result" if self.segment else "given")
        found = tuple(map(define if defines else self.values.__getitem__, values))
        self._use(dims.symbols(*(size for each in found if each.type for size in each.type.shape)))
        return found

    def _define_size(self, op: ir.Operation) -> None:
        assert self.segment is not None
        size, value = host_ops.read_definition(op)
        self._use(dims.symbols(value))
        self._define_sizes(op)
        # Both arms of a branch may lie in one segment, whose symbols have one value each.
        if self.segment.definitions.setdefault(size, value) != value:
            raise Error(f"the size {size.name} has a value already")

    def _define_sizes(self, op: ir.Operation) -> tuple[Symbol, ...]:
        sizes = host_ops.defined_sizes(op)
        if twice := self.known.intersection(sizes):
            raise Error(f"the size {min(symbol.name for symbol in twice)} has a value already")
        self.known = self.known.union(sizes)
        return sizes

    def _require(self, block: Block, checks: Checks, sizes: set[Symbol]) -> None:
        self._use(sizes)
        for check, where in checks.items():
            block.checks.setdefault(check, where)

    def _use(self, sizes: Iterable[Symbol]) -> None:
        if unknown := set(sizes) - self.known:
            raise Error(f"no input has the size {min(symbol.name for symbol in unknown)}")


def _require_shown(sizes: Iterable[Symbol], results: Iterable[Value]) -> None:
    shown = {size for each in results if each.type for size in each.type.shape}
    for size in sizes:
        if dims.from_atom(size) not in shown:
            raise Error(f"no result has the size {size.name}")


def _assumed(ops: Iterable[ir.Operation]) -> tuple[Checks, set[Symbol]]:
    guards: dict[Guard, str] = {}
    for op in ops:
        for guard in assumptions(op):
            guards.setdefault(guard, describe(op.location))
    sides = (side for each in guards for side in (each.condition.left, each.condition.right))
    return dict(guards.items()), set(dims.symbols(*sides))

"""Lower pd_op to pd_kernel, one kernel op per op, as Paddle does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import from_attribute, to_attribute
from paddle_mlir.ir.calls import CALL, called_name
from paddle_mlir.ir.definitions import OPAQUE_NAME, OPAQUE_REGION
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.host_ops import is_lowered_control_flow, is_lowered_edge
from paddle_mlir.ir.paddle import placement
from paddle_mlir.ir.paddle.declared_types import declared_type
from paddle_mlir.ir.paddle.ops import PaddleOp, result_flag
from paddle_mlir.ir.paddle.stale_types import repair_types, restore_types
from paddle_mlir.ir.paddle.types import AllocatedType, Type, VectorType
from paddle_mlir.ir.program import (
    Program,
    blocks,
    entry_block,
    is_used,
    operations,
    producer,
    renew_signature,
)
from paddle_mlir.ir.upstream.ops import is_upstream
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.paddle_kernels import transfers
from paddle_mlir.passes.paddle_kernels.selection import KernelChoice, select_kernel, takes_a_kernel


@dataclass(frozen=True)
class OpToKernel(FunctionPass):
    """Bind each op to a kernel, and give each tensor a place.

    `place` is the executor's: cpu, gpu or gpu:N. For a GPU it adds the shadow_feed and memcpy
    kernels. `legacy-ops` names ops that become a legacy_kernel, beside send_v2 and recv_v2.
    An opaque op that is neither a custom op nor a Python one stays, with places on its results.
    """

    name: ClassVar[str] = "pd-op-to-kernel"

    place: str = "cpu"
    legacy_ops: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"cpu|gpu(:\d{1,4})?", self.place):
            raise Error(f"{self.name}: the place must be cpu, gpu or gpu:N, not {self.place!r}")
        for name in self.legacy_ops:
            if f"pd_op.{name.removeprefix('pd_op.')}" not in ops.signatures():
                raise Error(f"{self.name}: Paddle has no op {name!r}")

    def apply(self, program: Program) -> None:
        super().apply(program)
        if len(program.module.body.operations) > 1:
            _connect_calls(program, Place.parse(self.place))

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        legacy_ops = {name.removeprefix("pd_op.") for name in self.legacy_ops}
        lowering = _Lowering(Place.parse(self.place), legacy_ops)
        # Paddle picks kernels by the types that it declared, even where those are stale.
        was_repaired = restore_types(function)
        for argument in entry_block(function).arguments:
            argument.set_type(lowering.placed(argument.type, lowering.executor))
        lowering.block(entry_block(function))
        renew_signature(function)
        if was_repaired or lowering.has_retyped:
            repair_types(function)


def _connect_calls(program: Program, executor: Place) -> None:
    """A callee takes and gives its tensors in the executor's place, and in the plain layout."""
    symbols, connected = ir.SymbolTable(program.module.operation), set()
    for call in [op for op in program.walk() if op.name == CALL]:
        callee, results = symbols[called_name(call)].operation, [x.type for x in call.results]
        with program.context, call.location:
            declared = callee.attributes["function_type"].value.inputs
            arguments = [_placed(type, executor) for type in declared]
            _hand_over(call, arguments)
            if called_name(call) not in connected:
                connected.add(called_name(call))
                for block in blocks(callee):
                    _hand_over(operations(block)[-1], results)
                type = ir.FunctionType.get(arguments, results)
                callee.attributes["function_type"] = ir.TypeAttr.get(type)


def _hand_over(op: ir.Operation, wanted: Sequence[ir.Type]) -> None:
    with ir.InsertionPoint(op), op.location:
        for position, type in enumerate(wanted):
            op.operands[position] = control_flow.cast(placed_as(op.operands[position], type), type)


def placed_as(value: ir.Value, type: ir.Type) -> ir.Value:
    """A value that the readers of a type can read, by its layout and its place."""
    return value if value.type == type else _moved(transfers.to_plain_layout(value), type)


def bind_kernel(op: PaddleOp, executor: Place) -> list[ir.Value]:
    """Lower one op that a pass adds to lowered IR, and return its new results."""
    with ir.InsertionPoint(op.operation), op.operation.location:
        results = _Lowering(executor, set()).bind(op)
    variadic.erase([op.operation])
    return results


def bind_kernels(new: Sequence[ir.Operation], executor: Place) -> None:
    """Lower a run of ops that a pattern adds to lowered IR."""
    _Lowering(executor, set()).operations([op for op in new if op.name != variadic.CAST])


def _placed(type: ir.Type, place: Place, layout: str | None = None) -> ir.Type:
    plain = Type.from_mlir(type)
    if (allocated := plain.placed(place)) == plain:
        return type
    if layout is None and isinstance(type, ir.RankedTensorType):
        return types.allocated(place, type)  # This keeps the symbolic sizes in its encoding.
    return _laid_out(allocated, layout).to_mlir()


def _without_place(type: ir.Type) -> ir.Type:
    return types.dense(type) if str(type).startswith("!pd_kernel.dense<") else type


def _laid_out(type: Type, layout: str | None) -> Type:
    if isinstance(type, VectorType):
        return VectorType([_laid_out(each, layout) for each in type.types])
    return type.changed(layout=layout) if layout and isinstance(type, AllocatedType) else type


def _with_dtype_of(operand: ir.Value, type: ir.Type) -> ir.Type:
    """Such a result has its first operand's dtype, which a cast may have changed."""
    given, result = Type.from_mlir(operand.type), Type.from_mlir(type)
    is_cast = (source := PaddleOp.defining(operand)) and source.name == "pd_op.cast"
    if is_cast and isinstance(given, AllocatedType) and isinstance(result, AllocatedType):
        return result.changed(dtype=given.dtype).to_mlir()
    return type


class _Lowering:
    def __init__(self, executor: Place, legacy_ops: set[str]) -> None:
        self.executor, self.legacy_ops = executor, legacy_ops
        self.placed = cache(_placed)
        self.has_retyped = False
        """Whether a type has changed in more than its place. Paddle does not tell its users."""

    def block(self, block: ir.Block) -> None:
        self.operations(variadic.real_operations(block))

    def operations(self, original: Sequence[ir.Operation]) -> None:
        named = {PaddleOp(op, op.name)["name"] for op in original if op.name == "pd_op.data"}
        for op in original:
            paddle = PaddleOp.of(op)
            is_doubled = paddle and op.name == "pd_op.feed" and paddle["name"] in named
            if is_doubled and not is_used(op.result):
                op.erase()
            elif paddle and takes_a_kernel(paddle):
                with errors_at(op, paddle.name), ir.InsertionPoint(op), op.location:
                    self.bind(paddle)
                variadic.erase([op])
            elif is_lowered_control_flow(op) or is_lowered_edge(op):
                continue
            elif op.name == control_flow.CAST:
                # The edge that needs it makes a new one.
                op.result.replace_all_uses_with(op.operands[0])
                op.erase()
            elif is_upstream(op):
                self.surround_with_casts(op)
            else:
                with errors_at(op), ir.InsertionPoint(op), op.location:
                    self.retype(op)
                for inner in blocks(op):
                    self.block(inner)

    def surround_with_casts(self, op: ir.Operation) -> None:
        """An upstream op stays as it is, so its tensors have a place only outside it."""
        with errors_at(op), op.location:
            for position, operand in enumerate(op.operands):
                if operand.type != (plain := _without_place(operand.type)):
                    with ir.InsertionPoint(op):
                        op.operands[position] = control_flow.cast(operand, plain)
            for inner in blocks(op):
                original = variadic.real_operations(inner)
                with ir.InsertionPoint.at_block_begin(inner):
                    self.place_for_our_ops(inner.arguments)
                self.operations(original)
            if len(op.results):
                with ir.InsertionPoint.after(op):
                    self.place_for_our_ops(op.results)

    def place_for_our_ops(self, values: Sequence[ir.Value]) -> None:
        for value in values:
            uses = [(use.owner.operation, use.operand_number) for use in value.uses]
            uses = [(user, position) for user, position in uses if not is_upstream(user)]
            if uses and isinstance(value.type, ir.RankedTensorType):
                placed = control_flow.cast(value, self.placed(value.type, self.executor))
                for user, position in uses:
                    user.operands[position] = placed

    def bind(self, op: PaddleOp) -> list[ir.Value]:
        kernel = select_kernel(op, self.executor, self.legacy_ops)
        device = placement.home(kernel.key.backend, self.executor)
        place = placement.result_place(op, device)
        layout = "ONEDNN" if kernel.key.backend == "ONEDNN" else None
        placed = [self.placed(result.type, place, layout) for result in op.results]
        named = variadic.own_attributes(op.operation) | kernel.attributes
        named.pop(OPAQUE_NAME, None)
        operands = self.operands(op, kernel, device)
        if op.has_signature and "broadcast" in op.signature.items("type_rule"):
            placed = [_with_dtype_of(operands[0], type) for type in placed]
        if op.has_signature and any(slot.is_converted for slot in op.signature.operands):
            pairs = zip(op.operands, operands, strict=True)
            self.has_retyped |= any(declared_type(x) != declared_type(y) for x, y in pairs)
        lowered = variadic.create(kernel.op, operands, placed, named)
        is_unplaced = op.name == "pd_op.feed" or (
            op.name == "pd_op.data" and place.kind == "undefined"
        )
        if is_unplaced and self.executor != places.CPU:
            lowered = [transfers.shadow_feed(lowered[0], self.executor)]
        for old, new in zip(op.results, lowered, strict=True):
            old.replace_all_uses_with(new)
        return lowered

    def operands(self, op: PaddleOp, kernel: KernelChoice, device: Place) -> list[ir.Value]:
        operands = op.operands
        if kernel.key.backend != "ONEDNN":
            operands = list(map(transfers.to_plain_layout, operands))
        for position, slot in enumerate(op.signature.operands if op.has_signature else ()):
            wanted = placement.operand_place(op.signature, slot, device)
            if placement.needs_copy(slot, Type.from_mlir(operands[position].type), wanted):
                operands[position] = transfers.to_place(operands[position], wanted, kernel.key)
            if slot.is_converted:
                operands[position] = transfers.to_dtype(operands[position], kernel.key, device)
        return operands

    def retype(self, op: ir.Operation) -> None:
        """These keep their names. What only passes a tensor on keeps its place."""
        operands = variadic.operands(op)
        given, declared = ([x.type for x in each] for each in (operands, variadic.results(op)))
        match op.name:
            case "pir.combine":
                new = [ir.TupleType.get_tuple(given)]
            case "pir.split" | "pir.slice":
                new = _unpacked(op, given[0], len(declared))
            case "pir.select_input" | "pir.select_output":
                new = [given[1]] * len(declared)
            case "pir.tuple_pop":
                new = self.popped(operands[0], declared)
            case "pir.constant" | "pir.has_elements":
                new = [self.placed(declared[0], places.CPU)]
            case "pir.keyword_argument":
                new = [self.placed(declared[0], places.UNDEFINED)]
            case "pir.shadow_output" | "pir.set_parameter" | control_flow.YIELD:
                return self.deliver(op)
            case control_flow.WHILE:
                return self.loop(op)
            case "func.call":
                new = [self.placed(type, self.executor) for type in declared]
            case "pir.parameter" | control_flow.IF | "pir.opaque" | "pir.opaque_region":
                new = [self.placed(type, self.executor) for type in declared]
                for argument in blocks(op)[0].arguments if op.name == OPAQUE_REGION else ():
                    argument.set_type(self.placed(argument.type, self.executor))
                if len(op.regions) and "stop_gradient" in op.attributes:
                    del op.attributes["stop_gradient"]
            case _:
                new = declared
        return variadic.retype(op, new)

    def popped(self, outlet: ir.Value, declared: list[ir.Type]) -> list[ir.Type]:
        """What was pushed, if the push is in this program."""
        stack = producer(outlet)
        uses = stack.results[1].uses if stack and stack.name == "pir.stack_create" else ()
        for use in uses:
            # A long list of operands reaches the push through a cast.
            pushed = list(use.owner.operands)[1:]
            if len(pushed) == len(declared):
                return [self.placed(each.type, places.UNDEFINED) for each in pushed]
        return [self.placed(type, places.UNDEFINED) for type in declared]

    def loop(self, op: ir.Operation) -> None:
        """Its values take the types of its inputs."""
        loop, inputs = control_flow.Loop(op), list(op.operands)
        _, *carried = loop.passed_on(inputs)
        arguments = control_flow.bodies(op)[0].arguments
        for values, sources in ((loop.header.arguments, inputs), (arguments, carried)):
            for value, source in zip(values, sources, strict=True):
                self.has_retyped |= declared_type(value) != declared_type(source)
                value.set_type(source.type)
        variadic.retype(op, [each.type for each in carried])
        if control_flow.ARGUMENT_ATTRIBUTES not in op.attributes:
            flags = (result_flag(each, "stop_gradient") is not False for each in carried)
            listed = [ir.DictAttr.get({"stop_gradient": to_attribute(flag)}) for flag in flags]
            op.attributes[control_flow.ARGUMENT_ATTRIBUTES] = to_attribute(listed)

    def deliver(self, op: ir.Operation) -> None:
        """Bring the values that leave a block to where they are expected."""
        values = list(op.operands)
        if op.name == "pir.shadow_output":
            values = [transfers.to_plain_layout(values[0])]
        elif op.name == "pir.set_parameter":
            values = [transfers.to_place(values[0], self.executor)]
        elif op.parent.name in (control_flow.IF, control_flow.WHILE):
            values = list(map(_as, values, control_flow.yielded_types(op.parent)))
        for position, value in enumerate(values):
            op.operands[position] = value


def _unpacked(op: ir.Operation, vector: ir.Type, count: int) -> list[ir.Type]:
    members = variadic.members(vector) if isinstance(vector, ir.TupleType) else []
    if op.name == "pir.slice":
        members = members[from_attribute(op.attributes["index"]) :][:1]
    if len(members) != count:
        raise Error(f"its operand turns out to be {vector}")
    return members


def _as(value: ir.Value, type: ir.Type) -> ir.Value:
    return control_flow.cast(_moved(value, type), type)


def _moved(value: ir.Value, type: ir.Type) -> ir.Value:
    wanted = {getattr(each, "place", None) for each in Type.from_mlir(type).tensors()}
    return transfers.to_place(value, wanted.pop()) if len(wanted) == 1 else value

"""Which values name the same memory, and which ops write it. It follows Paddle's executor.

- The result of an in-place op names the memory of the operand that it overwrites. If it has another
  shape, as after `reshape_`, the operand keeps its own shape and sees the same elements.
- `share_data`, casts and the copies that lowering adds name their operand's memory.
- A vector refers to its members. All `pir.parameter` ops of one name are one weight.
- What an `if`, a `while` or a call takes and gives is a copy, and so is what is stored or fetched.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name, stored_name
from paddle_mlir.ir.paddle.placement import is_transfer
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import blocks, producer

_LISTS = (
    *("!pd_op.tensor_array", "!pd_kernel.tensor_array"),
    *("!pir.stack", "!pir.inlet", "!pir.outlet"),
)


@dataclass(eq=False)
class Buffer:
    """The memory of one tensor, tensor array or stack."""

    block: ir.Block
    """Where it is defined."""
    is_list: bool = False
    """A tensor array or a stack. These are changed in place at every stage."""
    weight: str | None = None
    writers: list[ir.Operation] = field(default_factory=list)
    is_resized: bool = False
    """An op such as `assign_out_` replaces it by a tensor that may have another shape."""
    escapes: bool = False
    """Something that is not analysed may write it, such as an op that has no signature."""


@dataclass(frozen=True, eq=False)
class View:
    """A buffer with one shape."""

    buffer: Buffer
    block: ir.Block
    origin: ir.Value
    """Its first name, or the vector that it is first a member of."""
    index: int | None = None
    """Its position in that vector."""
    parent: "View | None" = None
    """The view that it was reshaped from."""


def written_operands(op: PaddleOp) -> Mapping[int, int]:
    """For each result that an op writes over an operand, that operand; both by position."""
    if not (op.has_signature and op.signature.has("inplace")):
        return {}
    facts = ops.facts(op.name)
    if facts.is_view or facts.shares_memory:
        return {}
    return facts.writes(op.attributes) if facts.writes else op.signature.inplace


class Aliases:
    """The analysis of a function's block. It takes linear time, and holds until the IR changes."""

    def __init__(self, block: ir.Block) -> None:
        # Ops are no keys here, as MLIR hashes an op by its operands, which renaming changes.
        self.written: set[ir.Value] = set()
        """The results that hold the new elements of a tensor that was overwritten."""
        self._outer_writes: dict[ir.Block, dict[Buffer, View]] = {}
        self.weights: dict[str, View] = {}
        """What each weight's name stands for at the end."""
        self.stores: list[View] = []
        """What a weight's name stands for after each `set_parameter` of the block, in order."""
        self._views: dict[ir.Value, list[View]] = {}
        self._depths: dict[ir.Block, int] = {}
        self._enclosing: list[ir.Block] = []
        """The first block of each op around the one that is visited."""
        self._visit_block(block)

    def views(self, value: ir.Value) -> list[View]:
        """One for a tensor, one for each member of a vector, and none for an absent value."""
        if value not in self._views:
            self._views[value] = _new_views(value)
        return self._views[value]

    def buffers(self, value: ir.Value) -> list[Buffer]:
        return [view.buffer for view in self.views(value)]

    def is_written(self, value: ir.Value) -> bool:
        return any(buffer.writers for buffer in self.buffers(value))

    def may_change(self, value: ir.Value) -> bool:
        """Whether it may differ from one use to the next."""
        return any(buffer.writers or buffer.escapes for buffer in self.buffers(value))

    def outer_writes(self, op: ir.Operation) -> list[View]:
        """The tensors from outside an op that are written in its regions."""
        return [view for block in blocks(op) for view in self._outer_writes.get(block, {}).values()]

    def _visit_block(self, block: ir.Block) -> None:
        self._depths[block] = len(self._enclosing)
        for op in variadic.real_operations(block):
            self._visit(op)
            if inner_blocks := blocks(op):
                self._enclosing.append(inner_blocks[0])
                for inner in inner_blocks:
                    self._visit_block(inner)
                self._enclosing.pop()

    def _visit(self, op: ir.Operation) -> None:
        name = op.name
        if name.startswith("prim."):
            return
        if (weight := parameter_name(op)) is not None:
            self._bind_weight(weight, op.result)
        elif (weight := stored_name(op)) is not None and not self._enclosing:
            stored = View(Buffer(op.block, weight=weight), op.block, op.operands[0])
            self.weights[weight] = stored
            self.stores.append(stored)
        elif name == control_flow.CAST or is_transfer(op):
            self._views[op.result] = self.views(op.operands[0])
        elif paddle := PaddleOp.of(op):
            self._visit_paddle_op(paddle)
        elif name == "pir.combine":
            members = [self.views(each) for each in variadic.operands(op)]
            if all(len(views) == 1 for views in members):
                self._views[op.result] = [view for (view,) in members]
        elif name == "pir.split":
            for result, view in zip(variadic.results(op), self.views(op.operands[0]), strict=False):
                self._views[result] = [view]
        elif name == "pir.slice":
            self._views[op.result] = [self.views(op.operands[0])[op.attributes["index"].value]]
        elif name == "pir.stack_create":
            for end in op.results:
                self._views[end] = self.views(op.results[0])
        elif name in ("pir.tuple_push", "pir.tuple_pop"):
            for buffer in self.buffers(variadic.operands(op)[0]):
                buffer.writers.append(op)
        elif name == control_flow.WHILE:
            # Paddle lends a loop the memory of its inputs, so a program for Paddle needs care here.
            self._escape(op)

    def _bind_weight(self, name: str, value: ir.Value) -> None:
        if name in self.weights:
            self._views[value] = [self.weights[name]]
            return
        for view in self.views(value):
            view.buffer.weight = name
            self.weights[name] = view

    def _escape(self, op: ir.Operation) -> None:
        for operand in variadic.operands(op):
            for buffer in self.buffers(operand):
                buffer.escapes = True

    def _visit_paddle_op(self, op: PaddleOp) -> None:
        if not op.has_signature:
            self._escape(op.operation)
            return
        facts, is_in_place = ops.facts(op.name), op.signature.has("inplace")
        if facts.shares_memory:
            self._views[op.results[0]] = self.views(op.operands[0])
        elif is_in_place and facts.is_view:
            self._views[op.results[0]] = self._reshaped(op.operands[0], op.results[0])
        elif is_in_place:
            for result, operand in written_operands(op).items():
                self._write(op, op.results[result], operand)

    def _reshaped(self, operand: ir.Value, result: ir.Value) -> list[View]:
        return [View(x.buffer, _block_of(result), result, parent=x) for x in self.views(operand)]

    def _write(self, op: PaddleOp, result: ir.Value, position: int) -> None:
        operand = op.operands[position]
        if isinstance(operand.type, ir.NoneType) or isinstance(result.type, ir.NoneType):
            return
        pure_form = ops.pure_form(op.name)
        is_replaced = pure_form is not None and position >= len(pure_form.operands)
        if not is_replaced and _is_other_shape(operand, result):
            self._views[result] = self._reshaped(operand, result)
        else:
            self._views[result] = self.views(operand)
        for view in self._views[result]:
            view.buffer.writers.append(op.operation)
            view.buffer.is_resized |= is_replaced
            if not view.buffer.is_list:
                self._note_outer_write(view)
        if not any(buffer.is_list for buffer in self.buffers(result)):
            self.written.add(result)

    def _note_outer_write(self, view: View) -> None:
        """Each op around the write gets the nearest view that is defined outside that op."""
        buffer = view.buffer
        for depth in reversed(range(self._depths[buffer.block], len(self._enclosing))):
            written = self._outer_writes.setdefault(self._enclosing[depth], {})
            if buffer in written:
                return
            while view.parent is not None and self._depths[view.block] > depth:
                view = view.parent
            written[buffer] = view


def _block_of(value: ir.Value) -> ir.Block:
    op = producer(value)
    return value.owner if op is None else op.block


def _new_views(value: ir.Value) -> list[View]:
    block = _block_of(value)
    if isinstance(value.type, ir.NoneType):
        return []
    if isinstance(value.type, ir.TupleType):
        return [View(Buffer(block), block, value, n) for n in range(value.type.num_types)]
    return [View(Buffer(block, is_list(value)), block, value)]


def is_list(value: ir.Value) -> bool:
    """Whether it is a tensor array, or a part of a stack."""
    return not isinstance(value.type, ir.RankedTensorType) and str(value.type).startswith(_LISTS)


def _is_other_shape(operand: ir.Value, result: ir.Value) -> bool:
    """A result of another dtype is no view, as the operand's elements mean nothing after it."""
    if operand.type == result.type or is_list(operand):
        return False
    old, new = Type.from_mlir(operand.type), Type.from_mlir(result.type)
    is_same_dtype = getattr(old, "dtype", None) == getattr(new, "dtype", None)
    return is_same_dtype and getattr(old, "dims", None) != getattr(new, "dims", None)

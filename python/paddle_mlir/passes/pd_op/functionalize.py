"""Turn in-place ops into ops on plain values."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.places import Place
from paddle_mlir.ir import variadic
from paddle_mlir.ir.calls import CALL, called_name, callees_first, has_calls
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.paddle.aliases import Aliases, written_operands
from paddle_mlir.ir.paddle.ops import PaddleOp, hoist_parameters, parameter_name, stored_name
from paddle_mlir.ir.paddle.pure_forms import make_pure
from paddle_mlir.ir.paddle.renaming import Renaming
from paddle_mlir.ir.paddle.stale_types import repair_types
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import Program, entry_block, is_used, producer, walk
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.paddle_kernels import transfers
from paddle_mlir.passes.paddle_kernels.to_kernel import bind_kernel
from paddle_mlir.passes.pd_op.inline import inline_calls


@dataclass(frozen=True)
class Functionalize(FunctionPass):
    """Turn in-place ops, and writes through views, into ops on plain values.

    An `if` or a `while` yields what it changed. A weight that is changed, such as the statistics
    of a batch norm in training mode, is stored by a set_parameter at the end. Afterwards only the
    ops on tensor arrays work in place. It takes pd_op and pd_kernel. Calls stay, but for those of
    functions that use a weight which changes.
    """

    name: ClassVar[str] = "pd-functionalize"

    def functions(self, program: Program) -> list[ir.Operation]:
        if len(program.functions()) > 1 and (sharing := _sharing_a_variable(program)):
            inline_calls(program, sharing)
        return super().functions(program)

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        functionalize(function)


def _sharing_a_variable(program: Program) -> set[str]:
    """The functions that read or set a weight which changes, themselves or through a call."""
    if not has_calls(program):
        return set()
    changing = set()
    for function in program.functions().values():
        aliases = Aliases(entry_block(function))
        changing |= {name for name, view in aliases.weights.items() if view.buffer.writers}
        changing |= {
            name for op in walk(entry_block(function)) if (name := stored_name(op)) is not None
        }
    sharing: set[str] = set()
    for name, function in callees_first(program).items() if changing else ():
        for op in walk(entry_block(function)):
            is_direct = parameter_name(op) in changing or stored_name(op) is not None
            if is_direct or (op.name == CALL and called_name(op) in sharing):
                sharing.add(name)
    return sharing


def functionalize(function: ir.Operation) -> None:
    block = entry_block(function)
    everything = list(walk(block))
    paddle_ops = [op for op in map(PaddleOp.of, everything) if op and op.has_signature]
    in_place = [(op, pure) for op in paddle_ops if (pure := ops.pure_form(op.name))]
    has_writes = any(written_operands(op) for op, _ in in_place)
    if has_writes or _reads_after_store(everything):
        hoist_parameters(block)
        aliases = Aliases(block)
        _check_coalesced(paddle_ops, aliases)
        is_lowered = any(op.is_kernel for op in paddle_ops)
        renaming = _KernelRenaming(aliases) if is_lowered else Renaming(aliases)
        renaming.run(block)
        _store_weights(block, renaming)
        renaming.finish()
    for op, pure in in_place:
        with errors_at(op.operation, op.name):
            make_pure(op, pure)
    if has_writes:
        # A read now takes the value that was written, which may be a constant or of another shape.
        repair_types(function)


def _reads_after_store(everything: list[ir.Operation]) -> bool:
    """Whether an op is used that gives a weight as an earlier op has set it."""
    stored = set()
    for op in everything:
        if (name := stored_name(op)) is not None:
            stored.add(name)
        elif stored and parameter_name(op) in stored and is_used(op.result):
            return True
    return False


def _store_weights(block: ir.Block, renaming: Renaming) -> None:
    for name, view in renaming.aliases.weights.items():
        if view.buffer.writers:
            with ir.InsertionPoint.at_block_terminator(block), view.buffer.writers[-1].location:
                value = renaming.fit(renaming.read(view), view.origin.type)
                variadic.create("pir.set_parameter", [value], [], {"parameter_name": name})


def _check_coalesced(paddle_ops: list[PaddleOp], aliases: Aliases) -> None:
    """These tensors overlap in one buffer in Paddle. Here each is a copy."""
    for op in paddle_ops:
        if op.name.removesuffix("_") != "pd_op.coalesce_tensor":
            continue
        shared = op.results + op.operands if op.overwritten else op.results
        if any(map(aliases.is_written, shared)):
            with errors_at(op.operation, op.name):
                raise UnsupportedError("changing its tensors in place is not supported")


class _KernelRenaming(Renaming):
    """Binds the ops that it adds to kernels, and keeps each reader's operand in its place."""

    def create(self, name: str, operands: list[ir.Value], type: ir.Type) -> ir.Value:
        op = producer(super().create(name, operands, type))
        assert op is not None
        return bind_kernel(PaddleOp(op, name), _place(operands[0].type) or places.CPU)[0]

    def fit(self, value: ir.Value, type: ir.Type) -> ir.Value:
        if value.type != type:
            value = transfers.to_place(value, _place(type))
        return super().fit(value, type)


def _place(type: ir.Type) -> Place | None:
    place = getattr(Type.from_mlir(type), "place", places.UNDEFINED)
    return None if place.kind == "undefined" else place

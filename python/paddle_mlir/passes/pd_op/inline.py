"""Replace calls by the bodies of their callees."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

from mlir import ir
from mlir.passmanager import PassManager

from paddle_mlir import ops
from paddle_mlir.core.errors import Error
from paddle_mlir.core.limits import MAX_BLOCK_DEPTH, MAX_INLINED_OPS, check_depth
from paddle_mlir.ir import variadic
from paddle_mlir.ir.calls import (
    CALL,
    called_name,
    callees_first,
    calls_in,
    check_defined,
    has_calls,
)
from paddle_mlir.ir.locations import errors_at, layers, mlir_errors
from paddle_mlir.ir.paddle.aliases import is_list, written_operands
from paddle_mlir.ir.paddle.ops import PaddleOp, hoist_parameters, stored_name
from paddle_mlir.ir.paddle.types import AllocatedType, ShapedType, Type
from paddle_mlir.ir.program import Program, blocks, entry_block, operations, producer, walk
from paddle_mlir.passes.base import FunctionPass, Pass
from paddle_mlir.passes.paddle_kernels.to_kernel import bind_kernel


@dataclass(frozen=True)
class Inline(Pass):
    """Replace each func.call by its callee's body, and remove the unused private functions.

    The functions of kernels stay, and so does a call of a function that is only declared.
    """

    name: ClassVar[str] = "pd-inline"

    def apply(self, program: Program) -> None:
        if has_calls(program):
            inline_calls(program)
        else:
            _remove_unused_functions(program)


class FlatPass(FunctionPass):
    """A pass that must see all that a run does in one function. It inlines calls first."""

    def functions(self, program: Program) -> list[ir.Operation]:
        if len(program.module.body.operations) > 1 and has_calls(program):
            inline_calls(program)
        return program.public_functions()


def without_calls(program: Program) -> Program:
    """For a format that has no functions. It is a copy, if anything has to change."""
    if not has_calls(program):
        return program
    program = program.copy()
    inline_calls(program)
    for function in program.public_functions():
        for call in calls_in(function):
            check_defined(call, program.functions())
    return program


def as_main(program: Program, name: str) -> Program:
    """A copy in which the function of this name is @main."""
    if name not in program.functions():
        raise Error(f"{program.source}: there is no function @{name}")
    program = program.copy()
    if name == "main":
        return program
    with program.context:
        for each, function in program.functions().items():
            function.attributes["sym_visibility"] = ir.StringAttr.get("private")
            if each == name:
                del function.attributes["sym_visibility"]
        Inline().apply(program)
        ir.SymbolTable.set_symbol_name(program.functions()[name], "main")
    return program


def inline_calls(program: Program, names: Collection[str] | None = None) -> None:
    """Inline the functions of these names, or all. Those that call one of them must be named."""
    reachable = callees_first(program)
    callees = {name: each for name, each in reachable.items() if names is None or name in names}
    _check_growth(callees)
    copies = any(map(_writes_in_place, program.walk()))
    for function in program.public_functions():
        with program.context:
            pending = calls_in(function)
            while pending:
                if callee := callees.get(called_name(call := pending.pop())):
                    pending += _inline(call, callee, copies)
        _merge_parameters(entry_block(function))
    _remove_unused_functions(program)


def _check_growth(callees: Mapping[str, ir.Operation]) -> None:
    """A few lines of calls can stand for 2^n ops, so those are counted before any is made."""
    inlined: dict[str, tuple[int, int]] = {}

    def count_and_depth(block: ir.Block) -> tuple[int, int]:
        count = depth = 0
        for op in operations(block):
            count += 1
            inner = [(n, levels + 1) for n, levels in map(count_and_depth, blocks(op))]
            if op.name == CALL and called_name(op) in inlined:
                inner.append(inlined[called_name(op)])
            for n, levels in inner:
                count, depth = count + n, max(depth, levels)
        return count, depth

    for name, function in callees.items():
        count, depth = inlined[name] = count_and_depth(entry_block(function))
        with errors_at(function, f"@{name}"):
            check_depth(depth, MAX_BLOCK_DEPTH)
            if count - sum(1 for _ in walk(entry_block(function))) > MAX_INLINED_OPS:
                raise Error(
                    f"inlining would give it {count:,} ops; the limit is {MAX_INLINED_OPS:,} more "
                    "than it has, so use a while loop for what repeats"
                )


def _writes_in_place(op: ir.Operation) -> bool:
    paddle = PaddleOp.of(op)
    return bool(paddle and ops.pure_form(paddle.name) and written_operands(paddle))


def _inline(call: ir.Operation, callee: ir.Operation, copies: bool) -> list[ir.Operation]:
    """Returns the calls that the callee brings along.

    With `copies`, a write on one side of the call cannot show on the other.
    """
    # The bindings clone only whole ops, so the body is taken out of a clone of the function.
    clone = callee.clone(ir.InsertionPoint(callee)).operation
    inner_calls = calls_in(clone)
    if layer := next(iter(layers(call.location)), None):
        for op in walk(entry_block(clone)):
            if not layers(op.location):
                op.location = ir.Location.name(layer, op.location)
    *others, end = operations(entry_block(clone))
    with ir.InsertionPoint(call), call.location:
        for argument, operand in zip(entry_block(clone).arguments, call.operands, strict=True):
            argument.replace_all_uses_with(_copy(operand) if copies else operand)
        for op in others:
            op.move_before(call)
        for result, value in zip(call.results, end.operands, strict=True):
            result.replace_all_uses_with(_copy(value) if copies else value)
    clone.erase()
    call.erase()
    return inner_calls


def _copy(value: ir.Value) -> ir.Value:
    if isinstance(value.type, ir.TupleType):
        return variadic.combine([_copy(member) for member in variadic.split(value)])
    type = Type.from_mlir(value.type)
    if is_list(value) or not isinstance(type, ShapedType | AllocatedType):
        return value
    (copy,) = variadic.create("pd_op.assign", [value], [value.type])
    if isinstance(type, AllocatedType):
        (copy,) = bind_kernel(PaddleOp(producer(copy), "pd_op.assign"), type.place)
    return copy


def _merge_parameters(block: ir.Block) -> None:
    """Paddle reads a weight from its file for each op that names it, so there must be just one."""
    hoist_parameters(block)
    stored = set(map(stored_name, walk(block)))
    first: dict[tuple[str, ir.Type], ir.Value] = {}
    for op in operations(block):
        if op.name == "pir.parameter" and op.attributes["parameter_name"].value not in stored:
            key = op.attributes["parameter_name"].value, op.result.type
            if first.setdefault(key, op.result) != op.result:
                op.result.replace_all_uses_with(first[key])
                op.erase()


def _remove_unused_functions(program: Program) -> None:
    if len(program.functions()) > len(program.public_functions()):
        manager = PassManager.parse("builtin.module(symbol-dce)", program.context)
        manager.enable_verifier(False)
        with mlir_errors():
            manager.run(program.module.operation)

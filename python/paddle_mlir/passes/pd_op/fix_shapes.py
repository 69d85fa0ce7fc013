"""Give inputs static sizes, and carry those through the program."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from mlir import ir
from mlir.dialects import tensor

from paddle_mlir import ops
from paddle_mlir.builder.arguments import constant_operand, create_constant
from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.control_flow import IF, WHILE, YIELD, uncast
from paddle_mlir.ir.function_io import check_unlowered, named_inputs
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.paddle.attributes import IntArray
from paddle_mlir.ir.paddle.declared_types import declared_type, narrowed, type_of
from paddle_mlir.ir.paddle.ops import PaddleOp, paddle_name
from paddle_mlir.ir.paddle.propagation import Propagation, is_dynamic, unsized
from paddle_mlir.ir.paddle.result_types import Inference
from paddle_mlir.ir.paddle.stale_types import repair_types
from paddle_mlir.ir.paddle.types import DenseTensorType, Type
from paddle_mlir.ir.program import Program, entry_block, operations, producer, renew_signature, walk
from paddle_mlir.ir.upstream.ops import is_upstream
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.passes.pd_op.fold_constants import FoldConstants
from paddle_mlir.passes.pd_op.functionalize import functionalize
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.prims import Tensor

_SIZE = r"(?:\d{1,18}|-1|\?)"


@dataclass(frozen=True)
class FixShapes(FlatPass):
    """Fix the sizes of inputs, infer all result types again, and fold the arithmetic on sizes.

    An input is given as NAME:1x3x224x224, where ? leaves a size as it is. An only input needs no
    name. A branch that the sizes decide is inlined. It runs pd-functionalize first.
    """

    name: ClassVar[str] = "pd-fix-shapes"
    inputs: tuple[str, ...] = ()

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = entry_block(function)
        check_unlowered(block)
        with located(program.source):
            shapes = [_new_shapes(block, text) for text in self.inputs]
        _cast_for_upstream_ops(block)
        for each in shapes:
            for value, shape in each.items():
                resize(value, shape)
        functionalize(function)
        retyping = _Retyping(Propagation(block))
        retyping.block(block)
        variadic.erase(retyping.inlined)
        renew_signature(function)
        FoldConstants().rewrite(function, program)
        repair_types(function)  # The new sizes need not suit a block that never runs.


def _cast_for_upstream_ops(block: ir.Block) -> None:
    """These keep their types, so a cast takes up the change in an operand's."""
    for op in filter(is_upstream, list(walk(block))):
        for position, operand in enumerate(op.operands):
            source, type = producer(operand), operand.type
            if not isinstance(type, ir.RankedTensorType) or type.has_static_shape:
                continue
            if op.name != "tensor.cast" and (source is None or not is_upstream(source)):
                with ir.InsertionPoint(op), op.location:
                    op.operands[position] = tensor.cast(type, operand)


def _new_shapes(block: ir.Block, text: str) -> dict[ir.Value, list[int]]:
    name, _, sizes = text.rpartition(":")
    if not re.fullmatch(rf"(?:{_SIZE}(?:x{_SIZE})*)?", sizes):
        raise Error(f"{sizes!r} is not a shape; write one as in 1x3x224x224")
    name, values = inputs_named(block, name, f"the shape {sizes} needs an input's name")
    given = [int(n.replace("?", "-1")) for n in sizes.split("x") if n]
    return {value: _merged(name, value, given) for value in values}


def inputs_named(block: ir.Block, name: str, if_unnamed: str) -> tuple[str, list[ir.Value]]:
    """The feeds of a name, and that name. An empty one stands for the only input's."""
    inputs = list(named_inputs(block))
    names = list(dict(inputs))
    if name not in names and (name or len(names) != 1):
        fault = f"there is no input {name!r}" if name else if_unnamed
        raise Error(f"{fault}; the inputs are {', '.join(map(repr, names)) or 'none'}")
    name = name or names[0]
    return name, [value for each, value in inputs if each == name]


def _merged(name: str, value: ir.Value, given: list[int]) -> list[int]:
    if not isinstance(type := Type.from_mlir(value.type), DenseTensorType):
        raise Error(f"input {name!r} is not a dense tensor")
    pairs = list(zip(type.dims, given, strict=False))
    if len(type.dims) != len(given) or any(min(pair) >= 0 and pair[0] != pair[1] for pair in pairs):
        shown = str(list(type.dims)).replace("-1", "?")
        raise Error(f"input {name!r} has the shape {shown}, so it cannot have {given}")
    return list(map(max, pairs))


def resize(value: ir.Value, shape: Sequence[int]) -> None:
    type: Any = Type.from_mlir(value.type)
    value.set_type(replace(type, dims=shape).to_mlir())
    if (feed := producer(value)) is not None and "shape" in feed.attributes:
        feed.attributes["shape"] = to_attribute(IntArray(shape))


class _Retyping:
    """Writes what a propagation has found into the IR."""

    def __init__(self, found: Propagation) -> None:
        self.found = found
        self.inlined: list[ir.Operation] = []
        """They are erased last, as the propagation knows values by their addresses."""

    def block(self, block: ir.Block) -> None:
        for op in variadic.real_operations(block):
            self.visit(op)

    def visit(self, op: ir.Operation) -> None:
        if op.name == IF:
            self.branch(op)
        elif op.name == WHILE:
            self.loop(op)
        elif op.name == YIELD:
            _cast_operands(op, control_flow.yielded_types(op.parent))
        elif op.name == control_flow.CAST and control_flow.DECLARED in op.attributes:
            op.result.set_type(narrowed(*map(declared_type, (op.result, op.operands[0]))).to_mlir())
        elif op.name == control_flow.CAST:
            # An edge that needs it makes a new one.
            op.result.replace_all_uses_with(op.operands[0])
        elif paddle_name(op):
            with ir.InsertionPoint(op), op.location:
                self.retype(op)
                if (paddle := PaddleOp.of(op)) and paddle.has_signature:
                    self.fold(paddle)

    def branch(self, op: ir.Operation) -> None:
        arms = control_flow.bodies(op)
        bit = _numbers(self.found.values.get(op.operands[0]))
        if bit is not None and len(bit) == 1 and len(arms) == 2:
            self.inline(op, arms[0] if bit[0] else arms[1])
            return
        for result in op.results:
            result.set_type(self.edge_type(result))
        for arm in arms:
            self.block(arm)

    def inline(self, op: ir.Operation, arm: ir.Block) -> None:
        *inner, last = operations(arm)
        for result, value in zip(op.results, last.operands, strict=True):
            result.replace_all_uses_with(uncast(value))
        for each in inner:
            each.move_before(op)
        for each in inner:
            if each.name != variadic.CAST:
                self.visit(each)
        self.inlined.append(op)

    def loop(self, op: ir.Operation) -> None:
        loop, (block,) = control_flow.Loop(op), control_flow.bodies(op)
        if loop.passed_on(header := list(loop.header.arguments)) != header:
            with errors_at(op):
                raise Error("its first region must pass all its values on, in order")
        for tested, argument, result in zip(header[1:], block.arguments, op.results, strict=True):
            type = self.edge_type(result)
            for value in (tested, argument, result):
                value.set_type(type)
        _cast_operands(op, [each.type for each in header])
        self.block(block)

    def edge_type(self, result: ir.Value) -> ir.Type:
        """The type that fits all paths to a result. The declared one may fit only the first."""
        declared, found = declared_type(result), self.found.values.get(result)
        if not isinstance(declared, DenseTensorType) or not isinstance(found, Tensor):
            return result.type
        if found.rank != len(declared.dims):
            return unsized(declared).to_mlir()
        return narrowed(unsized(declared), type_of(found)).to_mlir()

    def retype(self, op: ir.Operation) -> None:
        results = variadic.results(op)
        new = [self.found.found_type(each) for each in results]
        left_out = [n for n, each in enumerate(results) if each not in self.found.values]
        paddle = PaddleOp.of(op)
        if paddle and any(is_dynamic(new[n]) for n in left_out):
            # These are what only training reads.
            with suppress(Error):
                parts = paddle.signature, paddle.operands, paddle.attributes
                ruled = Inference().result_types(*parts)
                for n in left_out:
                    new[n] = narrowed(new[n], ruled[n]) if is_dynamic(new[n]) else new[n]
        variadic.retype(op, [each.to_mlir() for each in new])

    def fold(self, op: PaddleOp) -> None:
        """Make literals of the integers that follow from sizes."""
        if ops.definition(op.name) is None:
            return
        operands = [self.found.values.get(each) for each in op.operands]
        _gather_sizes(op, operands)
        if None not in map(_numbers, operands):
            return  # It is for pd-fold-constants.
        for result in op.results:
            value = self.found.values.get(result)
            items = _numbers(value)
            if isinstance(value, Tensor) and value.dtype.kind in "ib" and items:
                shape = value.type.static_shape
                literal = create_constant(
                    "pd_op.assign_value", shape, value.dtype, shape=shape, values=items
                )
                result.replace_all_uses_with(literal)
                self.found.values[literal] = value


def _numbers(value: Traced) -> list[Any] | None:
    """All the elements, if they are known and none is a dynamic size."""
    tensors = value if isinstance(value, list) else [value]
    arrays = [each.known if isinstance(each, Tensor) else None for each in tensors]
    if any(array is None or array.dtype == object for array in arrays):
        return None
    return [item for array in arrays if array is not None for item in array.ravel().tolist()]


def _gather_sizes(op: PaddleOp, operands: Sequence[Traced]) -> None:
    """Write a list of sizes as Paddle writes a static one."""
    for position, (slot, value) in enumerate(zip(op.signature.operands, op.operands, strict=True)):
        source, numbers = PaddleOp.defining(value), _numbers(operands[position])
        is_done = source is not None and source.name == "pd_op.full_int_array"
        if slot.is_mutable_attribute and slot.is_list and numbers is not None and not is_done:
            sizes = constant_operand([int(each) for each in numbers])
            variadic.set_operand(op.operation, position, sizes)


def _cast_operands(op: ir.Operation, wanted: Sequence[ir.Type]) -> None:
    with ir.InsertionPoint(op), op.location:
        for position, type in enumerate(wanted):
            op.operands[position] = control_flow.cast(uncast(op.operands[position]), type)

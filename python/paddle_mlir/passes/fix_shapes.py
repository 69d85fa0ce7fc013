"""Give inputs static sizes, and carry those through the program."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import constant_operand, create_constant
from paddle_mlir.builder.inference import infer_types
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.ir import control_flow, types, variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.control_flow import IF, WHILE, YIELD, tested_tensor, uncast
from paddle_mlir.ir.interface import check_unlowered, named_inputs
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.paddle_attributes import IntArray
from paddle_mlir.ir.paddle_ops import PaddleOp, is_mutated, paddle_name
from paddle_mlir.ir.paddle_types import DenseTensorType, NullType, Type, VectorType
from paddle_mlir.ir.program import Program, blocks, body, operations, producer, renew_signature
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.fold_constants import FoldConstants
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.tracing import Trace, tracing

_SIZE = r"(?:\d{1,18}|-1|\?)"


@dataclass(frozen=True)
class FixShapes(FunctionPass):
    """Fix the sizes of inputs, infer all result types again, and fold the arithmetic on sizes.

    An input is given as NAME:1x3x224x224, where ? leaves a size as it is. An only input needs no
    name. A branch that the sizes decide is inlined.
    """

    name: ClassVar[str] = "pd-fix-shapes"
    inputs: tuple[str, ...] = ()

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = body(function)
        check_unlowered(block)
        with located(program.source):
            shapes = [_new_shapes(block, text) for text in self.inputs]
        for each in shapes:
            for value, shape in each.items():
                _resize(value, shape)
        with tracing(propagator := _Propagator()):
            propagator.block(block, is_certain=True)
        renew_signature(function)
        FoldConstants().rewrite(function, program)


def _new_shapes(block: ir.Block, text: str) -> dict[ir.Value, list[int]]:
    inputs, (name, _, sizes) = list(named_inputs(block)), text.rpartition(":")
    if not re.fullmatch(rf"(?:{_SIZE}(?:x{_SIZE})*)?", sizes):
        raise Error(f"{sizes!r} is not a shape; write one as in 1x3x224x224")
    names = list(dict(inputs))
    if name not in names and (name or len(names) != 1):
        fault = (
            f"there is no input {name!r}" if name else f"the shape {sizes} needs an input's name"
        )
        raise Error(f"{fault}; the inputs are {', '.join(map(repr, names)) or 'none'}")
    name, given = name or names[0], [int(n.replace("?", "-1")) for n in sizes.split("x") if n]
    return {value: _merged(name, value, given) for each, value in inputs if each == name}


def _merged(name: str, value: ir.Value, given: list[int]) -> list[int]:
    if not isinstance(type := Type.from_mlir(value.type), DenseTensorType):
        raise Error(f"input {name!r} is not a dense tensor")
    pairs = list(zip(type.dims, given, strict=False))
    if len(type.dims) != len(given) or any(min(pair) >= 0 and pair[0] != pair[1] for pair in pairs):
        shown = str(list(type.dims)).replace("-1", "?")
        raise Error(f"input {name!r} has the shape {shown}, so it cannot have {given}")
    return list(map(max, pairs))


def _resize(value: ir.Value, shape: list[int]) -> None:
    type: Any = Type.from_mlir(value.type)
    value.set_type(replace(type, dims=shape).to_mlir())
    if (feed := producer(value)) is not None and "shape" in feed.attributes:
        feed.attributes["shape"] = to_attribute(IntArray(shape))


class _Propagator(Trace):
    """Traces each op for its types and for the elements that are known, and keeps no primitive."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[ir.Value, Traced] = {}
        self.variables: dict[ir.Value, ir.Value] = {}
        """For a result that is computed in place, the value that it first was."""

    def block(self, block: ir.Block, is_certain: bool) -> None:
        for op in variadic.real_operations(block):
            self.visit(op, is_certain)

    def visit(self, op: ir.Operation, is_certain: bool) -> None:
        if op.name == IF:
            self.branch_on(op, is_certain)
        elif op.name == WHILE:
            self.loop_over(op)
        elif op.name == YIELD:
            _cast_operands(op, control_flow.yielded_types(op.parent))
        elif op.name == control_flow.CAST and control_flow.DECLARED in op.attributes:
            pair = (Type.from_mlir(each.type) for each in (op.result, op.operands[0]))
            op.result.set_type(_narrowed(*pair).to_mlir())
        elif paddle_name(op):
            paddle = PaddleOp.of(op)
            # Sizes need not suit a block that may never run.
            harmless = UnsupportedError if is_certain else Error
            results: list[Traced] = []
            with ir.InsertionPoint(op), op.location, blaming(op, paddle.name if paddle else None):
                with suppress(harmless):
                    results = self.trace(op, paddle)
                self.record(op, paddle, results)

    def branch_on(self, op: ir.Operation, is_certain: bool) -> None:
        arms, bit = (
            control_flow.bodies(op),
            _numbers(self.values.get(tested_tensor(op.operands[0]))),
        )
        if bit is not None and len(bit) == 1 and len(arms) == 2:
            *inner, last = operations(arms[not bit[0]])
            for result, value in zip(op.results, last.operands, strict=True):
                result.replace_all_uses_with(uncast(value))
            for each in inner:
                each.move_before(op)
            op.erase()
            for each in inner:
                if each.name != variadic.CAST:
                    self.visit(each, is_certain)
            return
        for arm in arms:
            self.block(arm, is_certain=False)
        ends = [operations(arm)[-1] for arm in arms]
        for position, result in enumerate(op.results):
            if isinstance(Type.from_mlir(result.type), DenseTensorType) and not _is_shared(result):
                result.set_type(
                    _common(*(self.type_of(x.operands[position]) for x in ends)).to_mlir()
                )
        for end in ends:
            _cast_operands(end, control_flow.yielded_types(op))

    def loop_over(self, op: ir.Operation) -> None:
        """Assume that no size changes, and try a copy of the loop with fewer until that holds."""
        loop, arguments = control_flow.Loop(op), control_flow.bodies(op)[0].arguments
        if loop.passed_on(header := list(loop.header.arguments)) != header:
            with blaming(op):
                raise Error("its first region must pass all its values on, in order")
        assumed = {
            n: Type.from_mlir(x.type) if _is_shared(x) else self.type_of(op.operands[n + 1])
            for n, x in enumerate(arguments)
            if isinstance(Type.from_mlir(x.type), DenseTensorType)
        }
        while True:
            draft = op.clone(ir.InsertionPoint(op)).operation
            (head, turn), state = blocks(draft), (dict(self.values), dict(self.variables))
            for n, type in assumed.items():
                for value in (head.arguments[n + 1], turn.arguments[n], draft.results[n]):
                    value.set_type(type.to_mlir())
            _cast_operands(draft, [each.type for each in head.arguments])
            self.block(turn, is_certain=False)
            yielded = operations(turn)[-1].operands
            wider = {n: _common(x, self.type_of(yielded[n + 1])) for n, x in assumed.items()}
            if wider == assumed:
                break
            assumed, (self.values, self.variables) = wider, state
            draft.erase()
        for old, new in zip(op.results, draft.results, strict=True):
            old.replace_all_uses_with(new)
        op.erase()

    def type_of(self, edge: ir.Value) -> Any:
        """The traced type of what a block takes or yields. A declared one may be stale."""
        type: Any = Type.from_mlir(edge.type)
        with suppress(UnsupportedError):
            if isinstance(x := self.read(uncast(edge)), Tensor) and x.rank == len(type.dims):
                return replace(type, dims=[n if isinstance(n, int) else -1 for n in x.shape])
        return _unsized(type)

    def read(self, value: ir.Value) -> Traced:
        value = self.variables.get(value, value)
        if value not in self.values:
            type = Type.from_mlir(value.type)
            self.values[value] = self.unknown(_unsized(type) if _is_shared(value) else type)
        return self.values[value]

    def unknown(self, type: Type) -> Any:
        match type:
            case VectorType(members):
                return list(map(self.unknown, members))
            case DenseTensorType(dtype) if dtype not in ("index", "undefined"):
                return Tensor(types.tensor_type(type.to_mlir(), self.new_size))
            case NullType():
                return None
        raise UnsupportedError("only dense tensors are followed")

    def trace(self, op: ir.Operation, paddle: PaddleOp | None) -> list[Traced]:
        """An op's leading results, or none if it has no definition."""
        operands: list[Any] = list(map(self.read, variadic.operands(op)))
        if paddle and paddle.has_signature and (definition := ops.definition(paddle.name)):
            results = definition(operands, paddle.attributes)
            _gather_sizes(paddle, operands)
            if None in map(_numbers, operands):
                # pd-fold-constants takes it from here.
                for result, value in zip(paddle.results, results, strict=False):
                    if result not in paddle.overwritten:
                        self.fold(result, value)
            return results
        match paddle.name if paddle else op.name:
            case ops.FETCH:
                return operands
            case "pir.combine":
                return [operands]
            case "pir.split":
                return operands[0]
            case "pir.slice":
                return [operands[0][op.attributes["index"].value]]
        return []

    def fold(self, result: ir.Value, value: Traced) -> None:
        if isinstance(value, Tensor) and value.dtype.kind in "ib" and (numbers := _numbers(value)):
            shape = value.type.static_shape
            literal = create_constant(
                "pd_op.assign_value", shape, value.dtype, shape=shape, values=numbers
            )
            result.replace_all_uses_with(literal)
            if not is_mutated(literal):
                self.values[literal] = value

    def record(self, op: ir.Operation, paddle: PaddleOp | None, traced: list[Traced]) -> None:
        results = variadic.results(op)
        new = [Type.from_mlir(each.type) for each in results]
        if paddle and any(map(_is_dynamic, new[len(traced) :])):
            # These are what only training reads, or the results of an op with a plain shape rule.
            with suppress(Error):
                ruled = infer_types(paddle.signature, paddle.operands, paddle.attributes)
                new = [
                    _narrowed(a, b) if _is_dynamic(a) else a
                    for a, b in zip(new, ruled, strict=True)
                ]
        overwritten = paddle.overwritten if paddle else {}
        for position, (result, value) in enumerate(zip(results, traced, strict=False)):
            new[position] = _narrowed(new[position], value)
            if result in overwritten or is_mutated(result):
                value = Tensor(value.type) if isinstance(value, Tensor) else value
            if result in overwritten:
                self.variables[result] = self.variables.get(
                    overwritten[result], overwritten[result]
                )
            if not _is_shared(variable := self.variables.get(result, result)):
                self.values[variable] = value
        pairs = zip(results, new, strict=True)
        variadic.retype(op, [x.type if _is_shared(x) else type.to_mlir() for x, type in pairs])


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


def _is_shared(value: ir.Value) -> bool:
    """Whether a branch or a loop overwrites it from inside, which may give it another shape."""
    home = value.owner if isinstance(value.owner, ir.Block) else value.owner.operation.block
    for user in filter(None, (PaddleOp.of(use.owner) for use in value.uses)):
        for result, operand in user.overwritten.items():
            if operand == value and (user.operation.block != home or _is_shared(result)):
                return True
    return False


def _is_dynamic(type: Type) -> bool:
    return any(-1 in getattr(each, "dims", ()) for each in type.tensors())


def _narrowed(type: Type, found: Any) -> Type:
    """A declared type, with the static sizes of what tracing or a rule has found."""
    if isinstance(type, VectorType):
        members = found if isinstance(found, list) else getattr(found, "types", ())
        fits = len(members) == len(type.types)
        return VectorType(list(map(_narrowed, type.types, members))) if fits else type
    shape = found.shape if isinstance(found, Tensor) else getattr(found, "dims", None)
    if not isinstance(type, DenseTensorType) or shape is None:
        return type
    if len(shape) != len(type.dims):
        # A dynamic size that is squeezed may have turned out to be 1.
        is_static = isinstance(found, Tensor) and found.type.is_static
        return replace(type, dims=found.type.static_shape) if is_static else type
    pairs = zip(shape, type.dims, strict=True)
    return replace(type, dims=[n if isinstance(n, int) and n >= 0 else old for n, old in pairs])


def _unsized(type: Type) -> Type:
    return replace(type, dims=[-1] * len(type.dims)) if isinstance(type, DenseTensorType) else type


def _common(a: Any, b: Any) -> Type:
    return replace(a, dims=[m if m == n else -1 for m, n in zip(a.dims, b.dims, strict=True)])


def _cast_operands(op: ir.Operation, wanted: Sequence[ir.Type]) -> None:
    with ir.InsertionPoint(op), op.location:
        for position, type in enumerate(wanted):
            op.operands[position] = control_flow.cast(uncast(op.operands[position]), type)

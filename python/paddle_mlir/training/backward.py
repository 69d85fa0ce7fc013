"""Reverse-mode differentiation of a program, into Paddle's gradient ops."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeAlias

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import attribute_value, constant_operand
from paddle_mlir.core import places
from paddle_mlir.core.dtypes import BOOL
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.control_flow import CAST
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.attributes import DataType
from paddle_mlir.ir.paddle.ops import PaddleOp, create_paddle_op, paddle_name
from paddle_mlir.ir.paddle.types import DenseTensorType, StackType, Type
from paddle_mlir.ir.program import attributes, operations, walk
from paddle_mlir.training.activity import active_values, captured, is_float_tensor
from paddle_mlir.training.higher_orders import gradients_of_gradient_op
from paddle_mlir.training.writes import before_change, copy_before_writing, variables

Gradient: TypeAlias = ir.Value | list[ir.Value | None] | None
"""A vector has one for each member. None stands for zeros."""

_ONLY_IN_GRADIENTS = {"unsetflag": 0, "axis": -1, "reduce_all": False}


def differentiate(
    outputs: Sequence[ir.Value], seeds: Sequence[ir.Value], inputs: Sequence[ir.Value]
) -> list[ir.Value | None]:
    """Add the ops that give the inputs' gradients, after those before the insertion point."""
    copy_before_writing(_earlier_ops())
    forward = _earlier_ops()
    changing = variables(forward)
    overwritten = {name for names in changing for name in names}
    sweep = _Sweep(active_values(forward, inputs, changing), overwritten)
    for output, seed in zip(outputs, seeds, strict=True):
        sweep.add(output, seed)
    sweep.through(forward)
    return [sweep.gradient(each) for each in inputs]


def _earlier_ops() -> list[ir.Operation]:
    point = ir.InsertionPoint.current
    everything, end = variadic.real_operations(point.block), point.ref_operation
    return everything if end is None else everything[: everything.index(end.operation)]


def filled_like(value: ir.Value, number: float) -> ir.Value:
    named = {"dtype": DataType(types.dtype_of(value.type)), "place": places.UNDEFINED}
    operands = [value, constant_operand(number)]
    return variadic.create("pd_op.full_like", operands, [value.type], named)[0]


class _Sweep:
    """Takes gradients back through the ops of one block."""

    def __init__(self, active: set[ir.Value], overwritten: set[ir.Value]) -> None:
        self.active, self.overwritten = active, overwritten
        self.terms: dict[ir.Value, list[ir.Value]] = {}
        self.members: dict[ir.Value, list[list[ir.Value]]] = {}

    def add(self, value: ir.Value, grad: Gradient) -> None:
        if grad is None or value not in self.active:
            return
        self._require_constant([value])
        if not isinstance(grad, list):
            self.terms.setdefault(value, []).append(grad)
            return
        for terms, each in zip(
            self.members.setdefault(value, [[] for _ in grad]), grad, strict=True
        ):
            terms += [] if each is None else [each]

    def _require_constant(self, values: Iterable[ir.Value]) -> None:
        if not self.overwritten.isdisjoint(values):
            raise UnsupportedError("its gradient depends on a value that is changed in place")

    def gradient(self, value: ir.Value) -> ir.Value | None:
        if (summed := total(self.terms.get(value, []))) is not None:
            self.terms[value] = [summed]
        return summed

    def gradient_or_zeros(self, value: ir.Value) -> ir.Value:
        if not isinstance(value.type, ir.TupleType):
            return _or_zeros(self.gradient(value), value)
        members = variadic.split(value)
        totals = map(total, self.members.get(value, [[] for _ in members]))
        return variadic.combine(list(map(_or_zeros, totals, members)))

    def _seed(self, value: ir.Value) -> ir.Value | None:
        return self.gradient_or_zeros(value) if value in self.members else self.gradient(value)

    def through(self, forward: Sequence[ir.Operation]) -> None:
        for op in reversed(forward):
            results = variadic.results(op)
            is_reached = any(each in self.terms or each in self.members for each in results)
            if is_reached and not self.active.isdisjoint(captured(op)):
                with errors_at(op, paddle_name(op) or op.name), op.location:
                    self._step(op, variadic.operands(op), results)

    def _step(self, op: ir.Operation, operands: list[ir.Value], results: list[ir.Value]) -> None:
        grads: Sequence[Gradient] = ()
        match name := op.name.removesuffix("_"):
            case control_flow.IF:
                self._branch(op)
            case control_flow.WHILE:
                self._loop(op)
            case "pir.combine":
                grads = list(map(total, self.members[results[0]]))
            case "pir.split":
                grads = [list(map(self.gradient, results))]
            case "pir.slice":
                index, count = op.attributes["index"].value, operands[0].type.num_types
                grads = [[self.gradient(results[0]) if n == index else None for n in range(count)]]
            case _ if name == CAST or ops.facts(op.name).passes_gradient:
                grads = [self.gradient(results[0])]
            case "pd_op.add_n":
                grads = [[self.gradient(results[0])] * operands[0].type.num_types]
            case "pd_op.set_value":
                zero = {"shape": [1], "values": attribute_value([0.0], "scalar[]")}
                given = [self.gradient_or_zeros(results[0]), *operands[1:]]
                grads = variadic.create(name, given, [results[0].type], attributes(op) | zero)
            case _:
                grads = self._gradient_op(op)
        for operand, grad in zip(operands, grads, strict=False):
            self.add(operand, grad)

    def _gradient_op(self, operation: ir.Operation) -> list[Gradient]:
        """It takes the op's values and attributes by their names, and the results' gradients."""
        op = PaddleOp.of(operation)
        if op and op.is_kernel:
            raise Error("it is lowered already; differentiate before pd-op-to-kernel")
        if op and op.has_signature and op.name.removesuffix("_").endswith("_grad"):
            self._require_constant(op.operands)
            zeros_like = partial(filled_like, number=0)
            found = gradients_of_gradient_op(op, self._seed, zeros_like, self.active)
            return [_unpacked(found.get(slot.name)) for slot in op.signature.operands]
        name = f"{op.name.removesuffix('_')}_grad" if op and op.has_signature else ""
        if op is None or not ops.is_supported(name):
            raise UnsupportedError("it has no gradient")
        signature, slots = ops.signatures()[name], (*op.signature.operands, *op.signature.results)
        named = dict(zip((x.name for x in slots), (*op.operands, *op.results), strict=True))
        named |= {"x_shape": named["xshape"]} if name == "pd_op.einsum_grad" else {}
        read = {x.name: before_change(named[x.name]) for x in signature.operands if x.name in named}
        self._require_constant(read.values())
        operands = [
            read[x.name] if x.name in read else self.gradient_or_zeros(named[_primal(x.name)])
            for x in signature.operands
        ]
        given = attributes(operation)
        options = {
            key: given[key] if key in given else attribute_value(_ONLY_IN_GRADIENTS[key], kind)
            for key, kind in signature.attributes.items()
        }
        primals = {_primal(x.name): named[_primal(x.name)] for x in signature.results}
        declared = [x.type if x in self.active else ir.NoneType.get() for x in primals.values()]
        if name == "pd_op.eig_grad":
            # It is complex even for a real matrix, which takes the real part.
            (grad,) = create_paddle_op(name, operands, [named["out_v"].type], options)
            return [_cast_like(grad, named["x"])]
        grads = dict(zip(primals, create_paddle_op(name, operands, declared, options), strict=True))
        return [_unpacked(grads.get(slot.name)) for slot in op.signature.operands]

    def _outer(self, op: ir.Operation) -> list[ir.Value]:
        """The values from outside that an op's blocks use, and that want a gradient."""
        used = [each for each in captured(op, inside_only=True) if each in self.active]
        outer = [each for each in used if not isinstance(Type.from_mlir(each.type), StackType)]
        if not all(map(is_float_tensor, outer)):
            raise UnsupportedError("only tensors can carry a gradient into its blocks")
        return outer

    def _block(self, block: ir.Block, seeds: Iterable[tuple[ir.Value, Gradient]]) -> "_Sweep":
        inner = _Sweep(self.active, self.overwritten)
        for value, seed in seeds:
            inner.add(value, seed)
        inner.through(variadic.real_operations(block)[:-1])
        return inner

    def _branch(self, op: ir.Operation) -> None:
        outer, seeds = self._outer(op), list(map(self.gradient, op.results))
        self._require_constant([condition := control_flow.tested_tensor(op.operands[0])])
        back = control_flow.create_if(condition, [each.type for each in outer], {})
        for block, reverse in zip(control_flow.bodies(op), control_flow.bodies(back), strict=True):
            with ir.InsertionPoint(reverse):
                inner = self._block(block, zip(operations(block)[-1].operands, seeds, strict=True))
                control_flow.create_yield(back, list(map(inner.gradient_or_zeros, outer)), {})
            _hand_over(block, reverse, _stack_before(op))
        for value, grad in zip(outer, back.results, strict=True):
            self.add(value, grad)

    def _loop(self, op: ir.Operation) -> None:
        """Another loop runs the iterations backwards, and sums the gradients of what all use."""
        (block,), stack, outer = control_flow.bodies(op), _stack_before(op), self._outer(op)
        loop, arguments = control_flow.Loop(op), list(block.arguments)
        _, *start = loop.passed_on(list(op.operands))
        _, *following = loop.passed_on(list(operations(block)[-1].operands))
        live = [n for n, each in enumerate(arguments) if each in self.active]
        first = [self.gradient_or_zeros(op.results[n]) for n in live]
        first += [filled_like(each, 0) for each in outer]
        back = control_flow.create_while(
            _has_elements(stack[0]), first, [x.type for x in first], {}
        )
        (reverse,) = control_flow.bodies(back)
        with ir.InsertionPoint(reverse):
            seeds = [following[n] for n in live] + outer
            inner = self._block(block, zip(seeds, reverse.arguments, strict=True))
            grads = list(map(inner.gradient_or_zeros, [arguments[n] for n in live] + outer))
            control_flow.create_yield(back, [_has_elements(stack[0]), *grads], {})
        _hand_over(block, reverse, stack)
        for value, grad in zip([start[n] for n in live] + outer, back.results, strict=True):
            self.add(value, grad)


def _primal(name: str) -> str:
    return name.removesuffix("_grad")


def total(terms: Sequence[ir.Value]) -> ir.Value | None:
    if len(terms) < 2:
        return next(iter(terms), None)
    return variadic.create("pd_op.add_n", [variadic.combine(terms)], [terms[0].type])[0]


def _or_zeros(grad: ir.Value | None, value: ir.Value) -> ir.Value:
    return filled_like(value, 0) if grad is None else grad


def _cast_like(value: ir.Value, other: ir.Value) -> ir.Value:
    dtype = DataType(types.dtype_of(other.type))
    return variadic.create("pd_op.cast", [value], [other.type], {"dtype": dtype})[0]


def _unpacked(grad: ir.Value | None) -> Gradient:
    return [*variadic.split(grad)] if grad and isinstance(grad.type, ir.TupleType) else grad


def _stack_before(op: ir.Operation) -> list[ir.Value]:
    """A stack, its inlet and its outlet."""
    with ir.InsertionPoint(op):
        ends = [StackType(end).to_mlir() for end in StackType.PARTS]
        return variadic.create("pir.stack_create", [], ends)


def _has_elements(stack: ir.Value) -> ir.Value:
    return variadic.create("pir.has_elements", [stack], [DenseTensorType(BOOL, [1]).to_mlir()])[0]


def _hand_over(block: ir.Block, reverse: ir.Block, stack: Sequence[ir.Value]) -> None:
    """A block pushes those of its values that its reverse uses, which pops them."""
    own = {*block.arguments, *(x for op in operations(block) for x in op.results)}
    uses = [(op, n, x) for op in walk(reverse) for n, x in enumerate(op.operands) if x in own]
    values = list(dict.fromkeys(x for _, _, x in uses))
    with ir.InsertionPoint.at_block_terminator(block):
        # Paddle wants at least one value, and a loop must count its iterations.
        values = values or [constant_operand(0)]
        variadic.create("pir.tuple_push", [stack[1], *values])
    with ir.InsertionPoint.at_block_begin(reverse):
        popped = variadic.create("pir.tuple_pop", [stack[2]], [each.type for each in values])
    for op, position, value in uses:
        op.operands[position] = popped[values.index(value)]

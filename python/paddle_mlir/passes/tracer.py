"""Follow Paddle's ops with traced values: through variables, vectors, branches and loops."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, dynamic, types, variadic
from paddle_mlir.ir.attributes import plain_value, to_attribute
from paddle_mlir.ir.builder import PrimBuilder, traced
from paddle_mlir.ir.control_flow import CAST, IF, WHILE, YIELD, uncast
from paddle_mlir.ir.definitions import LEGACY_KERNEL
from paddle_mlir.ir.locations import blaming, within
from paddle_mlir.ir.paddle_ops import PaddleOp, paddle_name, parameter_name, stored_name
from paddle_mlir.ir.paddle_types import Type
from paddle_mlir.ir.prim_ops import PrimOp
from paddle_mlir.ir.program import (
    Program,
    all_blocks,
    attributes,
    is_used,
    operations,
    producer,
    with_nested,
)
from paddle_mlir.ops.arguments import Traced, as_ints
from paddle_mlir.ops.legacy import KernelOp, tracing_kernel
from paddle_mlir.ops.manipulation import squeeze_static
from paddle_mlir.ops.sparse_tensors import Sparse
from paddle_mlir.passes.built_ins import BUILT_IN, as_single, as_tensor
from paddle_mlir.passes.fold_constants import folded_constant
from paddle_mlir.passes.sparse_interface import sparse_type, split_input, split_output
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.dynamic import Value


class Tracer:
    """Adds primitives before the ops of a function's block, to replace them."""

    def __init__(self, builder: PrimBuilder, program: Program) -> None:
        self.builder, self.program = builder, program
        self.values: dict[ir.Value, Traced] = {}
        self.first: dict[ir.Value, Traced] = {}
        """What each value was before it was overwritten."""
        self.parameters: dict[str, Tensor] = {}
        self.variable = cache(self._variable)

    def replace(self, op: ir.Operation) -> bool:
        """Trace an op of the function's own block. One that stays is given the traced operands."""
        with self.builder.before(op):
            if self._step(op):
                self._store_overwritten(op)
                return True
            for each in with_nested([op]):
                with blaming(each), each.location:
                    self._keep(each)
        return False

    def _step(self, op: ir.Operation) -> bool:
        paddle = PaddleOp.of(op)
        name = paddle.name if paddle else paddle_name(op) or op.name
        with blaming(op, name), within(op.location, name):
            results = self._paddle_op(paddle) if paddle else self._other_op(op)
            if results is not None:
                self._assign(op, paddle, results)
        return results is not None

    def _variable(self, value: ir.Value) -> ir.Value:
        """A result that is computed in place is the same variable as its operand."""
        op = producer(value)
        if op is not None and op.name == variadic.CAST:
            op = producer(op.operands[0])
        paddle = PaddleOp.of(op)
        source = paddle.overwritten.get(value) if paddle else None
        return value if source is None else self.variable(uncast(source))

    def read(self, value: ir.Value) -> Traced:
        value = self.variable(value)
        return self.values[value] if value in self.values else traced(value)

    def _paddle_op(self, op: PaddleOp) -> list[Traced] | None:
        if not op.is_kernel:
            raise Error("it has no kernel yet; run pd-op-to-kernel first")
        if extension := ops.extension(op.name):
            named = {name: plain_value(x) for name, x in attributes(op.operation).items()}
            results = extension.trace(list(map(self.read, op.operands)), named)
            if len(results) != len(op.results):
                raise Error(f"it has {len(op.results)} results; its shape rule gave {len(results)}")
            return results
        if op.name in ops.FEEDS and sparse_type(op.results[0]):
            return [split_input(op, self.builder)]
        if op.name == ops.FETCH and isinstance(x := self.read(op.operands[0]), Sparse):
            return [split_output(op, x, self.builder)]
        if (definition := ops.definition(op.name)) is None:
            return None
        if (backend := op.key.backend) not in ("CPU", "ONEDNN", "GPU"):
            raise UnsupportedError(f"there are no kernels for the backend {backend}")
        pairs = zip(op.signature.operands, op.operands, strict=True)
        # pd-inplace may overwrite a value whose shape is still wanted.
        operands = [(slot.is_unread and self.first.get(x)) or self.read(x) for slot, x in pairs]
        if op.name.removesuffix("_") == "pd_op.squeeze" and _is_only_fetched(op):
            return [_squeeze_output(op, *operands)]
        with tracing_kernel(KernelOp(op.operation.name == LEGACY_KERNEL, partial(_declared, op))):
            results = definition(operands, op.attributes)
        return [_placeholder(op) or results[0]] if op.name == "pd_op.full" else results

    def _other_op(self, op: ir.Operation) -> list[Traced] | None:
        if (name := parameter_name(op)) is not None:
            self.parameters.setdefault(name, traced(op.result))
            self.values[op.result] = self.parameters[name]
        if (name := stored_name(op)) is not None:
            self._store(name, op.operands[0])
        if op.name in (IF, WHILE) and not dynamic.is_lowered_control_flow(op):
            return self._branch(op) if op.name == IF else self._loop(op)
        if op.name == "pir.constant":
            return [folded_constant(op, self.program)]
        if op.name not in BUILT_IN or dynamic.is_lowered_edge(op):
            return None
        return BUILT_IN[op.name](op, *map(self.read, variadic.operands(op)))

    def _store(self, name: str, value: ir.Value) -> None:
        new = as_tensor(self.read(value))
        if (old := self.parameters.get(name)) is not None:
            message = f"{name!r} is {old.type}, and cannot be set to {new.type}"
            prims.require(old.dtype == new.dtype, message)
            prims.unify(old.shape, new.shape, message)
        self.parameters[name] = new

    def _store_overwritten(self, op: ir.Operation) -> None:
        """A weight that an op changes in place keeps its new value for the next run."""
        for variable in dict.fromkeys(map(self.variable, _overwritten(op))):
            if (name := parameter_name(producer(variable))) is not None:
                with blaming(op):
                    self._store(name, variable)
                value = self.builder.value(self.parameters[name])
                variadic.create("pir.set_parameter", [value], [], {"parameter_name": name})

    def _assign(self, op: ir.Operation, paddle: PaddleOp | None, results: list[Traced]) -> None:
        declared = variadic.results(op)
        for position, result in enumerate(declared[len(results) :], len(results)):
            # What is left out of a definition, its gradient op does without.
            users = (PaddleOp.of(each) for each in variadic.users(result))
            if paddle and not all(x and x.name == f"{paddle.name}_grad" for x in users):
                raise UnsupportedError(
                    f"its result '{paddle.signature.results[position].name}' is not supported"
                )
            self.values[result] = None
        overwritten = paddle.overwritten if paddle else {}
        for result, value in zip(declared, results, strict=False):
            variable = self.variable(result)
            if result in overwritten:
                self.first.setdefault(overwritten[result], self.read(variable))
                if paddle and paddle.name == "pd_op.assign_out_":
                    self.first.pop(overwritten[result])
            self.values[variable] = value

    def _keep(self, op: ir.Operation) -> None:
        for position, operand in enumerate(variadic.operands(op)):
            if self.variable(operand) in self.values:
                value = self.builder.value(as_tensor(self.read(operand)))
                variadic.set_operand(op, position, value)

    def _branch(self, op: ir.Operation) -> list[Traced]:
        live = [n for n, result in enumerate(op.results) if is_used(result)]
        mutated = self._mutated(op)

        def arm(block: ir.Block) -> list[Value]:
            return self._block(block, {}, lambda yielded: [*(yielded[n] for n in live), *mutated])

        arms = [partial(arm, block) for block in control_flow.bodies(op)]
        otherwise = arms[1] if arms[1:] else lambda: [as_single(self.read(x)) for x in mutated]
        results = prims.branch(as_tensor(self.read(op.operands[0])), arms[0], otherwise)
        self._update(mutated, results[len(live) :])
        merged = dict(zip(live, results, strict=False))
        return [merged.get(n) for n in range(len(op.results))]

    def _loop(self, op: ir.Operation) -> list[Traced]:
        loop, (block,) = control_flow.Loop(op), control_flow.bodies(op)
        condition, *start = map(self.read, loop.passed_on(list(op.operands)))
        _, *following = loop.passed_on(list(operations(block)[-1].operands))
        arguments, mutated = list(block.arguments), self._mutated(op)
        written = set(map(self.variable, _overwritten(op)))
        # A value that no turn changes stays as it is, which may be known. One that nothing reads
        # may be a placeholder of any type.
        live = [
            n
            for n, (argument, result) in enumerate(zip(arguments, op.results, strict=True))
            if (is_used(argument) or is_used(result))
            and (uncast(following[n]) != argument or argument in written)
        ]
        variables = [*(arguments[n] for n in live), *mutated]

        def pick(yielded: list[ir.Value]) -> list[ir.Value]:
            again, *values = loop.passed_on(yielded)
            return [again, *(values[n] for n in live), *mutated]

        def turn(*values: Value) -> list[Value]:
            given = dict(zip([*arguments, *variables], [*start, *values], strict=True))
            return self._block(block, given, pick)

        first = [*(start[n] for n in live), *map(self.read, mutated)]
        results = prims.while_loop(as_tensor(condition), list(map(as_single, first)), turn)
        self._update(mutated, results[len(live) :])
        merged = dict(zip(live, results, strict=False))
        return [merged.get(n, value) for n, value in enumerate(start)]

    def _mutated(self, op: ir.Operation) -> list[ir.Value]:
        """The tensors from outside an `if` or a `while` that it changes in place."""
        blocks = [inner for block in control_flow.bodies(op) for inner in all_blocks(block)]
        own = {x for block in blocks for x in block.arguments}
        own |= {x for block in blocks for each in operations(block) for x in each.results}
        outer = dict.fromkeys(x for x in map(self.variable, _overwritten(op)) if x not in own)
        return [x for x in outer if isinstance(self.read(x), Tensor | Sparse)]

    def _update(self, variables: list[ir.Value], values: Sequence[Traced]) -> None:
        self.values.update(zip(variables, values, strict=True))

    def _block(
        self,
        block: ir.Block,
        given: dict[ir.Value, Traced],
        pick: Callable[[list[ir.Value]], list[ir.Value]],
    ) -> list[Value]:
        """Trace an inner block. `pick` takes what it yields, and says which values are wanted."""
        outer = self.values, self.first
        self.values, self.first = self.values | given, dict(self.first)
        *others, last = variadic.real_operations(block)
        for op in others:
            if not self._step(op):
                with blaming(op), op.location:
                    self.values[op.result] = self._copy(op)
        results = [as_single(self.read(each)) for each in pick(list(last.operands))]
        self.values, self.first = outer
        return results

    def _copy(self, op: ir.Operation) -> Tensor:
        if (prim := PrimOp.of(op)) is None:
            raise UnsupportedError("it cannot be inside an if or a while")
        return prims.bind(prim.primitive, *(as_tensor(self.read(each)) for each in prim.operands))


def _overwritten(op: ir.Operation) -> list[ir.Value]:
    paddle_ops = filter(None, map(PaddleOp.of, with_nested([op])))
    # An RNN leaves its dropout state as it is, and no file of weights holds a value for that.
    writers = (op for op in paddle_ops if op.name != "pd_op.rnn_")
    return [uncast(x) for op in writers for x in op.overwritten.values()]


def _declared(op: PaddleOp) -> list[TensorType]:
    tensors = (x for result in op.results for x in Type.from_mlir(result.type).tensors())
    return [types.tensor_type(x.to_mlir(), prims.unknown_size) for x in tensors]


def _is_only_fetched(op: PaddleOp) -> bool:
    users = [PaddleOp.of(each) for each in variadic.users(op.results[0])]
    is_shared = any(len(variadic.users(each)) > 1 for each in op.overwritten.values())
    return not is_shared and all(each and each.name == ops.FETCH for each in users)


def _squeeze_output(op: PaddleOp, x: Traced, axis: Traced) -> Tensor:
    """An output is the one tensor whose rank can wait for the run."""
    out, axes = squeeze_static(as_tensor(x), as_ints(axis))
    for fetch in variadic.users(op.results[0]) if axes else ():
        fetch.attributes[dynamic.SQUEEZED] = to_attribute(axes)
    return out


def _placeholder(op: PaddleOp) -> Tensor | None:
    """For a variable that is not set on some path, Paddle passes a 0 and declares another type."""
    (result,) = op.results
    if op["shape"] or any(x.name not in (CAST, WHILE, YIELD) for x in variadic.users(result)):
        return None
    declared = types.tensor_type(result.type, lambda: 0)
    if (declared.rank, declared.dtype) == (0, op["dtype"]):
        return None
    return prims.broadcast_to(prims.known(op["value"], declared.dtype), declared.shape)

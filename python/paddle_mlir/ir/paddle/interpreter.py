"""The one interpreter of Paddle's ops, plain or bound to kernels. It needs functional IR.

It applies each op's definition to traced values. What comes of that is up to the current `Trace`:
the base class keeps only types and small constants, and `PrimBuilder` writes primitives.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import plain_value
from paddle_mlir.ir.control_flow import CAST, IF, WHILE, YIELD, uncast
from paddle_mlir.ir.definitions import LEGACY_KERNEL
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.built_ins import BUILT_IN, as_single, as_tensor
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.placement import is_transfer
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import attributes, is_used, operations
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.legacy import KernelOp, tracing_kernel
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.host import Value


class Interpreter(ABC):
    """A subclass says what the values are that no op gave, and what happens to each op."""

    def __init__(self) -> None:
        self.values: dict[ir.Value, Traced] = {}
        """In a loop, whose body is traced until its types settle, the last trace counts."""

    @abstractmethod
    def unknown(self, value: ir.Value) -> Traced:
        """Stand in for a value that was not computed: an input, or a result of an unknown op."""

    def step(self, op: ir.Operation) -> None:
        """Give an op's results their values. The ops in a branch or a loop come through here."""
        self.values.update(zip(variadic.results(op), self.evaluate(op) or (), strict=False))

    def read(self, value: ir.Value) -> Traced:
        return self.values[value] if value in self.values else self.unknown(value)

    def run_block(self, block: ir.Block, arguments: Sequence[Traced] = ()) -> None:
        """Step through all but the terminator, whose operands can then be read."""
        self.values.update(zip(block.arguments, arguments, strict=False))
        for op in variadic.real_operations(block)[:-1]:
            self.step(op)

    def evaluate(self, op: ir.Operation) -> list[Traced] | None:
        """An op's leading results, or None if it has no definition.

        The results that only training needs may be left out.
        """
        if paddle := PaddleOp.of(op):
            return self.evaluate_paddle_op(paddle)
        if op.name == IF:
            return self._branch(op)
        if op.name == WHILE:
            return self._loop(op)
        if op.name in BUILT_IN:
            return BUILT_IN[op.name](op, *map(self.read, variadic.operands(op)))
        return None

    def evaluate_paddle_op(self, op: PaddleOp) -> list[Traced] | None:
        if extension := ops.extension(op.name):
            named = {name: plain_value(x) for name, x in attributes(op.operation).items()}
            results = extension.trace(self.operands(op), named)
            if len(results) != len(op.results):
                raise Error(f"it has {len(op.results)} results; its shape rule gave {len(results)}")
            return results
        definition = ops.definition(op.name) if op.has_signature else None
        if definition is None:
            return None
        operands = self.operands(op)
        kernel = KernelOp(op.operation.name == LEGACY_KERNEL, partial(_declared_tensors, op))
        with tracing_kernel(kernel if op.is_kernel else None):
            results = definition(operands, op.attributes)
        return [_placeholder(op)] if is_placeholder(op) else results

    def operands(self, op: PaddleOp) -> list[Traced]:
        return [self.read(each) for each in op.operands]

    def _branch(self, op: ir.Operation) -> list[Traced]:
        """A result that nothing reads is None."""
        live = [n for n, result in enumerate(op.results) if is_used(result)]

        def arm(block: ir.Block) -> list[Value]:
            self.run_block(block)
            yielded = operations(block)[-1].operands
            return [as_single(self.read(yielded[n])) for n in live]

        then, *others = (partial(arm, block) for block in control_flow.bodies(op))
        condition = as_tensor(self.read(op.operands[0]))
        results = prims.branch(condition, then, others[0] if others else list)
        merged = dict(zip(live, results, strict=True))
        return [merged.get(n) for n in range(len(op.results))]

    def _loop(self, op: ir.Operation) -> list[Traced]:
        loop, (block,) = control_flow.Loop(op), control_flow.bodies(op)
        condition, *start = map(self.read, loop.passed_on(list(op.operands)))
        again, *following = loop.passed_on(list(operations(block)[-1].operands))
        # A value that no iteration changes stays as it is, which may be known. One that nothing
        # reads may be a placeholder of any type.
        live = [
            n
            for n, (argument, result) in enumerate(zip(block.arguments, op.results, strict=True))
            if (is_used(argument) or is_used(result)) and uncast(following[n]) != argument
        ]

        def with_start(carried: Sequence[Value]) -> list[Traced]:
            changed = dict(zip(live, carried, strict=True))
            return [changed.get(n, value) for n, value in enumerate(start)]

        def iteration(*carried: Value) -> list[Value]:
            self.run_block(block, with_start(carried))
            yielded = [again, *(following[n] for n in live)]
            return [as_single(self.read(each)) for each in yielded]

        first = [as_single(start[n]) for n in live]
        return with_start(prims.while_loop(as_tensor(condition), first, iteration))


def _declared_tensors(op: PaddleOp) -> list[TensorType]:
    tensors = (x for result in op.results for x in Type.from_mlir(result.type).tensors())
    return [types.tensor_type(x.to_mlir(), prims.unknown_size) for x in tensors]


def is_placeholder(op: PaddleOp) -> bool:
    """For a variable that is not set on some path, Paddle passes a 0 and declares another type."""
    if op.name != "pd_op.full" or op["shape"] or not _only_reaches_edges(op.results[0]):
        return False
    declared = types.tensor_type(op.results[0].type, lambda: 0)
    return (declared.rank, declared.dtype) != (0, op["dtype"])


def _only_reaches_edges(value: ir.Value) -> bool:
    users = variadic.users(value)
    return bool(users) and all(
        _only_reaches_edges(user.result) if is_transfer(user) else user.name in (CAST, WHILE, YIELD)
        for user in users
    )


def _placeholder(op: PaddleOp) -> Tensor:
    declared = types.tensor_type(op.results[0].type, lambda: 0)
    return prims.broadcast_to(prims.known(op["value"], declared.dtype), declared.shape)

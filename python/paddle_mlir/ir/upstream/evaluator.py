"""Trace upstream ops into primitives, on behalf of the interpreter."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import BOOL, INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ir import variadic
from paddle_mlir.ir.control_flow import CAST, IF
from paddle_mlir.ir.paddle.built_ins import as_tensor
from paddle_mlir.ir.paddle.interpreter import Interpreter
from paddle_mlir.ir.program import blocks, entry_block, operations
from paddle_mlir.ir.upstream import elementwise, structured, tensors
from paddle_mlir.ir.upstream.lanes import Lanes
from paddle_mlir.ir.upstream.ops import ASSERT, FOR, is_upstream
from paddle_mlir.ir.upstream.values import as_declared, constant, dtype_of, mixed_sizes
from paddle_mlir.prims import Tensor

_OTHERS = (
    *("arith.constant", "arith.cmpi", "arith.cmpf", "math.sincos", "linalg.index", "linalg.yield"),
    *("tensor.extract", "tensor.generate", "tensor.pad", "tensor.yield", "scf.yield", ASSERT, FOR),
)


def is_supported(op: ir.Operation) -> bool:
    tables = (elementwise.FUNCTIONS, elementwise.CASTS, tensors.RULES, _OTHERS)
    return any(op.name in table for table in tables) or structured.is_structured(op)


class Evaluator:
    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._lanes: Lanes | None = None
        """Those of the loop nest whose body is being traced."""

    def takes(self, op: ir.Operation) -> bool:
        return is_upstream(op) or (self._lanes is not None and op.name != CAST)

    def evaluate(self, op: ir.Operation) -> list[Tensor]:
        for value in (*op.operands, *op.results):
            dtype_of(value.type)
        gives_tensor = any(isinstance(x.type, ir.RankedTensorType) for x in op.results)
        if self._lanes is not None and gives_tensor and len(op.operands):
            raise UnsupportedError("in the body of a loop nest, an op must give scalars")
        results = self._results(op, [self.read(each) for each in op.operands])
        return [as_declared(x, each.type) for x, each in zip(results, op.results, strict=True)]

    def read(self, value: ir.Value) -> Tensor:
        return as_tensor(self._interpreter.read(value))

    def run(
        self,
        block: ir.Block,
        arguments: Sequence[Tensor],
        lanes: Lanes | None,
        skipped: Collection[ir.Operation] = (),
    ) -> None:
        outer, self._lanes = self._lanes, lanes
        try:
            self._interpreter.values.update(zip(block.arguments, arguments, strict=False))
            for op in variadic.real_operations(block)[:-1]:
                if op not in skipped:
                    self._interpreter.step(op)
        finally:
            self._lanes = outer

    def yielded(
        self, block: ir.Block, arguments: Sequence[Tensor], lanes: Lanes | None
    ) -> list[Tensor]:
        self.run(block, arguments, lanes)
        return [self.read(each) for each in operations(block)[-1].operands]

    def _results(self, op: ir.Operation, operands: list[Tensor]) -> list[Tensor]:
        if op.name in elementwise.FUNCTIONS:
            return [elementwise.FUNCTIONS[op.name](*operands)]
        if op.name in elementwise.CASTS:
            return [elementwise.CASTS[op.name](operands[0], dtype_of(op.result.type))]
        if op.name in tensors.RULES:
            return [tensors.RULES[op.name](op, *operands)]
        match op.name:
            case "arith.constant":
                return [constant(op.attributes["value"], op.result.type)]
            case "arith.cmpi":
                predicate = str(arith.CmpIPredicate(op.attributes["predicate"].value))
                return [elementwise.compare_integers(predicate, *operands)]
            case "arith.cmpf":
                predicate = str(arith.CmpFPredicate(op.attributes["predicate"].value))
                return [elementwise.compare_floats(predicate, *operands)]
            case "math.sincos":
                return [elementwise.FUNCTIONS[each](*operands) for each in ("math.sin", "math.cos")]
            case "linalg.index" if self._lanes is not None:
                return [self._lanes.indices[op.attributes["dim"].value]]
            case "tensor.extract":
                return [tensors.extract(operands[0], list(map(self._where_active, operands[1:])))]
            case "tensor.generate":
                return [self._generate(op, tensors.result_shape(op, operands))]
            case "tensor.pad":
                return [self._pad(op, *operands)]
            case "cf.assert":
                self._assert(operands[0], op.attributes["msg"].value)
                return []
            case "scf.for":
                return self._for(op, *operands)
        if op.name == IF and self._lanes is not None:
            return self._both_branches(op, operands[0], self._lanes)
        if structured.is_structured(op):
            return structured.evaluate(self, op, operands)
        raise UnsupportedError("it is not supported here")

    def _where_active(self, x: Tensor, otherwise: int = 0) -> Tensor:
        """A lane that did not take a branch must not fail in it."""
        if self._lanes is None or self._lanes.active is None:
            return x
        return prims.select(self._lanes.active, x, prims.known(otherwise, x.dtype))

    def _generate(self, op: ir.Operation, shape: Shape) -> Tensor:
        lanes = Lanes.over(shape)
        (element,) = self.yielded(entry_block(op), lanes.indices, lanes)
        return prims.broadcast_to(element, shape)

    def _pad(self, op: ir.Operation, x: Tensor, *widths: Tensor) -> Tensor:
        dynamic = iter(widths)
        low, high = (mixed_sizes(op.attributes[f"static_{n}"], dynamic) for n in ("low", "high"))
        shape = tuple(a + size + b for a, size, b in zip(low, x.shape, high, strict=True))
        for width in (*low, *high):
            prims.require(Condition(width, ">=", 0), "a padding is negative")
        ranges = [(offset, size, 1) for offset, size in zip(low, x.shape, strict=True)]
        return tensors.with_slice(self._generate(op, shape), x, ranges)

    def _assert(self, holds: Tensor, message: str) -> None:
        holds = self._where_active(holds, otherwise=1)
        everywhere = prims.reduce("minimum", holds, range(holds.rank))
        # A size that is negative stops the run with the message.
        prims.read_sizes(prims.convert(everywhere, INT64) - 1, message)

    def _for(
        self, op: ir.Operation, first: Tensor, end: Tensor, step: Tensor, *start: Tensor
    ) -> list[Tensor]:
        lanes = self._lanes
        if first.rank or end.rank or step.rank:
            raise UnsupportedError("its bounds must be the same in all iterations around it")
        predicate = "ult" if "unsignedCmp" in op.attributes else "slt"
        self._assert(step > 0, "the step of an scf.for must be positive")

        def carried(values: Sequence[Tensor]) -> list[Tensor]:
            return [prims.broadcast_to(x, lanes.shape) if lanes else x for x in values]

        def iteration(index: Tensor, *values: Tensor) -> list[Tensor]:
            following = carried(self.yielded(entry_block(op), [index, *values], lanes))
            goes_on = elementwise.compare_integers(predicate, index + step, end)
            return [goes_on, index + step, *following]

        begins = elementwise.compare_integers(predicate, first, end)
        return prims.while_loop(begins, [first, *carried(start)], iteration)[1:]

    def _both_branches(self, op: ir.Operation, condition: Tensor, lanes: Lanes) -> list[Tensor]:
        arms = []
        for block, side in zip(blocks(op), (True, False), strict=False):
            active = self._where_active(prims.equal(condition, prims.known(side, BOOL)))
            arms.append(self.yielded(block, [], replace(lanes, active=active)))
        return [prims.select(condition, *pair) for pair in zip(*arms, strict=True)]

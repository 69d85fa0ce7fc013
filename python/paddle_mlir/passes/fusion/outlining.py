"""Move primitives into private functions, and call those."""

import itertools
from collections.abc import Sequence
from functools import cache

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import places
from paddle_mlir.ir import variadic
from paddle_mlir.ir.locations import fused
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_creator
from paddle_mlir.ir.program import Program, add_function, entry_block, renew_signature

MAY_FAULT = (prims.Check, prims.Gather, prims.Scatter)


class Outliner:
    """Equal groups of ops share a function."""

    def __init__(self, program: Program) -> None:
        self._module = program.module
        self._taken = {
            op.attributes["sym_name"].value
            for op in program.module.body
            if "sym_name" in op.attributes
        }
        self._names: dict[object, str] = {}
        self._creator = cache(prim_creator)

    def outline(self, call: str, stages: Sequence[Sequence[PrimOp]], title: str) -> None:
        """Replace the uses of the last op by a `call` op that computes it. The ops stay.

        Each stage but the last gets a `materialize` at its end.
        """
        ops = list({op.result: op for stage in stages for op in stage}.values())
        ends = [stage[-1].result for stage in stages[:-1]]
        root, inner = ops[-1], [op.result for op in ops]
        inputs = list(dict.fromkeys(x for op in ops for x in op.operands if x not in inner))
        numbers = {value: number for number, value in enumerate([*inputs, *inner])}
        key = (
            *(types.tensor_type(value.type) for value in inputs),
            *((op.primitive, *map(numbers.get, op.operands)) for op in ops),
            *map(numbers.get, ends),
            # A fault is reported with its location, so these are not shared.
            *(op.operation.location for op in ops if isinstance(op.primitive, MAY_FAULT)),
        )
        with fused(op.operation.location for op in _reading(inputs, ops) or ops):
            if key not in self._names:
                self._names[key] = self._define(title, inputs, ops, ends)
            with ir.InsertionPoint(root.operation):
                symbol = ir.FlatSymbolRefAttr.get(self._names[key])
                (result,) = variadic.create(call, inputs, [placed(root)], {"body": symbol})
        root.result.replace_all_uses_with(result)

    def _define(
        self, title: str, inputs: list[ir.Value], ops: Sequence[PrimOp], ends: Sequence[ir.Value]
    ) -> str:
        candidates = (f"{title}_{number}" for number in itertools.count())
        name = next(each for each in candidates if each not in self._taken)
        self._taken.add(name)
        arguments = [types.dense(each.type) for each in inputs]
        function = add_function(self._module, name, arguments, private=True)
        copies = dict(zip(inputs, entry_block(function).arguments, strict=True))
        with ir.InsertionPoint(entry_block(function)):
            for op in ops:
                operands = [copies[operand] for operand in op.operands]
                with op.operation.location:
                    copies[op.result] = self._creator(op.primitive, op.type)(operands)
                    if op.result in ends and not isinstance(op.primitive, prims.Materialize):
                        end_stage = self._creator(prims.Materialize(), op.type)
                        copies[op.result] = end_stage([copies[op.result]])
            ir.Operation.create("func.return", operands=[copies[ops[-1].result]])
        renew_signature(function)
        return name


def _reading(inputs: Sequence[ir.Value], ops: Sequence[PrimOp]) -> list[PrimOp]:
    """The others are constants, which may come from any layer that has an equal one."""
    reached = set(inputs)
    for op in ops:
        if reached.intersection(op.operands):
            reached.add(op.result)
    return [op for op in ops if op.result in reached]


def placed(op: PrimOp) -> ir.Type:
    return types.allocated(places.CPU, op.result.type)

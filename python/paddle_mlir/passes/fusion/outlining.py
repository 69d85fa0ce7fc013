"""Move primitives into private functions, and call those."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class _Step:
    op: PrimOp
    primitive: prims.Primitive
    operands: tuple[int, ...]
    """The numbers of earlier steps. Input n is ~n."""


def _numbered(stages: Sequence[Sequence[PrimOp]]) -> tuple[list[ir.Value], list[_Step]]:
    """Each stage has its own copy of a view, as another may read that view from memory."""
    inputs: dict[ir.Value, int] = {}
    steps: list[_Step] = []
    staged: dict[ir.Value, int] = {}
    for stage in stages:
        numbers = dict(staged)
        for op in stage:
            for operand in op.operands:
                if operand not in numbers:
                    numbers[operand] = inputs.setdefault(operand, ~len(inputs))
            numbers[op.result] = len(steps)
            steps.append(_Step(op, op.primitive, tuple(numbers[each] for each in op.operands)))
        if stage is not stages[-1] and not isinstance(op.primitive, prims.Materialize):
            steps.append(_Step(op, prims.Materialize(), (len(steps) - 1,)))
        staged = {op.result: len(steps) - 1}
    return list(inputs), steps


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

    def outline(
        self,
        call: str,
        stages: Sequence[Sequence[PrimOp]],
        title: str,
        side_results: Sequence[ir.Value] = (),
    ) -> None:
        """Replace the uses of the last op and of the side results by a `call` op. The ops stay.

        Each stage but the last gets a `materialize` at its end.
        """
        ops, root = [op for stage in stages for op in stage], stages[-1][-1]
        inputs, steps = _numbered(stages)
        numbers = {step.op.result: number for number, step in enumerate(steps)}
        replaced = [*side_results, root.result]
        returned = tuple(numbers[each] for each in replaced)
        key = (
            returned,
            *(types.tensor_type(value.type) for value in inputs),
            *((step.primitive, *step.operands) for step in steps),
            # A fault is reported with its location, so these are not shared.
            *(op.operation.location for op in ops if isinstance(op.primitive, MAY_FAULT)),
        )
        with fused(op.operation.location for op in _reading(inputs, ops) or ops):
            if key not in self._names:
                self._names[key] = self._define(title, inputs, steps, returned)
            with ir.InsertionPoint(root.operation):
                symbol = ir.FlatSymbolRefAttr.get(self._names[key])
                result_types = [placed(root)] * len(replaced)
                results = variadic.create(call, inputs, result_types, {"body": symbol})
        for old, new in zip(replaced, results, strict=True):
            old.replace_all_uses_with(new)

    def _define(
        self, title: str, inputs: list[ir.Value], steps: Sequence[_Step], returned: Sequence[int]
    ) -> str:
        candidates = (f"{title}_{number}" for number in itertools.count())
        name = next(each for each in candidates if each not in self._taken)
        self._taken.add(name)
        arguments = [types.dense(each.type) for each in inputs]
        function = add_function(self._module, name, arguments, private=True)
        given = list(entry_block(function).arguments)
        results: list[ir.Value] = []
        with ir.InsertionPoint(entry_block(function)):
            for step in steps:
                operands = [results[x] if x >= 0 else given[~x] for x in step.operands]
                with step.op.operation.location:
                    results.append(self._creator(step.primitive, step.op.type)(operands))
            ir.Operation.create("func.return", operands=[results[x] for x in returned])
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

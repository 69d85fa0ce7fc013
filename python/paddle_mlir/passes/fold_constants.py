"""Compute the ops whose operands are all small constants."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NoReturn

import numpy as np
from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import create_constant
from paddle_mlir.core.dtypes import is_computable
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.paddle_attributes import IntArray
from paddle_mlir.ir.paddle_ops import PaddleOp, is_mutated
from paddle_mlir.ir.program import Program, body, walk
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.prims import Tensor, known
from paddle_mlir.prims.tracing import Trace, tracing


@dataclass(frozen=True)
class FoldConstants(FunctionPass):
    """Replace each pd_op on small constants by its result, which its definition computes.

    A small constant has up to 64 elements.
    """

    name: ClassVar[str] = "pd-fold-constants"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        constants: dict[ir.Value, Traced] = {}
        for op in walk(body(function)):
            operands = variadic.operands(op)
            if not all(operand in constants for operand in operands):
                continue
            values = _evaluate(op, [constants[operand] for operand in operands])
            for result, value in zip(variadic.results(op), values, strict=False):
                if is_mutated(result):
                    continue
                constants[result] = value
                if operands and isinstance(value, Tensor) and _has_a_literal(value):
                    with ir.InsertionPoint(op), op.location:
                        literal = _literal(value)
                    result.replace_all_uses_with(literal)
                    constants[literal] = value
        remove_dead_ops(function)


def folded_constant(op: ir.Operation, program: Program) -> Tensor:
    """The value of a `pir.constant`. Paddle folded it, and the program only has its name."""
    name, type = from_attribute(op.attributes["value"]), types.tensor_type(op.result.type)
    if not isinstance(name, str) or name not in program.parameters:
        raise Error(f"there is no value for {name!r}; put it in program.parameters")
    array = np.asarray(program.parameters[name])
    if (array.shape, array.dtype) != (type.shape, type.dtype):
        raise Error(f"the value of {name!r} is {array.dtype}{list(array.shape)}, not {type}")
    return known(array, type.dtype)


class _OnlyConstants(Trace):
    """A trace that gives up as soon as something is left for run time."""

    def emit(self, *_: Any, **__: Any) -> NoReturn:
        raise Error("not a constant")

    guard = read_sizes = call = region = emit


def _evaluate(op: ir.Operation, operands: list[Traced]) -> list[Traced]:
    if op.name == "pir.null":
        return [None]
    if op.name == "pir.combine":
        return [[each for each in operands if isinstance(each, Tensor)]]
    if (definition := ops.definition(op.name)) is not None:
        paddle = PaddleOp(op, op.name)
        # An op that fails here stays, and pd-decompose reports it.
        with suppress(Error), tracing(_OnlyConstants()):
            return [] if paddle.overwritten else definition(operands, paddle.attributes)
    return []


def _has_a_literal(constant: Tensor) -> bool:
    return is_computable(constant.dtype) and constant.dtype.name != "uint64"


def _literal(constant: Tensor) -> ir.Value:
    assert constant.known is not None
    shape, elements = constant.type.static_shape, constant.known.ravel().tolist()
    create = partial(create_constant, sizes=shape, dtype=constant.dtype)
    if len(set(map(repr, elements))) == 1:
        return create("pd_op.full", shape=IntArray(shape), value=elements[0])
    return create("pd_op.assign_value", shape=shape, values=elements)

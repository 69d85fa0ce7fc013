"""Make static sizes of inputs dynamic."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

from mlir import ir

from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir import variadic
from paddle_mlir.ir.function_io import check_unlowered
from paddle_mlir.ir.paddle.declared_types import declared_type
from paddle_mlir.ir.paddle.ops import paddle_name
from paddle_mlir.ir.paddle.propagation import unsized
from paddle_mlir.ir.paddle.types import DenseTensorType, Type, VectorType
from paddle_mlir.ir.program import Program, entry_block, walk
from paddle_mlir.passes.pd_op.fix_shapes import FixShapes, inputs_named, resize
from paddle_mlir.passes.pd_op.functionalize import functionalize
from paddle_mlir.passes.pd_op.inline import FlatPass


@dataclass(frozen=True)
class FreeAxes(FlatPass):
    """Let some axes of inputs take any size, and infer all result types again.

    An input is given as NAME:2x3, for its axes 2 and 3. An only input needs no name.
    """

    name: ClassVar[str] = "pd-free-axes"
    inputs: tuple[str, ...] = ()

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = entry_block(function)
        check_unlowered(block)
        functionalize(function)
        for text in self.inputs:
            with located(program.source):
                _free(block, text)
        for op in walk(block):
            if len(op.operands) and (paddle_name(op) or op.name == variadic.CAST):
                for result in op.results:
                    result.set_type(_without_sizes(declared_type(result)).to_mlir())
        FixShapes().rewrite(function, program)


def _free(block: ir.Block, text: str) -> None:
    name, _, listed = text.rpartition(":")
    if not re.fullmatch(r"\d{1,3}(x\d{1,3})*", listed):
        raise Error(f"{listed!r} does not list axes; write them as in 2x3")
    axes = set(map(int, listed.split("x")))
    name, values = inputs_named(block, name, f"the axes {listed} need an input's name")
    for value in values:
        type: Any = declared_type(value)
        if not isinstance(type, DenseTensorType) or max(axes) >= len(type.dims):
            raise Error(f"input {name!r} is {type.mlir}, which has no axis {max(axes)} to free")
        resize(value, [-1 if axis in axes else size for axis, size in enumerate(type.dims)])


def _without_sizes(type: Type) -> Type:
    if isinstance(type, VectorType):
        return VectorType([_without_sizes(each) for each in type.types])
    return unsized(type)

"""Change a program for inputs that are not as it declares them."""

import numpy as np
from mlir import ir

from paddle_mlir.builder.arguments import create_constant
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guesses import ANSWERS
from paddle_mlir.core.variation import Variation
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.function_io import named_inputs
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.paddle.attributes import IntArray
from paddle_mlir.ir.program import Program, entry_block, renew_signature
from paddle_mlir.passes.pd_op.fix_shapes import resize
from paddle_mlir.passes.pd_op.inline import inline_calls


def vary(program: Program, variation: Variation) -> None:
    """The types of other values go stale, as pd-decompose infers all from those of the inputs."""
    if any(op.name.startswith("prim.") for op in program.walk()):
        raise Error("a program that holds primitives has its sizes and ranks built in")
    main, shapes = program.main(), dict(variation.shapes)
    with program.context, main.location:
        inline_calls(program)
        answers = {size: to_attribute(is_one) for size, is_one in variation.answers}
        program.module.operation.attributes[ANSWERS] = ir.DictAttr.get(answers)
        for name, value in named_inputs(entry_block(main)):
            if name in shapes:
                resize(value, shapes[name])
            if name in variation.missing:
                _fail_where_read(value, entry_block(main))
        renew_signature(main)


def _fail_where_read(value: ir.Value, main: ir.Block) -> None:
    for reader in variadic.users(value):
        if reader.block == main:
            with errors_at(reader):
                raise Error("every run reads it")
        with ir.InsertionPoint(reader), reader.location:
            false = create_constant("pd_op.full", (), np.dtype(bool), shape=IntArray(()), value=0)
            variadic.create("pir.assert", [false, variadic.combine([])])

"""Add gradients to a program's outputs."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir.builder.special import fetch
from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir.function_io import check_unlowered, named_inputs, named_outputs
from paddle_mlir.ir.program import Program, entry_block
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.training.backward import total
from paddle_mlir.training.differentiation import gradients, weight_gradients, weights


@dataclass(frozen=True)
class Differentiate(FlatPass):
    """Fetch the gradients of an output's sum as NAME@GRAD, by Paddle's gradient ops.

    `output` defaults to the first. `inputs` names inputs or weights, and defaults to the trainable
    weights that the output depends on.
    """

    name: ClassVar[str] = "pd-differentiate"
    output: str = ""
    inputs: tuple[str, ...] = ()

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        check_unlowered(block := entry_block(function))
        outputs = dict(named_outputs(block))
        with ir.InsertionPoint.at_block_terminator(block):
            if (loss := outputs.get(self.output or next(iter(outputs), ""))) is None:
                with located(program.source):
                    raise Error(f"there is no output {self.output!r} to differentiate")
            grads = _named(block, loss, self.inputs) if self.inputs else weight_gradients(loss)
            for name, grad in grads.items():
                fetch(grad, f"{name}@GRAD")


def _named(block: ir.Block, loss: ir.Value, names: tuple[str, ...]) -> dict[str, ir.Value]:
    known = weights()
    for name, value in named_inputs(block):
        known.setdefault(name, []).append(value)
    if unknown := [name for name in names if name not in known]:
        raise Error(f"no input or weight is named {unknown[0]!r}")
    grads = iter(gradients(loss, [value for name in names for value in known[name]]))
    return {name: total([next(grads) for _ in known[name]]) for name in names}

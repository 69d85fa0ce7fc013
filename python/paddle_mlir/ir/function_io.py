"""The inputs and the outputs of a function, by name."""

from collections.abc import Iterator

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.definitions import KERNELS
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name
from paddle_mlir.ir.program import operations, walk


def named_inputs(block: ir.Block) -> Iterator[tuple[str, ir.Value]]:
    """Two feeds may have one name."""
    for number, argument in enumerate(block.arguments):
        yield f"arg{number}", argument
    for op in map(PaddleOp.of, operations(block)):
        if op and op.name in ops.FEEDS and parameter_name(op.operation) is None:
            yield from_attribute(op.operation.attributes["name"]), op.results[0]


def named_outputs(block: ir.Block) -> Iterator[tuple[str, ir.Value]]:
    """In the order of `Model.run`."""
    everything = operations(block)
    fetches = [op for op in map(PaddleOp.of, everything) if op and op.name == ops.FETCH]
    for fetch in sorted(fetches, key=lambda op: op.attributes["col"]):
        yield fetch.attributes["name"], fetch.operands[0]
    for op in everything:
        if op.name == "pir.shadow_output":
            yield from_attribute(op.attributes["output_name"]), op.operands[0]
    for number, value in enumerate(everything[-1].operands):
        yield f"result{number}", value


def check_unlowered(block: ir.Block) -> None:
    """Kernels have places and keys that follow from the inputs, which can then no longer change."""
    for op in walk(block):
        if op.name in KERNELS or op.name.startswith(("pd_kernel.", "prim.")):
            with errors_at(op):
                raise Error("the inputs and outputs can be changed only before pd-op-to-kernel")

"""Make explicit what a batch norm does to its running mean and variance."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ir import variadic
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.paddle_ops import PaddleOp, parameter_name
from paddle_mlir.ir.program import Program, attributes, body, producer, walk
from paddle_mlir.ops.normalization import uses_stored_statistics
from paddle_mlir.passes.base import FunctionPass


@dataclass(frozen=True)
class StoreRunningStatistics(FunctionPass):
    """Store the statistics that a batch norm in training mode overwrites, with set_parameter.

    Its signature does not say that it overwrites them. A sync_batch_norm becomes a plain one, as
    one process has nothing to synchronise.
    """

    name: ClassVar[str] = "pd-store-running-statistics"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = body(function)
        for op in list(walk(block)):
            if op.name == "pd_op.sync_batch_norm_":
                _make_plain(op)
        latest: dict[ir.Value, ir.Value] = {}
        origins: dict[ir.Value, ir.Value] = {}
        for op in list(walk(block)):
            for position, operand in enumerate(variadic.operands(op) if latest else ()):
                if (origin := origins.get(operand, operand)) in latest:
                    variadic.set_operand(op, position, latest[origin])
            if (norm := PaddleOp.of(op)) and _is_training(norm):
                with blaming(op, norm.name):
                    if op.parent != function.operation:
                        raise UnsupportedError("training mode is not supported in control flow")
                for old, new in zip(norm.operands[1:3], norm.results[1:3], strict=True):
                    origins[new] = origins.get(old, old)
                    latest[origins[new]] = new
        with ir.InsertionPoint.at_block_terminator(block):
            for origin, value in latest.items():
                if (name := parameter_name(producer(origin))) is not None:
                    with value.location:
                        variadic.create("pir.set_parameter", [value], [], {"parameter_name": name})


def _make_plain(op: ir.Operation) -> None:
    olds = variadic.results(op)
    with ir.InsertionPoint(op), op.location:
        types = [each.type for each in olds]
        news = variadic.create("pd_op.batch_norm_", variadic.operands(op), types, attributes(op))
    for old, new in zip(olds, news, strict=True):
        old.replace_all_uses_with(new)
    variadic.erase([op])


def _is_training(op: PaddleOp) -> bool:
    is_norm = op.name.endswith(".batch_norm_") and op.has_signature
    flags = ("is_test", "use_global_stats", "trainable_statistics")
    return is_norm and not uses_stored_statistics(**{key: op.attributes[key] for key in flags})

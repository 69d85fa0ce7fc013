"""What a profile says of a launch: where it comes from, and how much arithmetic it stands for."""

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.ir.locations import layers, source_ops
from paddle_mlir.plan.steps import Origin
from paddle_mlir.prims.kernels import Equation, KernelFunction


def origin(call: ir.Operation, body: KernelFunction | None = None) -> Origin:
    operations = sum(map(_operations, body.ops)) if body else 0
    return Origin(tuple(source_ops(call.location)), tuple(layers(call.location)), operations)


def _operations(op: Equation) -> Dim:
    """A multiply-add counts as two, and any other function of numbers as one."""
    match op.primitive:
        case prims.Conv(window=window, groups=groups):
            depth = op.operand_types[0].shape[-1] // groups
            return 2 * op.type.size * dims.product(window) * depth
        case prims.Winograd(window=window):
            return 2 * op.type.size * dims.product(window) * op.operand_types[0].shape[-1]
        case prims.Contract():
            return 2 * op.type.size * op.operand_types[0].shape[-1]
        case prims.ReduceWindow(window=window):
            return op.type.size * dims.product(window)
        case prims.Reduce() | prims.Scan() | prims.Elementwise():
            return op.operand_types[0].size
    return 0

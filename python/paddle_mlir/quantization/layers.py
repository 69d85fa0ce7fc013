"""Find the layers that can be quantised, and the values at which to measure the error."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import FLOAT32, INT8, INT16, UINT8, Array
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name, stored_name
from paddle_mlir.ir.paddle.types import DenseTensorType, Type
from paddle_mlir.ir.program import Program, entry_block, is_used, operations, producer, with_nested
from paddle_mlir.ops.images import CHANNELS_LAST
from paddle_mlir.passes.prim.integer_products import is_faster
from paddle_mlir.prims import Conv
from paddle_mlir.target import Cpu
from paddle_mlir.target.micro_kernels import integer_kernel

_CONVOLUTIONS = ("pd_op.conv2d", "pd_op.depthwise_conv2d", "pd_op.conv3d")
_SIZES_ONLY = ("pd_op.shape", "pd_op.shape64", "pd_op.numel")


@dataclass(frozen=True)
class Layer:
    """A convolution or a matmul whose second operand is a parameter."""

    op: PaddleOp
    name: str
    weight: Array

    @property
    def is_conv(self) -> bool:
        return self.op.name in _CONVOLUTIONS

    @property
    def column_axis(self) -> int:
        """The axis of the weight along which the outputs lie. The depth is the other of 0 and 1."""
        return 0 if self.is_conv or self.op["transpose_y"] else 1

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be quantised, whatever its inputs are."""
        if self.op.operation.parent.name != "func.func":
            return "it lies in a branch or a loop"
        if self.is_conv and self.op["groups"] != 1:
            return "it is a depthwise or grouped convolution"
        return None if np.isfinite(self.weight).all() else "its weights are not finite"

    def is_faster_in_int8(self, cpu: Cpu, is_signed: bool) -> bool:
        outputs, depth, *window = np.moveaxis(self.weight, self.column_axis, 0).shape
        encodings, conv, result = [INT8, INT16, UINT8], None, dense_type(self.op.results[0])
        assert result is not None
        shape = [dims.symbol("s0") if size < 0 else size for size in result.dims]
        if self.is_conv:
            if is_signed and (any(self.op["paddings"]) or self.op["padding_algorithm"] == "SAME"):
                encodings.remove(UINT8)
            if self.op["data_format"] not in CHANNELS_LAST:
                shape.append(shape.pop(1))
            steps, margins = (self.op["strides"], self.op["dilations"]), (0,) * len(window)
            conv = Conv(tuple(window), tuple(steps[0]), tuple(steps[1]), margins, margins, groups=1)
        speed = max(integer_kernel(cpu, each, small_pairs=True).speed for each in encodings)
        return is_faster(cpu, speed, conv, (*window, depth, outputs), tuple(shape))


def layers(program: Program) -> list[Layer]:
    """In the order of the program. Weights that it changes are left out."""
    everything = list(with_nested(operations(entry_block(program.main()))))
    changing = {None, *map(stored_name, everything)}
    found = []
    for op in filter(None, map(PaddleOp.of, everything)):
        if op.name not in (*_CONVOLUTIONS, "pd_op.matmul") or op.is_kernel:
            continue
        name = parameter_name(producer(op.operands[1]))
        if name in changing or name not in program.parameters:
            continue
        weight = np.asarray(program.parameters[name])
        if (
            weight.dtype == FLOAT32
            and weight.size
            and (op.name in _CONVOLUTIONS or weight.ndim == 2)
        ):
            found.append(Layer(op, name, weight))
    return found


def dense_type(value: ir.Value) -> DenseTensorType | None:
    type = Type.from_mlir(value.type)
    return type if isinstance(type, DenseTensorType) else None


def smooth_results(program: Program, sources: list[Layer]) -> list[ir.Value]:
    """The last floats that depend on these layers: outputs, or operands of a choice such as NMS.

    After an argmax or a sort, a small change in a score gives quite another result.
    """
    smooth = {each.op.results[0] for each in sources}
    chosen: set[ir.Value] = set()
    ends: list[ir.Value] = []
    for op in operations(entry_block(program.main())):
        paddle, read = PaddleOp.of(op), list(_reads(op))
        if paddle and paddle.name in _SIZES_ONLY:
            continue
        results = list(filter(is_used, op.results))
        is_output = op.name in ("func.return", "pir.shadow_output") or (
            paddle and paddle.name == ops.FETCH
        )
        is_choice = len(op.regions) or chosen.intersection(read) or any(map(_is_discrete, results))
        if is_output or is_choice or (paddle and "nms" in paddle.name):
            ends += (each for each in read if each in smooth and dense_type(each))
            if not (smooth.isdisjoint(read) and chosen.isdisjoint(read)):
                chosen.update(results)
        elif smooth.intersection(read):
            smooth.update(results)
    return list(dict.fromkeys(ends))


def _reads(op: ir.Operation) -> Iterator[ir.Value]:
    return (operand for inner in with_nested([op]) for operand in inner.operands)


def _is_discrete(value: ir.Value) -> bool:
    return (type := dense_type(value)) is not None and np.dtype(type.dtype).kind in "biu"

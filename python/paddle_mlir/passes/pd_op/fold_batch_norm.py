"""Fold a batch norm into the convolution before it."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.functions import op_function
from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name
from paddle_mlir.ir.program import Program, attributes, is_used, producer
from paddle_mlir.ops.images import CHANNELS_LAST
from paddle_mlir.ops.normalization import uses_stored_statistics
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.pd_op.functionalize import Functionalize
from paddle_mlir.passes.rewriting import pattern, rewrite_once

_CONVOLUTIONS = ("pd_op.conv2d", "pd_op.depthwise_conv2d", "pd_op.conv3d")
_TRANSPOSED = (
    "pd_op.conv2d_transpose",
    "pd_op.depthwise_conv2d_transpose",
    "pd_op.conv3d_transpose",
)

_add, _subtract, _multiply, _divide, _sqrt, _scale, _reshape = (
    op_function(ops.signatures()[f"pd_op.{name}"])
    for name in ("add", "subtract", "multiply", "divide", "sqrt", "scale", "reshape")
)


@dataclass(frozen=True)
class FoldBatchNorm(FunctionPass):
    """Turn batch_norm(conv(x, w) + b) into conv(x, w') + b', where w' and b' come from weights.

    It runs pd-functionalize first.
    """

    name: ClassVar[str] = "pd-fold-conv-bn"

    def apply(self, program: Program) -> None:
        Functionalize().apply(program)
        super().apply(program)

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        rewrite_once(function, program, [_fold_into_convolution])


@pattern("pd_op.batch_norm")
def _fold_into_convolution(norm: PaddleOp) -> ir.Value | None:
    match = None if norm.is_kernel else _match(norm)
    return None if match is None else _fold(norm, *match)


def _only_feeding(value: ir.Value, *names: str) -> PaddleOp | None:
    op = PaddleOp.defining(value, *names, single_use=True)
    return op if op and op.has_signature and not op.is_kernel else None


def _is_weight(value: ir.Value) -> bool:
    op = producer(value)
    if op is not None and op.name == "pd_op.reshape":
        return _is_weight(op.operands[0]) and types.dense(value.type).has_static_shape
    return parameter_name(op) is not None


def _match(norm: PaddleOp) -> tuple[PaddleOp, ir.Value | None] | None:
    """The convolution, and the bias that is added between the two."""
    x, *statistics = norm.operands
    flags = {
        key: norm.attributes[key] for key in ("is_test", "use_global_stats", "trainable_statistics")
    }
    if not uses_stored_statistics(**flags) or any(map(is_used, norm.results[1:])):
        return None
    bias = None
    if (add := _only_feeding(x, "pd_op.add")) and _is_weight(add["y"]):
        x, bias = add.operands
    if (conv := _only_feeding(x, *_CONVOLUTIONS, *_TRANSPOSED)) is None:
        return None
    weights = [conv["filter"], *statistics]
    if not all(map(_is_weight, weights)):
        return None
    if _is_channels_last(conv) != _is_channels_last(norm):
        return None
    if len({types.dtype_of(each.type) for each in weights}) > 1:
        return None
    filter, *vectors = (types.dense(each.type).shape for each in weights)
    groups = conv.attributes["groups"]
    if len(filter) not in (4, 5) or groups < 1 or filter[0] % groups:
        return None
    channels = filter[0] if conv.name in _CONVOLUTIONS else filter[1] * groups
    per_channel = _along_channels(norm, channels, len(filter))
    is_per_channel = bias is None or types.dense(bias.type).shape == per_channel
    return (conv, bias) if is_per_channel and vectors == [[channels]] * 4 else None


def _is_channels_last(op: PaddleOp) -> bool:
    return op.attributes["data_format"] in CHANNELS_LAST


def _along_channels(norm: PaddleOp, channels: int, rank: int) -> list[int]:
    ones = [1] * (rank - 2)
    return [1, *ones, channels] if _is_channels_last(norm) else [1, channels, *ones]


def _fold(norm: PaddleOp, conv: PaddleOp, bias: ir.Value | None) -> ir.Value:
    _, mean, variance, scale, shift = norm.operands
    x, filter, *rest = conv.operands
    (channels,), shape = types.dense(mean.type).shape, types.dense(filter.type).shape
    ones = [1] * len(shape[2:])
    gain = _divide(scale, _sqrt(_scale(variance, 1.0, bias=norm["epsilon"])))
    if bias is not None:
        mean = _subtract(mean, _reshape(bias, [channels]))
    shift = _subtract(shift, _multiply(mean, gain))
    if conv.name in _CONVOLUTIONS:
        filter = _multiply(filter, _reshape(gain, [channels, 1, *ones]))
    else:
        # A transposed filter is [in, out / groups, *window].
        groups = conv.attributes["groups"]
        grouped = _reshape(filter, [groups, shape[0] // groups, *shape[1:]])
        scaled = _multiply(grouped, _reshape(gain, [groups, 1, shape[1], *ones]))
        filter = _reshape(scaled, shape)
    with conv.operation.location:
        (out,) = variadic.create(
            conv.name, [x, filter, *rest], [norm.results[0].type], attributes(conv.operation)
        )
    return _add(out, _reshape(shift, _along_channels(norm, channels, len(shape))))

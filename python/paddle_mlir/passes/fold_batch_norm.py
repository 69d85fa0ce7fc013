"""Fold a batch norm into the convolution before it."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.functions import op_function
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.aliases import Aliases
from paddle_mlir.ir.paddle_ops import PaddleOp, parameter_name
from paddle_mlir.ir.program import Program, attributes, body, is_used, producer, walk
from paddle_mlir.ops.normalization import uses_stored_statistics
from paddle_mlir.passes.base import FunctionPass
from paddle_mlir.passes.dead_code import remove_dead_ops

_CONVOLUTIONS = ("pd_op.conv2d", "pd_op.depthwise_conv2d")
_TRANSPOSED = ("pd_op.conv2d_transpose", "pd_op.depthwise_conv2d_transpose")

_add, _subtract, _multiply, _divide, _sqrt, _scale, _reshape = (
    op_function(ops.signatures()[f"pd_op.{name}"])
    for name in ("add", "subtract", "multiply", "divide", "sqrt", "scale", "reshape")
)


@dataclass(frozen=True)
class FoldBatchNorm(FunctionPass):
    """Turn batch_norm(conv(x, w) + b) into conv(x, w') + b', where w' and b' come from weights."""

    name: ClassVar[str] = "pd-fold-conv-bn"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        aliases = Aliases(body(function))
        for op in walk(body(function)):
            if op.name in ("pd_op.batch_norm", "pd_op.batch_norm_"):
                norm = PaddleOp(op, op.name)
                if match := _match(norm, aliases):
                    with ir.InsertionPoint(op), op.location:
                        norm.results[0].replace_all_uses_with(_fold(norm, *match))
        remove_dead_ops(function)


def _only_feeding(value: ir.Value) -> PaddleOp | None:
    """The op that defines a value with just one use."""
    op = PaddleOp.defining(value)
    return op if op and op.operation.name == op.name and len(list(value.uses)) == 1 else None


def _is_weight(value: ir.Value, aliases: Aliases) -> bool:
    op = producer(value)
    if op is None or aliases.may_change(value):
        return False
    if op.name == "pd_op.reshape":
        return _is_weight(op.operands[0], aliases) and types.dense(value.type).has_static_shape
    return parameter_name(op) is not None


def _match(norm: PaddleOp, aliases: Aliases) -> tuple[PaddleOp, ir.Value | None] | None:
    """The convolution, and the bias that is added between the two."""
    x, *statistics = norm.operands
    flags = {
        key: norm.attributes[key] for key in ("is_test", "use_global_stats", "trainable_statistics")
    }
    if not uses_stored_statistics(**flags) or any(map(is_used, norm.results[1:])):
        return None
    conv, bias = _only_feeding(x), None
    if conv and conv.name == "pd_op.add" and _is_weight(conv.operands[1], aliases):
        x, bias = conv.operands
        conv = _only_feeding(x)
    if not conv or conv.name not in (*_CONVOLUTIONS, *_TRANSPOSED):
        return None
    # The new convolution stands where the batch norm did, so its input must not change in between.
    image, weights = conv.operands[0], [conv.operands[1], *statistics]
    if aliases.may_change(image) or not all(_is_weight(each, aliases) for each in weights):
        return None
    if conv.attributes["data_format"] != norm.attributes["data_format"]:
        return None
    if len({types.dtype_of(each.type) for each in weights}) > 1:
        return None
    filter, *vectors = (types.dense(each.type).shape for each in weights)
    groups = conv.attributes["groups"]
    if len(filter) != 4 or groups < 1 or filter[0] % groups:
        return None
    channels = filter[0] if conv.name in _CONVOLUTIONS else filter[1] * groups
    is_per_channel = bias is None or types.dense(bias.type).shape == _along_channels(norm, channels)
    return (conv, bias) if is_per_channel and vectors == [[channels]] * 4 else None


def _along_channels(norm: PaddleOp, channels: int) -> list[int]:
    return [1, 1, 1, channels] if norm.attributes["data_format"] == "NHWC" else [1, channels, 1, 1]


def _fold(norm: PaddleOp, conv: PaddleOp, bias: ir.Value | None) -> ir.Value:
    _, mean, variance, scale, shift = norm.operands
    x, filter, *rest = conv.operands
    (channels,), shape = types.dense(mean.type).shape, types.dense(filter.type).shape
    gain = _divide(scale, _sqrt(_scale(variance, 1.0, bias=norm["epsilon"])))
    if bias is not None:
        mean = _subtract(mean, _reshape(bias, [channels]))
    shift = _subtract(shift, _multiply(mean, gain))
    if conv.name in _CONVOLUTIONS:
        filter = _multiply(filter, _reshape(gain, [channels, 1, 1, 1]))
    else:
        # A transposed filter is [in, out / groups, height, width].
        groups = conv.attributes["groups"]
        grouped = _reshape(filter, [groups, shape[0] // groups, *shape[1:]])
        scaled = _multiply(grouped, _reshape(gain, [groups, 1, shape[1], 1, 1]))
        filter = _reshape(scaled, shape)
    with conv.operation.location:
        (out,) = variadic.create(
            conv.name, [x, filter, *rest], [norm.results[0].type], attributes(conv.operation)
        )
    return _add(out, _reshape(shift, _along_channels(norm, channels)))

"""The ops of oneDNN's dialect, into which `paddle.inference` rewrites a program.

Most are twins of plain ops, and share their definitions. Any may have attributes that fuse more
work after it, which mean the same in all.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import FLOAT32, is_float, is_half, named
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops import activation, convolution, matmul
from paddle_mlir.ops.arguments import Ints, Traced, normalize_axis, one_of
from paddle_mlir.ops.images import CHANNELS_LAST
from paddle_mlir.ops.manipulation import reshape, squeeze, transpose, unsqueeze
from paddle_mlir.ops.registry import Definition, defines, op, op_named
from paddle_mlir.prims import Tensor, require

# Each takes x, `fuse_alpha` and `fuse_beta`. Some names are one function with other numbers.
_ACTIVATIONS: dict[str, Callable[[Tensor, float, float], Tensor]] = {
    "": lambda x, a, b: x,
    "abs": lambda x, a, b: prims.absolute(x),
    "clip": prims.clamp,
    "gelu": lambda x, a, b: activation.gelu(x, approximate=False),
    "gelu_erf": lambda x, a, b: activation.gelu(x, approximate=False),
    "gelu_tanh": lambda x, a, b: activation.gelu(x, approximate=True),
    "hard_sigmoid": lambda x, a, b: activation.hardsigmoid(x, slope=a, offset=b),
    "hard_swish": lambda x, a, b: x * activation.hardsigmoid(x, slope=a, offset=b),
    "leaky_relu": lambda x, a, b: activation.leaky_relu(x, negative_slope=a),
    "mish": lambda x, a, b: x * prims.tanh(activation.softplus(x, beta=1, threshold=20)),
    "relu": lambda x, a, b: activation.leaky_relu(x, negative_slope=a) if a else activation.relu(x),
    "relu6": prims.clamp,
    "sigmoid": lambda x, a, b: activation.sigmoid(x),
    "sqrt": lambda x, a, b: prims.sqrt(x),
    "swish": lambda x, a, b: x * activation.sigmoid(x * a),
    "tanh": lambda x, a, b: prims.tanh(x),
}

# The values that ask for nothing. Any other asks for quantised arithmetic.
_UNQUANTISED: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("mkldnn_data_type", "onednn_data_type"), ("", "float32", "bfloat16")),
    **dict.fromkeys(("scale", "scale_in", "scale_x", "scale_y", "scale_out"), (1,)),
    "scale_in_eltwise": (0, 1),
    "scale_weights": ((), (1,)),
    "shift": (0,),
    "use_quantizer": (False,),
}
# The same for what the plain twin has no attribute for, and no pass of Paddle's sets.
_UNSET: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("fuse_relu", "fuse_relu_before_depthwise_conv", "use_addto"), (False,)),
    "fuse_residual_connection": (False,),
    "threshold": (6,),
    "beta": (1,),
}


@defines("onednn_op")
class OneDnnDefinition(Definition):
    def __call__(self, operands: Sequence[Traced], attributes: Mapping[str, Any]) -> list[Traced]:
        extras = {key: value for key, value in attributes.items() if key not in self.parameters[1]}
        self._check(operands, extras)
        first = operands[0] if operands else None
        # An op on bfloat16 may keep its weights, and give its result, in float32.
        is_mixed = (
            isinstance(first, Tensor) and is_half(first.dtype) and "force_fp32_output" in extras
        )
        if is_mixed:
            operands = [prims.widened(x) if isinstance(x, Tensor) else x for x in operands]
        out, *others = super().__call__(operands, attributes)
        if isinstance(out, Tensor):
            dtype = first.dtype if is_mixed and isinstance(first, Tensor) else out.dtype
            out = _fused_after(out, extras)
            out = prims.convert(out, FLOAT32 if extras.get("force_fp32_output") else dtype)
        return [out, *others]

    def _check(self, operands: Sequence[Traced], extras: Mapping[str, Any]) -> None:
        for name, value in extras.items():
            if value not in _UNQUANTISED.get(name, (value,)):
                raise UnsupportedError(f"{name} is {value!r}, but quantised ops are not supported")
            if value not in _UNSET.get(name, (value,)):
                raise UnsupportedError(f"{name} is {value!r}, which is not supported")
        may_scale = not extras.keys().isdisjoint({"force_fp32_output", "fuse_activation"})
        if may_scale and isinstance(x := operands[0], Tensor) and not is_float(x.dtype):
            raise UnsupportedError(f"its input is {x.dtype}, but quantised ops are not supported")


def _fused_after(x: Tensor, extras: Mapping[str, Any]) -> Tensor:
    name = "relu" if extras.get("fuse_with_relu") else extras.get("fuse_activation", "")
    if name:
        function = _ACTIVATIONS[one_of("fuse_activation", name, *_ACTIVATIONS)]
        x = function(prims.widened(x), extras.get("fuse_alpha", 0), extras.get("fuse_beta", 0))
    if (scale := extras.get("fused_output_scale", 1)) != 1:
        x = prims.widened(x) * scale
    if axes := extras.get("fused_unsqueeze2_axes"):
        # Unlike those of unsqueeze, these all count in the result.
        return unsqueeze(x, tuple(sorted(normalize_axis(a, x.rank + len(axes)) for a in axes)))
    return reshape(x, shape) if (shape := extras.get("fused_reshape2_shape")) else x


@op
def onednn_to_paddle_layout(x: Tensor) -> Tensor:
    return x


@op_named("onednn_op.quantize")
def quantize(input: Tensor, *, bfloat16: bool) -> Tensor:
    if not bfloat16:
        raise UnsupportedError("bfloat16 is false, but quantised ops are not supported")
    return prims.convert(input, named("bfloat16"))


@op_named("onednn_op.dequantize")
def dequantize(input: Tensor) -> Tensor:
    if not is_float(input.dtype):
        raise UnsupportedError(f"its input is {input.dtype}, but quantised ops are not supported")
    return prims.convert(input, FLOAT32)


def _biased(image: Tensor, bias: Tensor | None, data_format: str) -> Tensor:
    if bias is None:
        return image
    if data_format in CHANNELS_LAST:
        return image + prims.reshape(bias, image.shape[-1:])
    return image + prims.reshape(bias, (image.shape[1], *[1] * (image.rank - 2)))


@op_named("onednn_op.fused_conv2d", "onednn_op.fused_conv3d")
def fused_conv(
    input: Tensor,
    filter: Tensor,
    bias: Tensor | None,
    residual_param: Tensor | None,
    *,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
    fuse_residual_connection: bool,
) -> Tensor:
    out = convolution.conv(
        input,
        filter,
        strides=strides,
        paddings=paddings,
        padding_algorithm=padding_algorithm,
        dilations=dilations,
        groups=groups,
        data_format=data_format,
    )
    out = _biased(out, bias, data_format)
    return out + residual_param if fuse_residual_connection and residual_param else out


@op_named("onednn_op.conv2d_transpose_bias")
def conv2d_transpose_bias(
    x: Tensor,
    filter: Tensor,
    bias: Tensor | None,
    output_size: Shape,
    *,
    strides: Ints,
    paddings: Ints,
    output_padding: Ints,
    padding_algorithm: str,
    groups: int,
    dilations: Ints,
    data_format: str,
) -> Tensor:
    out = convolution.conv2d_transpose(
        x,
        filter,
        output_size,
        strides=strides,
        paddings=paddings,
        output_padding=output_padding,
        padding_algorithm=padding_algorithm,
        groups=groups,
        dilations=dilations,
        data_format=data_format,
    )
    return _biased(out, bias, data_format)


@op
def fc(
    input: Tensor,
    w: Tensor,
    bias: Tensor | None,
    *,
    in_num_col_dims: int,
    activation_type: str,
    padding_weights: bool,
) -> Tensor:
    require(w.rank == 2, f"the weights must be a matrix, not {w.type}")
    require(0 < in_num_col_dims < input.rank, f"in_num_col_dims does not suit {input.type}")
    if padding_weights:
        # Paddle has added four rows and four columns, for the sake of the cache.
        for axis in (0, 1):
            require(Condition(w.shape[axis], ">=", 4), f"{w.type} has no padding")
            w = prims.take_range(w, axis, 0, w.shape[axis] - 4)
    rows, columns = input.shape[:in_num_col_dims], input.shape[in_num_col_dims:]
    out = prims.contract(prims.reshape(input, (*rows, dims.product(columns))), w)
    out = out if bias is None else out + prims.reshape(bias, w.shape[1:])
    return activation.relu(out) if one_of("activation_type", activation_type, "", "relu") else out


@op_named("onednn_op.fused_matmul")
def fused_matmul(
    x: Tensor,
    y: Tensor,
    residual_data: Tensor | None,
    *,
    trans_x: bool,
    trans_y: bool,
    matmul_alpha: float,
    fused_reshape_x: Ints,
    fused_transpose_x: Ints,
    fused_reshape_y: Ints,
    fused_transpose_y: Ints,
    fused_reshape_out: Ints,
    fused_transpose_out: Ints,
) -> Tensor:
    if fused_reshape_x and fused_transpose_x:
        x = transpose(reshape(x, fused_reshape_x), perm=fused_transpose_x)
    if fused_reshape_y and fused_transpose_y:
        y = transpose(reshape(y, fused_reshape_y), perm=fused_transpose_y)
    out = matmul.matmul(x, y, transpose_x=trans_x, transpose_y=trans_y)
    out = out if matmul_alpha == 1 else out * matmul_alpha
    out = out if residual_data is None else out + residual_data
    if fused_reshape_out and fused_transpose_out:
        out = reshape(transpose(out, perm=fused_transpose_out), fused_reshape_out)
    return out


def _fused_elementwise(function: str) -> Callable[..., Tensor]:
    def define(x: Tensor, y: Tensor, *, axis: int) -> Tensor:
        if axis != -1:
            # The operand with fewer axes starts at this one of the other.
            spare = abs(x.rank - y.rank)
            require(0 <= axis <= spare, f"axis {axis} does not suit {x.type} and {y.type}")
            rank, ones = min(x.rank, y.rank), (1,) * (spare - axis)
            x, y = (prims.reshape(z, z.shape + ones) if z.rank == rank else z for z in (x, y))
        return prims.apply(function, x, y)

    return define


op_named("onednn_op.fused_elementwise_add")(_fused_elementwise("add"))
op_named("onednn_op.fused_elementwise_sub")(_fused_elementwise("subtract"))
op_named("onednn_op.fused_elementwise_mul")(_fused_elementwise("multiply"))
op_named("onednn_op.fused_elementwise_div")(_fused_elementwise("divide"))


@op_named("onednn_op.fused_softplus")
def fused_softplus(x: Tensor, *, beta: float, threshold: float) -> Tensor:
    return activation.softplus(x, beta=beta, threshold=threshold)


@op_named("onednn_op.fused_transpose")
def fused_transpose(
    x: Tensor, *, axis: Ints, fused_squeeze2_axes: Ints, output_data_type: str
) -> Tensor:
    if output_data_type not in ("", "fp32", "bf16"):
        raise UnsupportedError(
            f"output_data_type is {output_data_type!r}, but quantised ops are not supported"
        )
    x = transpose(squeeze(x, fused_squeeze2_axes) if fused_squeeze2_axes else x, perm=axis)
    if not output_data_type:
        return x
    return prims.convert(x, FLOAT32 if output_data_type == "fp32" else named("bfloat16"))

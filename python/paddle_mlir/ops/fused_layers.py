"""The ops that Paddle's passes for the CPU make of several others."""

from collections.abc import Sequence

from paddle_mlir import prims
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.activation import gelu, relu, sigmoid
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.manipulation import drop_axes, flat
from paddle_mlir.ops.matmul import matmul
from paddle_mlir.ops.normalization import softmax
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require

_COMBINERS = {"elementwise_add": "add", "elementwise_mul": "multiply"}


def _clamped_sigmoid(x: Tensor) -> Tensor:
    """The fused kernels keep the exponent within these bounds."""
    return sigmoid(prims.clamp(x, -40, 13))


def _activated(name: str, x: Tensor, scale: float) -> Tensor:
    match one_of("the activation", name, "scale", "relu", "tanh", "sigmoid", "gelu"):
        case "scale":
            return x * scale
        case "relu":
            return relu(x)
        case "tanh":
            return 2 * _clamped_sigmoid(2 * x) - 1
        case "sigmoid":
            return _clamped_sigmoid(x)
    return gelu(x, approximate=True)


def _aligned(x: Tensor, rank: int, axis: int) -> Tensor:
    """With its first axis at `axis` of so many. Trailing axes of size 1 need not fit."""
    if axis == -1 or x.rank == rank:
        return x
    shape = x.shape
    while shape and shape[-1] == 1:
        shape = shape[:-1]
    require(0 <= axis <= rank - len(shape), f"{x.type} does not fit from axis {axis} on")
    return prims.reshape(x, (*shape, *[1] * (rank - axis - len(shape))))


@op_named("fused_elemwise_activation", "fused_elemwise_add_activation")
def fused_elemwise_activation(
    x: Tensor, y: Tensor, *, functor_list: Sequence[str], axis: int, scale: float
) -> tuple[Tensor, Tensor]:
    """`outer(inner(x, y))` or `outer(x, inner(y))`, and what the inner function gives."""
    require(len(functor_list) == 2, f"functor_list must name two functions, not {functor_list}")
    outer, inner = (name.removesuffix("_grad") for name in functor_list)

    def combined(name: str, other: Tensor) -> Tensor:
        rank = max(x.rank, other.rank)
        combiner = _COMBINERS[one_of("the binary function", name, *_COMBINERS)]
        return prims.apply(combiner, _aligned(x, rank, axis), _aligned(other, rank, axis))

    if outer in _COMBINERS:
        intermediate = _activated(inner, y, scale)
        return combined(outer, intermediate), intermediate
    intermediate = combined(inner, y)
    return _activated(outer, intermediate, scale), intermediate


def _product(x: Tensor, y: Tensor) -> Tensor:
    require(x.rank == y.rank == 2, f"{x.type} and {y.type} must be matrices")
    return matmul(x, y, transpose_x=False, transpose_y=False)


@op
def fusion_repeated_fc_relu(
    x: Tensor, w: list[Tensor], bias: list[Tensor]
) -> tuple[list[Tensor], Tensor]:
    require(len(w) == len(bias), "each weight must have a bias")
    layers = []
    for matrix, offsets in zip(w, bias, strict=True):
        x = _product(x, matrix)
        message = f"the bias {offsets.type} does not suit {matrix.type}"
        require(Condition(offsets.type.size, "==", x.shape[1]), message)
        x = relu(x + flat(offsets))
        layers.append(x)
    return layers[:-1], x


@op
def fusion_squared_mat_sub(x: Tensor, y: Tensor, *, scalar: float) -> tuple[Tensor, ...]:
    product = _product(x, y)
    squared_x, squared_y, squared_xy = x * x, y * y, product * product
    return squared_x, squared_y, squared_xy, (squared_xy - _product(squared_x, squared_y)) * scalar


@op
def self_dp_attention(x: Tensor, *, alpha: float) -> Tensor:
    """The axes of `x` are the batch, the tokens, query or key or value, the heads and a head."""
    require(x.rank == 5, f"{x.type} must have five axes")
    require(Condition(x.shape[2], "==", 3), f"axis 2 of {x.type} must have the size 3")
    heads_first = (0, 2, 1, 3)
    query, key, value = (
        prims.transpose(drop_axes(prims.take_range(x, 2, at, 1), (2,)), heads_first)
        for at in range(3)
    )
    weights = softmax(matmul(query, key, transpose_x=False, transpose_y=True) * alpha, axis=-1)
    out = matmul(weights, value, transpose_x=False, transpose_y=False)
    return prims.transpose(out, heads_first)

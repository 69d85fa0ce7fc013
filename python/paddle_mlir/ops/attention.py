"""The fused ops of transformers: attention, position encodings, masked softmax and norms."""

import math

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import FLOAT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import normalize_axis
from paddle_mlir.ops.arithmetic import cos, past_diagonal, sin
from paddle_mlir.ops.matmul import transposed
from paddle_mlir.ops.normalization import layer_norm, softmax, softmax_grad
from paddle_mlir.ops.reduction import average
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp


@op
def add_position_encoding(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    require(x.rank == 3, f"it takes a batch of sequences of vectors, not {x.type}")
    _, length, width = x.shape
    require(Condition(width % 2, "==", 0), f"the vectors of {x.type} must have an even size")
    shape = (length, width // 2)
    position, feature = (prims.iota(shape, each, FLOAT64) for each in dims.indices(shape))
    last = prims.scalar(width // 2 - 1, FLOAT64)
    angle = position / prims.apply("power", 10000, prims.select(last > 0, feature / last, 1))
    encoding = prims.concatenate([sin(angle), cos(angle)], 1)
    return x * alpha + prims.reshape(prims.convert(encoding * beta, x.dtype), (length, width))


@op
def fused_softmax_mask(x: Tensor, mask: Tensor) -> Tensor:
    return softmax(x + prims.convert(mask, x.dtype), axis=-1)


@op
def fused_softmax_mask_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return softmax_grad(out, out_grad, axis=-1)


@op
def fused_softmax_mask_upper_triangle(X: Tensor) -> Tensor:
    is_hidden = past_diagonal(X) > 0
    return prims.select(is_hidden, 0, softmax(prims.select(is_hidden, -math.inf, X), axis=-1))


@op
def fused_softmax_mask_upper_triangle_grad(Out: Tensor, Out_grad: Tensor) -> Tensor:
    return softmax_grad(Out, Out_grad, axis=-1)


@op
def flash_attn(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    fixed_seed_offset: Tensor | None,
    attn_mask: Tensor | None,
    *,
    dropout: float,
    causal: bool,
    is_test: bool,
) -> Tensor:
    """The axes are the batch, the tokens, the heads and a head. Heads may share keys and values."""
    if dropout and not is_test:
        raise UnsupportedError("dropout in training is not supported")
    require(q.rank == k.rank == v.rank == 4, f"{q.type}, {k.type} and {v.type} need four axes")
    heads, shared = q.shape[2], k.shape[2]
    message = f"the heads of {k.type} must each serve as many of those of {q.type}"
    require(Condition(shared, ">=", 1), message)
    require(Condition(heads % shared, "==", 0), message)
    prims.unify(k.shape[:3], v.shape[:3], f"{k.type} and {v.type} must have the same tokens")

    def heads_first(x: Tensor) -> Tensor:
        (batch, length, _, size), group = x.shape, heads // x.shape[2]
        shape = (batch, heads, length, size)
        return prims.reindex(prims.widened(x), shape, lambda b, h, t, n: (b, t, h // group, n))

    scores = prims.contract(heads_first(q), transposed(heads_first(k)))
    scores = scores * (1 / prims.sqrt(prims.scalar(q.shape[3], scores.dtype)))
    if attn_mask is not None:
        scores = scores + prims.convert(attn_mask, scores.dtype)
    if causal:
        # Paddle's kernels do not agree on where the diagonal lies in any other case.
        message = f"causal attention needs as many tokens in {q.type} as in {k.type}"
        require(Condition(q.shape[1], "==", k.shape[1]), message)
        scores = prims.select(past_diagonal(scores) > 0, -math.inf, scores)
    out = prims.contract(softmax(scores, axis=-1), heads_first(v))
    return prims.convert(prims.transpose(out, (0, 2, 1, 3)), q.dtype)


@op
def flash_attn_grad(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    out: Tensor,
    softmax_lse: Tensor | None,
    seed_offset: Tensor | None,
    attn_mask: Tensor | None,
    out_grad: Tensor,
    *,
    dropout: float,
    causal: bool,
) -> tuple[Tensor, ...]:
    def attend(q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
        return [flash_attn(q, k, v, None, attn_mask, dropout=dropout, causal=causal, is_test=False)]

    return tuple(vjp(attend, [q, k, v], [out_grad]))


def _require_floats(quant_scale: float) -> None:
    if quant_scale > 0:
        raise UnsupportedError("quantised results, for a positive quant_scale, are not supported")


def _plus_vector(x: Tensor, vector: Tensor | None, begin: int) -> Tensor:
    return x if vector is None else x + prims.reshape(vector, x.shape[begin:])


@op
def fused_rms_norm_quant(
    x: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    norm_weight: Tensor,
    norm_bias: Tensor | None,
    *,
    epsilon: float,
    begin_norm_axis: int,
    quant_scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    _require_floats(quant_scale)
    begin = normalize_axis(begin_norm_axis, x.rank)
    # As in Paddle, the bias counts only beside a residual.
    total = x if residual is None else _plus_vector(x + residual, bias, begin)
    gain = 1 / prims.sqrt(average(total * total, tuple(range(begin, x.rank))) + epsilon)
    out = _plus_vector(total * gain * prims.reshape(norm_weight, x.shape[begin:]), norm_bias, begin)
    return out, total, prims.reshape(gain, x.shape[:begin])


@op
def fused_bias_residual_layernorm(
    x: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    norm_weight: Tensor | None,
    norm_bias: Tensor | None,
    *,
    epsilon: float,
    residual_alpha: float,
    begin_norm_axis: int,
    quant_scale: float,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """With neither a norm_weight nor a norm_bias, it only adds."""
    _require_floats(quant_scale)
    begin = normalize_axis(begin_norm_axis, x.rank)
    only_adds = norm_weight is None and norm_bias is None
    total = x if residual is None else x + residual * residual_alpha
    if residual is not None or only_adds:
        total = _plus_vector(total, bias, begin)
    out, *statistics = layer_norm(
        total, norm_weight, norm_bias, epsilon=epsilon, begin_norm_axis=begin
    )
    mean, variance = (prims.reshape(each, (each.type.size,)) for each in statistics)
    # What Paddle calls the variance is the reciprocal of the deviation.
    return total if only_adds else out, total, mean, 1 / prims.sqrt(variance + epsilon)

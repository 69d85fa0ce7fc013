from gradient_cases import IMAGE, M, Positive, V, constant, each
from paddle_mlir import pd_op as op

# With this many bits, the straight-through estimate is the true gradient.
FINE = {"bit_length": 53, "round_type": 0}

UNQUANTIZED = {"quant_scale": -1, "quant_round_type": 0, "quant_max_bound": 0, "quant_min_bound": 0}
UNIT = Positive(M)

CASES = {
    "transcendental": {
        **each("tan asin acos atanh log2 log10 log1p", UNIT),
        **each("expm1 atan sinh cosh asinh", M),
        **each("atan2", M, M),
        "acosh": (lambda x: op.acosh(op.reciprocal(x)), UNIT),
    },
    "special": {
        **each("lgamma gammaln digamma i0 i0e i1 i1e", M),
        **each("erfinv", UNIT),
        **each("polygamma", UNIT, n=2),
        "gammaincc": (
            lambda y: op.gammaincc(constant([0.3, 1, 2, 5, 12], "float64"), op.exp(y)),
            V,
        ),
    },
    "shrinking": {
        **each("logsigmoid softsign tanh_shrink", M),
        **each("celu", M, alpha=0.7),
        **each("selu", M, scale=1.5, alpha=0.75),
        **each("hardshrink softshrink soft_relu", M, threshold=0.8),
        **each("hardtanh", M, t_min=-1, t_max=0.5),
        **each("thresholded_relu", M, threshold=0.5, value=2),
        **each("stanh", M, scale_a=0.6, scale_b=1.7),
        **each("logit", UNIT, eps=0.3),
        **each("rrelu", M, lower=0.1, upper=0.3, is_test=True),
    },
    "rescaling": {
        **each("affine_channel", IMAGE, (4,), (4,), data_layout="NCHW"),
        **each("renorm", M, p=3, axis=1, max_norm=1.8),
        **each("add_position_encoding", (2, 3, 4), alpha=0.5, beta=2),
        **each("fused_softmax_mask_upper_triangle", (2, 1, 4, 4)),
        "masked": (lambda x: op.fused_softmax_mask(x, constant([0, -3, 1, 0], "float64")), M),
        "flash_attn": (
            lambda q, k, v: op.flash_attn(q, k, v, causal=True)[0],
            *((1, 3, 4, 2), (1, 3, 2, 2), (1, 3, 2, 2)),
        ),
        "rms_norm": (
            lambda x, gain, shift: op.fused_rms_norm_quant(
                x, norm_weight=gain, norm_bias=shift, epsilon=1e-5, begin_norm_axis=1, **UNQUANTIZED
            )[0],
            *(M, (4,), (4,)),
        ),
        "cvm": (lambda x: op.cvm(x, op.full([3, 2], 0, "float64"), False), M),
        "lrn": (lambda x: op.lrn(x, n=3, alpha=0.3)[0], IMAGE),
        "norm": (lambda x: op.norm(x, 1, 1e-3, False)[0], M),
        "spectral_norm": (
            lambda x: op.spectral_norm(
                x, constant([1, 2, 3, 4], "float64"), constant([2, 1, 1], "float64"), 1, 0
            ),
            Positive(M),
        ),
    },
    "more_losses": {
        **each("identity_loss", M, reduction=1),
        "log_loss": (
            lambda x: op.log_loss(x, constant([0, 1, 0.3], "float64"), 0.01),
            Positive([3]),
        ),
        "hinge_loss": (lambda x: op.hinge_loss(x, constant([0, 1, 1, 0, 1], "float64")), V),
        "hsigmoid_loss": (
            lambda x, w, bias: op.hsigmoid_loss(
                x, constant([0, 5, 3]), w, bias, num_classes=6, is_sparse=False
            )[0],
            *(M, (5, 4), (5, 1)),
        ),
        "margin": (lambda x: op.margin_cross_entropy(x, constant([0, 3, 1]), scale=4)[1], UNIT),
    },
    # The operands leave the random ops no choice.
    "constants": {
        "fill": (lambda x: op.fill(x, 2), M),
        "poisson": (lambda x: op.poisson(op.scale(x, 0)), M),
        "random": (lambda x: op.random(x, 3, 4), M),
        "gumbel_softmax": (lambda x: op.gumbel_softmax(x), (3, 1)),
        "print": (lambda x: op.print(x, 0, "", 0), M),
    },
    "choosing": {
        **each("round rint trunc", M),
        **each("copysign fmax fmin", M, (4,)),
        "heaviside": (lambda x, y: op.heaviside(op.relu(x), y), M, (4,)),
        "lerp": (lambda x, y: op.lerp(x, y, constant([0.1, 0.5, 1, 2], "float64")), M, (4,)),
    },
    "quantization": {
        "by_peak": (lambda x: op.fake_quantize_dequantize_abs_max(x, **FINE)[0], M),
        "by_channel": (lambda x: op.fake_channel_wise_quantize_dequantize_abs_max(x, **FINE)[0], M),
        "frozen": (
            lambda x: op.fake_quantize_dequantize_moving_average_abs_max(
                x, constant([4.0], "float64"), is_test=True, **FINE
            )[0],
            M,
        ),
    },
}

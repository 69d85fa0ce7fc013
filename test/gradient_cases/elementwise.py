from gradient_cases import M, Positive, V, constant, each
from paddle_mlir import pd_op as op

# With this many bits, the straight-through estimate is the true gradient.
FINE = {"bit_length": 53, "round_type": 0}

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

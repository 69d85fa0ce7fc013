from gradient_cases import M, constant
from paddle_mlir import pd_op as op

# With this many bits, the straight-through estimate is the true gradient.
FINE = {"bit_length": 53, "round_type": 0}

CASES = {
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

import numpy as np
import paddle
import pytest
import scipy.special

import paddle_mlir
from oracle import check, f32, sampled_table, table, typed, weight
from paddle_mlir import pd_op
from paddle_mlir.target.features import host_flags
from samples import assert_close, built

ops = paddle._C_ops


def encoded(x):
    return ops.add_position_encoding(x, 0.5, 2.0)


test_op = table(
    position_encoding=(encoded, f32(2, (5, 40), (8, 2))),
    masked=(ops.fused_softmax_mask, f32(2, 3, 4, (32, 5)), f32(2, 1, 4, (32, 5), low=-99)),
)

test_variant = sampled_table(float64=(encoded, typed("float64", 1, 7, 6)))


@pytest.mark.skipif("avx512f" not in host_flags(), reason="Paddle's kernels need AVX-512")
def test_norms_of_residuals():
    def norms(x, residual):
        bias, gain, shift = weight(20), weight(20, low=0), weight(20, high=0)
        unquantised = -1.0, 0, 0.0, 0.0

        def layer(*operands):
            return ops.fused_bias_residual_layernorm(x, *operands, 1e-5, 0.5, 2, *unquantised)

        return [
            *ops.fused_rms_norm_quant(x, bias, residual, gain, shift, 1e-5, 2, *unquantised)[:2],
            ops.fused_rms_norm_quant(x, bias, None, gain, None, 1e-5, 2, *unquantised)[0],
            *layer(bias, residual, gain, shift),
            layer(bias, None, gain, None)[0],
            layer(bias, residual, None, None)[0],
        ]

    check(norms, f32((2, 1), 3, 20), f32((2, 1), 3, 20))


def test_causal_softmax():
    """Paddle has no CPU kernel for it."""
    x = np.random.default_rng(0).standard_normal((2, 3, 5, 5), np.float32)
    model = paddle_mlir.compile(built(pd_op.fused_softmax_mask_upper_triangle, [x]))
    want = scipy.special.softmax(np.where(np.tri(5), x, -np.inf), -1)
    assert_close(model.run({"x0": x}), [want])

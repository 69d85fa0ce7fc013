from pathlib import Path

import pytest

from oracle import check_built, f32
from paddle_mlir import pd_op

COMPOUNDS = [
    *(["elementwise_add", name] for name in ("scale", "relu")),
    *(["elementwise_mul", name] for name in ("scale", "tanh", "sigmoid")),
    *([name, "elementwise_add"] for name in ("scale", "relu", "tanh", "gelu")),
]
CPU = Path("/proc/cpuinfo")


def test_fused_elementwise_activations():
    def compounds(x, y, channels):
        return [
            *(pd_op.fused_elemwise_activation(x, y, each, -1, 0.5) for each in COMPOUNDS),
            pd_op.fused_elemwise_activation(y, x, COMPOUNDS[3]),
            pd_op.fused_elemwise_add_activation(x, channels, ["relu", "elementwise_add"], 1),
        ]

    check_built(compounds, f32(2, 3, 4, low=-9, high=9), f32(4), f32(3, 1))


def test_fused_products():
    def products(x, first, second, bias, last_bias):
        return [
            pd_op.fusion_repeated_fc_relu(x, [first, second], [bias, last_bias]),
            pd_op.fusion_squared_mat_sub(x, first, 0.5),
        ]

    check_built(products, f32((3, 1), 4), f32(4, 5), f32(5, 6), f32(1, 5), f32(1, 6))


@pytest.mark.skipif(
    not CPU.exists() or "avx512f" not in CPU.read_text(), reason="Paddle's kernel needs AVX-512"
)
def test_self_dp_attention():
    check_built(lambda x: [pd_op.self_dp_attention(x, 0.25, 2)], f32((2, 1), (5, 19), 3, 2, 16))


def test_gradients_of_fused_elementwise_activations():
    def gradients(x, y, grad):
        options = {"functor_list": ["tanh", "elementwise_add"], "out_grad": grad}
        total = pd_op.add(x, y)
        out = pd_op.tanh(total)
        return [
            *pd_op.fused_elemwise_activation_grad(x, y, out, total, **options),
            *pd_op.fused_elemwise_add_activation_grad(
                x, y=y, out=out, intermediate_out=total, **options
            ),
        ]

    check_built(gradients, f32(3, 4), f32(3, 4), f32(3, 4))

import paddle
import pytest

from oracle import check_built, f32, sampled_table, table, typed, weight
from paddle_mlir import pd_op

ops = paddle._C_ops

IMAGE = f32((2, 1), 6, (3, 5), 4)


def spectral(dim, steps):
    def function(x):
        return ops.spectral_norm(
            x, weight(x.shape[dim]), weight(60 // x.shape[dim]), dim, steps, 1e-12
        )

    return function, f32(3, 4, 5, low=0)


test_op = table(
    by_norms=(lambda x: [*ops.norm(x, 1, 1e-3, False), paddle.renorm(x, 2.0, 1, 5.0)], IMAGE),
    affine_channel=(lambda x: ops.affine_channel(x, weight(6), weight(6, low=0), "NCHW"), IMAGE),
    spectral_norm=spectral(1, 1),
)

test_variant = sampled_table(
    channels_last=(
        lambda x: [
            ops.affine_channel(x, weight(4), weight(4), each) for each in ("NHWC", "AnyLayout")
        ],
        IMAGE,
    ),
    renorm_float64=(
        lambda x: [paddle.renorm(x, p, -1, 2.5) for p in (1.0, 1.5, float("inf"))],
        typed("float64", 3, 9),
    ),
    norm_in_inference=(lambda x: ops.norm(x, -1, 1e-10, True)[0], IMAGE),
    no_power_iteration=spectral(0, 0),
    many_power_iterations=spectral(0, 9),
)


@pytest.mark.parametrize("layout", ["NCHW", pytest.param("NHWC", marks=pytest.mark.sampled)])
def test_lrn(layout):
    check_built(lambda x: pd_op.lrn(x, 5, 2.0, 0.1, 0.75, layout)[:1], IMAGE)

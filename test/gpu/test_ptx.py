import numpy as np
import pytest

from check_ptx import assembled
from paddle_mlir import pd_op
from paddle_mlir.target.gpu import gpu_named
from samples import built


@pytest.mark.parametrize(
    ("architecture", "tf32"), [("sm_75", True), ("sm_80", False), ("sm_90", True)]
)
def test_ptxas_takes_each_tile_with_no_spills(architecture, tf32):
    pytest.importorskip("nvidia.cuda_nvcc")

    def layers(x, filter):
        x = pd_op.gelu(pd_op.conv2d(x, filter, [1, 1], [1, 1], data_format="NHWC"))
        return pd_op.sqrt(pd_op.softmax(x))

    filter = np.zeros((128, 64, 3, 3), np.float32)
    feeds = [[np.zeros((n, n, n, 64), np.float32), filter] for n in (1, 2)]
    kernels = list(assembled(built(layers, *feeds), [gpu_named(architecture, tf32)]))
    largest, *others = (each for each in kernels if each.name.startswith("conv"))
    assert len(others) >= 2
    assert not any(each.spilled for each in kernels)
    if architecture == "sm_75":
        assert max(each.variant.geometry.shared_bytes for each in kernels) <= 64 << 10
    else:
        # Two blocks share the 65,536 registers of a multiprocessor.
        for each in [largest, *others] if tf32 else others:
            assert 2 * each.variant.geometry.threads * each.registers <= 65536
    text = b"".join(each.ptx for each in kernels)
    assert b"sqrt.rn.f32" in text
    assert b"sqrt.approx" not in text

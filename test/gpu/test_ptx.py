import numpy as np
import pytest

from check_ptx import spills
from paddle_mlir import pd_op
from paddle_mlir.target.gpu import gpu_named
from samples import built


@pytest.mark.parametrize(("architecture", "tf32"), [("sm_80", False), ("sm_90", True)])
def test_ptxas_takes_each_tile_with_no_spills(architecture, tf32):
    pytest.importorskip("nvidia.cuda_nvcc")

    def layers(x, filter):
        return pd_op.softmax(
            pd_op.gelu(pd_op.conv2d(x, filter, [1, 1], [1, 1], data_format="NHWC"))
        )

    filter = np.zeros((128, 64, 3, 3), np.float32)
    feeds = [[np.zeros((n, n, n, 64), np.float32), filter] for n in (1, 2)]
    kernels = list(spills(built(layers, *feeds), [gpu_named(architecture, tf32)]))
    assert sum(name.startswith("conv") for name, _ in kernels) >= 3
    assert not any(spilled for _, spilled in kernels)

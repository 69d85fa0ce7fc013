"""What each release wrote still opens, and gives the same results. Never edit or remove a sample.

`python test/stored/test_stored.py RELEASE`, from the root, adds the samples of a release.
"""

import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir.target.features import host_architecture

MODELS = sorted(file.parent for file in Path(__file__).parent.glob("*/*/inputs.npz"))
PIPELINES = {"pd_op": "", "kernels": "pd-kernel-pipeline", "fused": "pd-cpu-pipeline{cpu=sse2}"}


def check(model, folder):
    got = model.run(dict(np.load(folder / "inputs.npz")))
    for ours, paddles in zip(got, np.load(folder / "outputs.npz").values(), strict=True):
        np.testing.assert_allclose(ours, paddles, rtol=2e-5, atol=2e-6, strict=True)


@pytest.fixture(params=MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def folder(request):
    return request.param


@pytest.mark.parametrize("name", ["inference.json", "text.pir", *(f"{x}.mlir" for x in PIPELINES)])
def test_a_program(folder, name):
    params = next(folder.glob("*.pdiparams"), None)
    check(paddle_mlir.compile(paddle_mlir.load(folder / name, params)), folder)


def test_a_compiled_model(folder):
    check(paddle_mlir.compile(folder / "compiled.pdc"), folder)
    if host_architecture() == "x86_64":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*its program is compiled again")
            check(paddle_mlir.load_compiled(folder / "compiled.pdc"), folder)


def store(fixture, folder):
    paddle_mlir.save(program := paddle_mlir.load(fixture), folder)
    (folder / "text.pir").write_text(paddle_mlir.dumps(program, "pir"))
    for name, pipeline in PIPELINES.items():
        paddle_mlir.run_pipeline(lowered := program.copy(), pipeline)
        (folder / f"{name}.mlir").write_text(str(lowered))
    paddle_mlir.compile(fixture, cpu="sse2").save(folder / "compiled.pdc")
    shutil.copy(fixture / "inputs_0.npz", folder / "inputs.npz")
    shutil.copy(fixture / "expected_0.npz", folder / "outputs.npz")


if __name__ == "__main__":
    for name in ("conv_bn_relu_pool", "while_tensor_array"):
        store(Path("test/fixtures", name), Path("test/stored", sys.argv[1], name))

"""Add the samples of a release. From the root: `python test/stored/add_release.py RELEASE`.

The release must be the package that Python imports. Samples that exist stay as they are.
"""

import os
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle import _C_ops, nn

import paddle_mlir
from paddle_mlir import pd_op, training

PIPELINES = {
    "pd_op": "",
    "kernels": "pd-kernel-pipeline",
    "prim": "pd-upgrade,pd-op-to-kernel,pd-decompose",
    "fused": "pd-cpu-pipeline{cpu=sse2}",
}


def fixture(name):
    folder = Path("test/fixtures", name)
    arrays = (np.load(folder / f"{each}_0.npz") for each in ("inputs", "expected"))
    return paddle_mlir.load(folder), dict(next(arrays)), list(next(arrays).values())


def exported(net, x):
    spec = paddle.static.InputSpec([-1, *x.shape[1:]], name="x")
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(net, f"{folder}/inference", [spec])
        return paddle_mlir.loads(
            Path(folder, "inference.json").read_text(), f"{folder}/inference.pdiparams"
        )


class Detector(nn.Layer):
    """Its last ops are host calls, whose results' sizes depend on data."""

    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Conv2D(16, 16, 3, padding=1), nn.Conv2D(16, 4, 1)

    def forward(self, x):
        found = self.head(nn.functional.relu(self.body(x))).reshape([0, 4, 64])
        corners, scores = found[:, :2].transpose([0, 2, 1]), found[:, 2:].sigmoid()
        boxes = paddle.concat([corners, corners + 1], -1)
        kept, _, counts = _C_ops.multiclass_nms3(
            boxes, scores, None, 0.6, 20, 8, 0.3, True, 1.0, -1
        )
        return kept, counts, paddle.nonzero(scores > 0.8)


def detector():
    net, x = Detector(), np.random.default_rng(0).standard_normal((2, 16, 8, 8), np.float32)
    outputs = [each.numpy() for each in net(paddle.to_tensor(x))]
    return exported(net, x), {"x": x}, outputs


def training_step():
    """It returns the loss, which shows in a second run whether the first changed the weights."""
    net, x = nn.Linear(4, 3), np.random.default_rng(0).standard_normal((5, 4), np.float32)
    with paddle_mlir.build(exported(net, x)) as step:
        (y,) = training.take_outputs()
        pd_op.fetch(loss := pd_op.mean(pd_op.multiply(y, y)))
        training.Adam(0.1).minimize(step, loss)
    optimizer, losses = paddle.optimizer.Adam(0.1, parameters=net.parameters()), []
    for _ in range(3):
        (loss := net(paddle.to_tensor(x)).square().mean()).backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.numpy())
    return step, {"x": x}, losses


def store(folder, program, inputs, outputs):
    """`outputs` are Paddle's, for one run or for several in a row."""
    paddle_mlir.save(program, folder)
    (folder / "text.pir").write_text(paddle_mlir.dumps(program, "pir"))
    for name, pipeline in PIPELINES.items():
        paddle_mlir.run_pipeline(lowered := program.copy(), pipeline)
        (folder / f"{name}.mlir").write_text(str(lowered))
    model = paddle_mlir.compile(folder, cpu="sse2")
    model.save(folder / "compiled.pdc")
    if folder.name == "training_step":  # A pickle holds the same bytes, so one is enough.
        (folder / "model.pickle").write_bytes(pickle.dumps(model))
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "outputs.npz", *outputs)


SAMPLES = {
    "conv_bn_relu_pool": lambda: fixture("conv_bn_relu_pool"),
    "while_tensor_array": lambda: fixture("while_tensor_array"),
    "detector": detector,
    "training_step": training_step,
}

if __name__ == "__main__":
    for name, make in SAMPLES.items():
        if not (folder := Path("test/stored", sys.argv[1], name)).exists():
            paddle.seed(0)
            store(folder, *make())
    os._exit(0)  # Paddle sometimes hangs as the interpreter exits.

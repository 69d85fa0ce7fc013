"""Renew these samples of what Paddle 2 makes of Python's control flow.

Run it with paddlepaddle 2.6.2. The expected results are those of its dynamic mode.
"""

import os
from pathlib import Path

import numpy as np
import paddle
from paddle.base.proto import framework_pb2


def early_returns(x):
    if x.sum() > 0:
        return x * 2, x.sum()
    z = x + 3
    if z.max() > 4:
        return z, z.mean()
    return z * z, z.min()


def break_and_continue(x):
    total = x[0]
    for i in range(paddle.shape(x)[0]):
        if x[i].sum() < -2:
            continue
        if total.sum() > 3:
            break
        total = total + x[i]
    return total


def list_and_setitem(x):
    rows, y = [x * 2], paddle.zeros_like(x)
    for i in range(paddle.shape(x)[0]):
        rows.append(x + i)
        y[i] = x.sum(0) * i
    return paddle.stack(rows), y


class Head(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = paddle.nn.Conv2D(1, 2, 3, padding=1), paddle.nn.BatchNorm2D(2)
        self.linear = paddle.nn.Linear(4, 3)

    def forward(self, x):
        image = self.norm(self.conv(x.reshape([-1, 1, 2, 2])))
        image = paddle.nn.functional.interpolate(image, scale_factor=2, mode="bilinear")
        return paddle.nn.functional.softmax(self.linear(image).mean([1, 2]))


def export(name, function):
    folder = Path(__file__).parent / name
    spec = [paddle.static.InputSpec([-1, 4], "float32", "x")]
    rng = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for number, (rows, mean) in enumerate([(2, 1), (3, -3), (5, 0)]):
        x = (rng.standard_normal((rows, 4)) + mean).astype("float32")
        results = function(paddle.to_tensor(x))
        results = results if isinstance(results, tuple) else [results]
        np.savez(folder / f"inputs_{number}.npz", x=x)
        np.savez(folder / f"expected_{number}.npz", *(each.numpy() for each in results))
    paddle.jit.save(paddle.jit.to_static(function, spec), str(folder / "inference"))
    (folder / "inference.pdiparams.info").unlink(missing_ok=True)
    file = folder / "inference.pdmodel"
    program = framework_pb2.ProgramDesc.FromString(file.read_bytes())
    for op in (op for block in program.blocks for op in block.ops):
        # The stack that built an op is large, and names the files of this machine.
        kept = [each for each in op.attrs if not each.name.startswith("op_")]
        del op.attrs[:]
        op.attrs.extend(kept)
    file.write_bytes(program.SerializeToString())


if __name__ == "__main__":
    paddle.seed(0)
    for each in (early_returns, break_and_continue, list_and_setitem):
        export(each.__name__, each)
    (head := Head()).eval()
    export("head", head)
    os._exit(0)  # Paddle can hang as it exits.

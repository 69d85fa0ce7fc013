"""Compare every architecture in paddle.vision.models with Paddle, on seeded weights.

architectures.py [NAME...]
"""

import inspect
import sys
import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.vision import models

import paddle_mlir

# The largest error allowed, as a share of the largest magnitude in that output.
TOLERANCE = 2e-4
# The functions make the published variants. LeNet has none.
NAMES = ["LeNet", *(name for name in models.__all__ if inspect.isfunction(getattr(models, name)))]


def image_shape(name):
    return {"LeNet": [1, 28, 28], "inception_v3": [3, 299, 299]}.get(name, [3, 224, 224])


def save(network, name, folder):
    spec = paddle.static.InputSpec([None, *image_shape(name)], "float32", "x")
    static = paddle.jit.to_static(network, input_spec=[spec], full_graph=True)
    paddle.jit.save(static, str(Path(folder) / "inference"))


def calibrate(network, images):
    """Scale each layer's output to a deviation of 1, so that the input shows in the result."""

    def rescale(layer, inputs, output):
        layer.weight.set_value(layer.weight / output.std())
        return layer.forward(*inputs)

    hooks = []
    for layer in network.sublayers():
        if isinstance(layer, nn.Conv2D | nn.Linear):
            hooks.append(layer.register_forward_post_hook(rescale))
        for vector in layer.parameters(include_sublayers=False):
            if vector.ndim == 1:  # Biases and statistics start as all 0 or all 1.
                vector.set_value(vector + paddle.uniform(vector.shape, min=-0.2, max=0.2))
    network(images)
    for hook in hooks:
        hook.remove()


@paddle.no_grad()
def largest_error(name):
    paddle.seed(0)
    network = getattr(models, name)()
    network.eval()
    batches = [paddle.randn([batch, *image_shape(name)]) for batch in (1, 2)]
    calibrate(network, batches[0])
    expected = [paddle.utils.flatten(network(images)) for images in batches]
    with tempfile.TemporaryDirectory() as folder:
        save(network, name, folder)
        model = paddle_mlir.compile(folder)
    errors = [
        np.abs(got - want.numpy()).max() / np.abs(want.numpy()).max()
        for images, outputs in zip(batches, expected, strict=True)
        for got, want in zip(model.run({"x": images.numpy()}), outputs, strict=True)
    ]
    return np.max(errors)


def main():
    names = sys.argv[1:] or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        sys.exit(f"there is no {unknown[0]}; use {', '.join(NAMES)}")
    matches = 0
    for name in names:
        error = largest_error(name)
        matches += error <= TOLERANCE
        print(f"{name:24} {error:.1e} {'ok' if error <= TOLERANCE else 'FAIL'}", flush=True)
    print(f"{matches} of {len(names)} architectures match Paddle")
    sys.exit(int(matches < len(names)))


if __name__ == "__main__":
    main()

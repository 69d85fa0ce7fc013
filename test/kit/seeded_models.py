"""Models whose weights and inputs come from a seed, so that only Paddle's results must travel."""

import zlib

import numpy as np

from kit.benchmarks import benchmark
from paddle_mlir import pd_op


def mobilenet(nn, x):
    """Inverted residual blocks with squeeze and excitation, as in MobileNetV3."""
    x, channels = pd_op.hardswish(benchmark.conv(nn, x, "stem", 3, 16, 3, 2)), 16
    for n, (outputs, size, stride) in enumerate([(24, 3, 2), (24, 3, 1), (40, 5, 2), (40, 5, 1)]):
        wide = 3 * channels
        y = pd_op.hardswish(benchmark.conv(nn, x, f"up{n}", channels, wide, 1))
        filter = nn.weight(f"depthwise{n}", (wide, 1, size, size), size * size)
        y = pd_op.conv2d(y, filter, [stride] * 2, [size // 2] * 2, groups=wide, data_format="NHWC")
        gate = benchmark.conv(nn, pd_op.mean(y, [1, 2], True), f"gate{n}", wide, wide, 1)
        y = pd_op.multiply(y, pd_op.sigmoid(gate))
        y = benchmark.conv(nn, y, f"down{n}", wide, outputs, 1)
        x, channels = pd_op.add(x, y) if stride == 1 else y, outputs
    return benchmark.dense(nn, pd_op.mean(x, [1, 2]), "classes", channels, 100)


# The larger batch takes other tiles.
NAMES = ("mobilenet", "resnet50-1", "bert-1", "resnet50-32")


def model_named(name: str):
    """Return the program, its feed, and a checksum of all that came from a seed."""
    if name == "mobilenet":
        model, x = mobilenet, benchmark.seeded("", (2, 96, 96, 3), 1)
    else:
        model, x = benchmark.MODELS[name][0], benchmark.input_of(name)
    program, checksum = benchmark.program_of(model, x), zlib.crc32(x)
    for key in sorted(program.parameters):
        checksum = zlib.crc32(np.ascontiguousarray(program.parameters[key]), checksum)
    return program, {"x": x}, checksum

"""Time models on a GPU beside PyTorch, eager and compiled, at the same precision.

Each model is written once, over layers that both engines supply, and gets the same seeded weights.
"On the GPU" is the time of a CUDA graph whose input is there already. "A call" takes and returns
NumPy arrays. PyTorch gets channels-last images and cuDNN's search, and its compiled code always
replays as a graph.
"""

import argparse
import math
import multiprocessing
import statistics
import sys
import time
import traceback
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np

import paddle_mlir
from paddle_mlir import pd_op
from paddle_mlir.runtime.gpu import GpuRun

REPLAYS = 20


def seeded(name, shape, fan_in):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return rng.standard_normal(shape, np.float32) / np.float32(math.sqrt(fan_in))


def matmul(nn, x, *, depth, columns):
    return nn.linear(x, nn.weight("w", (depth, columns), depth), None)


def conv(nn, x, name, inputs, outputs, size, stride=1):
    """A batch norm after it is folded in, for both engines."""
    filter = nn.weight(name, (outputs, inputs, size, size), inputs * size * size)
    return nn.conv(x, filter, nn.weight(f"{name}_bias", (outputs,), 100), stride, size // 2)


def convolution(nn, x, *, channels):
    return nn.relu(conv(nn, x, "w", channels, channels, 3))


def dense(nn, x, name, inputs, outputs):
    weight = nn.weight(name, (inputs, outputs), inputs)
    return nn.linear(x, weight, nn.weight(f"{name}_bias", (outputs,), 100))


def attention(nn, x):
    """The input holds the queries, keys and values, each as batch x heads x length x 64."""
    return nn.attention(*nn.unbind(x, 0))


def resnet50(nn, x):
    x, channels = nn.max_pool(nn.relu(conv(nn, x, "stem", 3, 64, 7, 2))), 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            name, stride = f"w{width}_{block}", 2 if block == 0 and width > 64 else 1
            y = nn.relu(conv(nn, x, f"{name}a", channels, width, 1))
            y = nn.relu(conv(nn, y, f"{name}b", width, width, 3, stride))
            y = conv(nn, y, f"{name}c", width, 4 * width, 1)
            if block == 0:
                x = conv(nn, x, f"{name}d", channels, 4 * width, 1, stride)
            x, channels = nn.relu(nn.add(x, y)), 4 * width
    return dense(nn, nn.mean(x, [1, 2]), "classes", channels, 1000)


def bert(nn, ids, *, width=768, heads=12, length=128):
    def norm(x, name):
        return nn.layer_norm(x, *(nn.weight(name + each, (width,), 1) for each in "ab"))

    def split(x):
        return nn.transpose(nn.reshape(x, [-1, length, heads, width // heads]), [0, 2, 1, 3])

    words = nn.embedding(ids, nn.weight("words", (30522, width), 1))
    x = norm(nn.add(words, nn.weight("positions", (length, width), 1)), "start")
    for n in range(12):
        y = nn.attention(*(split(dense(nn, x, f"{each}{n}", width, width)) for each in "qkv"))
        y = nn.reshape(nn.transpose(y, [0, 2, 1, 3]), [-1, length, width])
        x = norm(nn.add(x, dense(nn, y, f"out{n}", width, width)), f"first{n}")
        y = nn.gelu(dense(nn, x, f"up{n}", width, 4 * width))
        x = norm(nn.add(x, dense(nn, y, f"down{n}", 4 * width, width)), f"second{n}")
    return dense(nn, nn.mean(x, [1]), "pooler", width, width)


MODELS = {
    "matmul-128x768x3072": (partial(matmul, depth=768, columns=3072), (128, 768)),
    "matmul-4096x4096x4096": (partial(matmul, depth=4096, columns=4096), (4096, 4096)),
    "conv-1x28x28x128": (partial(convolution, channels=128), (1, 28, 28, 128)),
    "conv-32x28x28x128": (partial(convolution, channels=128), (32, 28, 28, 128)),
    "attention-1x12x128x64": (attention, (3, 1, 12, 128, 64)),
    "attention-8x12x1024x64": (attention, (3, 8, 12, 1024, 64)),
    "resnet50-1": (resnet50, (1, 224, 224, 3)),
    "resnet50-32": (resnet50, (32, 224, 224, 3)),
    "bert-1": (bert, (1, 128)),
    "bert-32": (bert, (32, 128)),
}


def input_of(name):
    model, shape = MODELS[name]
    is_text = model is bert
    return np.random.default_rng(0).integers(30522, size=shape) if is_text else seeded("", shape, 1)


class PaddleLayers:
    def __init__(self):
        self.weights = {}

    def __getattr__(self, name):
        return getattr(pd_op, name)

    def weight(self, name, shape, fan_in):
        self.weights[name] = seeded(name, shape, fan_in)
        return pd_op.get_parameter(name, "float32", list(shape))

    def linear(self, x, weight, bias):
        return pd_op.matmul(x, weight) if bias is None else pd_op.add(pd_op.matmul(x, weight), bias)

    def conv(self, x, filter, bias, stride, pad):
        return pd_op.add(pd_op.conv2d(x, filter, [stride] * 2, [pad] * 2, data_format="NHWC"), bias)

    def max_pool(self, x):
        return pd_op.pool2d(x, [3, 3], [2, 2], [1, 1], data_format="NHWC", pooling_type="max")

    def layer_norm(self, x, scale, bias):
        return pd_op.layer_norm(x, scale, bias, 1e-5, 2)

    def attention(self, q, k, v):
        return pd_op.matmul(pd_op.softmax(pd_op.scale(pd_op.matmul(q, k, False, True), 1 / 8)), v)


class TorchLayers:
    def __init__(self, torch):
        self.torch, self.functions, self.weights = torch, torch.nn.functional, {}
        self.add, self.relu, self.mean, self.reshape = (
            getattr(torch, name) for name in ("add", "relu", "mean", "reshape")
        )
        self.transpose, self.gelu = torch.permute, self.functions.gelu
        self.embedding, self.unbind = self.functions.embedding, torch.unbind
        self.attention = self.functions.scaled_dot_product_attention

    def weight(self, name, shape, fan_in):
        if name not in self.weights:
            weight = self.torch.from_numpy(seeded(name, shape, fan_in)).cuda()
            layout = self.torch.channels_last if len(shape) == 4 else self.torch.preserve_format
            self.weights[name] = weight.to(memory_format=layout)
        return self.weights[name]

    def linear(self, x, weight, bias):
        return self.functions.linear(x, weight.T, bias)

    def conv(self, x, *others):
        return self.functions.conv2d(x.permute(0, 3, 1, 2), *others).permute(0, 2, 3, 1)

    def max_pool(self, x):
        return self.functions.max_pool2d(x.permute(0, 3, 1, 2), 3, 2, 1).permute(0, 2, 3, 1)

    def layer_norm(self, x, scale, bias):
        return self.functions.layer_norm(x, scale.shape, scale, bias)


def program_of(model, x):
    layers = PaddleLayers()
    with paddle_mlir.build() as program:
        pd_op.fetch(model(layers, pd_op.data("x", list(x.shape), x.dtype)), "y")
    program.parameters.update(layers.weights)
    return program


def prepare_ours(name, tf32):
    """Return a function for a call, and one that gives the milliseconds on the GPU."""
    feed = {"x": input_of(name)}
    model = paddle_mlir.compile(program_of(MODELS[name][0], feed["x"]), "gpu", tf32=tf32)

    def on_gpu():
        times = []

        def replay(run, stretch):
            stream = run.regions.stream
            graph = stream.record(lambda: [x() for x in stretch.commands * REPLAYS])
            graph()
            times.append(stream.time(graph) / 1e6 / REPLAYS)

        with mock.patch.object(GpuRun, "enqueue", replay):
            model.run(feed)
        return sum(times)

    return lambda: model.run(feed)[0], on_gpu


def prepare_torch(name, tf32, is_compiled):
    import torch

    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    torch.backends.cudnn.benchmark = True
    host = torch.from_numpy(input_of(name))
    model, x = partial(MODELS[name][0], TorchLayers(torch)), host.cuda()
    model(x)
    if is_compiled:
        model = torch.compile(model, fullgraph=True)
    model(x)
    once, many = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(once):
        y = model(x)
    with torch.cuda.graph(many):
        for _ in range(REPLAYS):
            model(x)

    def call():
        x.copy_(host)
        if is_compiled:
            once.replay()
        return (y if is_compiled else model(x)).cpu().numpy()

    def on_gpu():
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        many.replay(), start.record(), many.replay(), end.record(), end.synchronize()
        return start.elapsed_time(end) / REPLAYS

    return call, on_gpu


ENGINES = {
    "paddle-mlir": prepare_ours,
    "eager": partial(prepare_torch, is_compiled=False),
    "torch.compile": partial(prepare_torch, is_compiled=True),
}


def median_ms(measure, seconds=0.1):
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        times.append(measure())
    return statistics.median(times)


def wall_ms(call):
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def measure(name, tf32, engines, ready, turn):
    """The models compile side by side, each in a process, and then take turns on a quiet GPU."""
    with ExitStack() as stack:
        stack.callback(ready.wait)  # Even after a failure, or the others would wait in vain.
        try:
            if set(engines) != {"paddle-mlir"}:
                with turn:  # cuDNN searches by timing.
                    prepare_torch(name, tf32, is_compiled=False)
            prepared = [ENGINES[engine](name, tf32) for engine in engines]
            outputs = [[call() for _ in range(3)][-1] for call, _ in prepared]
        finally:
            ready.wait()
        with turn:
            times = [median_ms(on_gpu) for _, on_gpu in prepared]
            times += [median_ms(partial(wall_ms, call)) for call, _ in prepared]
    return times, np.abs(outputs[0] - outputs[-1]).max() / np.abs(outputs[-1]).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    args = parser.parse_args()
    rows = [(name, tf32) for tf32 in (False, True) for name in args.models]
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(rows), context) as pool:
        meeting = manager.Barrier(len(rows), timeout=900), manager.Lock()
        results = [pool.submit(measure, *row, args.engines, *meeting) for row in rows]
        titles = [f"{engine}, {kind}" for kind in ("GPU", "call") for engine in args.engines]
        print("| Milliseconds | Precision |", " | ".join(titles), "| Difference |")
        print("| --- " * (len(titles) + 3) + "|")
        for (name, tf32), result in zip(rows, results, strict=True):
            if failure := result.exception():
                traceback.print_exception(failure)
                continue
            times, difference = result.result()
            cells = [name, "TF32" if tf32 else "float32", *(f"{each:.3g}" for each in times)]
            print("|", " | ".join(cells), f"| {difference:.0e} |")
    return int(any(result.exception() for result in results))


if __name__ == "__main__":
    sys.exit(main())

"""The two steps in which a worker times a model of benchmarks/gpu.py on one engine.

Many workers prepare at once, and then each measures while the GPU and the cores are quiet.
"""

import runpy
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np

from kit import tiles
from kit.benchmarks import benchmark
from samples import ROOT

# Layers of BERT and ResNet-50 that lie between the benchmark's small products and its large ones.
BETWEEN = {
    "matmul-128x3072x768": (partial(benchmark.matmul, depth=3072, columns=768), (128, 3072)),
    "matmul-1024x768x768": (partial(benchmark.matmul, depth=768, columns=768), (1024, 768)),
    "conv-1x56x56x64": (partial(benchmark.convolution, channels=64), (1, 56, 56, 64)),
    "conv-1x7x7x512": (partial(benchmark.convolution, channels=512), (1, 7, 7, 512)),
    "conv-8x14x14x256": (partial(benchmark.convolution, channels=256), (8, 14, 14, 256)),
}

_prepared = []


def timed_models() -> list[str]:
    """A batch of one comes first."""
    return sorted(benchmark.MODELS, key=lambda name: not name.endswith("-1"))


def swept_models() -> list[str]:
    """Those that are one product."""
    return [name for name in benchmark.MODELS | BETWEEN if name.startswith(("matmul", "conv"))]


@cache
def _use_mock_driver() -> None:
    import cuda.bindings

    cuda.bindings.driver = runpy.run_path(ROOT / "test/gpu/test_driver.py")["MockDriver"]()


@cache
def _keep_torch_on_the_cpu() -> None:
    """Its models are still traced, compiled and run, but its graphs and events do nothing."""
    import torch

    torch.Tensor.cuda = lambda tensor: tensor
    torch.cuda.CUDAGraph = torch.cuda.graph = mock.MagicMock()
    torch.cuda.Event = mock.Mock(return_value=mock.Mock(elapsed_time=lambda _: 0.0))
    benchmark.REPLAYS = 1


def start_torch(is_mocked: bool) -> None:
    """Load its libraries. That is slow, and unlike cuDNN's search it needs no quiet GPU."""
    import torch

    if is_mocked:
        _keep_torch_on_the_cpu()
    x = torch.ones(8, 8, 8, 8).cuda()
    (torch.nn.functional.conv2d(x, x) + x @ x).cpu()


def prepare(engine: str, name: str, tf32: bool, tile: int | None, is_mocked: bool) -> None:
    _prepared.clear()
    if is_mocked:
        _use_mock_driver()
    forced = nullcontext() if tile is None else tiles.forced(tile)
    with mock.patch.dict(benchmark.MODELS, BETWEEN), forced:
        call, on_gpu = benchmark.ENGINES[engine](name, tf32)
    _prepared[:] = call, on_gpu, [call() for _ in range(3)][-1]


def measure(reference: str) -> dict[str, float]:
    """The first engine leaves its output in the file `reference`, for the others to compare."""
    call, on_gpu, output = _prepared
    figures = {
        "gpu_ms": benchmark.median_ms(on_gpu),
        "call_ms": benchmark.median_ms(partial(benchmark.wall_ms, call)),
    }
    if Path(reference).exists():
        first = np.load(reference)
        figures["difference"] = float(np.abs(output - first).max() / np.abs(first).max())
    else:
        np.save(reference, output)
    return figures

"""The checks that workers run. Each returns what is worth keeping, or raises."""

import platform
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import paddle_mlir
from kit import records, seeded_models, tiles
from paddle_mlir import pd_op
from samples import ROOT, assert_close, built, feed_of

GPU_TESTS = ROOT / "test" / "gpu"


def describe_machine() -> dict[str, str]:
    facts = {"python": platform.python_version()}
    for package in ("numpy", "cuda-bindings", "torch", "triton"):
        facts[package] = next((x.version for x in metadata.distributions(name=package)), "missing")
    if shutil.which("nvidia-smi"):
        query = "--query-gpu=name,compute_cap,memory.total,driver_version"
        facts["gpu"] = subprocess.check_output(["nvidia-smi", query, "--format=csv"], text=True)
    return facts


def open_device(device: str) -> None:
    paddle_mlir.compile(built(pd_op.relu, [np.zeros(4, np.float32)]), device)


class _Session:
    """It stands in for test/conftest.py, which needs more packages than the kit has room for."""

    def __init__(self) -> None:
        self.tests: list[str] = []
        self.skips: list[str] = []

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addoption("--device")

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        self.tests = [each.nodeid for each in items if "device" in each.fixturenames]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped:
            self.skips.append(str(report.longrepr))

    def run(self, *arguments: str) -> None:
        options = ["-q", "--tb=short", "--capture=no", f"--confcutdir={GPU_TESTS}"]
        options += ["-p", "no:cacheprovider", "-p", "no:faulthandler"]
        if status := pytest.main([*options, *arguments], [self]):
            raise RuntimeError(f"pytest ended with status {status}")


def list_tests(file: str) -> list[str]:
    """Only those that take a device. The others show nothing new on a GPU."""
    (session := _Session()).run("--collect-only", file)
    return session.tests


def run_test(device: str, test: str) -> None:
    (session := _Session()).run(f"--device={device}", f"{ROOT}/{test}")
    assert not session.skips, f"it skipped itself: {session.skips}"


def sanitize(device: str, sanitizer: list[str], test: str) -> None:
    """The sanitizer can exit with 0 though its program has crashed, so the test leaves a file."""
    with tempfile.TemporaryDirectory() as folder:
        passed = Path(folder, "passed")
        code = (
            "import sys; from kit.checks import run_test; "
            "run_test(*sys.argv[1:3]); open(sys.argv[3], 'x').close()"
        )
        subprocess.run([*sanitizer, sys.executable, "-c", code, device, test, passed], check=True)
        assert passed.exists(), "the test did not come to its end under the sanitizer"


def _compare(model, device: str, feed, want, tolerance: float | None) -> list[np.ndarray]:
    """On a GPU the second run records a graph, and the third only replays it."""
    for _ in range(3 if device == "gpu" else 1):
        got = model.run({name: feed[name] for name in model.inputs})
        assert_close(got, want, tolerance)
    return got


def check_tile(device: str, number: int, tf32: bool) -> None:
    """Small integers give exact sums at either precision. No size is a multiple of a tile's."""

    def layers(a, b, x, filter):
        return pd_op.matmul(a, b), pd_op.conv2d(x, filter, [1, 1], [1, 1], data_format="NHWC")

    rng = np.random.default_rng(0)
    shapes = (301, 1100), (1100, 203), (2, 13, 11, 68), (140, 68, 3, 3)
    a, b, x, filter = arrays = [rng.integers(-8, 9, each).astype(np.float32) for each in shapes]
    patches = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    want = [a @ b, np.einsum("nhwcij,ocij->nhwo", patches, filter, optimize=True)]
    with tiles.forced(number):
        model = paddle_mlir.compile(built(layers, arrays), device, tf32=tf32)
    np.testing.assert_equal(_compare(model, device, feed_of(arrays), want, None), want)


def check_record(device: str, folder: str) -> None:
    runs, facts = records.read(Path(folder))
    model = paddle_mlir.compile(folder, device)
    for feed, want in runs:
        _compare(model, device, feed, want, facts["tolerance"])


def check_model(device: str, folder: str, tf32: bool) -> float:
    """Return the largest error, as a share of the largest result."""
    ((_, want),), facts = records.read(Path(folder))
    program, feed, checksum = seeded_models.model_named(Path(folder).name)
    assert checksum == facts["checksum"], "the seeds give other weights than those that Paddle had"
    model = paddle_mlir.compile(program, device, tf32=tf32)
    # TF32 rounds each operand by up to 5e-4, and these models are dozens of products deep.
    (got,) = _compare(model, device, feed, want, 1e-2 if tf32 else 2e-4)
    return float(np.abs(got - want[0]).max() / np.abs(want[0]).max())

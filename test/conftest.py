import functools
import os
import shutil
import sys
import tempfile
import zlib
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, settings

import paddle_mlir
from paddle_mlir import target
from paddle_mlir.ir.context import new_context

# When Paddle's executor runs ops side by side, some of its second derivatives race under load.
os.environ.setdefault("FLAGS_new_executor_serial_run", "1")

# Property tests are seeded and quick. `--hypothesis-profile=thorough` searches for new faults.
QUIET = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=12, derandomize=True, **QUIET)
settings.register_profile("thorough", max_examples=200, **QUIET)
settings.load_profile("quick")

pytest.register_assert_rewrite("oracle", "samples")

SAMPLED_ONE_IN = 10
STATUS = pytest.StashKey[int]()
CACHE = pytest.StashKey[str]()

SHARE_A_CONTEXT = {
    *("backends", "codegen", "fuzzing", "gpu", "kernels", "ops", "passes", "plan", "prims"),
    *("test_mutations.py", "test_pir_text.py", "test_upstream.py", "test_verifier.py"),
}
cached_context = functools.cache(new_context)


@pytest.fixture(params=["AVX512", "AVX2", "NEON"])
def cpu(request, monkeypatch):
    """Tile as for each kind of CPU. LLVM splits the vectors that this one cannot hold."""
    kind = getattr(target.cpu, request.param)
    chosen = replace(target.host_cpu(), vector_bytes=kind.vector_bytes, registers=kind.registers)
    monkeypatch.setattr(target.cpu, "host_cpu", lambda: chosen)
    return chosen


@pytest.fixture(autouse=True)
def shared_context(request, monkeypatch):
    """Loading the dialects into a new MLIR context takes as long as compiling a small program.

    So tests of what programs compute share one. The others, which cover threads, lifetimes and the
    readers' errors, get a context for each program, as users do.
    """
    names = {request.path.parent.name, request.path.name}
    if names & SHARE_A_CONTEXT and "test_extensions.py" not in names:
        for module in ("ir.program", "formats.mlir.reader"):
            monkeypatch.setattr(f"paddle_mlir.{module}.new_context", cached_context)


def pytest_addoption(parser):
    parser.addoption("--device", help="where models run unless a test says: gpu or gpu-emulator")
    parser.addoption("--full", action="store_true", help="run all the tests marked as sampled")


def pytest_collection_modifyitems(config, items):
    def is_chosen(item):
        is_drawn = zlib.crc32(item.nodeid.encode()) % SAMPLED_ONE_IN == 0
        return is_drawn or not item.get_closest_marker("sampled")

    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[each for each in items if not is_chosen(each)])
        items[:] = filter(is_chosen, items)


def _by_default_on(default, compile):
    return lambda model, device=default, *others, **named: compile(model, device, *others, **named)


def pytest_configure(config):
    """The tests have a cache of their own, which the workers inherit."""
    config.addinivalue_line("markers", "cpu_only: a test that --device leaves out")
    config.addinivalue_line("markers", "sampled: a test that may run only with --full")
    if device := config.getoption("device"):
        paddle_mlir.compile = _by_default_on(device, paddle_mlir.compile)
    if not hasattr(config, "workerinput"):
        config.stash[CACHE] = os.environ["PADDLE_MLIR_CACHE"] = tempfile.mkdtemp()
        os.environ.pop("PADDLE_MLIR_CACHE_MB", None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cpu_only") and item.config.getoption("device"):
        pytest.skip("it tests the CPU's runtime")


def pytest_sessionfinish(session):
    session.config.stash[STATUS] = int(session.exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    if CACHE in config.stash:
        shutil.rmtree(config.stash[CACHE], ignore_errors=True)
    # Paddle sometimes hangs as the interpreter exits.
    if "paddle" in sys.modules and STATUS in config.stash:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.stash[STATUS])

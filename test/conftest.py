import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from paddle_mlir import api, target
from paddle_mlir.passes import pack_weights

# Property tests are seeded and quick. `--hypothesis-profile=thorough` searches for new faults.
QUIET = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=12, derandomize=True, **QUIET)
settings.register_profile("thorough", max_examples=200, **QUIET)
settings.load_profile("quick")

pytest.register_assert_rewrite("oracle", "samples")

STATUS = pytest.StashKey[int]()


@pytest.fixture(params=["AVX512", "AVX2", "NEON"])
def cpu(request, monkeypatch):
    """Tile as for each kind of CPU. LLVM splits the vectors that this one cannot hold."""
    chosen = getattr(target.cpu, request.param)
    for module in (api, pack_weights):
        monkeypatch.setattr(module, "host_cpu", lambda: chosen)
    return chosen


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    # Paddle sometimes hangs as the interpreter exits.
    if "paddle" in sys.modules and STATUS in config.stash:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.stash[STATUS])

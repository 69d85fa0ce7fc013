import zlib

import pytest


@pytest.fixture(autouse=True)
def fences(request, monkeypatch):
    """A stray access by any kernel crashes. Most run past the end, so most tests fence that."""
    at_start = zlib.crc32(request.node.name.encode()) % 3 == 0
    monkeypatch.setenv("PADDLE_MLIR_FENCES", "start" if at_start else "end")

import zlib

import pytest

from fences import fenced_buffers


@pytest.fixture(autouse=True)
def fences(request):
    """A stray access by any kernel crashes. One test in four keeps the arena, to test its plan."""
    if not (kind := zlib.crc32(request.node.name.encode()) % 4):
        yield
        return
    with fenced_buffers(at_start=kind == 1):
        yield

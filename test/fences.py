"""Put pages that cannot be touched around arrays, so that a stray access crashes."""

import os
from unittest import mock

from paddle_mlir.runtime.fences import Fence


def fenced(array, at_start=False):
    """A copy that ends, or starts, at such a page."""
    return (Fence.START if at_start else Fence.END).copy(array)


def fenced_buffers(at_start=False):
    """Fence each weight and each kernel's result, in the models that are made inside."""
    return mock.patch.dict(os.environ, PADDLE_MLIR_FENCES="start" if at_start else "end")

"""`PADDLE_MLIR_FENCES` puts each tensor against a page that cannot be touched, for debugging.

Few tensors fill whole pages, so only one end can touch. A stray access there crashes at once.
"""

import os

from paddle_mlir.core.errors import Error
from paddle_mlir.native import abi

_FENCES = {"off": abi.NO_FENCE, "start": abi.FENCE_AT_START, "end": abi.FENCE_AT_END}


def fence_from_environment() -> int:
    name = os.environ.get("PADDLE_MLIR_FENCES") or "off"
    if name not in _FENCES:
        raise Error(f"PADDLE_MLIR_FENCES must be start, end or off, not {name!r}")
    return _FENCES[name]

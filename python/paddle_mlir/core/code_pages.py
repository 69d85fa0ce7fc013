"""Memory that holds machine code. No page can be written and run at the same time."""

import ctypes
import mmap
import os

from paddle_mlir.core.errors import Error

_mprotect = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, use_errno=True
)(("mprotect", ctypes.CDLL(None)))


class CodePages:
    """Zeroed pages, which are freed with this object."""

    def __init__(self, size: int) -> None:
        self.memory = mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))

    def seal(self, size: int) -> None:
        """Let the first bytes run. On Arm, Linux then brings the instruction cache up to date."""
        if _mprotect(self.address, size, mmap.PROT_READ | mmap.PROT_EXEC):
            cause = os.strerror(ctypes.get_errno())
            raise Error(
                f"this system does not let the process run machine code of its own: {cause}"
            )

"""Link the Mach-O objects of macOS into this process, through LLVM's ORC C API."""

import threading
import weakref
from collections.abc import Iterable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from functools import cache

from paddle_mlir.core.libllvm import call, call_checked
from paddle_mlir.target.features import host_architecture

_BACK_ENDS = {"x86_64": "X86", "aarch64": "AArch64"}

_starting = threading.Lock()


@cache
def _start_back_end() -> None:
    with _starting:
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
            call(f"Initialize{_BACK_ENDS[host_architecture()]}{part}", returns=None)


def _buffer(data: bytes) -> c_void_p:
    return call("CreateMemoryBufferWithMemoryRangeCopy", data, c_size_t(len(data)), b"code")


class Image:
    """Its code is freed with it."""

    def __init__(self, objects: Iterable[bytes]) -> None:
        _start_back_end()
        call_checked("OrcCreateLLJIT", byref(jit := c_void_p()), None)
        self._jit = jit
        # At exit, another thread may still be in the code.
        weakref.finalize(self, call_checked, "OrcDisposeLLJIT", jit).atexit = False
        library = call("OrcLLJITGetMainJITDylib", jit)
        for each in objects:
            call_checked("OrcLLJITAddObjectFile", jit, library, _buffer(each))

    def lookup(self, name: str) -> int:
        call_checked("OrcLLJITLookup", self._jit, byref(address := c_uint64()), name.encode())
        return address.value

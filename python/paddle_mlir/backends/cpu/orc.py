"""Load object code into this process through LLVM's ORC C API, which MLIR's bindings cannot do."""

import ctypes
import threading
import weakref
from collections.abc import Callable, Collection, Iterable
from ctypes import byref, c_size_t, c_void_p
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


class NativeCode:
    """Loaded object code. Its functions can be called for as long as this object lives."""

    def __init__(self, objects: Iterable[bytes], exported: Collection[str]) -> None:
        _start_back_end()
        call_checked("OrcCreateLLJIT", byref(jit := c_void_p()), None)
        # At exit, another thread may still be in the code.
        weakref.finalize(self, call_checked, "OrcDisposeLLJIT", jit).atexit = False
        library = call("OrcLLJITGetMainJITDylib", jit)
        for each in objects:
            call_checked("OrcLLJITAddObjectFile", jit, library, _buffer(each))
        self.addresses: dict[str, int] = {}
        for name in exported:
            call_checked("OrcLLJITLookup", jit, byref(address := ctypes.c_uint64()), name.encode())
            self.addresses[name] = address.value

    def function(self, name: str, words: int) -> Callable[..., int]:
        """One that takes this many 64-bit words. ctypes releases the GIL around its calls."""
        return ctypes.CFUNCTYPE(*[ctypes.c_uint64] * (1 + words))(self.addresses[name])

"""Link the Mach-O objects of macOS into this process, through LLVM's ORC C API."""

import weakref
from collections.abc import Iterable
from ctypes import byref, c_uint64, c_void_p

from paddle_mlir.backends.cpu.llvm_compiler import memory_buffer, start_back_end
from paddle_mlir.core.libllvm import call, call_checked


class Image:
    """Its code is freed with it."""

    def __init__(self, objects: Iterable[bytes]) -> None:
        start_back_end()
        call_checked("OrcCreateLLJIT", byref(jit := c_void_p()), None)
        self._jit = jit
        # At exit, another thread may still be in the code.
        weakref.finalize(self, call_checked, "OrcDisposeLLJIT", jit).atexit = False
        library = call("OrcLLJITGetMainJITDylib", jit)
        for each in objects:
            call_checked("OrcLLJITAddObjectFile", jit, library, memory_buffer(each))

    def lookup(self, name: str) -> int:
        call_checked("OrcLLJITLookup", self._jit, byref(address := c_uint64()), name.encode())
        return address.value

"""Load object code into this process through LLVM's ORC C API, which MLIR's bindings cannot do."""

import ctypes
import importlib.util
import sys
import threading
import weakref
from collections.abc import Callable, Collection, Iterable
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from paddle_mlir.target.cpu import host_architecture

_BACK_ENDS = {"x86_64": "X86", "aarch64": "AArch64"}

_starting = threading.Lock()


def library_file() -> Path:
    package = importlib.util.find_spec("llvm")
    assert package is not None and package.submodule_search_locations
    name = "libLLVM.dylib" if sys.platform == "darwin" else "libLLVM.so"
    return Path(next(iter(package.submodule_search_locations)), "lib", name)


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_file()))
    with _starting:
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
            library[f"LLVMInitialize{_BACK_ENDS[host_architecture()]}{part}"]()
    return library


def _call(name: str, *arguments: Any, returns: Any = c_void_p) -> Any:
    """A pointer comes back wrapped, so that it is passed on at its full width."""
    function = _library()[f"LLVM{name}"]
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def _try(name: str, *arguments: Any) -> None:
    """For the functions that return an LLVMErrorRef."""
    if error := _call(name, *arguments):
        raise RuntimeError(f"LLVM{name}: {_call('GetErrorMessage', error, returns=c_char_p)!r}")


def _buffer(data: bytes) -> c_void_p:
    return _call("CreateMemoryBufferWithMemoryRangeCopy", data, c_size_t(len(data)), b"code")


class NativeCode:
    """Loaded object code. Its functions can be called for as long as this object lives."""

    def __init__(self, objects: Iterable[bytes], exported: Collection[str]) -> None:
        _try("OrcCreateLLJIT", byref(jit := c_void_p()), None)
        # At exit, another thread may still be in the code.
        weakref.finalize(self, _try, "OrcDisposeLLJIT", jit).atexit = False
        library = _call("OrcLLJITGetMainJITDylib", jit)
        for each in objects:
            _try("OrcLLJITAddObjectFile", jit, library, _buffer(each))
        self.addresses: dict[str, int] = {}
        for name in exported:
            _try("OrcLLJITLookup", jit, byref(address := ctypes.c_uint64()), name.encode())
            self.addresses[name] = address.value

    def function(self, name: str, words: int) -> Callable[..., int]:
        """One that takes this many 64-bit words. ctypes releases the GIL around its calls."""
        return ctypes.CFUNCTYPE(*[ctypes.c_uint64] * (1 + words))(self.addresses[name])

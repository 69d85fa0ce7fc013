"""Call LLVM's C API, for the few things that MLIR's bindings do not offer."""

import ctypes
import importlib.util
import sys
from ctypes import c_char_p, c_void_p
from functools import cache
from pathlib import Path
from typing import Any


def library_file() -> Path:
    package = importlib.util.find_spec("llvm")
    assert package is not None and package.submodule_search_locations
    name = "libLLVM.dylib" if sys.platform == "darwin" else "libLLVM.so"
    return Path(next(iter(package.submodule_search_locations)), "lib", name)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(library_file()))


def call(name: str, *arguments: Any, returns: Any = c_void_p) -> Any:
    """A pointer comes back wrapped, so that it is passed on at its full width."""
    function = _library()[f"LLVM{name}"]
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def call_checked(name: str, *arguments: Any) -> None:
    """For the functions that return an LLVMErrorRef."""
    if error := call(name, *arguments):
        raise RuntimeError(f"LLVM{name}: {call('GetErrorMessage', error, returns=c_char_p)!r}")


def call_for_text(name: str) -> str:
    """For the functions that return a string which the caller must free."""
    message = call(name)
    text = ctypes.string_at(message).decode()
    call("DisposeMessage", message, returns=None)
    return text

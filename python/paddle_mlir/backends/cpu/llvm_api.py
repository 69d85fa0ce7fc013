"""LLVM's C API: turn LLVM IR into object code for any CPU, and load object code into this process.

MLIR's ExecutionEngine can do neither. Nothing here holds the GIL, so threads compile in parallel.
"""

import ctypes
import importlib.util
import sys
import threading
import weakref
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.target import Cpu

_BACK_ENDS = {"x86_64": "X86", "aarch64": "AArch64"}
_DEFAULT_LEVEL, _PIC, _SMALL_MODEL, _OBJECT_FILE = 2, 2, 3, 1

_starting = threading.Lock()


@dataclass(frozen=True)
class InstructionSet:
    triple: str
    cpu: str
    """LLVM's name for it."""
    features: tuple[str, ...]
    """Such as `+avx2` and `-avx512f`."""

    @staticmethod
    def of(cpu: Cpu) -> "InstructionSet":
        host = _host()
        if cpu.model == "native":
            return host
        triple = f"{cpu.architecture}-{host.triple.partition('-')[2]}"
        return InstructionSet(triple, cpu.model, tuple(f"+{each}" for each in cpu.features))

    def require_on_host(self) -> None:
        host = _host()
        needed = [each for each in self.features if each.startswith("+")]
        if self.triple != host.triple:
            cause = f"it is {host.triple}, not {self.triple}"
        elif lacking := [each[1:] for each in needed if each not in host.features]:
            cause = f"it lacks {', '.join(lacking)}"
        else:
            return
        raise UnsupportedError(f"this CPU cannot run code for {self.cpu}: {cause}")


def library_file() -> Path:
    package = importlib.util.find_spec("llvm")
    assert package is not None and package.submodule_search_locations
    name = "libLLVM.dylib" if sys.platform == "darwin" else "libLLVM.so"
    return Path(next(iter(package.submodule_search_locations)), "lib", name)


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_file()))
    with _starting:
        for back_end in _BACK_ENDS.values():
            for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
                library[f"LLVMInitialize{back_end}{part}"]()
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


@cache
def _host() -> InstructionSet:
    names = "GetDefaultTargetTriple", "GetHostCPUName", "GetHostCPUFeatures"
    triple, cpu, features = (_call(name, returns=c_char_p).decode() for name in names)
    triple = triple.replace("arm64", "aarch64")
    return InstructionSet(triple, cpu, tuple(sorted(filter(None, features.split(",")))))


def emit(llvm_ir: str, target: InstructionSet) -> bytes:
    """Optimise a module, and return its object code."""
    with ExitStack() as stack:

        def own(handle: c_void_p, dispose: str) -> c_void_p:
            stack.callback(_call, dispose, handle)
            return handle

        message, triple = c_char_p(), target.triple.encode()
        back_end, module, output = c_void_p(), c_void_p(), c_void_p()

        def check(name: str, *arguments: Any) -> None:
            if _call(name, *arguments, returns=c_int):
                raise RuntimeError(f"LLVM{name}: {message.value!r}")

        check("GetTargetFromTriple", triple, byref(back_end), byref(message))
        names = triple, target.cpu.encode(), ",".join(target.features).encode()
        machine = _call("CreateTargetMachine", back_end, *names, _DEFAULT_LEVEL, _PIC, _SMALL_MODEL)
        own(machine, "DisposeTargetMachine")
        context = own(_call("ContextCreate"), "ContextDispose")  # It owns the module.
        check("ParseIRInContext", context, _buffer(llvm_ir.encode()), byref(module), byref(message))
        _call("SetTarget", module, triple)
        layout = own(_call("CreateTargetDataLayout", machine), "DisposeTargetData")
        _call("SetModuleDataLayout", module, layout)
        options = own(_call("CreatePassBuilderOptions"), "DisposePassBuilderOptions")
        _call("PassBuilderOptionsSetSLPVectorization", options, 1)
        _try("RunPasses", module, b"default<O2>", machine, options)
        results = _OBJECT_FILE, byref(message), byref(output)
        check("TargetMachineEmitToMemoryBuffer", machine, module, *results)
        own(output, "DisposeMemoryBuffer")
        size = _call("GetBufferSize", output, returns=c_size_t)
        return ctypes.string_at(_call("GetBufferStart", output), size)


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

"""Compile LLVM IR to an object for this machine, through LLVM's C API."""

import threading
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p, string_at
from functools import cache
from typing import Any

from paddle_mlir.core.libllvm import call, call_checked
from paddle_mlir.target.features import host_architecture
from paddle_mlir.target.platforms import platform_named

# From llvm-c/TargetMachine.h. The code model is the one that an ExecutionEngine uses.
_O2, _DEFAULT_RELOCATION, _JIT_CODE_MODEL, _OBJECT_FILE = 2, 0, 1, 1
_BACK_ENDS = {"x86_64": "X86", "aarch64": "AArch64"}

_starting = threading.Lock()


@cache
def start_back_end() -> None:
    with _starting:
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
            call(f"Initialize{_BACK_ENDS[host_architecture()]}{part}", returns=None)


def memory_buffer(data: bytes) -> c_void_p:
    return call("CreateMemoryBufferWithMemoryRangeCopy", data, c_size_t(len(data)), b"code")


def compile_llvm_ir(text: str, passes: str) -> bytes:
    """Each function names its own CPU and features. `passes` is a pipeline for LLVM's `opt`."""
    start_back_end()
    with ExitStack() as stack:

        def owned(pointer: c_void_p, dispose: str) -> c_void_p:
            stack.callback(call, dispose, pointer, returns=None)
            return pointer

        triple = platform_named("host").triple.encode()
        _call_or_explain("GetTargetFromTriple", triple, byref(target := c_void_p()))
        settings = (triple, b"", b"", _O2, _DEFAULT_RELOCATION, _JIT_CODE_MODEL)
        machine = owned(call("CreateTargetMachine", target, *settings), "DisposeTargetMachine")
        layout = owned(call("CreateTargetDataLayout", machine), "DisposeTargetData")
        # The context owns the module, and the parser the buffer.
        context, module = owned(call("ContextCreate"), "ContextDispose"), c_void_p()
        _call_or_explain("ParseIRInContext", context, memory_buffer(text.encode()), byref(module))
        call("SetTarget", module, triple, returns=None)
        call("SetModuleDataLayout", module, layout, returns=None)
        options = owned(call("CreatePassBuilderOptions"), "DisposePassBuilderOptions")
        call_checked("RunPasses", module, passes.encode(), machine, options)
        code, message = c_void_p(), c_char_p()
        arguments = (machine, module, _OBJECT_FILE, byref(message), byref(code))
        if call("TargetMachineEmitToMemoryBuffer", *arguments, returns=c_int):
            raise RuntimeError(f"LLVM cannot write an object: {message.value!r}")
        owned(code, "DisposeMemoryBuffer")
        size = call("GetBufferSize", code, returns=c_size_t)
        return string_at(call("GetBufferStart", code), size)


def _call_or_explain(name: str, *arguments: Any) -> None:
    """For the functions whose last parameter gets a message if they fail."""
    if call(name, *arguments, byref(message := c_char_p()), returns=c_int):
        raise RuntimeError(f"LLVM{name}: {message.value!r}")

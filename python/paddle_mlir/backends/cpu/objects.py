"""Turn a module in upstream dialects into machine code: in an ExecutionEngine, or as an object."""

import ctypes
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mlir import ir
from mlir.dialects import llvm
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

from paddle_mlir.backends.cpu.llvm_compiler import compile_llvm_ir
from paddle_mlir.target.cpu import BASELINES, Cpu
from paddle_mlir.target.features import host_flags, host_model

_TO_LLVM = (
    "builtin.module(convert-scf-to-cf, convert-math-to-llvm, convert-math-to-libm, "
    "convert-vector-to-llvm, arith-expand, convert-to-llvm, reconcile-unrealized-casts)"
)
ALL_PASSES = "default<O2>"
# A schedule has already vectorised, unrolled and shared subexpressions, so a kernel needs few of
# LLVM's passes. These take a fifth of the time of all. An ExecutionEngine offers no such choice.
KERNEL_PASSES = (
    "function(sroa, early-cse<memssa>, instcombine<no-verify-fixpoint>, simplifycfg, "
    "loop-mssa(loop-rotate, licm), loop(indvars, loop-deletion), "
    "instcombine<no-verify-fixpoint>, simplifycfg)"
).replace(" ", "")
_BASE_FEATURE = {"x86_64": "+sse2", "aarch64": "+neon"}


def lower(module: ir.Module) -> None:
    manager = PassManager.parse(_TO_LLVM, module.context)
    manager.enable_verifier(False)  # Once at the end will do.
    manager.run(module.operation)
    module.operation.verify()


def functions_of(module: ir.Module) -> list[llvm.LLVMFuncOp]:
    return [op for op in module.body if isinstance(op, llvm.LLVMFuncOp)]


def new_engine(module: ir.Module, cpu: Cpu, address_of: Callable[[str], int]) -> ExecutionEngine:
    """`address_of` finds the functions of our other modules, whose names have a dot."""
    lower(module)
    imports = [each.sym_name.value for each in functions_of(module) if not each.body.blocks]
    definitions = [each for each in functions_of(module) if each.body.blocks]
    public = list(filter(_is_public, definitions))
    set_target(definitions, cpu)
    engine = ExecutionEngine(module, opt_level=0, enable_object_dump=True)
    for name in imports:
        if "." in name:
            engine.raw_register_runtime(name, ctypes.c_void_p(address_of(name)))
    engine.raw_lookup(public[0].sym_name.value)  # The first lookup compiles the module.
    return engine


def _is_public(function: llvm.LLVMFuncOp) -> bool:
    is_internal = "internal" in str(function.attributes["linkage"])
    return not is_internal and "sym_visibility" not in function.attributes


def object_code(engine: ExecutionEngine) -> bytes:
    with _scratch_file() as path:
        engine.dump_to_object_file(str(path))
        return path.read_bytes()


def emit(module: ir.Module, cpu: Cpu, passes: str = ALL_PASSES) -> bytes:
    """Optimised object code, for a CPU of this architecture."""
    lower(module)
    set_target((each for each in functions_of(module) if each.body.blocks), cpu)
    return compile_llvm_ir(llvm.translate_module_to_llvmir(module.operation), passes)


def set_target(functions: Iterable[llvm.LLVMFuncOp], cpu: Cpu) -> None:
    """Keep functions to the instructions that `InstructionSet.of(cpu)` lists."""
    # Without a list of its own, a function would keep this machine's features.
    features = [_BASE_FEATURE[cpu.architecture]]
    if cpu.model != "native":
        names = {"target_cpu": cpu.model}
        features += [f"+{flag}" for flag in cpu.flags]
    else:
        names = {"target_cpu": BASELINES[cpu.architecture].model, "tune_cpu": host_model()}
        features += [f"+{flag}" for flag in host_flags()]
    listed = f"#llvm.target_features<{json.dumps(features)}>"
    for function in functions:
        function.attributes["target_features"] = ir.Attribute.parse(listed, function.context)
        for key, name in names.items():
            function.attributes[key] = ir.StringAttr.get(name, function.context)


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """In memory where that is possible, as a container may have no folder to write to."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("kernel"), "rb") as file:
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "kernel.o")

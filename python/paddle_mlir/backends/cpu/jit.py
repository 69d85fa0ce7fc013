"""Turn a model's kernels into object code."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

from mlir import ir
from mlir.dialects import llvm
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

from paddle_mlir.backends.cpu.code import Code, CompiledKernel
from paddle_mlir.backends.cpu.kernels import generate
from paddle_mlir.ir.bodies import Body
from paddle_mlir.ir.context import upstream_context
from paddle_mlir.target.cpu import BASELINES, Cpu
from paddle_mlir.target.instructions import InstructionSet

_TO_LLVM = (
    "builtin.module(convert-scf-to-cf, convert-math-to-llvm, convert-math-to-libm, "
    "convert-vector-to-llvm, arith-expand, convert-to-llvm, reconcile-unrealized-casts)"
)

_BASE_FEATURE = {"x86_64": "+sse2", "aarch64": "+neon"}
_PAUSE = 'llvm.call_intrinsic "llvm.x86.sse2.pause"() : () -> ()'


class Objects(Protocol):
    """Where object code is kept between compilations."""

    def get(self, key: str, kind: type[bytes]) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


def compile_kernels(
    bodies: Mapping[str, Body], cpu: Cpu, kept: Objects, advance: Callable[[], None]
) -> Code:
    """Equal kernels compile once. `advance` is called as each body is done."""

    def build(symbol: str, module: ir.Module, cpu: Cpu) -> bytes:
        if (code := kept.get(symbol, bytes)) is None:
            kept.put(symbol, code := emit(module, cpu))
        return code

    kernels: dict[str, CompiledKernel] = {}
    objects: dict[str, bytes] = {}
    for name, body in bodies.items():
        source = generate(body, cpu)
        if (symbol := _symbol(source.module, cpu)) not in objects:
            ir.SymbolTable.set_symbol_name(
                ir.SymbolTable(source.module.operation)["kernel"], symbol
            )
            objects[symbol] = build(symbol, source.module, cpu)
        kernels[name] = CompiledKernel(
            symbol, source.sizes, source.items, source.cycles, source.fault_sites
        )
        advance()
    # One driver suits all CPUs of an architecture, so that all models can share their workers.
    driver = ir.Module.parse(_driver(cpu.architecture), upstream_context())
    baseline = BASELINES[cpu.architecture]
    return Code(
        InstructionSet.of(cpu), kernels, objects, build(_symbol(driver, baseline), driver, baseline)
    )


def lower(module: ir.Module) -> None:
    PassManager.parse(_TO_LLVM, module.context).run(module.operation)


def emit(module: ir.Module, cpu: Cpu) -> bytes:
    """The object code of a module in upstream dialects, for a CPU of this architecture."""
    lower(module)
    functions = [op for op in module.body if isinstance(op, llvm.LLVMFuncOp) and op.body.blocks]
    public = [op for op in functions if "sym_visibility" not in op.attributes]
    with module.context:
        for function in public:
            # Otherwise LLVM would compile it twice: as itself, and inside the engine's wrapper.
            function.attributes["no_inline"] = ir.UnitAttr.get()
        for function in functions if cpu.model != "native" else ():
            function.attributes["target_cpu"] = ir.StringAttr.get(cpu.model)
            # Without a list of its own, it would keep this machine's features.
            features = f'#llvm.target_features<["{_BASE_FEATURE[cpu.architecture]}"]>'
            function.attributes["target_features"] = ir.Attribute.parse(features)
    engine = ExecutionEngine(module, opt_level=2, enable_object_dump=True)
    with _scratch_file() as path:
        engine.dump_to_object_file(str(path))
        return path.read_bytes()


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """In memory where that is possible, as a container may have no folder to write to."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("kernel"), "rb") as file:
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "kernel.o")


def _symbol(module: ir.Module, cpu: Cpu) -> str:
    return "code_" + hashlib.sha256(f"{InstructionSet.of(cpu)}{module}".encode()).hexdigest()[:32]


@cache
def _driver(architecture: str) -> str:
    text = Path(__file__).with_name("driver.mlir").read_text(encoding="utf-8")
    relax = _PAUSE if architecture == "x86_64" else ""
    return f"{text}func.func private @relax() {{\n{relax}\nreturn\n}}"

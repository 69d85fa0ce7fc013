"""Turn a model's kernels into object code."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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
from paddle_mlir.target.features import host_flags, host_model
from paddle_mlir.target.instructions import InstructionSet

_TO_LLVM = (
    "builtin.module(convert-scf-to-cf, convert-math-to-llvm, convert-math-to-libm, "
    "convert-vector-to-llvm, arith-expand, convert-to-llvm, reconcile-unrealized-casts)"
)

_BASE_FEATURE = {"x86_64": "+sse2", "aarch64": "+neon"}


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
    driver = driver_module(cpu.architecture)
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
        for function in functions:
            for name, attribute in _target_attributes(cpu).items():
                function.attributes[name] = attribute
    engine = ExecutionEngine(module, opt_level=2, enable_object_dump=True)
    with _scratch_file() as path:
        engine.dump_to_object_file(str(path))
        return path.read_bytes()


def _target_attributes(cpu: Cpu) -> dict[str, ir.Attribute]:
    """What keeps a function to the instructions that `InstructionSet.of(cpu)` lists."""
    # Without a list of its own, a function would keep this machine's features.
    features = [_BASE_FEATURE[cpu.architecture]]
    if cpu.model != "native":
        names = {"target_cpu": cpu.model}
    elif cpu.architecture == "x86_64":
        return {}  # The engine asks CPUID, as we do.
    else:
        # On Arm the engine would infer instructions from the processor's name in /proc/cpuinfo.
        names = {"target_cpu": "generic", "tune_cpu": host_model()}
        features += [f"+{flag}" for flag in host_flags()]
    attributes = {key: ir.StringAttr.get(name) for key, name in names.items()}
    listed = ir.Attribute.parse(f"#llvm.target_features<{json.dumps(features)}>")
    return attributes | {"target_features": listed}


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


def driver_module(architecture: str) -> ir.Module:
    names = ("driver.mlir", f"driver_{architecture}.mlir")
    text = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)
    return ir.Module.parse(text, upstream_context())

"""Turn a model's kernels into object code."""

import hashlib
import json
import logging
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from mlir import ir
from mlir.dialects import llvm
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

from paddle_mlir.backends.cpu.code import Code, CompiledKernel
from paddle_mlir.backends.cpu.kernels import generate
from paddle_mlir.core.processes import in_parallel
from paddle_mlir.core.progress import progress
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

_log = logging.getLogger(__name__)


class Objects(Protocol):
    """Where object code is kept between compilations."""

    def get(self, key: str, kind: type[bytes]) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


def compile_kernels(
    bodies: Mapping[str, Body], cpu: Cpu, kept: Objects, context: ir.Context
) -> Code:
    """Equal kernels compile once, in the program's context, as a new one is slow to make."""
    kernels: dict[str, CompiledKernel] = {}
    sources: dict[str, str] = {}
    generated = in_parallel(lambda name: _generate(bodies[name], cpu), list(bodies))
    for name, (kernel, text) in progress(generated, "generating kernels", len(bodies)):
        kernels[name], sources[kernel.symbol] = kernel, text
    # The results come in any order, and a saved model must not depend on that.
    kernels = {name: kernels[name] for name in bodies}
    objects = _objects(sources, cpu, kept, context)
    objects = {each.symbol: objects[each.symbol] for each in kernels.values()}
    return Code(InstructionSet.of(cpu), kernels, objects, _driver(cpu.architecture, kept))


def _generate(body: Body, cpu: Cpu) -> tuple[CompiledKernel, str]:
    source = generate(body, cpu)
    text = str(source.module)
    symbol = _symbol(text, cpu)
    kernel = CompiledKernel(symbol, source.sizes, source.items, source.cycles, source.fault_sites)
    return kernel, text


def _objects(
    sources: Mapping[str, str], cpu: Cpu, kept: Objects, context: ir.Context
) -> dict[str, bytes]:
    """The object code of each kernel, by the symbol that it gets."""

    def build(symbol: str) -> bytes:
        module = ir.Module.parse(sources[symbol], context)
        ir.SymbolTable.set_symbol_name(ir.SymbolTable(module.operation)["kernel"], symbol)
        return emit(module, cpu)

    objects = {symbol: code for symbol in sources if (code := kept.get(symbol, bytes))}
    # The largest go first, so that no process is left with one at the end.
    missing = sorted(sources.keys() - objects.keys(), key=lambda x: (-len(sources[x]), x))
    _log.info("compiling %d kernels; %d more came from the cache", len(missing), len(objects))
    for symbol, code in progress(in_parallel(build, missing), "compiling kernels", len(missing)):
        objects[symbol] = code
        kept.put(symbol, code)
    return objects


def _driver(architecture: str, kept: Objects) -> bytes:
    """One suits all CPUs of an architecture, so that all models can share their workers."""
    baseline = BASELINES[architecture]
    key = f"driver for {InstructionSet.of(baseline)}"
    if (code := kept.get(key, bytes)) is None:
        kept.put(key, code := emit(driver_module(architecture), baseline))
    return code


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
    else:
        names = {"target_cpu": BASELINES[cpu.architecture].model, "tune_cpu": host_model()}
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


def _symbol(text: str, cpu: Cpu) -> str:
    return "code_" + hashlib.sha256(f"{InstructionSet.of(cpu)}{text}".encode()).hexdigest()[:32]


def driver_module(architecture: str) -> ir.Module:
    names = ("driver.mlir", f"driver_{architecture}.mlir")
    text = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)
    return ir.Module.parse(text, upstream_context())

"""Turn a model's kernels into object code. LLVM works on other threads while Python generates."""

import hashlib
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Protocol

from mlir import ir
from mlir.dialects import llvm
from mlir.passmanager import PassManager

from paddle_mlir.backends.cpu.code import Code, CompiledKernel
from paddle_mlir.backends.cpu.kernels import generate
from paddle_mlir.backends.cpu.llvm_api import InstructionSet, emit
from paddle_mlir.ir.bodies import Body
from paddle_mlir.ir.context import upstream_context
from paddle_mlir.target.cpu import BASELINES, Cpu

_TO_LLVM = (
    "builtin.module(convert-scf-to-cf, convert-math-to-llvm, convert-math-to-libm, "
    "convert-vector-to-llvm, arith-expand, convert-to-llvm, reconcile-unrealized-casts)"
)

_PAUSE = 'llvm.call_intrinsic "llvm.x86.sse2.pause"() : () -> ()'


class Objects(Protocol):
    """Where object code is kept between compilations."""

    def get(self, key: str, kind: type[bytes]) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


def compile_kernels(
    bodies: Mapping[str, Body], cpu: Cpu, kept: Objects, threads: int, advance: Callable[[], None]
) -> Code:
    """Equal kernels compile once. `advance` is called, on any thread, as each body is done."""
    target, pool = InstructionSet.of(cpu), ThreadPoolExecutor(threads, "paddle-mlir-compile")
    kernels: dict[str, CompiledKernel] = {}
    objects: dict[str, Future[bytes]] = {}

    def build(symbol: str, llvm_ir: str, target: InstructionSet) -> bytes:
        kept.put(symbol, code := emit(llvm_ir, target))
        return code

    def start(symbol: str, lower: Callable[[], str], target: InstructionSet) -> Future[bytes]:
        if (code := kept.get(symbol, bytes)) is None:
            return pool.submit(build, symbol, lower(), target)
        (done := Future[bytes]()).set_result(code)
        return done

    try:
        # One driver suits all CPUs of an architecture, so that all models can share their workers.
        baseline, text = InstructionSet.of(BASELINES[cpu.architecture]), _driver(cpu.architecture)
        driver = start(
            _symbol(text, baseline),
            lambda: to_llvm_ir(ir.Module.parse(text, upstream_context())),
            baseline,
        )
        for name, body in bodies.items():
            source = generate(body, cpu)
            if (symbol := _symbol(str(source.module), target)) not in objects:
                objects[symbol] = start(symbol, partial(to_llvm_ir, source.module, symbol), target)
            objects[symbol].add_done_callback(lambda _: advance())
            kernels[name] = CompiledKernel(
                symbol, source.sizes, source.items, source.cycles, source.fault_sites
            )
        done = {symbol: each.result() for symbol, each in objects.items()}
        return Code(target, kernels, done, driver.result())
    finally:
        pool.shutdown(cancel_futures=True)


def to_llvm_ir(module: ir.Module, symbol: str | None = None) -> str:
    """Lower a module in place. Its function @kernel gets the name `symbol`."""
    if symbol:
        ir.SymbolTable.set_symbol_name(ir.SymbolTable(module.operation)["kernel"], symbol)
    PassManager.parse(_TO_LLVM, module.context).run(module.operation)
    return llvm.translate_module_to_llvmir(module.operation)


def _symbol(text: str, target: InstructionSet) -> str:
    return "code_" + hashlib.sha256(f"{target}{text}".encode()).hexdigest()[:32]


@cache
def _driver(architecture: str) -> str:
    text = Path(__file__).with_name("driver.mlir").read_text(encoding="utf-8")
    relax = _PAUSE if architecture == "x86_64" else ""
    return f"{text}func.func private @relax() {{\n{relax}\nreturn\n}}"

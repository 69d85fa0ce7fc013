"""The pieces of a model's code that compile apart, and that models share through the cache."""

import hashlib
import importlib
import logging
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from mlir import ir

from paddle_mlir.backends.cpu.host.segments import CompiledKernel
from paddle_mlir.backends.cpu.kernels import Convention, generate
from paddle_mlir.backends.cpu.objects import KERNEL_PASSES, emit
from paddle_mlir.core.cache import Cache
from paddle_mlir.core.container import Container
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.processes import in_background, in_parallel
from paddle_mlir.core.progress import progress
from paddle_mlir.native import support
from paddle_mlir.native.language import Function
from paddle_mlir.native.translator import translate, translate_callees
from paddle_mlir.native.writer import Instance, ModuleWriter
from paddle_mlir.prims.kernels import KernelFunction
from paddle_mlir.target.cpu import BASELINES, Cpu
from paddle_mlir.target.instructions import InstructionSet
from paddle_mlir.target.platforms import platform_named

_log = logging.getLogger(__name__)

# The support library is the same for all models, so a process compiles it once with no cache too.
_supports: dict[str, bytes] = {}


@dataclass(frozen=True)
class Units:
    kernels: dict[KernelFunction, CompiledKernel]
    objects: tuple[bytes, ...]


def generate_kernels(
    functions: Sequence[KernelFunction], cpu: Cpu, context: ir.Context
) -> tuple[dict[KernelFunction, CompiledKernel], dict[str, str]]:
    """Each function's kernel, and the text of each distinct one by its symbol."""

    def generate_one(function: KernelFunction) -> tuple[CompiledKernel, str]:
        module, convention = generate(function, cpu, context)
        text = module.operation.get_asm(assume_verified=True)
        digest = hashlib.sha256(f"{InstructionSet.of(cpu)}{text}".encode()).hexdigest()
        return CompiledKernel(f"kernel.{digest[:32]}", convention), text

    generated = dict(
        progress(in_parallel(generate_one, functions), "generating kernels", len(functions))
    )
    # The results come in any order, and a saved model must not depend on that.
    kernels = {function: generated[function][0] for function in functions}
    return kernels, {kernels[each].symbol: generated[each][1] for each in functions}


def kernel_module(symbol: str, text: str, context: ir.Context) -> ir.Module:
    module = ir.Module.parse(text, context)
    ir.SymbolTable.set_symbol_name(ir.SymbolTable(module.operation)["kernel"], symbol)
    return module


def compile_units(
    functions: Sequence[KernelFunction],
    host_functions: Iterable[Instance],
    cpu: Cpu,
    kept: Cache,
    context: ir.Context,
) -> Units:
    """All is compiled in the program's context, as a new one is slow to make."""
    target, baseline = f"{cpu} {InstructionSet.of(cpu)}", BASELINES[cpu.architecture]
    kernels, objects = _look_up(functions, target, kept)
    missing = [each for each in functions if each not in kernels]
    generated, texts = generate_kernels(missing, cpu, context)
    builders: dict[str, Callable[[], bytes]] = {}

    def build_kernel(symbol: str) -> bytes:
        return emit(kernel_module(symbol, texts[symbol], context), cpu, KERNEL_PASSES)

    # The largest go first, so that no process is left with one at the end.
    for each in host_functions:
        builders[f"{each.symbol} {InstructionSet.of(baseline)}"] = partial(
            _build_native, [each], baseline, context
        )
    native_keys = list(builders)
    for symbol in sorted(texts, key=lambda each: -len(texts[each])):
        builders[symbol] = partial(build_kernel, symbol)
    objects |= {key: x for key in builders if key not in objects and (x := kept.get_object(key))}
    pending = [key for key in builders if key not in objects]
    kernels |= generated
    symbols = dict.fromkeys(kernels[each].symbol for each in functions)
    count = sum(key in texts for key in pending)
    _log.info("compiling %d kernels; %d more came from the cache", count, len(symbols) - count)
    built = in_parallel(lambda key: builders[key](), pending)
    for key, code in progress(built, "compiling kernels", len(pending)):
        objects[key] = code
        kept.put_object(key, code)
    for function, kernel in generated.items():
        kept.put(f"{function.digest} {target}", Container(_fields(kernel), []))
    return Units(kernels, tuple(objects[x] for x in [*symbols, *native_keys]))


@contextmanager
def support_library(cpu: Cpu, kept: Cache, context: ir.Context) -> Iterator[Callable[[], bytes]]:
    """What this gives returns its object code, which is compiled meanwhile if it has to be."""
    baseline = BASELINES[cpu.architecture]
    key = f"support {InstructionSet.of(baseline)}"
    if code := _supports.get(key) or kept.get_object(key):
        yield lambda: _supports.setdefault(key, code)
        return
    with in_background(lambda: _build_native(_exported(), baseline, context)) as result:

        def keep() -> bytes:
            kept.put_object(key, built := result())
            return _supports.setdefault(key, built)

        yield keep


def _build_native(instances: Sequence[Instance], cpu: Cpu, context: ir.Context) -> bytes:
    return emit(ir.Module.parse(_native_text(instances), context), cpu)


def _look_up(
    functions: Sequence[KernelFunction], target: str, kept: Cache
) -> tuple[dict[KernelFunction, CompiledKernel], dict[str, bytes]]:
    """The kernels that need not even be generated, and their object code by symbol."""
    kernels: dict[KernelFunction, CompiledKernel] = {}
    objects: dict[str, bytes] = {}
    for function in functions if kept.folder else ():
        if entry := kept.get(f"{function.digest} {target}"):
            kernel = _kernel(entry.fields)
            if code := objects.get(kernel.symbol) or kept.get_object(kernel.symbol):
                kernels[function], objects[kernel.symbol] = kernel, code
    return kernels, objects


def _fields(kernel: CompiledKernel) -> list[Any]:
    convention = kernel.convention
    sizes = [convention.items, convention.cycles, *convention.sizes]
    return [kernel.symbol, list(map(str, sizes)), convention.fault_sites, convention.parts]


def _kernel(fields: list[Any]) -> CompiledKernel:
    symbol, texts, fault_sites, parts = fields
    items, cycles, *sizes = map(parse_dim, texts)
    return CompiledKernel(
        symbol, Convention(tuple(sizes), items, cycles, tuple(fault_sites), parts)
    )


def _exported() -> list[Instance]:
    names = (f"{support.__name__}.{each.name}" for each in pkgutil.iter_modules(support.__path__))
    members = (each for name in names for each in vars(importlib.import_module(name)).values())
    functions = (each for each in members if isinstance(each, Function) and each.is_exported)
    return list(map(Instance, dict.fromkeys(functions)))


def _native_text(instances: Sequence[Instance]) -> str:
    module = ModuleWriter(platform_named("host"))
    for instance in instances:
        translate(module, instance, public_name=instance.symbol)
    translate_callees(module, lambda each: not each.function.is_exported)
    return module.text()

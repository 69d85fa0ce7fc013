"""Compile a lowered program for this process."""

from mlir import ir

from paddle_mlir.backends.cpu.code import DESCRIBE, CpuCode, Entry
from paddle_mlir.backends.cpu.host.calls import native_function
from paddle_mlir.backends.cpu.host.initializers import Initialization
from paddle_mlir.backends.cpu.host.program import kernel_functions, write_host_code
from paddle_mlir.backends.cpu.host.segments import Linkage
from paddle_mlir.backends.cpu.native import NativeCode
from paddle_mlir.backends.cpu.objects import new_engine, object_code
from paddle_mlir.backends.cpu.units import Units, compile_units
from paddle_mlir.core.cache import Cache
from paddle_mlir.ir.program import Program
from paddle_mlir.native.writer import Instance, ModuleWriter
from paddle_mlir.plan.plan import Plan
from paddle_mlir.plan.reader import Lowered
from paddle_mlir.plan.steps import calls
from paddle_mlir.target.cpu import BASELINES, Cpu
from paddle_mlir.target.instructions import InstructionSet
from paddle_mlir.target.platforms import platform_named


def compile_for_cpu(
    program: Program,
    lowered: Lowered,
    initialization: Initialization,
    support: bytes,
    cpu: Cpu,
    kept: Cache,
) -> CpuCode:
    """The host code runs in an ExecutionEngine. It calls kernels that were compiled apart."""
    functions = kernel_functions(lowered, initialization)
    units = compile_units(functions, host_functions(lowered.plan), cpu, kept, program.context)
    writer = ModuleWriter(platform_named("host"))
    linkage = write_host_code(
        writer, lowered, initialization, units.kernels, program.source, is_public=True
    )
    module = ir.Module.parse(writer.text(), program.context)
    return link(module, linkage, units, initialization, support, cpu)


def host_functions(plan: Plan) -> list[Instance]:
    """The distinct native ones that it calls."""
    return list(dict.fromkeys(filter(None, map(native_function, calls(plan.main)))))


def link(
    module: ir.Module,
    linkage: Linkage,
    units: Units,
    initialization: Initialization,
    support: bytes,
    cpu: Cpu,
) -> CpuCode:
    """Compile a module of host code, and give it what it calls."""
    linked = NativeCode([support, *units.objects])
    engine = new_engine(module, BASELINES[cpu.architecture], linked.__getitem__)
    entry = Entry(engine.raw_lookup(DESCRIBE), linked, (engine, linked))
    return CpuCode(
        InstructionSet.of(cpu),
        support,
        units.objects,
        object_code(engine),
        tuple(initialization.parameters),
        tuple(linkage.steps),
        linkage.has_loops,
        entry,
    )

"""Compile a lowered program for a GPU that this process drives."""

from paddle_mlir.backends.cpu.host.initializers import Initialization
from paddle_mlir.backends.cpu.jit import host_functions, link
from paddle_mlir.backends.cpu.units import compile_units
from paddle_mlir.backends.gpu.code import GpuProgram, Image
from paddle_mlir.backends.gpu.host.lowering import declare_entry_points, lower_gpu_ops
from paddle_mlir.backends.gpu.host.program import (
    host_inputs,
    initializers_of,
    parse_host_code,
    write_host_code,
)
from paddle_mlir.backends.gpu.jit import compile_for_gpu
from paddle_mlir.core.cache import Cache
from paddle_mlir.ir.program import Program
from paddle_mlir.native import abi
from paddle_mlir.native.writer import ModuleWriter
from paddle_mlir.plan.reader import Lowered
from paddle_mlir.target.cpu import Cpu
from paddle_mlir.target.gpu import Gpu
from paddle_mlir.target.platforms import platform_named


def compile_with_host_code(
    program: Program,
    lowered: Lowered,
    initialization: Initialization,
    support: bytes,
    cpu: Cpu,
    gpu: Gpu,
    kept: Cache,
) -> GpuProgram:
    plan, context = lowered.plan, program.context
    code = compile_for_gpu(lowered.kernels, gpu, kept, context)
    units = compile_units(initializers_of(initialization), host_functions(plan), cpu, kept, context)
    writer = ModuleWriter(platform_named("host"))
    linkage = write_host_code(
        writer, lowered, initialization, units.kernels, code.kernels, program.source
    )
    declare_entry_points(writer)
    module = parse_host_code(writer, code.kernels, context)
    geometries = {x.symbol: x.geometry for variants in code.kernels.values() for x in variants}
    lower_gpu_ops(module, list(geometries))
    return GpuProgram(
        link(module, linkage, units, initialization, support, cpu),
        tuple(Image(name, code.images[name], x.starts_early) for name, x in geometries.items()),
        code.machine,
        abi.SLOT_REGIONS + plan.slots,
        host_inputs(plan),
    )

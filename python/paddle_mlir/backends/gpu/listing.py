"""Put a lowered program in one module: its kernels, on their way to PTX, and its host code."""

from dataclasses import replace

import numpy as np
from mlir import ir

from paddle_mlir.backends.cpu.standalone import add_kernel
from paddle_mlir.backends.cpu.units import generate_kernels, kernel_module
from paddle_mlir.backends.gpu.code import Variant
from paddle_mlir.backends.gpu.host.program import (
    initializers_of,
    parse_host_code,
    plan_initialization,
    write_host_code,
)
from paddle_mlir.backends.gpu.kernels import KernelModule, generate
from paddle_mlir.backends.gpu.ptx import lower_to_nvvm, to_ptx
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL
from paddle_mlir.ir.paddle.ops import parameter_name
from paddle_mlir.ir.program import Program, is_used
from paddle_mlir.native.translator import translate_callees
from paddle_mlir.native.writer import ModuleWriter
from paddle_mlir.plan.reader import Lowered, read_plan
from paddle_mlir.target.gpu import Gpu
from paddle_mlir.target.options import gpu_host
from paddle_mlir.target.platforms import platform_named


def _lowered(program: Program) -> Lowered:
    if not any(op.name == FUSED_KERNEL for op in program.walk()):
        raise Error("the program has no fused kernels; run pd-gpu-pipeline first")
    return read_plan(replace(program, parameters=_stand_ins(program) | program.parameters))


def _stand_ins(program: Program) -> dict[str, Array]:
    """The host code takes the parameters when it is loaded, so only their types are needed now."""
    arrays = {}
    for op in program.walk():
        if (name := parameter_name(op)) is not None and is_used(op.result):
            with errors_at(op):
                type = types.tensor_type(op.result.type)
            if type.is_static:
                arrays[name] = np.broadcast_to(np.zeros((), type.dtype), type.static_shape)
    return arrays


def _generate(
    lowered: Lowered, gpu: Gpu, context: ir.Context
) -> tuple[dict[str, list[Variant]], dict[str, KernelModule]]:
    """Each is named for its kernel's function, and numbered among the variants of that."""
    kernels: dict[str, list[Variant]] = {name: [] for name in lowered.kernels}
    sources = {}
    for name, body in lowered.kernels.items():
        for number, source in enumerate(generate(body, gpu, context)):
            # A name in PTX cannot have a dot.
            source.rename(symbol := f"{name.replace('.', '_')}_{number}")
            sources[symbol] = source
            kernels[name].append(
                Variant(symbol, source.margin, source.geometry, source.sizes, source.fault_sites)
            )
    return kernels, sources


def replace_by_module(program: Program, gpu: Gpu, stage: str) -> None:
    lowered, context, cpu = _lowered(program), program.context, gpu_host()
    kernels, sources = _generate(lowered, gpu, context)
    initialization = plan_initialization(lowered, _stand_ins(program) | program.parameters)
    if missing := initialization.folded - program.parameters.keys():
        raise Error(
            f"the values of {min(missing)!r} go into the code, and there are no weights for it; "
            "name their file with --params"
        )
    initializers, texts = generate_kernels(initializers_of(initialization), cpu, context)
    writer = ModuleWriter(platform_named("host"))
    write_host_code(writer, lowered, initialization, initializers, kernels, program.source)
    translate_callees(writer, lambda _: True)
    host = parse_host_code(writer, kernels, context)
    for symbol, text in texts.items():
        add_kernel(host, kernel_module(symbol, text, context), symbol, cpu)
    for op in reversed(list(program.module.body)):
        op.erase()
    for source in sources.values():
        if stage != "gpu":
            (to_ptx if stage == "ptx" else lower_to_nvvm)(source.module, gpu.architecture)
        program.module.body.append(source.container)
    for op in list(host.body):
        if op.operation.name != "gpu.binary":
            program.module.body.append(op)
    program.module.operation.attributes["gpu.container_module"] = ir.UnitAttr.get(context)


def ptx_of(program: Program, gpu: Gpu) -> bytes:
    """One module with all the kernels."""
    first, *others = _generate(_lowered(program), gpu, program.context)[1].values()
    for source in others:
        first.container.regions[0].blocks[0].append(source.function)
    return to_ptx(first.module, gpu.architecture)

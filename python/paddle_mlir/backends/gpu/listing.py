"""Show the kernels of a fully lowered program, on their way to PTX."""

from collections.abc import Iterator

from paddle_mlir.backends.gpu.kernels import KernelModule, generate
from paddle_mlir.backends.gpu.ptx import lower_to_nvvm, to_ptx
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL, KernelBody, callee
from paddle_mlir.ir.program import Program
from paddle_mlir.target.gpu import Gpu


def _sources(program: Program, gpu: Gpu) -> Iterator[KernelModule]:
    """Each is named for its kernel's function, and numbered among the variants of that."""
    functions = program.functions()
    names = dict.fromkeys(callee(op) for op in program.walk() if op.name == FUSED_KERNEL)
    if not names:
        raise Error("the program has no fused kernels; run pd-gpu-pipeline first")
    for name in names:
        for number, source in enumerate(
            generate(KernelBody.read(functions[name]).plain(), gpu, program.context)
        ):
            source.rename(f"{name}_{number}")
            yield source


def replace_by_kernels(program: Program, gpu: Gpu, stage: str) -> None:
    sources = list(_sources(program, gpu))
    for op in reversed(list(program.module.body)):
        op.erase()
    for source in sources:
        if stage != "gpu":
            (to_ptx if stage == "ptx" else lower_to_nvvm)(source.module, gpu.architecture)
        program.module.body.append(source.container)


def ptx_of(program: Program, gpu: Gpu) -> bytes:
    """One module with all the kernels."""
    first, *others = list(_sources(program, gpu))
    for source in others:
        first.container.regions[0].blocks[0].append(source.function)
    return to_ptx(first.module, gpu.architecture)

"""Turn a model's kernels into PTX, or into code for the emulator."""

import hashlib
from collections.abc import Mapping

from mlir import ir

from paddle_mlir.backends.gpu.code import GpuCode, Variant
from paddle_mlir.backends.gpu.emulation import to_emulated
from paddle_mlir.backends.gpu.kernels import KernelModule, generate
from paddle_mlir.backends.gpu.ptx import to_ptx
from paddle_mlir.core.cache import Cache
from paddle_mlir.core.progress import progress
from paddle_mlir.prims.kernels import KernelFunction
from paddle_mlir.target.gpu import Gpu


def compile_for_gpu(
    bodies: Mapping[str, KernelFunction], gpu: Gpu, kept: Cache, context: ir.Context
) -> GpuCode:
    """Equal kernels compile once."""
    code = GpuCode({}, {}, machine := gpu.machine)

    def build(source: KernelModule) -> Variant:
        symbol = "kernel_" + hashlib.sha256(f"{machine}{source.module}".encode()).hexdigest()[:32]
        if (image := code.images.get(symbol) or kept.get_object(symbol)) is None:
            source.rename(symbol)
            if gpu.is_emulated:
                image = to_emulated(source)
            else:
                image = to_ptx(source.module, gpu.architecture)
            kept.put_object(symbol, image)
        code.images[symbol] = image
        sizes = source.sizes + source.extents if gpu.is_emulated else source.sizes
        return Variant(symbol, source.margin, source.geometry, sizes, source.fault_sites)

    for name, body in progress(bodies.items(), "compiling kernels", len(bodies)):
        code.kernels[name] = tuple(map(build, generate(body, gpu, context)))
    return code

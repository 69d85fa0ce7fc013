"""The passes that hand a fused program to a back end. Each imports its back end when it runs."""

from dataclasses import dataclass
from typing import ClassVar

from paddle_mlir.core.errors import Error
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.program import Program, entry_block, walk
from paddle_mlir.passes.base import Pass
from paddle_mlir.target.gpu import gpu_named


@dataclass(frozen=True)
class KernelsToCpu(Pass):
    """Replace a program by one module in upstream dialects, with its weights and a C interface.

    `stage` may also be llvm, which an ExecutionEngine runs. `target` and `prefix` are pd-compile's.
    """

    name: ClassVar[str] = "pd-kernels-to-cpu"

    stage: str = "vector"
    cpu: str | None = None
    target: str = "host"
    prefix: str = "pd"

    def __post_init__(self) -> None:
        if self.stage not in ("vector", "llvm"):
            raise Error(f"{self.name}: the stage must be vector or llvm, not {self.stage!r}")

    def apply(self, program: Program) -> None:
        from paddle_mlir.backends.cpu.standalone import Target, replace_by_standalone

        if any(
            op.name.startswith("pd_op.") or PrimOp.of(op)
            for op in walk(entry_block(program.main()))
        ):
            raise Error("the program has ops outside fused kernels; run pd-cpu-pipeline first")
        target = Target.named(self.target, self.cpu, self.prefix)
        replace_by_standalone(program, target, is_lowered=self.stage == "llvm")


@dataclass(frozen=True)
class KernelsToGpu(Pass):
    """Replace a program by one module: a `gpu.module` for each variant of a kernel, and host code.

    `stage` may also be nvvm, for the kernels lowered, or ptx, for a `gpu.binary` in place of each.
    """

    name: ClassVar[str] = "pd-kernels-to-gpu"

    gpu: str = "sm_90"
    tf32: bool = False
    stage: str = "gpu"

    def __post_init__(self) -> None:
        gpu_named(self.gpu)
        if self.stage not in ("gpu", "nvvm", "ptx"):
            raise Error(f"{self.name}: the stage must be gpu, nvvm or ptx, not {self.stage!r}")

    def apply(self, program: Program) -> None:
        from paddle_mlir.backends.gpu.listing import replace_by_module

        replace_by_module(program, gpu_named(self.gpu, self.tf32), self.stage)

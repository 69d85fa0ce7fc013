"""From the GPU dialect through NVVM to PTX, by upstream's passes. It needs no CUDA toolkit."""

from mlir import ir
from mlir.dialects import gpu, llvm
from mlir.passmanager import PassManager

from paddle_mlir.ir.program import walk

_TO_NVVM = (
    "gpu.module(convert-scf-to-cf, arith-expand, convert-gpu-to-nvvm, "
    "reconcile-unrealized-casts, canonicalize, cse)"
)


def _run(module: ir.Module, passes: str) -> None:
    PassManager.parse(f"builtin.module({passes})", module.context).run(module.operation)


def _make_square_roots_exact(module: ir.Module) -> None:
    """`math.sqrt` would call libdevice, which gives `sqrt.approx`. LLVM's own gives `sqrt.rn`."""
    for op in [each for each in walk(module.body) if each.name == "math.sqrt"]:
        with op.context, op.location, ir.InsertionPoint(op):
            root = llvm.call_intrinsic(op.result.type, "llvm.sqrt", list(op.operands), [], [])
        op.result.replace_all_uses_with(root)
        op.erase()


def lower_to_nvvm(module: ir.Module, architecture: str) -> None:
    _make_square_roots_exact(module)
    _run(module, f"{_TO_NVVM}, nvvm-attach-target{{chip={architecture} features=+ptx81 O=3}}")


def to_ptx(module: ir.Module, architecture: str) -> bytes:
    """The module holds one `gpu.module`, which a `gpu.binary` replaces."""
    lower_to_nvvm(module, architecture)
    _run(module, "gpu-module-to-binary{format=isa}")
    return gpu.ObjectAttr(module.body.operations[0].attributes["objects"][0]).object

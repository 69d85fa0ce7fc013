"""PaddlePaddle's IR on upstream MLIR: read Paddle 3 models, transform them, and run them."""

import importlib
from typing import TYPE_CHECKING

from paddle_mlir.core.platforms import require_compiler, require_supported_platform

if TYPE_CHECKING:
    from paddle_mlir import distributed, pd_op, pir, training
    from paddle_mlir.api import cut, dumps, fix_shapes, load, loads, save, to_linalg
    from paddle_mlir.builder.functions import build
    from paddle_mlir.core.errors import Error, UnsupportedError
    from paddle_mlir.core.tensor_type import TensorType
    from paddle_mlir.divergence import first_divergence
    from paddle_mlir.ir.lowered.prim_ops import PrimOp
    from paddle_mlir.ir.paddle.ops import PaddleOp
    from paddle_mlir.ir.program import Program
    from paddle_mlir.ir.verifier import verify
    from paddle_mlir.model import Model, compile, load_compiled
    from paddle_mlir.ops.extensions import register_op
    from paddle_mlir.passes.base import FunctionPass, Pass
    from paddle_mlir.passes.pd_op.partitions import outline
    from paddle_mlir.passes.rewriting import Rewriter, pattern, rewrite_greedily
    from paddle_mlir.pipelines import run_pipeline
    from paddle_mlir.quantization import quantize

__all__ = [
    "Error", "FunctionPass", "Model", "PaddleOp", "Pass", "PrimOp", "Program", "Rewriter",
    "TensorType", "UnsupportedError", "build", "compile", "cut", "distributed", "dumps",
    "first_divergence", "fix_shapes", "load", "load_compiled", "loads", "outline", "pattern",
    "pd_op", "pir", "quantize", "register_op", "rewrite_greedily", "run_pipeline", "save",
    "to_linalg", "training", "verify",
]  # fmt: skip

require_supported_platform()

# Each is imported when it is first used, so that a model in the cache starts without MLIR.
_HOMES = {
    "api": ("cut", "dumps", "fix_shapes", "load", "loads", "save", "to_linalg"),
    "builder.functions": ("build",),
    "core.errors": ("Error", "UnsupportedError"),
    "core.tensor_type": ("TensorType",),
    "divergence": ("first_divergence",),
    "ir.paddle.ops": ("PaddleOp",),
    "ir.lowered.prim_ops": ("PrimOp",),
    "ir.program": ("Program",),
    "ir.verifier": ("verify",),
    "model": ("Model", "compile", "load_compiled"),
    "ops.extensions": ("register_op",),
    "passes.base": ("FunctionPass", "Pass"),
    "passes.pd_op.partitions": ("outline",),
    "passes.rewriting": ("Rewriter", "pattern", "rewrite_greedily"),
    "pipelines": ("run_pipeline",),
    "quantization": ("quantize",),
}
_RUNTIME = ("Error", "Model", "TensorType", "UnsupportedError", "load_compiled")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__ and name not in _RUNTIME:
            require_compiler()
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        if name in __all__:
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)


def __dir__() -> list[str]:
    return __all__

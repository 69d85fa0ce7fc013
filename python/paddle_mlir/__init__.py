"""PaddlePaddle's IR on upstream MLIR: read Paddle 3 models, transform them, and run them."""

from paddle_mlir import pd_op, pir
from paddle_mlir.api import Model, compile, cut, dumps, fix_shapes, load, loads, save, to_linalg
from paddle_mlir.builder.functions import build
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.program import Program
from paddle_mlir.ops.extensions import register_op
from paddle_mlir.passes.base import FunctionPass, Pass
from paddle_mlir.passes.patterns import pattern, rewrite_greedily
from paddle_mlir.pipelines import run_pipeline

__all__ = [
    "Error", "FunctionPass", "Model", "PaddleOp", "Pass", "Program", "TensorType",
    "UnsupportedError", "build", "compile", "cut", "dumps", "fix_shapes", "load", "loads",
    "pattern", "pd_op", "pir", "register_op", "rewrite_greedily", "run_pipeline", "save",
    "to_linalg",
]  # fmt: skip

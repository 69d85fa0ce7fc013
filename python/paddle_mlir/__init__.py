"""PaddlePaddle's IR on upstream MLIR: read Paddle 3 models, transform them, and run them."""

from paddle_mlir.api import Model, compile, load
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.ir.program import Program
from paddle_mlir.pipelines import run_pipeline

__all__ = ["Error", "Model", "Program", "UnsupportedError", "compile", "load", "run_pipeline"]

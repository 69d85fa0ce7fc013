"""Post-training quantisation to int8."""

from paddle_mlir.quantization.quantizer import quantize
from paddle_mlir.quantization.report import Report

__all__ = ["Report", "quantize"]

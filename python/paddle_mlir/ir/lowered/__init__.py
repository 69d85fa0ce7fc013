"""Primitives, fused kernels and host calls in MLIR."""

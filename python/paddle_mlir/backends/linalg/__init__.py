"""Primitives as upstream's linalg on tensors, for other MLIR compilers."""

"""Paddle's ops, types and attributes in MLIR, and the analyses and checks of them."""

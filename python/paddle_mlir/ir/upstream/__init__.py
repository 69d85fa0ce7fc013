"""Upstream's `linalg`, `tensor`, `arith` and `math` ops, defined over the primitives."""

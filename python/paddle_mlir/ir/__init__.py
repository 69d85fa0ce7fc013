"""The dialects in MLIR: their types and attributes, views of their ops, and the verifier."""

"""MLIR's text and bytecode."""

"""The CPU back end: vector code, compiled by MLIR's ExecutionEngine."""

"""The native half of the runtime. It is written in a subset of Python, and translated to MLIR."""

"""Read the structs that the support library keeps for a model."""

from paddle_mlir.native.support import pool, state
from paddle_mlir.native.types import as_ctypes


def pool_of(model):
    return as_ctypes(pool.Pool).from_address(model._executable._pool.address)


def arenas_of(model):
    """The size of each that no run is using."""
    idle = as_ctypes(state.Model).from_address(model._executable._model).idle_runs
    return [as_ctypes(state.Run).from_address(run).arena_bytes for run in idle if run]

"""What a device offers: its vectors, registers and caches, and the tiles that suit them."""

from paddle_mlir.target.cpu import Cpu, host_cpu
from paddle_mlir.target.tiles import Tile, gemm_tile, window_tile

__all__ = ["Cpu", "Tile", "gemm_tile", "host_cpu", "window_tile"]

"""What a device offers: its vectors, registers and caches, and the tiles that suit them."""

from paddle_mlir.target.cpu import Cpu, cpu_named, host_cpu
from paddle_mlir.target.tiles import Tile, gemm_tile, window_tile

__all__ = ["Cpu", "Tile", "cpu_named", "gemm_tile", "host_cpu", "window_tile"]

"""The instruction at the heart of a product, which decides its tile, its packing and its speed."""

from dataclasses import dataclass

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import DType
from paddle_mlir.target.cpu import Cpu
from paddle_mlir.target.tiles import Tile, gemm_tile


@dataclass(frozen=True)
class MicroKernel:
    instruction: str
    depth: int
    """How many products it adds to each lane of a sum."""
    temporaries: int
    """The registers that it needs beside its operands."""
    speed: float
    """Its products per cycle, over those of float32."""

    def tile(self, cpu: Cpu, accumulator: DType, columns: Dim) -> Tile:
        return gemm_tile(cpu, accumulator, columns, self.temporaries)


MULTIPLY_ADD = MicroKernel("multiply_add", 1, 0, 1)
"""For operands of the accumulator's type."""


def integer_kernel(cpu: Cpu, left: DType, small_pairs: bool) -> MicroKernel:
    """For a left operand of uint8, int8 or int16. Those with no instruction widen each factor."""
    has_vnni = cpu.has("avx512vnni" if cpu.vector_bytes == 64 else "avxvnni")
    has_pairs = cpu.has({64: "avx512bw", 32: "avx2", 16: "ssse3"}[cpu.vector_bytes])
    match left.name:
        case "uint8" if has_vnni:
            return MicroKernel("vpdpbusd", 4, 0, 4)
        case "uint8" if has_pairs and small_pairs:
            return MicroKernel("pmaddubsw", 4, 2, 1.9)
        case "int8" if cpu.has("dotprod"):
            return MicroKernel("sdot", 4, 0, 4)
        case "int16" if has_vnni:
            return MicroKernel("vpdpwssd", 2, 0, 2)
        case "int16" if has_pairs or (cpu.architecture, cpu.vector_bytes) == ("x86_64", 16):
            return MicroKernel("pmaddwd", 2, 1, 1.5)
    return MicroKernel("widen", 4 // left.itemsize, 2, 0.3)

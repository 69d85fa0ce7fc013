"""Describe a CPU, and find out about this one."""

import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import DType


@dataclass(frozen=True)
class Cpu:
    vector_bytes: int
    registers: int
    """How many vector registers there are."""
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10

    def lanes(self, dtype: DType, extent: Dim) -> int:
        """The vector length for an axis of this extent: a whole register, unless half will do."""
        lanes = self.vector_bytes // max(dtype.itemsize, 4)
        while isinstance(extent, int) and lanes > 1 and lanes // 2 >= extent:
            lanes //= 2
        return lanes


AVX512 = Cpu(vector_bytes=64, registers=32)
AVX2 = Cpu(vector_bytes=32, registers=16)
SSE = Cpu(vector_bytes=16, registers=16)
NEON = Cpu(vector_bytes=16, registers=32)


@cache
def host_cpu() -> Cpu:
    if platform.machine() in ("aarch64", "arm64"):
        kind = NEON
    else:
        flags = Path("/proc/cpuinfo").read_text().split()
        kind = AVX512 if "avx512f" in flags else AVX2 if "avx" in flags else SSE
    return Cpu(kind.vector_bytes, kind.registers, **_cache_sizes())


def _cache_sizes() -> dict[str, int]:
    """The private data caches, where the system reports them."""
    sizes = {}
    for folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        try:
            level, kind, size = (
                (folder / n).read_text().strip() for n in ("level", "type", "size")
            )
            if level in ("1", "2") and kind != "Instruction":
                sizes[f"l{level}_bytes"] = int(size.removesuffix("K")) << 10
        except (OSError, ValueError):
            continue
    return sizes

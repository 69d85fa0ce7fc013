"""Describe a CPU, and find out about this one."""

from dataclasses import dataclass, replace
from functools import cache

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.topology import cache_sizes
from paddle_mlir.target.features import host_architecture, host_flags


@dataclass(frozen=True)
class Cpu:
    vector_bytes: int
    registers: int
    """How many vector registers there are."""
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10
    architecture: str = "x86_64"
    model: str = "native"
    """LLVM's name for it. "native" has all the instructions of this machine."""
    flags: tuple[str, ...] = ()
    """What the code needs beyond its architecture's baseline, as LLVM spells it."""

    def has(self, flag: str) -> bool:
        return flag in (host_flags() if self.model == "native" else self.flags)

    def lanes(self, dtype: DType, extent: Dim) -> int:
        """The vector length for an axis of this extent: a whole register, unless half will do."""
        lanes = self.vector_bytes // max(dtype.itemsize, 4)
        while isinstance(extent, int) and lanes > 1 and lanes // 2 >= extent:
            lanes //= 2
        return lanes


_V2 = ("cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2")
_V3 = (*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")
_V4 = (*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")

AVX512 = Cpu(vector_bytes=64, registers=32, l2_bytes=1 << 20, model="x86-64-v4", flags=_V4)
AVX2 = Cpu(vector_bytes=32, registers=16, model="x86-64-v3", flags=_V3)
SSE = Cpu(vector_bytes=16, registers=16, model="x86-64")
NEON = Cpu(vector_bytes=16, registers=32, architecture="aarch64", model="generic")

CPUS = {
    "avx512": AVX512,
    "avx2": AVX2,
    "sse2": SSE,
    "neon": NEON,
    # These add the instructions for dot products of bytes.
    "avx512-vnni": replace(AVX512, flags=(*_V4, "avx512vnni")),
    "avx2-vnni": replace(AVX2, flags=(*_V3, "avxvnni")),
    "neon-dot": replace(NEON, flags=("dotprod",)),
}
BASELINES = {each.architecture: each for each in (SSE, NEON)}


def cpu_named(name: str) -> Cpu:
    if not isinstance(name, str) or name not in ("host", *CPUS):
        raise Error(f"the CPU must be one of host, {', '.join(CPUS)}, not {name!r:.60}")
    return CPUS.get(name) or host_cpu()


@cache
def host_cpu() -> Cpu:
    if host_architecture() == NEON.architecture:
        kind = NEON
    else:
        kind = AVX512 if "avx512f" in host_flags() else AVX2 if "avx" in host_flags() else SSE
    sizes = cache_sizes()
    l1_bytes, l2_bytes = sizes.get(1, kind.l1_bytes), sizes.get(2, kind.l2_bytes)
    return replace(kind, model="native", flags=(), l1_bytes=l1_bytes, l2_bytes=l2_bytes)

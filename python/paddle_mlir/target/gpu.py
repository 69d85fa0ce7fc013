"""Describe an NVIDIA GPU, and choose the tiles of its matrix products."""

import math
from dataclasses import dataclass, replace

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.target.cpu import host_cpu
from paddle_mlir.target.instructions import InstructionSet

WARP = 32
VECTOR_BYTES = 16
LINE_BYTES = 128

# What the supported GPUs allow. For sm_75, see `Gpu.max_shared_bytes`.
MAX_BLOCKS = 2**31 - 1
MAX_THREADS = 1024
MAX_SHARED_BYTES = 99 << 10
MAX_ARGUMENTS = 4095

RESIDENT = 2
"""So many blocks on each multiprocessor hide each other's waits."""

MULTIPROCESSORS = {"sm_75": 40, "sm_80": 108, "sm_90": 132}
"""Those of a T4, an A100 and an H100, to plan for where there is no GPU to ask."""


@dataclass(frozen=True)
class Gpu:
    architecture: str
    multiprocessors: int
    tf32: bool = False
    """Whether float32 products may round their operands, and use the tensor cores."""
    is_emulated: bool = False

    @property
    def overlaps_launches(self) -> bool:
        """Whether a kernel can start before the last has ended, and then wait for it."""
        return self.architecture == "sm_90"

    @property
    def has_async_copies(self) -> bool:
        """Whether it has `cp.async`, which fills shared memory without using registers."""
        return self.architecture != "sm_75"

    @property
    def uses_tensor_cores(self) -> bool:
        """`tf32` only allows rounding, so a GPU that has no TF32 stays with float32."""
        return self.tf32 and self.architecture != "sm_75"

    @property
    def max_shared_bytes(self) -> int:
        return 64 << 10 if self.architecture == "sm_75" else MAX_SHARED_BYTES

    @property
    def machine(self) -> str | InstructionSet:
        """What runs its kernels."""
        return InstructionSet.of(host_cpu()) if self.is_emulated else self.architecture


def alignment_of(offset: Dim) -> int:
    """What surely divides an address that is so many bytes past an aligned one."""
    return math.gcd(VECTOR_BYTES, *(factor for _, factor in dims.terms(offset)))


def gpu_named(architecture: str, tf32: bool = False) -> Gpu:
    if architecture not in MULTIPROCESSORS:
        *others, last = MULTIPROCESSORS
        raise Error(f"the GPU must be {', '.join(others)} or {last}, not {architecture!r:.60}")
    return Gpu(architecture, MULTIPROCESSORS[architecture], tf32)


@dataclass(frozen=True)
class BlockTile:
    """A block's share of a product. In each step it multiplies rows x depth by depth x columns."""

    rows: int
    columns: int
    depth: int
    warp_rows: int
    warp_columns: int
    slices: int
    """How many groups of warps share the depth of a step."""
    stages: int
    """How many steps' operands are in shared memory, or on their way."""
    resident: int = RESIDENT
    """So many blocks must fit on a multiprocessor, which limits the registers of a thread."""

    @property
    def warps(self) -> tuple[int, int, int]:
        return self.slices, self.rows // self.warp_rows, self.columns // self.warp_columns

    @property
    def threads(self) -> int:
        return WARP * self.slices * self.warps[1] * self.warps[2]


LARGE = BlockTile(128, 128, 16, 32, 64, slices=1, stages=4)
MEDIUM = BlockTile(64, 64, 32, 32, 32, slices=2, stages=3)
SMALL = BlockTile(32, 32, 64, 32, 32, slices=4, stages=3)

STRIP_ROWS = (32, 16)
"""How many rows of a matrix a block may take through a kernel of several stages."""
IMAGE_STRIP_ROWS = (4, 1)


def block_tiles(gpu: Gpu, dtype: DType, columns: Dim, depth: Dim) -> list[BlockTile]:
    """Largest first. A larger one loads less for each product, but makes fewer blocks."""
    tiles = [LARGE, MEDIUM, SMALL] if dtype == FLOAT32 else [replace(SMALL, depth=32)]
    if not gpu.has_async_copies:
        tiles = list(map(_through_registers, tiles))
    tiles = [_shallower(_narrower(tile, columns), depth) for tile in tiles]
    if tiles[0].columns == LARGE.columns and not gpu.uses_tensor_cores:
        # With 128 registers, ptxas spills a few of them in most such kernels.
        tiles[0] = replace(tiles[0], resident=1)
    return list(dict.fromkeys(tiles))


def strip_tile(gpu: Gpu, dtype: DType, rows: int, columns: Dim) -> BlockTile:
    """For a stage of a kernel. It always has four warps, as the stages share their threads."""
    width = 32 if isinstance(columns, int) and columns <= 32 else 64
    depth = 32 if dtype.itemsize <= 4 else 16
    tile = BlockTile(rows, width, depth, rows, 32, slices=128 // width, stages=3)
    return tile if gpu.has_async_copies else _through_registers(tile)


def _through_registers(tile: BlockTile) -> BlockTile:
    """Without `cp.async`, the operands of the next step wait in registers, so two stages do."""
    if tile == LARGE:
        # Its sums would not fit in the 64 KiB of shared memory that such a GPU has.
        tile = replace(tile, columns=64, warp_columns=32)
    # The shared memory of such a GPU seldom holds two blocks.
    return replace(tile, stages=2, resident=1)


def _narrower(tile: BlockTile, columns: Dim) -> BlockTile:
    while isinstance(columns, int) and tile.columns // 2 >= max(columns, 8):
        half = tile.columns // 2
        tile = replace(tile, columns=half, warp_columns=min(tile.warp_columns, half, 32))
    return tile


def _shallower(tile: BlockTile, depth: Dim) -> BlockTile:
    while isinstance(depth, int) and tile.depth // 2 >= max(depth, 8):
        half = tile.depth // 2
        tile = replace(tile, depth=half, slices=min(tile.slices, half // 8))
    return tile

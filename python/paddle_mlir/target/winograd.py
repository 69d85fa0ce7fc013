"""How a Winograd convolution is cut to fit the caches, and what it costs."""

from dataclasses import dataclass

from paddle_mlir.core.dtypes import FLOAT32
from paddle_mlir.target.cpu import Cpu
from paddle_mlir.target.tiles import Tile, gemm_tile

# Weights come from memory at about this many bytes per cycle.
_STREAM = 6
# Per point and vector, about this many cycles go into a transform.
_TRANSFORM = 3
_MAX_DEPTH = 128
_MAX_COLUMNS = 96
_MIN_TILES, _MAX_TILES = 12, 48


@dataclass(frozen=True)
class Blocking:
    """One item takes `tiles` tiles to `columns` outputs, `depth` input channels at a time."""

    register: Tile
    tiles: int
    depth: int
    columns: int


def winograd_blocking(cpu: Cpu, points: int, depth: int, columns: int) -> Blocking:
    register = gemm_tile(cpu, FLOAT32, columns)
    panels = -(-columns // register.columns)
    grouped = _largest_divisor(panels, max(_MAX_COLUMNS // register.columns, 1)) * register.columns
    step = _largest_divisor(depth, _MAX_DEPTH if depth <= _MAX_DEPTH else _MAX_DEPTH // 2)
    fitting = cpu.l2_bytes // (4 * points * (step + grouped))
    tiles = -(-min(max(fitting, _MIN_TILES), _MAX_TILES) // register.rows) * register.rows
    return Blocking(register, tiles, step, grouped)


def direct_cycles(cpu: Cpu, pixels: int, taps: int, depth: int, columns: int) -> float:
    lanes = cpu.lanes(FLOAT32, columns)
    return taps * depth * (pixels * -(-columns // lanes) / 2 + 4 * columns / _STREAM / 2)


def winograd_cycles(
    cpu: Cpu, tiles: int, points: int, blocks: int, depth: int, columns: int
) -> float:
    blocking, lanes = winograd_blocking(cpu, points, depth, columns), cpu.vector_bytes // 4
    steps, groups = depth // blocking.depth, -(-columns // blocking.columns)
    # Each step of the depth also loads and stores the sums.
    products = 1.1 * direct_cycles(cpu, tiles + tiles % 2, blocks, depth + 4 * steps, columns)
    vectors = blocks * groups * steps * -(-blocking.depth // lanes) + -(-columns // lanes)
    return points * (products + tiles * _TRANSFORM * (vectors + blocks * steps))


def _largest_divisor(number: int, limit: int) -> int:
    return max(each for each in range(1, limit + 1) if number % each == 0)

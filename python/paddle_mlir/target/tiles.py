"""Choose how much of a result to hold in registers."""

from dataclasses import dataclass

from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import DType
from paddle_mlir.target.cpu import Cpu

# Two FMA units with a latency of four cycles need this many independent sums.
CHAINS = 8
# Rows that lie a multiple of 4 KB apart share one set of L1, which has eight ways. Each may also
# need a general register for its address.
MAX_ROWS = 8
# A taller tile leaves more rows over, and a lower one streams more weights for each FMA.
BEST_ROWS = 6
LINE_BYTES = 64


@dataclass(frozen=True)
class Tile:
    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes


def gemm_tile(cpu: Cpu, dtype: DType, columns: Dim, temporaries: int = 0) -> Tile:
    """The tile that covers a row of this many columns in the fewest cycles."""
    lanes = cpu.lanes(dtype, columns)
    # A dynamic width is taken to be large.
    needed = -(-columns // lanes) if isinstance(columns, int) else 12

    def tile(vectors: int) -> Tile:
        # Beside the sums, registers hold a row of weights and one broadcast input.
        free = cpu.registers - vectors - 1 - temporaries
        return Tile(min(free // vectors, MAX_ROWS), vectors, lanes)

    def cycles_per_row(tile: Tile) -> float:
        whole, rest = divmod(needed, tile.vectors)
        panels = [tile.vectors] * whole
        if rest:
            panels.append(rest)
        # Two FMAs and two loads issue per cycle.
        return sum(max(tile.rows * n, tile.rows + n, CHAINS) / 2 for n in panels) / tile.rows

    tiles = map(tile, range(1, min(needed, 4) + 1))
    return min(tiles, key=lambda each: (cycles_per_row(each), abs(each.rows - BEST_ROWS)))


def window_tile(cpu: Cpu, dtype: DType, channels: Dim, width: Dim, taps: int) -> Tile:
    """Neighbouring pixels of a few channels. `taps` weights stay in registers too."""
    lanes = cpu.lanes(dtype, channels)
    # Pixels that lie far apart share few cache sets, so a line must be used up while it is there.
    is_halved = lanes * dtype.itemsize < LINE_BYTES and channels % (2 * lanes) == 0
    vectors = 2 if is_halved else 1
    most = max(4, min((cpu.registers - taps - 1) // vectors, CHAINS))
    pixels = -(-width // -(-width // most)) if isinstance(width, int) and width > 0 else most
    return Tile(pixels, vectors, lanes)

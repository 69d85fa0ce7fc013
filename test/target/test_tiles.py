import pytest

from paddle_mlir.core.dtypes import FLOAT32, FLOAT64
from paddle_mlir.target import Tile, gemm_tile
from paddle_mlir.target.cpu import AVX2, AVX512, NEON, SSE


@pytest.mark.parametrize("cpu", [SSE, AVX2, AVX512, NEON])
@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64])
def test_a_tile_fits_the_registers(cpu, dtype):
    for columns in range(1, 300):
        tile = gemm_tile(cpu, dtype, columns)
        assert tile.rows * tile.vectors + tile.vectors + 1 <= cpu.registers
        assert tile.lanes * dtype.itemsize <= cpu.vector_bytes


@pytest.mark.parametrize(
    ("cpu", "columns", "tile"),
    [
        (AVX2, 256, Tile(6, 2, 8)),
        (AVX2, 24, Tile(4, 3, 8)),
        (AVX512, 256, Tile(6, 4, 16)),
        (AVX512, 32, Tile(8, 2, 16)),
        (AVX512, 8, Tile(8, 1, 8)),
    ],
)
def test_tiles_follow_the_target_and_the_width(cpu, columns, tile):
    assert gemm_tile(cpu, FLOAT32, columns) == tile

"""Make products take one tile, whatever the compiler's rules would choose."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np

import paddle_mlir
from paddle_mlir import pd_op
from paddle_mlir.backends.gpu import products
from paddle_mlir.target.gpu import BlockTile
from samples import built


def candidates(tiles: list[BlockTile]) -> list[BlockTile]:
    """The compiler's, and then the largest with the other limit on its registers."""
    return [*tiles, replace(tiles[0], resident=3 - tiles[0].resident)]


@contextmanager
def forced(number: int):
    """A narrow or shallow product has fewer tiles to choose from, and may take its last."""
    choices = products.block_tiles

    def only(*arguments):
        tiles = candidates(choices(*arguments))
        return [tiles[min(number, len(tiles) - 1)]]

    with mock.patch.object(products, "block_tiles", side_effect=only) as asked:
        yield
    assert asked.called, "no product was compiled, so no tile was forced"


def names(device: str) -> list[str]:
    """Those of the tiles that a large float32 product chooses from."""
    program = built(pd_op.matmul, [np.zeros((512, 512), np.float32)] * 2)
    with mock.patch.object(products, "block_tiles", wraps=products.block_tiles) as asked:
        paddle_mlir.compile(program, device)
    tiles = products.block_tiles(*asked.call_args.args)
    sizes = [f"{x.rows}x{x.columns}x{x.depth}" for x in tiles]
    return [*sizes, f"{sizes[0]} with the other register limit"]

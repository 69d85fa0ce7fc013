"""Cover a range of a product's rows with register tiles."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from mlir import ir

from paddle_mlir.codegen.emitter import Carried, Emitter
from paddle_mlir.codegen.lanes import Buffer, Lanes, lanes_at, on_stack
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import DType
from paddle_mlir.core.tensor_type import TensorType

Counts: TypeAlias = dict[int, Dim]
"""How many tiles there are of each height, from the tallest down."""


def with_overlap(rows: Dim, height: int) -> Counts:
    """If half a tile is left over, the last tile starts early, and computes some rows again."""
    whole = (rows + height // 2) // height * dims.minimum(rows // height, 1)
    return {height: whole, 1: dims.maximum(rows - whole * height, 0)}


def with_short_tiles(rows: Dim, height: int) -> Counts:
    """A single row takes twice its share of time, and a tile that is one row short does not."""
    tiles = dims.ceil_divide(rows, height)
    are_enough = dims.minimum(dims.maximum(rows + 1 - tiles * (height - 1), 0), 1)
    short = (tiles * height - rows) * are_enough
    whole, single = dims.divide(rows - short * (height - 1), height)
    return {height: whole, height - 1: short, 1: single}


@dataclass(frozen=True)
class RowTiles:
    """The tiles of one panel."""

    code: Emitter
    start: Dim
    end: Dim
    counts: Counts
    vectors: list[Lanes]
    sums: Callable[[Dim, int, Dim], Carried]
    """Emits a tile's sums, given its first row, its height and its number."""
    finish: Callable[[Dim, Lanes, Dim, ir.Value], None]
    """Takes the sums of some lanes, given their row and their column."""

    def finish_from_registers(self) -> None:
        """Each vector of each kind of tile gets a copy of the ops after the product."""

        def one_tile(start: Dim, height: int, tile: Dim) -> None:
            first = start + tile * height
            if height > 1 and len(self.counts) > 1:
                first = self.code.named(dims.minimum(first, self.end - height))
            places = itertools.product(range(height), self.vectors)
            for (row, lanes), total in zip(places, self.sums(first, height, tile), strict=True):
                self.finish(first + row, lanes, lanes.position, total)

        start = self.start
        for height, count in self.counts.items():
            self.code.each(count, partial(one_tile, start, height))
            start += count * height

    def finish_from_memory(self, dtype: DType, in_pairs: bool) -> None:
        """One loop over the rows serves tiles of all heights, with all the registers to itself."""
        code, width = self.code, len(self.vectors) * self.vectors[0].width
        memory = on_stack(code, TensorType((max(self.counts), width), dtype))
        heights = [height for height, count in self.counts.items() if count != 0]

        def one_tile(tile: Dim) -> None:
            first, height = self._place(heights, tile)
            self._store_sums(memory, heights, first, height, tile)
            if in_pairs:
                pairs = dims.ceil_divide(height, 2)
                code.each(pairs, partial(self._finish_pair, memory, first, height))
            else:
                code.each(height, partial(self._finish_row, memory, first))

        code.each(sum(self.counts.values()), one_tile)

    def _place(self, heights: list[int], tile: Dim) -> tuple[Dim, Dim]:
        """The first row and the height of a tile."""
        first = self.start + tile * heights[0]
        height: Dim = heights[0]
        passed: Dim = 0
        for higher, lower in itertools.pairwise(heights):
            passed += self.counts[higher]
            first -= (higher - lower) * dims.maximum(tile - passed, 0)
            height -= (higher - lower) * dims.minimum(dims.maximum(tile + 1 - passed, 0), 1)
        height = self.code.named(height)
        return self.code.named(dims.minimum(first, self.end - height)), height

    def _slots(self) -> list[Lanes]:
        width = self.vectors[0].width
        return [lanes_at(self.code, n * width, width, width) for n in range(len(self.vectors))]

    def _store_sums(
        self, memory: Buffer, heights: list[int], first: Dim, height: Dim, tile: Dim
    ) -> None:
        tallest, *lower = heights

        def store() -> None:
            places = itertools.product(range(tallest), self._slots())
            for (row, slot), total in zip(places, self.sums(first, tallest, tile), strict=True):
                memory.store((row, slot.position), slot, total)

        if lower:
            store_lower = partial(self._store_sums, memory, lower, first, height, tile)
            self.code.branch(self.code.is_below(height, tallest), store_lower, store)
        else:
            store()

    def _finish_row(self, memory: Buffer, first: Dim, row: Dim) -> None:
        for slot, lanes in zip(self._slots(), self.vectors, strict=True):
            self.finish(first + row, lanes, lanes.position, memory.load((row, slot.position), slot))

    def _finish_pair(self, memory: Buffer, first: Dim, height: Dim, pair: Dim) -> None:
        """Two rows as one value. The last of an odd number is finished twice."""
        width = memory.type.static_shape[1]
        both = lanes_at(self.code, 0, 2 * width, 2 * width)
        row, column = dims.minimum(2 * pair + both.lane // width, height - 1), both.lane % width
        sums = memory.load((row, column), both)
        self.finish(first + row, both, self.vectors[0].start + column, sums)

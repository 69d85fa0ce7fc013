"""A warp's share of a product, held in registers: by FMAs, or on the tensor cores."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from mlir import ir
from mlir.dialects import arith, llvm, nvvm, vector

from paddle_mlir.backends.gpu.threads import i32
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.emitter import Carried, Emitter
from paddle_mlir.codegen.lanes import SCALAR, Buffer, Lanes, from_lanes, lanes_at
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import DType
from paddle_mlir.target.gpu import BlockTile


@dataclass
class WarpTile(ABC):
    """It starts at `row` and `column` of the block's tile. Each thread has some vectors of it."""

    code: Emitter
    tile: BlockTile
    dtype: DType
    row: Dim
    column: Dim
    lane: Dim

    depth: ClassVar[int]
    """How far along the depth one call of `accumulate` goes."""
    additions: ClassVar[int]
    """How often that rounds each sum."""
    padding: ClassVar[int]
    """What to add to each row of the left operand, so that no two loads share a bank."""

    @property
    @abstractmethod
    def places(self) -> list[tuple[Dim, Lanes]]:
        """The row and the columns of each of this thread's sums."""

    @abstractmethod
    def accumulate(self, left: Buffer, right: Buffer, stage: Dim, k: Dim, sums: Carried) -> Carried:
        """The buffers are `[stage, row, k]` and `[stage, k, column]`."""

    def zeros(self) -> Carried:
        zero = arithmetic.constant(0, self.dtype)
        return [arithmetic.splat(zero, self.places[0][1].width)] * len(self.places)


def _lane(value: ir.Value, lane: int) -> ir.Value:
    return vector.extract(value, [], [lane])


class FmaTile(WarpTile):
    """The threads stand in 4 rows of 8, and the pattern repeats to fill the tile."""

    depth, additions, padding = 4, 4, 4

    @cached_property
    def rows(self) -> list[Dim]:
        return [self.row + self.lane // 8 + at for at in range(0, self.tile.warp_rows, 4)]

    @cached_property
    def vectors(self) -> list[Lanes]:
        width = min(self.tile.warp_columns // 8, 4)
        first = self.column + self.lane % 8 * width
        starts = range(0, self.tile.warp_columns, 8 * width)
        return [lanes_at(self.code, first + at, width, width) for at in starts]

    @property
    def places(self) -> list[tuple[Dim, Lanes]]:
        return [(row, lanes) for row in self.rows for lanes in self.vectors]

    def accumulate(self, left: Buffer, right: Buffer, stage: Dim, k: Dim, sums: Carried) -> Carried:
        along = lanes_at(self.code, k, self.depth, self.depth)
        lefts = [left.load((stage, row, along.position), along) for row in self.rows]
        for step in range(self.depth):
            rights = [right.load((stage, k + step, x.position), x) for x in self.vectors]
            factors = (arithmetic.splat(_lane(x, step), self.vectors[0].width) for x in lefts)
            products = (
                arithmetic.apply("multiply", self.dtype, a, b) for a in factors for b in rights
            )
            pairs = zip(sums, products, strict=True)
            sums = [arithmetic.apply("add", self.dtype, *pair) for pair in pairs]
        return sums


class TensorCoreTile(WarpTile):
    """Each instruction multiplies 16x8 by 8x8 in TF32. The threads stand in 8 rows of 4.

    It wants a thread's operands at k and k + 4. Any order of the depth gives the same sum, so they
    are 2k and 2k + 1 here, which one load can fetch.
    """

    depth, additions, padding = 8, 1, 8

    @cached_property
    def rows(self) -> list[Dim]:
        return [self.row + self.lane // 4 + at for at in range(0, self.tile.warp_rows, 8)]

    @cached_property
    def columns(self) -> list[Dim]:
        return [self.column + at for at in range(0, self.tile.warp_columns, 8)]

    @cached_property
    def places(self) -> list[tuple[Dim, Lanes]]:
        pairs = [lanes_at(self.code, at + self.lane % 4 * 2, 2, 2) for at in self.columns]
        return [(row, lanes) for row in self.rows for lanes in pairs]

    def accumulate(self, left: Buffer, right: Buffer, stage: Dim, k: Dim, sums: Carried) -> Carried:
        group, member = dims.divide(self.lane, 4)
        along, count = lanes_at(self.code, k + 2 * member, 2, 2), len(self.columns)
        pairs = (_to_tf32(left.load((stage, row, along.position), along)) for row in self.rows)
        lefts, sums = [[_lane(pair, 0), _lane(pair, 1)] for pair in pairs], list(sums)
        for number, column in enumerate(self.columns):
            at = ((stage, along.start + step, column + group) for step in range(2))
            rights = [_to_tf32(right.load(each, SCALAR)) for each in at]
            for row in range(0, len(self.rows), 2):
                upper, lower = row * count + number, (row + 1) * count + number
                factors = [lefts[row + half][step] for step in range(2) for half in range(2)]
                old = [_lane(sums[each], lane) for each in (upper, lower) for lane in range(2)]
                new = _multiply_add(factors, rights, old)
                sums[upper], sums[lower] = from_lanes(new[:2]), from_lanes(new[2:])
        return sums


def _to_tf32(x: ir.Value) -> ir.Value:
    """The tensor cores drop the last 13 bits. Adding about half of that place makes them round.

    One product does that and keeps NaN. The conversion instruction takes three steps.
    """
    raised = arith.mulf(x, arithmetic.like(x, 1 + 3 / 2**13))
    return arith.bitcast(arithmetic.retyped(x, i32()), raised)


def _multiply_add(left: list[ir.Value], right: list[ir.Value], sums: Carried) -> Carried:
    parse = ir.Attribute.parse
    results = nvvm.mma_sync(
        ir.Type.parse("!llvm.struct<(f32, f32, f32, f32)>"),
        parse("#nvvm.shape<m = 16, n = 8, k = 8>"),
        parse("#nvvm.mma_layout<row>"),
        parse("#nvvm.mma_layout<col>"),
        left,
        right,
        sums,
        multiplicand_a_ptx_type=parse("#nvvm.mma_type<tf32>"),
        multiplicand_b_ptx_type=parse("#nvvm.mma_type<tf32>"),
    )
    return [llvm.extractvalue(sums[0].type, results, [number]) for number in range(4)]

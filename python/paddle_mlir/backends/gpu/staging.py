"""Bring the operands of a product to shared memory, a step of the depth at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.gpu.threads import (
    AlignedBuffer,
    Thread,
    prefetch,
    start_copy,
    vector_width,
)
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.lanes import SCALAR, lanes_at
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.target.gpu import LINE_BYTES, BlockTile

Fetch = Callable[[Dim, Dim], None]
"""Starts the copies of one step of the depth into one stage."""

Limits = list[tuple[Dim, Dim]]


@dataclass
class Stager:
    """Neighbouring threads copy neighbouring vectors. A convolution's pixels are found on the way.

    Rows and columns past the end repeat the last. The padding, and the depth past its end, are 0.
    """

    kernel: KernelContext
    thread: Thread
    op: Equation
    tile: BlockTile
    batch: Index

    @cached_property
    def product(self) -> Product:
        return Product.of(self.op)

    def left(self, target: AlignedBuffer, first: Dim) -> Fetch:
        product, tile, thread = self.product, self.tile, self.thread
        shape, count = self.op.operand_types[0].shape, dims.product(product.rows)
        anywhere, any_tap = self._anywhere(product.rows), self._anywhere(product.taps)
        width = self._width(0, product.depth, partial(product.left, self.batch, anywhere, any_tap))
        across, shares = self._shares(tile.rows, tile.depth // width)
        rows = [dims.unravel(thread.clamped(first + row, count), product.rows) for row in shares]
        for row in rows if product.taps and not product.is_pointwise else ():
            list(map(self.kernel.code.index, row))  # Divide here, and not in each step.
        conv, vectors = product.conv, (*product.taps, product.depth // width)
        padded = [a + 1 for a in range(len(product.taps)) if conv and conv.is_padded(a)]

        def fetch(step: Dim, stage: Dim) -> None:
            number = step * (tile.depth // width) + across
            *tap, k = dims.unravel(thread.named(number, dims.product(vectors)), vectors)
            for share, row in zip(shares, rows, strict=True):
                at = product.left(self.batch, row, tuple(tap), k * width)
                limits = self._in_depth(number * width) + [(at[a], shape[a]) for a in padded]
                self._copy(0, at, target, (stage, share, across * width), width, limits)

        return fetch

    def right(self, target: AlignedBuffer, first: Dim) -> Fetch:
        product, tile, thread = self.product, self.tile, self.thread
        depths = (*product.taps, product.depth)
        *any_tap, any_k = self._anywhere(depths)
        width = self._width(
            1, product.columns, partial(product.right, self.batch, tuple(any_tap), any_k)
        )
        across, shares = self._shares(tile.depth, tile.columns // width)
        column = thread.clamped(first // width + across, product.columns // width) * width

        def fetch(step: Dim, stage: Dim) -> None:
            for share in shares:
                *tap, k = dims.unravel(number := step * tile.depth + share, depths)
                at = product.right(self.batch, tuple(tap), k, column)
                place = (stage, share, across * width)
                self._copy(1, at, target, place, width, self._in_depth(number))

        return fetch

    def prefetch_right(self, column: Dim, start: Dim, count: Dim) -> None:
        """Ask for so many rows of the right operand. Weights are seldom still in the cache."""
        product, thread = self.product, self.thread
        width = LINE_BYTES // self.op.type.dtype.itemsize
        lines, depths = max(self.tile.columns // width, 1), (*product.taps, product.depth)

        def ask(iteration: Dim) -> None:
            row, line = dims.divide(iteration * self.tile.threads + thread.number, lines)
            *tap, k = dims.unravel(thread.clamped(start + row, product.full_depth), depths)
            across = thread.clamped(column + line * width, product.columns)
            buffer, at = self._stored(1, product.right(self.batch, tuple(tap), k, across))
            prefetch(buffer.address(buffer.offset(at)))

        self.kernel.code.each(dims.ceil_divide(count * lines, self.tile.threads), ask)

    def _shares(self, rows: int, vectors: int) -> tuple[Dim, list[Dim]]:
        """The vector that this thread copies, and in which rows."""
        thread, height = self.thread, self.tile.threads // vectors
        row, across = dims.divide(thread.number, vectors)
        row = thread.named(row % rows, min(rows, height))
        return thread.named(across, vectors), [row + at for at in range(0, rows, height)]

    def _anywhere(self, shape: Index) -> Index:
        return tuple(self.kernel.code.variable(None, size) for size in shape)

    def _in_depth(self, k: Dim) -> Limits:
        depth = self.product.full_depth
        return [] if depth % self.tile.depth == 0 else [(k, depth)]

    def _stored(self, operand: int, position: Index) -> tuple[AlignedBuffer, Index]:
        """Only views lie between a product and memory."""
        value = self.op.operands[operand]
        while view := self.kernel.cluster.members.get(value):
            assert isinstance(view.primitive, prims.Reindex)
            value, position = view.operands[0], view.primitive.source_index(position)
        buffer = self.kernel.buffers[value]
        assert isinstance(buffer, AlignedBuffer)
        return buffer, position

    def _width(self, operand: int, size: Dim, locate: Callable[[Dim], Index]) -> int:
        """How many neighbours along an axis one copy can take."""
        code, dtype = self.kernel.code, self.op.type.dtype
        width = vector_width(dtype, size) if dtype.itemsize >= 4 else 1
        lanes = lanes_at(code, code.variable(None, size // width) * width, width, width)
        buffer, position = self._stored(operand, locate(lanes.position))
        return 1 if buffer.aligned_start(position, lanes) is None else width

    def _copy(
        self,
        operand: int,
        position: Index,
        target: AlignedBuffer,
        place: Index,
        width: int,
        limits: Limits,
    ) -> None:
        code, dtype = self.kernel.code, self.op.type.dtype
        buffer, position = self._stored(operand, position)
        source: ir.Value = buffer.address(buffer.offset(position))
        is_there = code.all_below(limits) if limits else None
        if dtype.itemsize >= 4:
            address = target.address(target.offset(place))
            start_copy(address, source, width * dtype.itemsize, is_there)
        elif is_there is None:
            target.store(place, SCALAR, buffer.load_from(source, SCALAR))
        else:
            value = buffer.load_from(arith.select(is_there, source, buffer.base), SCALAR)
            target.store(place, SCALAR, arith.select(is_there, value, arithmetic.like(value, 0)))

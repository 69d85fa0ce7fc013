"""Bring the operands of a product to shared memory, a step of the depth at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from mlir import ir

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
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import lanes_at
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.target.gpu import LINE_BYTES, BlockTile

Store = Callable[[], None]
Fetch = Callable[[Dim, Dim], list[Store]]
"""Starts the copies of one step of the depth into one stage.

A copy that goes through registers has only been loaded. The caller emits its store when it likes.
"""

Limits = list[tuple[Dim, Dim]]


@dataclass(frozen=True)
class Corner:
    """Where a block's tile starts in a product."""

    batch: Index
    outer: Index
    """Its place on the first axes of the rows, if it keeps to one. `row` counts the other axes."""
    row: Dim
    column: Dim
    end: Dim | None = None
    """Where the rows of its strip end, if it has one."""

    def find_row(self, thread: Thread, product: Product, inside: Dim) -> tuple[Dim, Index]:
        """A row of the tile, or the last that there is, and its position in the product."""
        shape = product.rows[len(self.outer) :]
        row = thread.clamped(self.row + inside, self.end or dims.product(shape))
        if self.end:
            row = thread.named(row, dims.product(shape))
        return row - self.row, (*self.outer, *dims.unravel(row, shape))


@dataclass
class Stager:
    """Neighbouring threads copy neighbouring vectors. A convolution's pixels are found on the way.

    Rows and columns past the end repeat the last. The padding, and the depth past its end, are 0.
    """

    kernel: KernelContext
    thread: Thread
    op: Equation
    tile: BlockTile
    corner: Corner
    is_async: bool

    @cached_property
    def product(self) -> Product:
        return Product.of(self.op)

    @property
    def batch(self) -> Index:
        return self.corner.batch

    @cached_property
    def widths(self) -> tuple[int, int]:
        """How many elements of each operand one copy takes."""
        product = self.product
        row, tap = self._anywhere(product.rows), self._anywhere(product.taps)
        (k,) = self._anywhere((product.depth,))
        return (
            self._width(0, product.depth, partial(product.left, self.batch, row, tap)),
            self._width(1, product.columns, partial(product.right, self.batch, tap, k)),
        )

    def left(self, target: AlignedBuffer, saves_registers: bool) -> Fetch:
        """If it `saves_registers`, each step works out its addresses anew from the rows."""
        product, tile, thread = self.product, self.tile, self.thread
        shape, width = self.op.operand_types[0].shape, self.widths[0]
        across, shares = self._shares(tile.rows, tile.depth // width)
        rows = [self.corner.find_row(thread, product, row)[1] for row in shares]
        for row in rows if product.taps and not product.is_pointwise else ():
            list(map(self.kernel.code.index, row))  # Divide here, and not in each step.
        parked = [list(map(thread.park, row, product.rows)) for row in rows if saves_registers]
        conv, vectors = product.conv, (*product.taps, product.depth // width)
        padded = [a + 1 for a in range(len(product.taps)) if conv and conv.is_padded(a)]

        def fetch(step: Dim, stage: Dim) -> list[Store]:
            stores: list[Store] = []
            number = step * (tile.depth // width) + across
            *tap, k = dims.unravel(thread.named(number, dims.product(vectors)), vectors)
            found = [tuple(read() for read in row) for row in parked] if saves_registers else rows
            for share, row in zip(shares, found, strict=True):
                at = product.left(self.batch, row, tuple(tap), k * width)
                limits = self._in_depth(number * width) + [(at[a], shape[a]) for a in padded]
                stores += self._copy(0, at, target, (stage, share, across * width), width, limits)
            return stores

        return fetch

    def right(self, target: AlignedBuffer) -> Fetch:
        product, tile, thread = self.product, self.tile, self.thread
        depths, width = (*product.taps, product.depth), self.widths[1]
        across, shares = self._shares(tile.depth, tile.columns // width)
        first = self.corner.column // width
        column = thread.clamped(first + across, product.columns // width) * width

        def fetch(step: Dim, stage: Dim) -> list[Store]:
            stores: list[Store] = []
            for share in shares:
                *tap, k = dims.unravel(number := step * tile.depth + share, depths)
                at = product.right(self.batch, tuple(tap), k, column)
                place = (stage, share, across * width)
                stores += self._copy(1, at, target, place, width, self._in_depth(number))
            return stores

        return fetch

    def prefetch_right(self, start: Dim, count: Dim) -> None:
        """Ask for so many rows of the right operand. Weights are seldom still in the cache."""
        product, thread = self.product, self.thread
        width = LINE_BYTES // self.op.type.dtype.itemsize
        lines, depths = max(self.tile.columns // width, 1), (*product.taps, product.depth)

        def ask(iteration: Dim) -> None:
            row, line = dims.divide(iteration * self.tile.threads + thread.number, lines)
            *tap, k = dims.unravel(thread.clamped(start + row, product.full_depth), depths)
            across = thread.clamped(self.corner.column + line * width, product.columns)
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
    ) -> list[Store]:
        code, dtype = self.kernel.code, self.op.type.dtype
        buffer, position = self._stored(operand, position)
        source: ir.Value = buffer.address(buffer.offset(position))
        is_there = code.all_below(limits) if limits else None
        if self.is_async:
            address = target.address(target.offset(place))
            start_copy(address, source, width * dtype.itemsize, is_there)
            return []
        lanes = lanes_at(code, place[-1], width, width)

        def load() -> Carried:
            return [arithmetic.splat(buffer.load_aligned(source, lanes), width)]

        zeros = [arithmetic.splat(arithmetic.constant(0, dtype), width)]
        (value,) = load() if is_there is None else code.update_if(is_there, load, zeros)
        return [partial(target.store, (*place[:-1], lanes.position), lanes, value)]

"""The schedule for Winograd convolutions."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce

import numpy as np
from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.cpu import winograd_checks as checks
from paddle_mlir.backends.cpu.register_tiles import accumulate, multiply_add, next_panel
from paddle_mlir.backends.cpu.schedule import Schedule, span
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried, Emitter
from paddle_mlir.codegen.lanes import SCALAR, Buffer, Lanes, for_vectors, lanes_at, with_scratch
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import FLOAT32, INT32, Array
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.winograd import Axis
from paddle_mlir.target.winograd import Blocking, winograd_blocking

# Points lie this many elements further apart than they must, to fall in different cache sets.
_SKEW = 16


class WinogradSchedule(Schedule):
    """Each item takes some tiles to some output channels, through two buffers of its own.

    For each block of the window and step of the depth, it transforms the tiles' cells and adds a
    matrix product to the sums of each point. Then it transforms the sums back, and computes a
    tile again directly if its outputs cannot be trusted.
    """

    @cached_property
    def method(self) -> prims.Winograd:
        assert isinstance(self.anchor.primitive, prims.Winograd)
        return self.anchor.primitive

    @cached_property
    def axes(self) -> list[Axis]:
        return self.method.axes

    @cached_property
    def filter(self) -> tuple[int, ...]:
        return self.anchor.operand_types[1].static_shape

    @property
    def has_plain_filter(self) -> bool:
        return len(self.anchor.operands) == 3

    @cached_property
    def points(self) -> tuple[int, ...]:
        return self.filter[2:4]

    @cached_property
    def blocking(self) -> Blocking:
        return winograd_blocking(self.cpu, math.prod(self.points), *self.filter[4:])

    @cached_property
    def tiles(self) -> Shape:
        batch, *space, _ = self.anchor.type.shape
        return (batch, *map(Axis.tiles, self.axes, space))

    @cached_property
    def most(self) -> int:
        """Tiles per item. Those of one small image go together, to read the weights once."""
        most, image = self.blocking.tiles, dims.product(self.tiles[1:])
        if not isinstance(image, int) or image >= 2 * most:
            return most
        if self.groups % 2 and image >= 2 * self.blocking.register.rows:
            # An odd number of items would leave a thread idle.
            return 2 * -(-image // 4)
        return max(most, image + image % 2)

    @property
    def groups(self) -> int:
        return -(-self.filter[-1] // self.blocking.columns)

    @property
    def grid(self) -> Shape:
        chunks = dims.ceil_divide(dims.product(self.tiles), self.most)
        return self.groups, chunks

    @property
    def operations(self) -> Dim:
        return (dims.product(self.tiles) + 4) * math.prod(self.filter)

    def emit(self, kernel: KernelContext, item: Index) -> None:
        code, blocking = kernel.code, self.blocking
        first, count = span(item[1], self.most, dims.product(self.tiles))
        steps = (*self.filter[:2], self.filter[4] // blocking.depth)
        types = [
            TensorType((*self.points, self.most * width + _SKEW), FLOAT32)
            for width in (blocking.depth, blocking.columns)
        ]

        def convolve(cells: Buffer, sums: Buffer) -> None:
            def for_tiles(visit: Callable[[Dim, Index], None]) -> None:
                code.each(count, lambda n: visit(n, _named(code, first + n, self.tiles)))

            def one_step(number: Dim) -> None:
                step = dims.unravel(number, steps)
                for_tiles(partial(self._transform_cells, kernel, cells, step))
                self._multiply(kernel, cells, sums, item[0], step, number, count)

            code.each(math.prod(steps), one_step)
            for_tiles(partial(self._transform_sums, kernel, sums, item[0]))

        fail = partial(kernel.report_fault, self.anchor, code.index(0), code.index(0))
        with_scratch(code, types, convolve, fail)

    def _transform_cells(
        self, kernel: KernelContext, cells: Buffer, step: Index, number: Dim, tile: Index
    ) -> None:
        code, depth, (down, across) = kernel.code, self.blocking.depth, self.axes
        image = kernel.buffers[self.anchor.operands[0]]
        shape, zeros = image.type.shape, kernel.filled(0, FLOAT32, depth)
        ahead = across.outputs * across.stride * image.stride(2)

        def one_row(row: Dim) -> None:
            def pixel(column: int) -> ir.Value:
                y, x = map(self.method.cell, (0, 1), tile[1:], step, (row, column))
                address = image.address(image.offset((tile[0], y, x, step[2] * depth)))
                tests = [(y, shape[1]), (x, shape[2])]
                # A cell that no window holds is left out, as only noise would come of it.
                for axis, block, point in zip(self.axes, step, (row, column), strict=False):
                    if axis.is_padded:
                        tests.append((axis.tap(block, point), axis.reach))
                return arith.select(code.all_below(tests), address, zeros)

            pixels = [
                Buffer(code, pixel(n), TensorType((depth,), FLOAT32)) for n in range(across.points)
            ]

            def vector(lanes: Lanes) -> None:
                given = [each.load((lanes.position,), lanes) for each in pixels]
                for each in pixels[-across.outputs :]:  # The next tile is first to read these.
                    each.prefetch(ahead + lanes.start, level=1)
                for column, value in enumerate(_to_points(across.transforms.inputs, given)):
                    cells.store((row, column, number * depth + lanes.position), lanes, value)

            self._vectors(code, depth, vector)

        code.each(down.points, one_row)
        self._along_columns(
            cells, number * depth, depth, partial(_to_points, down.transforms.inputs)
        )

    def _multiply(
        self,
        kernel: KernelContext,
        cells: Buffer,
        sums: Buffer,
        group: Dim,
        step: Index,
        number: Dim,
        count: Dim,
    ) -> None:
        code, weights, register = kernel.code, self.anchor.operands[1], self.blocking.register
        depth, columns = self.blocking.depth, self.blocking.columns

        def one_panel(at: Index, nothing: Carried) -> Carried:
            *point, panel = at
            starts = range(0, register.columns, register.lanes)
            vectors = [
                lanes_at(code, panel * register.columns + each, register.lanes, register.lanes)
                for each in starts
            ]

            def weight(k: Dim, lanes: Lanes) -> Index:
                return (*step[:2], *point, step[2] * depth + k, group * columns + lanes.position)

            shares = max(self.most // register.rows, 1)
            prefetch = next_panel(kernel, weights, weight(0, vectors[0]), vectors[0], depth, shares)

            def with_earlier(place: tuple[Index, Lanes], total: ir.Value) -> ir.Value:
                return arithmetic.apply("add", FLOAT32, sums.load(*place), total)

            def tile(row: Dim, height: int) -> None:
                rows = [row + each for each in range(height)]
                places = [((*point, r * columns + x.position), x) for r in rows for x in vectors]
                zero = arithmetic.splat(arithmetic.constant(0, FLOAT32), register.lanes)
                totals = accumulate(
                    code,
                    FLOAT32,
                    partial(multiply_add, FLOAT32),
                    depth,
                    lambda k: (cells.load((*point, r * depth + k), SCALAR) for r in rows),
                    lambda k: [
                        ElementReader(kernel, x).read(weights, weight(k, x)) for x in vectors
                    ],
                    [zero] * len(places),
                    prefetch,
                    row // register.rows * depth,
                )
                if number != 0:
                    # Each step starts from zero, as a long chain of additions would drift.
                    totals = code.update_if(
                        code.is_below(0, number),
                        lambda: list(map(with_earlier, places, totals)),
                        totals,
                    )
                for place, total in zip(places, totals, strict=True):
                    sums.store(*place, total)

            whole = count // register.rows
            code.each(whole, lambda n: tile(n * register.rows, register.rows))
            if count % register.rows != 0:
                # A row past the last holds stale numbers, whose sums nothing reads.
                pairs = dims.ceil_divide(count - whole * register.rows, 2)
                code.each(pairs, lambda n: tile(whole * register.rows + 2 * n, 2))
            return nothing

        code.nest((*self.points, columns // register.columns), one_panel, [])

    def _transform_sums(
        self, kernel: KernelContext, sums: Buffer, group: Dim, number: Dim, tile: Index
    ) -> None:
        """Turn a tile's sums into its outputs where they lie, check them, and pass them on."""
        columns, (down, _) = self.blocking.columns, self.axes
        first = number * columns
        self._along_columns(sums, first, columns, partial(_from_points, down.transforms.outputs))
        least, greatest = self._along_rows(sums, first, tile)

        def store(row: Dim, column: int, lanes: Lanes, value: ir.Value) -> None:
            sums.store((row, column, first + lanes.position), lanes, value)

        if self.has_plain_filter:
            direct = checks.DirectConvolution(kernel, self.anchor, self.blocking.register)
            recompute = partial(direct.emit, tile, group * columns, columns, store)
            kernel.code.branch(checks.is_spoilt(least, greatest), recompute)
        self._finish(kernel, sums, first, group, tile)

    def _along_rows(self, sums: Buffer, first: Dim, tile: Index) -> Carried:
        """Transform a tile across. Gives the least and the greatest magnitude of its pixels.

        A pixel's magnitude is that of its largest channel. One past the image's edge may well be
        0, so it does not count for the least.
        """
        code, (down, across) = sums.code, self.axes
        _, height, width, _ = self.anchor.type.shape
        lanes_count = self.blocking.register.lanes

        def one_row(row: Dim, extremes: Carried) -> Carried:
            def vector(lanes: Lanes, _: int, peaks: Carried) -> Carried:
                places = [(row, n, first + lanes.position) for n in range(across.points)]
                given = [sums.load(place, lanes) for place in places]
                outputs = _from_points(across.transforms.outputs, given)
                for place, value in zip(places, outputs, strict=False):
                    sums.store(place, lanes, value)
                return list(map(checks.larger, peaks, map(checks.magnitude, outputs)))

            zeros = [arithmetic.splat(arithmetic.constant(0, INT32), lanes_count)] * across.outputs
            peaks = for_vectors(code, 0, self.blocking.columns, lanes_count, vector, zeros)
            least, greatest = extremes
            for column, peak in enumerate(peaks):
                pixel = arithmetic.combine_lanes("maximum", INT32, peak)
                y, x = down.position(tile[1], row), across.position(tile[2], column)
                is_inside = code.all_below([(y, height), (x, width)])
                least = arith.select(is_inside, checks.smaller(least, pixel), least)
                greatest = checks.larger(greatest, pixel)
            return [least, greatest]

        return code.loop(down.outputs, one_row, checks.empty_range())

    def _finish(
        self, kernel: KernelContext, sums: Buffer, first: Dim, group: Dim, tile: Index
    ) -> None:
        code, (down, across) = kernel.code, self.axes
        _, height, width, channels = self.anchor.type.shape
        start, count = span(group, self.blocking.columns, channels)

        def one_pixel(at: Index, nothing: Carried) -> Carried:
            y, x = down.position(tile[1], at[0]), across.position(tile[2], at[1])

            def vector(lanes: Lanes) -> None:
                value = sums.load((*at, first + lanes.position), lanes)
                kernel.finish((tile[0], y, x, start + lanes.position), lanes, value)

            is_inside = code.all_below([(y, height), (x, width)])
            code.branch(is_inside, lambda: self._vectors(code, count, vector))
            return nothing

        code.nest((down.outputs, across.outputs), one_pixel, [])

    def _along_columns(
        self,
        buffer: Buffer,
        start: Dim,
        count: int,
        transform: Callable[[Sequence[ir.Value]], list[ir.Value]],
    ) -> None:
        """Transform one tile down its first axis, where it lies."""

        def vector(column: Dim, lanes: Lanes) -> None:
            places = [(row, column, start + lanes.position) for row in range(self.points[0])]
            values = transform([buffer.load(each, lanes) for each in places])
            for place, value in zip(places, values, strict=False):
                buffer.store(place, lanes, value)

        if self.points[0] > 1:
            code = buffer.code
            code.each(self.points[1], lambda x: self._vectors(code, count, partial(vector, x)))

    def _vectors(self, code: Emitter, count: Dim, visit: Callable[[Lanes], None]) -> None:
        def body(lanes: Lanes, _: int, nothing: Carried) -> Carried:
            visit(lanes)
            return nothing

        for_vectors(code, 0, count, self.cpu.lanes(FLOAT32, count), body, [])


def _named(code: Emitter, number: Dim, shape: Shape) -> Index:
    return tuple(map(code.named, dims.unravel(number, shape), shape))


def _weighted(factors: Array, values: Sequence[ir.Value]) -> ir.Value:
    terms = sorted(
        ((f, x) for f, x in zip(factors, values, strict=True) if f), key=lambda t: t[0] != 1
    )
    scaled = (x if f == 1 else arithmetic.multiply(x, arithmetic.like(x, f)) for f, x in terms)
    return reduce(arithmetic.add, scaled)


def _sum_and_difference(a: ir.Value, b: ir.Value) -> tuple[ir.Value, ir.Value]:
    return arithmetic.add(a, b), arith.subf(a, b, fastmath=arith.FastMathFlags.contract)


def _to_points(matrix: Array, values: Sequence[ir.Value]) -> list[ir.Value]:
    """The rows of the points p and -p differ only in the signs of their odd terms."""
    if len(values) == 1:
        return list(values)
    results = [_weighted(matrix[0], values)]
    for plus, minus in zip(matrix[1:-1:2], matrix[2:-1:2], strict=True):
        even, odd = (_weighted(each / 2, values) for each in (plus + minus, plus - minus))
        results += _sum_and_difference(even, odd)
    return [*results, _weighted(matrix[-1], values)]


def _from_points(matrix: Array, values: Sequence[ir.Value]) -> list[ir.Value]:
    """Even powers take the sum of the values at p and -p, and odd powers their difference."""
    if len(values) == 1:
        return list(values)
    pairs = list(map(_sum_and_difference, values[1:-1:2], values[2:-1:2]))
    columns = np.r_[0, 1 : len(values) - 1 : 2, -1]
    return [
        _weighted(row[columns], [values[0], *(pair[power % 2] for pair in pairs), values[-1]])
        for power, row in enumerate(matrix)
    ]

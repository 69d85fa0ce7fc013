"""The schedule for pooling and depthwise convolution, in which each channel stands alone."""

from functools import cached_property, partial

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.cpu.schedule import Schedule
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import Kernel, Reader
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import Lanes, for_vectors
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.reduction import identity
from paddle_mlir.prims.windows import Sliding
from paddle_mlir.target import Tile, window_tile

MAX_UNROLLED_TAPS = 9


class WindowSchedule(Schedule):
    """Each item is a run of pixels in one row. Neighbouring windows share the cells they load."""

    @cached_property
    def sliding(self) -> Sliding:
        assert isinstance(self.anchor.primitive, Sliding)
        return self.anchor.primitive

    @cached_property
    def combiner(self) -> str:
        return self.sliding.combiner if isinstance(self.sliding, prims.ReduceWindow) else "add"

    @cached_property
    def unrolled_taps(self) -> int:
        across = self.sliding.window[-1]
        return across if across <= MAX_UNROLLED_TAPS else 1

    @cached_property
    def tile(self) -> Tile:
        *_, width, channels = self.anchor.type.shape
        return window_tile(self.cpu, self.anchor.type.dtype, channels, width, self.unrolled_taps)

    @property
    def grid(self) -> Shape:
        *outer, width, _ = self.anchor.type.shape
        return (*outer, dims.ceil_divide(width, self.tile.rows))

    @property
    def operations(self) -> Dim:
        return 2 * self.anchor.type.size * dims.product(self.sliding.window)

    def emit(self, kernel: Kernel, item: Index) -> None:
        code, sliding, last = kernel.code, self.sliding, len(self.sliding.window) - 1
        *_, width, channels = self.anchor.type.shape
        first = item[-1] * self.tile.rows

        def run(is_border: bool) -> None:
            def vector(lanes: Lanes, _: int, nothing: Carried) -> Carried:
                self._tile(kernel, item[:-1], first, lanes, is_border)
                return nothing

            for_vectors(code, 0, channels, self.tile.lanes, vector, [])

        if not sliding.is_padded(last) and width % self.tile.rows == 0:
            run(is_border=False)
        elif isinstance(tiles := self.grid[-1], int) and tiles <= 2:
            run(is_border=True)
        else:
            # Most tiles lie wholly inside the image, and need no test for each cell.
            size, end = self.anchor.operand_types[0].shape[-2], first + self.tile.rows - 1
            leftmost = sliding.source(last, first, 0)
            rightmost = sliding.source(last, end, sliding.window[-1] - 1)
            is_inside = code.all_below([(leftmost, size), (rightmost, size), (end, width)])
            code.branch(is_inside, partial(run, is_border=False), partial(run, is_border=True))

    def _tile(self, kernel: Kernel, row: Index, first: Dim, lanes: Lanes, is_border: bool) -> None:
        code, sliding, result = kernel.code, self.sliding, self.anchor.type
        image = kernel.buffers[self.anchor.operands[0]]
        shape = image.type.shape
        neutral, last = identity(self.combiner, result.dtype), len(sliding.window) - 1

        def load(line: Index, column: Dim) -> ir.Value:
            address = image.address(dims.ravel((row[0], *line, column, lanes.start), shape))
            if is_border:
                padding = kernel.filled(neutral, result.dtype, lanes.width)
                address = arith.select(code.is_below(column, shape[-2]), address, padding)
            return image.load_from(address, lanes)

        def slide(line: Index, tap: Index, sums: Carried) -> Carried:
            """Add one line of the window to each pixel's sum, cell by cell from the left."""
            sums, stride, dilation = list(sums), sliding.strides[-1], sliding.dilations[-1]
            uses = [
                (p * stride + t * dilation, p, t)
                for p in range(len(sums))
                for t in range(self.unrolled_taps)
            ]
            cells: dict[int, ir.Value] = {}
            for cell, pixel, across in sorted(uses):
                if cell not in cells:
                    cells[cell] = load(line, sliding.source(last, first, tap[-1]) + cell)
                value = cells[cell]
                if isinstance(sliding, prims.Conv):
                    at = (*tap[:-1], tap[-1] + across, 0, lanes.position)
                    weight = Reader(kernel, lanes).read(self.anchor.operands[1], at)
                    value = arithmetic.apply("multiply", result.dtype, value, weight)
                sums[pixel] = arithmetic.apply(self.combiner, result.dtype, sums[pixel], value)
            return sums

        def one_line(tap: Index, sums: Carried) -> Carried:
            line = tuple(map(sliding.source, range(last), row[1:], tap))
            tests = [(line[a], shape[a + 1]) for a in range(last) if sliding.is_padded(a)]
            add = partial(slide, line, tap, sums)
            return code.update_if(code.all_below(tests), add, sums) if tests else add()

        start = arithmetic.splat(arithmetic.constant(neutral, result.dtype), lanes.width)
        taps = (*sliding.window[:-1], sliding.window[-1] // self.unrolled_taps)
        for pixel, total in enumerate(code.nest(taps, one_line, [start] * self.tile.rows)):
            finish = partial(kernel.finish, (*row, first + pixel, lanes.position), lanes, total)
            if is_border and pixel and result.shape[-2] % self.tile.rows != 0:
                code.branch(code.is_below(first + pixel, result.shape[-2]), finish)
            else:
                finish()

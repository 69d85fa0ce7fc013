"""The schedule for pooling and depthwise convolution, in which each channel stands alone."""

from functools import cached_property

from mlir import ir
from mlir.dialects import arith

from paddle_mlir import prims
from paddle_mlir.backends.gpu.schedule import ItemSchedule
from paddle_mlir.backends.gpu.threads import vector_width
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import ElementReader, KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.codegen.lanes import lanes_at
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.windows import RUNNING_MAXIMUM, Sliding

MAX_UNROLLED_TAPS = 9


class WindowSchedule(ItemSchedule):
    """Each thread has a vector of channels of one pixel. The cache serves overlapping windows."""

    @cached_property
    def width(self) -> int:
        return vector_width(self.anchor.type.dtype, self.anchor.type.shape[-1])

    @property
    def items(self) -> Shape:
        *pixels, channels = self.anchor.type.shape
        return (*pixels, channels // self.width)

    def emit_item(self, kernel: KernelContext, item: Index) -> None:
        code, sliding, dtype = kernel.code, self.anchor.primitive, self.anchor.type.dtype
        assert isinstance(sliding, Sliding)
        image = kernel.buffers[self.anchor.operands[0]]
        combiner = sliding.combiner if isinstance(sliding, prims.ReduceWindow) else "add"
        neutral = arithmetic.neutral(combiner, dtype)
        lanes = lanes_at(code, item[-1] * self.width, self.width, self.width)
        pixels = image.type.shape[:-1]

        def inside(at: Dim, axis: int) -> Dim:
            size, place = pixels[axis + 1], code.index(at)
            if self.is_stage:
                # The image exists only near the strip, so this must be the nearest pixel.
                place = arith.maxsi(place, code.index(0))
            return code.variable(arith.minui(place, code.index(size - 1)), size)

        def cell(tap: Index, padding: ir.Value) -> ir.Value:
            at = (item[0], *map(sliding.source, range(len(tap)), item[1:-1], tap))
            tests = [(at[a + 1], pixels[a + 1]) for a in range(len(tap)) if sliding.is_padded(a)]
            if not tests:
                return image.load((*at, lanes.position), lanes)
            # The padding reads a pixel of the image. With no branch, all the loads start together.
            pixel = (inside(x, a) if sliding.is_padded(a) else x for a, x in enumerate(at[1:]))
            value = image.load((at[0], *pixel, lanes.position), lanes)
            return arithmetic.apply("select", dtype, code.all_below(tests), value, padding)

        across = sliding.window[-1] if sliding.window[-1] <= MAX_UNROLLED_TAPS else 1

        def line(first: Index, carried: Carried) -> Carried:
            (total,) = carried
            for tap in ((*first[:-1], first[-1] + step) for step in range(across)):
                # Only a running maximum itself leaves it as it is, as it may be NaN.
                value = cell(tap, total if combiner == RUNNING_MAXIMUM else neutral)
                if isinstance(sliding, prims.Conv):
                    at = (*tap, 0, lanes.position)
                    weight = ElementReader(kernel, lanes).read(self.anchor.operands[1], at)
                    value = arithmetic.apply("multiply", dtype, value, weight)
                total = arithmetic.apply(combiner, dtype, total, value)
            return [total]

        taps = (*sliding.window[:-1], sliding.window[-1] // across)
        # An empty image is all padding, and has no pixel to read.
        once = dims.minimum(dims.product(pixels[1:]), 1)
        start = [arithmetic.splat(neutral, self.width)]
        long_sums = LongSums(code, combiner, dtype, start, dims.product(sliding.window))
        sums = code.loop(once, lambda _, sums: long_sums.nest(taps, line, sums, across), start)
        kernel.finish((*item[:-1], lanes.position), lanes, *long_sums.totals(sums))

"""Windows that differ in length, or whose length only a run can tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.windows import window_count


@dataclass(frozen=True)
class Windows:
    """Along one axis: how many there are, the most taps of any, and where each starts and ends."""

    count: Dim
    taps: Dim
    span: Callable[[Dim], tuple[Dim, Dim]]

    def source(self, window: Dim, tap: Dim) -> Dim:
        """A short window repeats its last element, and an empty one has one that is near it."""
        start, end = self.span(window)
        return dims.minimum(start + tap, end - 1)

    def length(self, window: Dim) -> Dim:
        """It is not positive for a window that lies in the padding."""
        start, end = self.span(window)
        return end - start

    @staticmethod
    def adaptive(size: Dim, count: Dim) -> "Windows":
        taps = size // count + (0 if size % count == 0 else 2)
        return Windows(
            count, taps, lambda n: (n * size // count, dims.ceil_divide((n + 1) * size, count))
        )

    @staticmethod
    def sliding(size: Dim, taps: Dim, stride: int, before: Dim, after: Dim) -> "Windows":
        def span(n: Dim) -> tuple[Dim, Dim]:
            start = n * stride - before
            end = dims.minimum(start + taps, size)
            if dims.is_nonnegative(taps - 1 - before):
                return dims.maximum(start, 0), end
            # A window that ends before the image gets an empty range inside it.
            is_early = dims.minimum(dims.maximum(1 - end, 0), 1)
            return dims.maximum(start, is_early), dims.maximum(end, 1)

        return Windows(window_count(before + size + after, taps, stride), taps, span)


@dataclass(frozen=True)
class Cells:
    """The cells in each window of an image, as `[batch, *windows, *taps, channels]`."""

    values: Tensor
    position: Index
    """Of a cell in the image, as formulas in the indices of `values`."""
    is_covered: Tensor
    """Whether a window holds any cell."""

    @staticmethod
    def of(x: Tensor, windows: Sequence[Windows]) -> "Cells":
        counts, taps = [each.count for each in windows], [each.taps for each in windows]
        shape = (x.shape[0], *counts, *taps, x.shape[-1])
        image, *at, channel = dims.indices(shape)
        position = tuple(map(Windows.source, windows, at, at[len(windows) :]))
        values = prims.reindex(x, shape, lambda *_: (image, *position, channel))
        shortest = reduce(dims.minimum, map(Windows.length, windows, at))
        is_covered = prims.iota((1, *counts, *[1] * (len(taps) + 1)), shortest) > 0
        return Cells(values, position, is_covered)


def tap_axes(cells: Tensor) -> tuple[int, ...]:
    return tuple(range(cells.rank // 2, cells.rank - 1))

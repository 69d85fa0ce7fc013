"""Measure boxes, and drop those that overlap better ones.

A box is x0, y0, x1 and y1. `pixel` is 1 where its last row and column belong to it.
"""

from paddle_mlir.native.functions.tensors import integer_at, is_integer, size
from paddle_mlir.native.language import Pointer, Real, generic, native
from paddle_mlir.native.support import sizes
from paddle_mlir.native.support.messages import fail, write
from paddle_mlir.native.support.state import Run, Value


@generic
def area(box: Pointer[Real], pixel: Real) -> Real:
    if box[2] < box[0] or box[3] < box[1]:
        return 0
    return (box[2] - box[0] + pixel) * (box[3] - box[1] + pixel)


@generic
def overlap(a: Pointer[Real], b: Pointer[Real], pixel: Real) -> Real:
    """Intersection over union."""
    # Most pairs are apart. One branch on all four sides is far easier to predict than four.
    if (b[0] > a[2]) + (b[2] < a[0]) + (b[1] > a[3]) + (b[3] < a[1]):
        return 0
    width = min(a[2], b[2]) - max(a[0], b[0]) + pixel
    height = min(a[3], b[3]) - max(a[1], b[1]) + pixel
    return width * height / (area(a, pixel) + area(b, pixel) - width * height)


@generic
def is_clear(box: Pointer[Real], kept: Pointer[Real], count: int, most: Real, pixel: Real) -> bool:
    """Whether a box overlaps none of so many others by more than `most`."""
    for number in range(count):  # noqa: SIM110 (native code has no generators)
        if not overlap(kept + 4 * number, box, pixel) <= most:
            return False
    return True


@generic
def tightened(threshold: Real, eta: Real) -> Real:
    """The threshold after one more box is kept."""
    return threshold * eta if eta < 1 and threshold > 0.5 else threshold


@native
def is_box_list(tensor: Value) -> bool:
    return tensor.rank == 2 and tensor.sizes[1] == 4


@native
def is_count_list(tensor: Value) -> bool:
    return is_integer(tensor) and tensor.rank == 1


@native
def counted_boxes(run: Run, counts: Value, available: int) -> int:
    """How many boxes the images have together."""
    total, least = 0, 0
    for image in range(size(counts)):
        total = sizes.add(total, integer_at(counts, image))
        least = min(least, integer_at(counts, image))
    if least < 0 or not 0 <= total <= available:
        caller = fail(run, "rois_num is [")
        for image in range(size(counts)):
            write(caller, f"{', ' if image else ''}{integer_at(counts, image)}")
        write(caller, f"], but there are {available} boxes")
    return total

"""Measure how polygons overlap. Each is `width` numbers, x and y in turn, and may be concave.

The sums are in float64, as their terms cancel.
"""

from paddle_mlir.native.language import Pointer, Real, generic

# Polygons that share less than this part of their areas are apart, but for rounding errors.
NOISE = 1e-9


@generic
def _lies_before(a: Pointer[Real], b: Pointer[Real], width: int) -> bool:
    """Whether every other number of `a` is at most every other one of `b`."""
    end, start = a[0], b[0]
    for at in range(2, width, 2):
        end, start = max(end, a[at]), min(start, b[at])
    return end <= start


@generic
def _area(polygon: Pointer[Real], width: int) -> float:
    total, last = 0.0, width - 2
    for at in range(0, width, 2):
        run = float(polygon[at]) - float(polygon[last])
        total += run * (float(polygon[at + 1]) + float(polygon[last + 1]))
        last = at
    return abs(total) / 2


@generic
def _height(start: Pointer[Real], end: Pointer[Real], x: float) -> float:
    """Of the edge between two corners."""
    part = (x - float(start[0])) / (float(end[0]) - float(start[0]))
    return float(start[1]) + part * (float(end[1]) - float(start[1]))


@generic
def _strip(a0: Pointer[Real], a1: Pointer[Real], b0: Pointer[Real], b1: Pointer[Real]) -> float:
    """The area under the lower of two edges. It is negative if they run in opposite directions."""
    left = float(max(min(a0[0], a1[0]), min(b0[0], b1[0])))
    right = float(min(max(a0[0], a1[0]), max(b0[0], b1[0])))
    if not left < right:
        return 0.0
    a_left, a_right = _height(a0, a1, left), _height(a0, a1, right)
    b_left, b_right = _height(b0, b1, left), _height(b0, b1, right)
    first, last = a_left - b_left, a_right - b_right
    gap = abs(first) + abs(last)
    if first * last < 0:
        # The mean distance between the edges is less where they cross.
        gap = (first * first + last * last) / gap
    area = (right - left) * (a_left + a_right + b_left + b_right - gap) / 4
    return area if (a0[0] < a1[0]) == (b0[0] < b1[0]) else -area


@generic
def polygon_overlap(a: Pointer[Real], b: Pointer[Real], width: int) -> float:
    """Intersection over union.

    A polygon is the signed sum of the strips under its edges. So what two share is the signed sum
    of the strips under the lower of two edges, one from each.
    """
    for axis in range(2):
        if _lies_before(a + axis, b + axis, width) or _lies_before(b + axis, a + axis, width):
            return 0.0
    total = 0.0
    for i in range(0, width, 2):
        for j in range(0, width, 2):
            total += _strip(a + i, a + (i + 2) % width, b + j, b + (j + 2) % width)
    shared, a_area, b_area = abs(total), _area(a, width), _area(b, width)
    if shared > NOISE * (a_area + b_area) and a_area > 0 and b_area > 0:
        return shared / (a_area + b_area - shared)
    return 0.0

"""Ranking boxes and dropping those that overlap better ones, in NumPy, for the opaque ops.

A box is a row of x0, y0, x1 and y1. `pixel` is 1 where its last row and column belong to it.
"""

from collections.abc import Callable

import numpy as np

from paddle_mlir.core.dtypes import Array

# So many boxes are compared at once: enough to hide NumPy's overhead, and few enough to stop early.
BLOCK = 128
# Polygons that share less than this part of their areas are apart, but for rounding errors.
NOISE = 1e-9


def best(scores: Array, count: int) -> Array:
    """The positions of the highest scores, ties in order. A negative `count` takes them all."""
    if 0 < (columns := 4 * count) <= len(scores):
        # If so many columns reach a score, so many scores do. That bound leaves few to sort.
        peaks = scores[: len(scores) // columns * columns].reshape(-1, columns).max(0)
        if not np.isnan(bound := -np.partition(-peaks, count - 1)[count - 1]):
            contenders = np.flatnonzero(scores >= bound)
            return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]
    return np.argsort(-scores, kind="stable")[: None if count < 0 else count]


def areas(boxes: Array, pixel: int) -> Array:
    x0, y0, x1, y1 = boxes.T
    return np.where((x1 < x0) | (y1 < y0), 0, (x1 - x0 + pixel) * (y1 - y0 + pixel))


def overlaps(a: Array, b: Array, pixel: int) -> Array:
    """Intersection over union, with a row for each box of `a` and a column for each of `b`."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.T[..., None], b.T.copy()
    is_apart = (bx0 > ax1) | (bx1 < ax0) | (by0 > ay1) | (by1 < ay0)
    # Most pairs are apart, so only the others are measured.
    pairs = np.flatnonzero(~is_apart)
    i, j = np.divmod(pairs, len(b))
    width = np.minimum(ax1[:, 0][i], bx1[j]) - np.maximum(ax0[:, 0][i], bx0[j]) + pixel
    height = np.minimum(ay1[:, 0][i], by1[j]) - np.maximum(ay0[:, 0][i], by0[j]) + pixel
    shared, ratios = width * height, np.zeros(is_apart.shape, a.dtype)
    ratios.ravel()[pairs] = shared / (areas(a, pixel)[i] + areas(b, pixel)[j] - shared)
    return ratios


def polygon_overlaps(a: Array, b: Array) -> Array:
    """The same for polygons, each of which is a row of x and y in turn."""
    a_corners, b_corners = (each.reshape(len(each), -1, 2).astype(float) for each in (a, b))
    is_apart = a_corners.min(1)[:, None] >= b_corners.max(1)
    is_apart |= a_corners.max(1)[:, None] <= b_corners.min(1)
    i, j = np.nonzero(~is_apart.any(2))
    a_areas, b_areas = _polygon_areas(a_corners)[i], _polygon_areas(b_corners)[j]
    shared = _shared_areas(a_corners[i], b_corners[j])
    counts = (shared > NOISE * (a_areas + b_areas)) & (a_areas > 0) & (b_areas > 0)
    ratios = np.zeros((len(a), len(b)), a.dtype)
    ratios[i, j] = np.where(counts, shared / (a_areas + b_areas - shared), 0)
    return ratios


def _polygon_areas(corners: Array) -> Array:
    (x0, y0), (x1, y1) = corners.T, np.roll(corners, -1, 1).T
    return np.asarray(np.abs(((x1 - x0) * (y0 + y1)).sum(0)) / 2)


def _shared_areas(a: Array, b: Array) -> Array:
    """For pairs of polygons, which may be concave.

    A polygon is the signed sum of the strips under its edges. So what two share is the signed sum
    of the strips under the lower of two edges, one from each.
    """
    (ax0, ay0), (ax1, ay1) = a.T[:, :, None], np.roll(a, -1, 1).T[:, :, None]
    (bx0, by0), (bx1, by1) = b.T[:, None], np.roll(b, -1, 1).T[:, None]
    left = np.maximum(np.minimum(ax0, ax1), np.minimum(bx0, bx1))
    right = np.minimum(np.maximum(ax0, ax1), np.maximum(bx0, bx1))
    a_heights = ay0 + (np.stack([left, right]) - ax0) / (ax1 - ax0) * (ay1 - ay0)
    b_heights = by0 + (np.stack([left, right]) - bx0) / (bx1 - bx0) * (by1 - by0)
    first, last = a_heights - b_heights
    # The mean distance between the edges is less where they cross.
    gap = np.abs(first) + np.abs(last)
    gap = np.where(first * last < 0, (first**2 + last**2) / gap, gap) / 2
    lower = ((a_heights + b_heights).mean(0) - gap) / 2
    strips = np.sign((ax1 - ax0) * (bx1 - bx0)) * (right - left) * lower
    return np.asarray(np.abs(np.where(left < right, strips, 0).sum((0, 1))))


def suppress(
    boxes: Array,
    measure: Callable[[Array, Array], Array],
    threshold: float,
    eta: float = 1,
    labels: Array | None = None,
    limit: int = -1,
) -> Array:
    """The positions of the boxes that overlap no kept box before them by more than the threshold.

    Only boxes with one label compete, and they must be neighbours. Each kept box multiplies a
    threshold over a half by `eta`. It stops at `limit` boxes.
    """
    labels = np.zeros(len(boxes), int) if labels is None else labels
    kept: list[int] = []
    label, first_rival = None, 0
    for start in range(0, len(boxes), BLOCK):
        block, own = boxes[start : start + BLOCK], labels[start : start + BLOCK]
        rivals = kept[first_rival:] if own[0] == label else []
        ratios = measure(np.concatenate([boxes[rivals], block]), block)
        ratios[np.concatenate([labels[rivals], own])[:, None] != own] = -np.inf
        worst = ratios[: len(rivals)].max(0, initial=-np.inf)
        for at, each in enumerate(own.tolist()):
            if each != label:
                label, first_rival, allowed = each, len(kept), boxes.dtype.type(threshold)
            if len(kept) == first_rival or worst[at] <= allowed:
                kept.append(start + at)
                if len(kept) == limit:
                    return np.array(kept, int)
                np.maximum(worst, ratios[len(rivals) + at], out=worst)
                if eta < 1 and allowed > 0.5:
                    allowed *= eta
    return np.array(kept, int)

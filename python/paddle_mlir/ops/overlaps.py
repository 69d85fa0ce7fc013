"""Ranking boxes and dropping those that overlap better ones, in NumPy, for the opaque ops.

A box is a row of x0, y0, x1 and y1. `pixel` is 1 where its last row and column belong to it.
"""

from collections.abc import Callable

import numpy as np

from paddle_mlir.core.dtypes import Array

# So many boxes are compared at once: enough to hide NumPy's overhead, and few enough to stop early.
BLOCK = 128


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

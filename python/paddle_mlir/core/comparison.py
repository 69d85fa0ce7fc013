"""When two results count as the same."""

from dataclasses import dataclass

import numpy as np

from paddle_mlir.core.dtypes import Array

TOLERANCES = {
    "float64": 1e-9,
    "complex128": 1e-9,
    "float32": 2e-4,
    "complex64": 2e-4,
    "float16": 1e-2,
    "bfloat16": 5e-2,
}
"""The error allowed, as a share of the largest finite magnitude expected. Others are exact."""


@dataclass(frozen=True)
class Comparison:
    agrees: bool
    summary: str


def compare(got: Array, expected: Array, tolerance: float | None = None) -> Comparison:
    """`tolerance` replaces the default for floats. NaN equals NaN."""
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        found, wanted = (f"{each.dtype}{list(each.shape)}" for each in (got, expected))
        return Comparison(False, f"it is {found}, expected {wanted}")
    name = expected.dtype.name
    if name not in TOLERANCES:
        errors = _exact_errors(got, expected)
        return _summarize(got, expected, errors, allowed=0)
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    got, expected = got.astype(wide), expected.astype(wide)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.nan_to_num(np.abs(got - expected), nan=np.inf, posinf=np.inf)
    is_same = (got == expected) | (np.isnan(got) & np.isnan(expected))
    share = TOLERANCES[name] if tolerance is None else tolerance
    return _summarize(got, expected, np.where(is_same, 0, errors), share * scale)


def _exact_errors(got: Array, expected: Array) -> Array:
    # A float64 cannot tell all large integers apart, but unequal ones are at least 1 apart.
    distances = np.abs(got.astype(np.float64) - expected.astype(np.float64))
    return np.where(got == expected, 0, np.maximum(distances, 1))


def _summarize(got: Array, expected: Array, errors: Array, allowed: float) -> Comparison:
    largest = errors.max(initial=0)
    if largest <= allowed:
        return Comparison(True, f"the largest error is {largest:.3g}, and {allowed:.3g} is allowed")
    place = np.unravel_index(errors.argmax(), errors.shape)
    return Comparison(
        False,
        f"the largest error is {largest:.3g}, at {list(map(int, place))}: {got[place]:.9g}, "
        f"expected {expected[place]:.9g}; {np.count_nonzero(errors > allowed):,} of "
        f"{errors.size:,} elements are off by over {allowed:.3g}",
    )

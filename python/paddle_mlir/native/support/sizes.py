"""Arithmetic on sizes, with the meaning that `core/dims.py` gives it.

Sizes come from users' inputs, so a result may not fit in 64 bits. It is then OVERFLOW, which
spreads as a NaN does. No guard holds for it, and no memory or kernel takes it.
"""

from paddle_mlir.native.language import exported
from paddle_mlir.native.support.libc import floor

OVERFLOW = -(1 << 63)
# A little under 2^63, so that a product that is rounded to a float is still known to fit.
_LARGEST = 9.223372036854e18


@exported
def add(a: int, b: int) -> int:
    total = a + b
    has_wrapped = (a ^ total) & (b ^ total) < 0
    return OVERFLOW if has_wrapped or min(a, b) == OVERFLOW else total


@exported
def multiply(a: int, b: int) -> int:
    fits = abs(float(a) * float(b)) < _LARGEST or min(abs(a), abs(b)) == 1
    return a * b if fits and min(a, b) != OVERFLOW else OVERFLOW


@exported
def multiply_add(a: int, b: int, c: int) -> int:
    return add(multiply(a, b), c)


@exported
def divide(a: int, b: int) -> int:
    if min(a, b) == OVERFLOW:
        return OVERFLOW
    return a // b if b else 0


@exported
def remainder(a: int, b: int) -> int:
    if min(a, b) == OVERFLOW:
        return OVERFLOW
    return a % b if b else 0


@exported
def minimum(a: int, b: int) -> int:
    return min(a, b)


@exported
def maximum(a: int, b: int) -> int:
    return OVERFLOW if min(a, b) == OVERFLOW else max(a, b)


@exported
def broadcast(a: int, b: int) -> int:
    if a == 1:
        return b
    return a if b == 1 else maximum(a, b)


@exported
def scaled(size: int, numerator: int, denominator: int) -> int:
    result = floor(size * (numerator / (denominator if denominator else 1)))
    fits = abs(result) < _LARGEST and min(size, numerator, denominator) != OVERFLOW
    return int(result) if fits else OVERFLOW


@exported
def are_equal(a: int, b: int) -> bool:
    return a == b and a != OVERFLOW


@exported
def is_at_least(a: int, b: int) -> bool:
    return a >= b and b != OVERFLOW

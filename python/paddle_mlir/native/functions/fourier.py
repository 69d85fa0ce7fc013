"""Discrete Fourier transforms of any length, in float64.

A length with small prime factors takes one pass of Stockham's method for each. Any other length
becomes a convolution whose length is a power of two, by Bluestein's method.

Several lines are transformed at once, so that every inner loop is over neighbouring numbers. A
batch holds its real parts as [element, line], and then its imaginary parts in the same way.
"""

import math

from paddle_mlir.native import abi
from paddle_mlir.native.functions.complex_views import complex_dtype, part_dtype
from paddle_mlir.native.functions.tensors import kind, scratch, size, suits
from paddle_mlir.native.language import (
    NULL,
    Byte,
    Pointer,
    Real,
    Struct,
    generic,
    native,
    size_of,
    stack,
)
from paddle_mlir.native.support import values
from paddle_mlir.native.support.calls import give
from paddle_mlir.native.support.libc import cos, memset, sin, sqrt
from paddle_mlir.native.support.state import Run, Tensor, Value

_LARGEST_FACTOR = 31
_MAX_LINES = 16
# Long lines go in smaller batches, which then stay in the cache.
_BATCH_ELEMENTS = 1 << 13
_MAX_LENGTH = 1 << 31

_TO_COMPLEX, _TO_HALF, _TO_REAL = range(3)
_FORWARD, _ORTHO, _BACKWARD = b"fob"


class Transform(Struct):
    length: int
    padded: int
    """The length that Stockham's method runs on."""
    lines: int
    roots: Pointer[float]
    """exp(-2πik / padded), as pairs."""
    chirp: Pointer[float]
    """For Bluestein's method, exp(-πik² / length), as pairs."""
    filter: Pointer[float]
    """The transform of the chirp's conjugate, as a batch of one line."""
    batch: Pointer[float]
    spare: Pointer[float]


@native
def _has_small_factors(length: int) -> bool:
    for factor in range(2, _LARGEST_FACTOR + 1):
        while length % factor == 0:
            length //= factor
    return length == 1


@native
def _prepare(run: Run, transform: Transform, length: int, line_count: int) -> None:
    padded = length if _has_small_factors(length) else 1
    while padded != length and padded < 2 * length:
        padded *= 2
    lines = max(min(_MAX_LINES, _BATCH_ELEMENTS // padded, line_count), 1)
    transform.length, transform.padded, transform.lines = length, padded, lines
    transform.roots, transform.chirp = scratch(run, padded, 16), scratch(run, length, 16)
    transform.filter = scratch(run, padded, 16)
    transform.batch = scratch(run, padded * lines, 16)
    transform.spare = scratch(run, padded * lines, 16)
    if run.has_failed:
        return
    for k in range(padded):
        angle = -2 * math.pi * k / padded
        transform.roots[2 * k], transform.roots[2 * k + 1] = cos(angle), sin(angle)
    if padded == length:
        return
    line: Pointer[float] = memset(transform.batch, 0, 16 * padded)
    for k in range(length):
        angle = -math.pi * (k * k % (2 * length)) / length
        transform.chirp[2 * k], transform.chirp[2 * k + 1] = cos(angle), sin(angle)
        line[k], line[padded + k] = cos(angle), -sin(angle)
        line[-k % padded], line[padded + -k % padded] = cos(angle), -sin(angle)
    _stockham(transform, 1)
    for k in range(2 * padded):
        transform.filter[k] = transform.batch[k] / padded


@native
def _stockham(transform: Transform, lines: int) -> None:
    """The forward transform of the batch. Each pass joins `factor` transforms of length `done`."""
    total, done, factor = transform.padded, 1, 2
    imaginary = total * lines
    while done < total:
        while total // done % factor:
            factor += 1
        step = total // done // factor
        width = step * lines
        for k in range(done):
            source, target = transform.batch + k * factor * width, transform.spare + k * width
            if factor == 2:
                root = transform.roots + 2 * k * step
                _butterfly(source, target, target + done * width, width, imaginary, root)
                continue
            for part in range(factor):
                result = target + part * done * width
                for j in range(width):
                    result[j], result[imaginary + j] = source[j], source[imaginary + j]
                for term in range(1, factor):
                    root = transform.roots + 2 * (term * (k + part * done) * step % total)
                    _accumulate(source + term * width, result, width, imaginary, root)
        transform.batch, transform.spare = transform.spare, transform.batch
        done *= factor


@native
def _butterfly(
    even: Pointer[float],
    low: Pointer[float],
    high: Pointer[float],
    width: int,
    imaginary: int,
    root: Pointer[float],
) -> None:
    odd, c, s = even + width, root[0], root[1]
    for j in range(width):
        x, y = even[j], even[imaginary + j]
        u, v = odd[j] * c - odd[imaginary + j] * s, odd[j] * s + odd[imaginary + j] * c
        low[j], low[imaginary + j], high[j], high[imaginary + j] = x + u, y + v, x - u, y - v


@native
def _accumulate(
    term: Pointer[float], total: Pointer[float], width: int, imaginary: int, root: Pointer[float]
) -> None:
    c, s = root[0], root[1]
    for j in range(width):
        x, y = term[j], term[imaginary + j]
        total[j] += x * c - y * s
        total[imaginary + j] += x * s + y * c


@native
def _multiply(transform: Transform, k: int, c: float, s: float, sign: float) -> None:
    """Multiply element k of each line by c + is. With a sign of -1, take the conjugate after."""
    real = transform.batch + k * transform.lines
    imaginary = real + transform.padded * transform.lines
    for j in range(transform.lines):
        real[j], imaginary[j] = (
            real[j] * c - imaginary[j] * s,
            sign * (real[j] * s + imaginary[j] * c),
        )


@native
def _transform_batch(transform: Transform) -> None:
    if transform.padded == transform.length:
        _stockham(transform, transform.lines)
        return
    chirp, filter = transform.chirp, transform.filter
    for k in range(transform.length):
        _multiply(transform, k, chirp[2 * k], chirp[2 * k + 1], 1)
    _stockham(transform, transform.lines)
    # An inverse transform is a forward one between two conjugates.
    for k in range(transform.padded):
        _multiply(transform, k, filter[k], filter[transform.padded + k], -1)
    _stockham(transform, transform.lines)
    for k in range(transform.length):
        _multiply(transform, k, chirp[2 * k], -chirp[2 * k + 1], -1)


@generic
def _load_line(
    transform: Transform,
    line: int,
    x: Value,
    start: int,
    stride: int,
    count: int,
    is_half: bool,
    sign: float,
) -> None:
    """If `is_half`, the `count` elements are the start of a spectrum that mirrors itself."""
    given: Pointer[Real] = x.data
    real = transform.batch + line
    imaginary = real + transform.padded * transform.lines
    for k in range(transform.length):
        is_mirrored = is_half and 2 * k > transform.length
        element = transform.length - k if is_mirrored else k
        at = start + element * stride
        if kind(x) != abi.COMPLEX:
            real[k * transform.lines] = given[at]
        elif element < count:
            real[k * transform.lines] = given[2 * at]
            imaginary[k * transform.lines] = given[2 * at + 1] * (-sign if is_mirrored else sign)


@generic
def _store_line(
    transform: Transform,
    line: int,
    y: Value,
    start: int,
    stride: int,
    count: int,
    scale: float,
    sign: float,
) -> None:
    taken: Pointer[Real] = y.data
    real = transform.batch + line
    imaginary = real + transform.padded * transform.lines
    for k in range(count):
        at = start + k * stride
        if kind(y) == abi.COMPLEX:
            taken[2 * at] = real[k * transform.lines] * scale
            taken[2 * at + 1] = imaginary[k * transform.lines] * scale * sign
        else:
            taken[at] = real[k * transform.lines] * scale


@generic
def _along(
    run: Run, x: Value, axis: int, form: int, length: int, norm: Pointer[Byte], forward: bool
) -> Value:
    """The transform along one axis. It lasts until the call ends, and is NULL if the run fails."""
    if not x or not suits(run, 0 < length < _MAX_LENGTH, "an FFT"):
        return NULL
    dtype, given = complex_dtype(size_of(Real)), x.sizes[axis]
    taken = length // 2 + 1 if form == _TO_HALF else length
    x.sizes[axis] = taken
    y = values.new_tensor(run, part_dtype(dtype) if form == _TO_REAL else dtype, x.rank, x.sizes)
    x.sizes[axis] = given
    if not values.append(run, run.scratch, y) or not size(y):
        return NULL if run.has_failed else y
    stride, line_count = values.element_count(x, axis + 1, x.rank), size(y) // taken
    transform: Transform = stack(size_of(Transform))
    _prepare(run, transform, length, line_count)
    if run.has_failed:
        return NULL
    scale, sign = 1.0, 1.0 if forward else -1.0
    if norm[0] == _ORTHO:
        scale = 1 / sqrt(length)
    elif norm[0] == (_FORWARD if forward else _BACKWARD):
        scale = 1 / length
    for first in range(0, line_count, transform.lines):
        last = min(first + transform.lines, line_count)
        memset(transform.batch, 0, 16 * transform.padded * transform.lines)
        for line in range(first, last):
            start = line // stride * given * stride + line % stride
            _load_line(transform, line - first, x, start, stride, given, form == _TO_REAL, sign)
        _transform_batch(transform)
        for line in range(first, last):
            start = line // stride * taken * stride + line % stride
            _store_line(transform, line - first, y, start, stride, taken, scale, sign)
    return y


@native
def _are_axes(x: Value, axes: Pointer[int]) -> bool:
    for number in range(1, axes[0] + 1):
        if not 0 <= axes[number] < x.rank:
            return False
    return axes[0] > 0


@generic
def _along_first(
    run: Run, x: Value, axes: Pointer[int], count: int, norm: Pointer[Byte], forward: bool
) -> Value:
    for number in range(1, count + 1):
        if x:
            x = _along(run, x, axes[number], _TO_COMPLEX, x.sizes[axes[number]], norm, forward)
    return x


@generic
def fft(run: Run, x: Tensor, *, axes: Pointer[int], norm: Pointer[Byte], forward: bool) -> None:
    if suits(run, _are_axes(x, axes), "fft"):
        give(run, values.retain(_along_first(run, x, axes, axes[0], norm, forward)))


@generic
def fft_of_real(
    run: Run, x: Tensor, *, axes: Pointer[int], norm: Pointer[Byte], forward: bool
) -> None:
    if suits(run, _are_axes(x, axes), "fft_of_real"):
        last = axes[axes[0]]
        half = _along(run, x, last, _TO_HALF, x.sizes[last], norm, forward)
        give(run, values.retain(_along_first(run, half, axes, axes[0] - 1, norm, forward)))


@generic
def fft_to_real(
    run: Run, x: Tensor, *, axes: Pointer[int], norm: Pointer[Byte], forward: bool, size: int
) -> None:
    if suits(run, _are_axes(x, axes) and kind(x) == abi.COMPLEX, "fft_to_real"):
        last = axes[axes[0]]
        length = size if size else 2 * (x.sizes[last] - 1)
        half = _along_first(run, x, axes, axes[0] - 1, norm, forward)
        give(run, values.retain(_along(run, half, last, _TO_REAL, length, norm, forward)))

"""Give a long size expression a symbol of its own.

A size is written out in each type that has it, and an op may mention its operand's size several
times. Left alone, expressions could double with each layer. So none passes from one op to the
next if it is longer than a limit, and the work per op is bounded whatever fails to simplify.
"""

from dataclasses import replace

import numpy as np

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Call, Dim
from paddle_mlir.prims.movement import reindex
from paddle_mlir.prims.tracing import Tensor, current_trace

# A symbol hides what its size is made of, so this is above what ordinary models reach.
MAX_SIZE_LENGTH = 32
# Nested divisions merge into one, whose divisor would outgrow 64 bits.
_MAX_DIVISOR = 1 << 32


def with_short_sizes(x: Tensor) -> Tensor:
    """The same tensor, with no long expression in its shape or among its known elements."""
    if any(map(_is_long, x.shape)):
        shape = [_short_size(size) if _is_long(size) else size for size in x.shape]
        return reindex(x, shape, lambda *position: position)
    if x.known is not None and x.known.dtype == object:
        return replace(x, known=np.vectorize(_short_element, otypes=[object])(x.known))
    return x


def _is_long(size: Dim) -> bool:
    return dims.length(size) > MAX_SIZE_LENGTH or _largest_divisor(size) > _MAX_DIVISOR


def _largest_divisor(size: Dim) -> int:
    largest = 1
    for monomial, _ in dims.terms(size):
        for atom in monomial:
            match atom:
                case Call("//", (dividend, int(divisor))):
                    largest = max(largest, divisor, _largest_divisor(dividend))
                case Call(arguments=arguments):
                    largest = max(largest, *map(_largest_divisor, arguments))
    return largest


def _short_size(size: Dim) -> Dim:
    return current_trace().define_size(size)


def _short_element(element: Dim) -> Dim:
    if not _is_long(element):
        return element
    if current_trace().facts.is_nonnegative(element):
        return _short_size(element)
    # A symbol is never negative.
    return _short_size(element) - _short_size(-element)

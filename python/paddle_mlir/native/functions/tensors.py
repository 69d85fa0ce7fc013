"""What host functions share: checking operands, scratch memory, results, and single elements."""

from paddle_mlir.native import abi
from paddle_mlir.native.language import (
    NULL,
    Address,
    Byte,
    Float32,
    Int8,
    Int16,
    Int32,
    Pointer,
    native,
    stack,
)
from paddle_mlir.native.support import sizes, values
from paddle_mlir.native.support.calls import give
from paddle_mlir.native.support.libc import ldexp
from paddle_mlir.native.support.messages import fail
from paddle_mlir.native.support.state import LIST, Run, Value

ONE_LANE = 1 << 16
BOOL = abi.BOOL | 8 << 8 | ONE_LANE
INT32, INT64 = abi.INT | 32 << 8 | ONE_LANE, abi.INT | 64 << 8 | ONE_LANE
UINT64 = abi.UINT | 64 << 8 | ONE_LANE
INFINITY = float("inf")


@native
def suits(run: Run, holds: bool, name: str) -> bool:
    """An op's definition sees to the operands, but lowered IR may have been edited since."""
    if not holds:
        fail(run, f"its operands and options do not suit {name}")
    return holds


@native
def kind(tensor: Value) -> int:
    return tensor.dtype & 0xFF


@native
def size(tensor: Value) -> int:
    return values.element_count(tensor, 0, tensor.rank)


@native
def is_integer(tensor: Value) -> bool:
    return tensor.dtype != LIST and (kind(tensor) <= abi.UINT or tensor.dtype == BOOL)


@native
def is_index(tensor: Value) -> bool:
    return is_integer(tensor) and size(tensor) == 1


@native
def is_real(tensor: Value) -> bool:
    """Whether `float_at` can read it."""
    return kind(tensor) == abi.FLOAT or kind(tensor) == abi.BFLOAT


@native
def scratch(run: Run, count: int, item_size: int) -> Address:
    """Memory that lasts until the call ends. If there is none, the run has failed."""
    block = values.append(run, run.scratch, values.new_block(run, sizes.multiply(count, item_size)))
    return block.data if block else NULL


@native
def give_vector(run: Run, dtype: int, length: int) -> Address:
    """The elements of a new result."""
    shape: Pointer[int] = stack(8)
    shape[0] = length
    result = give(run, values.new_tensor(run, dtype, 1, shape))
    return result.data if result else NULL


@native
def give_matrix(run: Run, dtype: int, rows: int, columns: int) -> Address:
    shape: Pointer[int] = stack(16)
    shape[0], shape[1] = rows, columns
    result = give(run, values.new_tensor(run, dtype, 2, shape))
    return result.data if result else NULL


@native
def integer_at(tensor: Value, index: int) -> int:
    width = values.item_size(tensor.dtype)
    if width == 8:
        longs: Pointer[int] = tensor.data
        return longs[index]
    if width == 4:
        words: Pointer[Int32] = tensor.data
        number = words[index]
    elif width == 2:
        shorts: Pointer[Int16] = tensor.data
        number = shorts[index]
    else:
        chars: Pointer[Int8] = tensor.data
        number = chars[index]
    return number if kind(tensor) == abi.INT else number & ((1 << 8 * width) - 1)


@native
def float_at(tensor: Value, index: int) -> float:
    width = values.item_size(tensor.dtype)
    if width == 8:
        doubles: Pointer[float] = tensor.data
        return doubles[index]
    if width == 4:
        singles: Pointer[Float32] = tensor.data
        return singles[index]
    return _half_value(integer_at(tensor, index), kind(tensor))


@native
def _half_value(bits: int, half_kind: int) -> float:
    digits = 7 if half_kind == abi.BFLOAT else 10
    highest, fraction = 0x7FFF >> digits, bits & ((1 << digits) - 1)
    exponent = bits >> digits & highest
    if exponent == highest:
        magnitude = INFINITY - INFINITY if fraction else INFINITY
    elif exponent == 0:
        magnitude = ldexp(fraction, 1 - highest // 2 - digits)
    else:
        magnitude = ldexp(fraction + (1 << digits), exponent - highest // 2 - digits)
    return -magnitude if bits & 0x8000 else magnitude


@native
def _nearest_half(number: float, half_kind: int) -> int:
    """The bits of halves rise with their values, so a binary search finds them. Ties go to even."""
    if number != number:
        return 0x7FFF
    bits, infinity = 0, 0x7F80 if half_kind == abi.BFLOAT else 0x7C00
    for shift in range(14, -1, -1):
        if bits | 1 << shift < infinity and _half_value(bits | 1 << shift, half_kind) <= abs(
            number
        ):
            bits |= 1 << shift
    below = _half_value(bits, half_kind)
    step = _half_value(bits | 1, half_kind) - _half_value(bits & -2, half_kind)
    if abs(number) - below > step / 2 or (abs(number) - below == step / 2 and bits & 1):
        bits += 1
    return bits | 0x8000 if number < 0 else bits


@native
def encode(number: float, tensor: Value, element: Address) -> bool:
    """Write a number as an element of this tensor, over 16 bytes of zeros. It cannot do float8."""
    width, words = values.item_size(tensor.dtype), element
    longs: Pointer[int] = words
    if tensor.dtype == BOOL:
        flags: Pointer[Byte] = words
        flags[0] = number != 0
    elif is_integer(tensor):
        longs[0] = int(number)
    elif width == 1:
        return number == 0
    elif width == 2:
        longs[0] = _nearest_half(number, kind(tensor))
    elif width == (8 if kind(tensor) == abi.COMPLEX else 4):
        singles: Pointer[Float32] = words
        singles[0] = number
    else:
        doubles: Pointer[float] = words
        doubles[0] = number
    return True

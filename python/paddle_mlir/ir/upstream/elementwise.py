"""The ops of `arith` and `math`. One rule serves a scalar, a tensor and a lane of a loop nest.

MLIR's integers have no sign, so they are held as signed ones, and each op says how to read them.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import BOOL, FLOAT64, INT64, DType
from paddle_mlir.ops import transcendental
from paddle_mlir.prims import Tensor, apply, bitcast, convert, select, widened

Function = Callable[..., Tensor]

_INT8, _UINT8 = np.dtype("int8"), np.dtype("uint8")


def signed(x: Tensor) -> Tensor:
    """As a signed number, a set bit is -1."""
    return -convert(x, _INT8) if x.dtype == BOOL else x


def unsigned(x: Tensor) -> Tensor:
    if x.dtype == BOOL:
        return convert(x, _UINT8)
    return bitcast(x, np.dtype(f"u{x.dtype.itemsize}"))


def wrapped(x: Tensor, dtype: DType) -> Tensor:
    """The low bits of an integer."""
    if dtype == BOOL and x.dtype != BOOL:
        x = apply("bitwise_and", x, 1)
    return convert(x, dtype)


def _is_size(x: Tensor) -> bool:
    """Arithmetic on these stays symbolic, if it takes no detour through unsigned types."""
    if x.known is None or x.dtype.kind != "i":
        return False
    return all(map(dims.is_nonnegative, x.elements.flat))


def _as_unsigned(*operands: Tensor) -> list[Tensor]:
    return list(operands if all(map(_is_size, operands)) else map(unsigned, operands))


def _on_floats(function: Function) -> Function:
    return lambda *operands: convert(function(*map(widened, operands)), operands[0].dtype)


def _on_signed(function: Function) -> Function:
    return lambda *operands: wrapped(function(*map(signed, operands)), operands[0].dtype)


def _on_unsigned(function: Function) -> Function:
    return lambda *operands: wrapped(function(*_as_unsigned(*operands)), operands[0].dtype)


def _negation(bit: Tensor) -> Tensor:
    return prims.equal(bit, False)


_both, _either = prims.minimum, prims.maximum
_floor_divide = partial(apply, "floor_divide")


def _truncating_divide(x: Tensor, y: Tensor) -> Tensor:
    floor = _floor_divide(x, y)
    if _is_size(x) and _is_size(y):
        return floor
    return select(prims.equal(x < 0, y < 0), floor, _ceiling_divide(x, y))


def _ceiling_divide(x: Tensor, y: Tensor) -> Tensor:
    floor = _floor_divide(x, y)
    return floor + convert(_negation(prims.equal(floor * y, x)), x.dtype)


def _integer_power(x: Tensor, y: Tensor) -> Tensor:
    """By squaring. Of 1 / x, only 1 and -1 leave anything."""
    result, square = prims.known(1, x.dtype), x
    for bit in range(8 * x.dtype.itemsize - 1):
        is_set = convert(apply("bitwise_and", y, 1 << bit), BOOL)
        result, square = select(is_set, result * square, result), square * square
    is_unit = _either(prims.equal(x, 1), prims.equal(x, -1))
    return select(_either(y >= 0, is_unit), result, prims.known(0, x.dtype))


def _leading_zeros(x: Tensor) -> Tensor:
    bits = 8 * x.dtype.itemsize
    x = unsigned(x)
    for step in range(bits.bit_length() - 1):
        x = apply("bitwise_or", x, apply("shift_right", x, 1 << step))
    return bits - apply("popcount", x)


def _trailing_zeros(x: Tensor) -> Tensor:
    return apply("popcount", apply("bitwise_and", x, -x) - 1)


def is_nan(x: Tensor) -> Tensor:
    return _negation(prims.equal(widened(x), widened(x)))


def _ignoring_nan(choose: Function) -> Function:
    return lambda x, y: select(is_nan(x), y, select(is_nan(y), x, choose(x, y)))


def _is_normal(x: Tensor) -> Tensor:
    smallest = 2.0 ** {"float16": -14, "float64": -1022}.get(x.dtype.name, -126)
    size = prims.absolute(widened(x))
    return _both(size >= smallest, size < math.inf)


def _float_to_unsigned(x: Tensor, dtype: DType) -> Tensor:
    x = convert(x, FLOAT64)
    return wrapped(convert(select(x >= 2.0**63, x - 2.0**64, x), INT64), dtype)


_FLOAT_FUNCTIONS: dict[str, Function] = {
    **{f"math.{name}": partial(apply, name) for name in (
        "atan2", "cbrt", "copysign", "cos", "erf", "erfc", "exp", "expm1", "floor", "fma", "log",
        "log10", "log1p", "log2", "sin", "sqrt", "tanh",
    )},
    **{f"math.{name}": getattr(transcendental, name) for name in (
        "acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "sinh", "tan",
    )},
    "arith.addf": partial(apply, "add"),
    "arith.subf": partial(apply, "subtract"),
    "arith.mulf": partial(apply, "multiply"),
    "arith.divf": partial(apply, "divide"),
    "arith.remf": partial(apply, "fmod"),
    "arith.negf": partial(apply, "negate"),
    "arith.maximumf": prims.maximum,
    "arith.minimumf": prims.minimum,
    "arith.maxnumf": _ignoring_nan(prims.maximum),
    "arith.minnumf": _ignoring_nan(prims.minimum),
    "math.absf": prims.absolute,
    "math.ceil": lambda x: -prims.floor(-x),
    "math.clampf": prims.clamp,
    "math.exp2": lambda x: apply("power", 2.0, x),
    "math.fpowi": lambda x, y: apply("power", convert(x, FLOAT64), convert(signed(y), FLOAT64)),
    "math.powf": partial(apply, "power"),
    "math.round": prims.round_away,
    "math.roundeven": prims.round_even,
    "math.rsqrt": lambda x: 1 / prims.sqrt(x),
    "math.trunc": prims.truncate,
}  # fmt: skip

_SIGNED_FUNCTIONS: dict[str, Function] = {
    "arith.addi": partial(apply, "add"),
    "arith.subi": partial(apply, "subtract"),
    "arith.muli": partial(apply, "multiply"),
    "arith.divsi": _truncating_divide,
    "arith.floordivsi": _floor_divide,
    "arith.ceildivsi": _ceiling_divide,
    "arith.remsi": lambda x, y: x - _truncating_divide(x, y) * y,
    "arith.maxsi": prims.maximum,
    "arith.minsi": prims.minimum,
    "arith.shli": partial(apply, "shift_left"),
    "arith.shrsi": partial(apply, "shift_right"),
    "math.absi": lambda x: prims.maximum(x, -x),
    "math.ipowi": _integer_power,
}

_UNSIGNED_FUNCTIONS: dict[str, Function] = {
    "arith.divui": _floor_divide,
    "arith.ceildivui": _ceiling_divide,
    "arith.remui": lambda x, y: x - _floor_divide(x, y) * y,
    "arith.maxui": prims.maximum,
    "arith.minui": prims.minimum,
    "arith.shrui": partial(apply, "shift_right"),
    "math.ctpop": partial(apply, "popcount"),
}


def _bitwise(on_bits: Function, name: str) -> Function:
    """Conditions on sizes stay symbolic through `on_bits`."""
    return lambda x, y: on_bits(x, y) if x.dtype == BOOL else apply(name, x, y)


def _counting(count: Function) -> Function:
    return lambda x: _negation(x) if x.dtype == BOOL else convert(count(x), x.dtype)


FUNCTIONS: dict[str, Function] = {
    **{name: _on_floats(each) for name, each in _FLOAT_FUNCTIONS.items()},
    **{name: _on_signed(each) for name, each in _SIGNED_FUNCTIONS.items()},
    **{name: _on_unsigned(each) for name, each in _UNSIGNED_FUNCTIONS.items()},
    "arith.andi": _bitwise(_both, "bitwise_and"),
    "arith.ori": _bitwise(_either, "bitwise_or"),
    "arith.xori": _bitwise(lambda x, y: _negation(prims.equal(x, y)), "bitwise_xor"),
    "arith.select": select,
    "math.ctlz": _counting(_leading_zeros),
    "math.cttz": _counting(_trailing_zeros),
    "math.isnan": is_nan,
    "math.isinf": lambda x: prims.equal(prims.absolute(widened(x)), math.inf),
    "math.isfinite": lambda x: prims.absolute(widened(x)) < math.inf,
    "math.isnormal": _is_normal,
}

CASTS: dict[str, Callable[[Tensor, DType], Tensor]] = {
    "arith.bitcast": bitcast,
    "tensor.bitcast": bitcast,
    "arith.extf": convert,
    "arith.truncf": convert,
    "arith.trunci": wrapped,
    "arith.fptosi": convert,
    "arith.fptoui": _float_to_unsigned,
    "arith.sitofp": lambda x, dtype: convert(signed(x), dtype),
    "arith.uitofp": lambda x, dtype: convert(_as_unsigned(x)[0], dtype),
    "arith.extsi": lambda x, dtype: convert(signed(x), dtype),
    "arith.extui": lambda x, dtype: convert(_as_unsigned(x)[0], dtype),
    "arith.index_cast": lambda x, dtype: wrapped(signed(x), dtype),
    "arith.index_castui": lambda x, dtype: wrapped(_as_unsigned(x)[0], dtype),
}

_RELATIONS: dict[str, Function] = {
    "eq": prims.equal,
    "ne": lambda x, y: _either(x < y, y < x),
    "lt": lambda x, y: x < y,
    "le": lambda x, y: x <= y,
    "gt": lambda x, y: x > y,
    "ge": lambda x, y: x >= y,
}


def compare_integers(predicate: str, x: Tensor, y: Tensor) -> Tensor:
    operands = _as_unsigned(x, y) if predicate.startswith("u") else (signed(x), signed(y))
    return _RELATIONS[predicate[-2:]](*operands)


def compare_floats(predicate: str, x: Tensor, y: Tensor) -> Tensor:
    """A NaN makes an ordered predicate false, and an unordered one true."""
    is_unordered = _either(is_nan(x), is_nan(y))
    match predicate:
        case "false" | "true":
            return prims.broadcast_to(prims.known(predicate == "true", BOOL), is_unordered.shape)
        case "ord":
            return _negation(is_unordered)
        case "uno":
            return is_unordered
    holds = _RELATIONS[predicate[1:]](widened(x), widened(y))
    return _either(holds, is_unordered) if predicate.startswith("u") else holds

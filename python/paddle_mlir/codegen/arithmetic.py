"""Emit the elementwise primitives, on scalars and on vectors alike."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from mlir import ir
from mlir.dialects import arith, llvm, math, vector

from paddle_mlir.core.dtypes import BOOL, DType, is_half
from paddle_mlir.prims.elementwise import truncation_type
from paddle_mlir.prims.reduction import LOG_SUM, identity
from paddle_mlir.prims.windows import RUNNING_MAXIMUM

Float, Int = arith.CmpFPredicate, arith.CmpIPredicate


def scalar_type(dtype: DType) -> ir.Type:
    bits = 1 if dtype == BOOL else 8 * dtype.itemsize
    if dtype.kind == "f" and not is_half(dtype):
        return ir.F32Type.get() if bits == 32 else ir.F64Type.get()
    return ir.IntegerType.get_signless(bits)


def width_of(value: ir.Value) -> int | None:
    type = value.type
    return type.shape[0] if isinstance(type, ir.VectorType) else None


def retyped(value: ir.Value, element: ir.Type) -> ir.Type:
    """The type of `value`, with other elements."""
    width = width_of(value)
    return ir.VectorType.get([width], element) if width else element


def neutral(combiner: str, dtype: DType) -> ir.Value:
    """The combiner's identity, such as 0 for a sum."""
    return constant(identity(combiner, dtype), dtype)


def splat(value: ir.Value, width: int | None) -> ir.Value:
    if width is None or width_of(value):
        return value
    type, owner = ir.VectorType.get([width], value.type), value.owner
    if isinstance(owner, arith.ConstantOp):
        return arith.constant(type, ir.DenseElementsAttr.get_splat(type, owner.value))
    return vector.broadcast(type, value)


def number(value: float, element: ir.Type) -> ir.Value:
    if isinstance(element, ir.FloatType):
        return arith.constant(element, float(value))
    signed = (int(value) + (1 << 63)) % (1 << 64) - (1 << 63)
    return arith.constant(element, signed)


def constant(value: float, dtype: DType) -> ir.Value:
    if is_half(dtype):
        value = np.array(value, dtype).view(np.int16).item()
    return number(value, scalar_type(dtype))


def like(other: ir.Value, value: float) -> ir.Value:
    """A constant of the same type as `other`."""
    width = width_of(other)
    return splat(number(value, other.type.element_type if width else other.type), width)


def add(a: ir.Value, b: ir.Value) -> ir.Value:
    return arith.addf(a, b, fastmath=arith.FastMathFlags.contract)


def multiply(a: ir.Value, b: ir.Value) -> ir.Value:
    return arith.mulf(a, b, fastmath=arith.FastMathFlags.contract)


def _extreme(keeps_first: arith.CmpFPredicate, a: ir.Value, b: ir.Value) -> ir.Value:
    # NaN wins. Unlike arith.maximumf, this is a single x86 instruction when `b` is a constant.
    chosen = arith.select(arith.cmpf(keeps_first, a, b), a, b)
    return arith.select(arith.cmpf(Float.UNO, b, b), b, chosen)


maximum = partial(_extreme, Float.UGT)
minimum = partial(_extreme, Float.ULT)


def _log_sum(a: ir.Value, b: ir.Value) -> ir.Value:
    # Equal infinities have no difference.
    gap = arith.select(arith.cmpf(Float.OEQ, a, b), like(a, 0), math.absf(arith.subf(a, b)))
    return arith.addf(maximum(a, b), _log1p(math.exp(arith.negf(gap))))


def _floor_divide(a: ir.Value, b: ir.Value) -> ir.Value:
    # The processor traps on a divisor of 0, which an idle lane may hold, and on lowest / -1.
    is_flip = arith.cmpi(Int.eq, b, like(b, -1))
    is_safe = arith.cmpi(Int.ugt, arith.addi(b, like(b, 1)), like(b, 1))
    quotient = arith.floordivsi(a, arith.select(is_safe, b, like(b, 1)))
    return arith.select(is_flip, arith.subi(like(a, 0), a), quotient)


def _shift(shift: Callable[..., ir.Value], x: ir.Value, count: ir.Value) -> ir.Value:
    # LLVM leaves a shift by the width or more undefined.
    element = x.type.element_type if width_of(x) else x.type
    return shift(x, arith.andi(count, like(count, element.width - 1)))


# MLIR lowers math.log1p to log(1 + x) and math.expm1 to exp(x) - 1, which lose all digits near 0.


def _log1p(x: ir.Value) -> ir.Value:
    one = like(x, 1)
    total = arith.addf(one, x)
    # The quotient makes up for the rounding of the sum. For an infinity, it would be NaN.
    correction = arith.divf(x, arith.subf(total, one))
    correction = arith.select(arith.cmpf(Float.OEQ, total, x), one, correction)
    return arith.select(
        arith.cmpf(Float.OEQ, total, one), x, arith.mulf(math.log(total), correction)
    )


def _expm1(x: ir.Value) -> ir.Value:
    one = like(x, 1)
    tangent = math.tanh(arith.mulf(x, like(x, 0.5)))
    near = arith.divf(arith.addf(tangent, tangent), arith.subf(one, tangent))
    is_near = arith.cmpf(Float.OLT, math.absf(x), one)
    return arith.select(is_near, near, arith.subf(math.exp(x), one))


_ON_FLOATS: dict[str, Callable[..., ir.Value]] = {
    "add": add,
    # No FMA here: x - max(x) must be exactly 0 at the maximum, even where x is a product.
    "subtract": arith.subf,
    "multiply": multiply,
    "divide": arith.divf,
    "fmod": arith.remf,
    "fma": math.fma,
    "atan2": math.atan2,
    "copysign": math.copysign,
    "power": math.powf,
    "maximum": maximum,
    "minimum": minimum,
    RUNNING_MAXIMUM: lambda best, cell: arith.select(arith.cmpf(Float.OGT, best, cell), best, cell),
    LOG_SUM: _log_sum,
    "negate": arith.negf,
    "abs": math.absf,
    "floor": math.floor,
    # Before SSE4.1, math.roundeven would call a function that only glibc has.
    "round_even": llvm.intr_rint,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "expm1": _expm1,
    "log": math.log,
    "log1p": _log1p,
    "log2": math.log2,
    "log10": math.log10,
    "cbrt": math.cbrt,
    "sin": math.sin,
    "cos": math.cos,
    "tanh": math.tanh,
    "erf": math.erf,
    "erfc": math.erfc,
    "equal": partial(arith.cmpf, Float.OEQ),
    "less": partial(arith.cmpf, Float.OLT),
    "less_equal": partial(arith.cmpf, Float.OLE),
    "select": arith.select,
}
_ON_SIGNED: dict[str, Callable[..., ir.Value]] = {
    "add": arith.addi,
    "subtract": arith.subi,
    "multiply": arith.muli,
    "floor_divide": _floor_divide,
    "bitwise_and": arith.andi,
    "bitwise_or": arith.ori,
    "bitwise_xor": arith.xori,
    "shift_left": partial(_shift, arith.shli),
    "shift_right": partial(_shift, arith.shrsi),
    "popcount": math.ctpop,
    "maximum": arith.maxsi,
    "minimum": arith.minsi,
    "negate": lambda x: arith.subi(like(x, 0), x),
    "equal": partial(arith.cmpi, Int.eq),
    "less": partial(arith.cmpi, Int.slt),
    "less_equal": partial(arith.cmpi, Int.sle),
    "select": arith.select,
}
_ON_UNSIGNED: dict[str, Callable[..., ir.Value]] = _ON_SIGNED | {
    "floor_divide": lambda a, b: arith.divui(a, arith.maxui(b, like(b, 1))),
    "shift_right": partial(_shift, arith.shrui),
    "maximum": arith.maxui,
    "minimum": arith.minui,
    "less": partial(arith.cmpi, Int.ult),
    "less_equal": partial(arith.cmpi, Int.ule),
}


def apply(function: str, dtype: DType, *operands: ir.Value) -> ir.Value:
    """One of the primitives' functions. `dtype` is that of its last operand."""
    table = {"f": _ON_FLOATS, "i": _ON_SIGNED}.get(dtype.kind, _ON_UNSIGNED)
    return table[function](*_same_width(operands))


def _same_width(values: Sequence[ir.Value]) -> list[ir.Value]:
    width = next(filter(None, map(width_of, values)), None)
    return [splat(value, width) for value in values]


def convert(x: ir.Value, source: DType, target: DType) -> ir.Value:
    result = retyped(x, scalar_type(target))
    if target == BOOL:
        if source.kind == "f":
            return arith.cmpf(Float.UNE, x, like(x, 0))
        return arith.cmpi(Int.ne, x, like(x, 0))
    if result == x.type:
        return x
    widens = source == BOOL or source.itemsize < target.itemsize
    if source.kind == "f" and target.kind == "f":
        return (arith.extf if widens else arith.truncf)(result, x)
    if target.kind == "f":
        return (arith.sitofp if source.kind == "i" else arith.uitofp)(result, x)
    if source.kind != "f":
        return (arith.trunci if not widens else arith.extsi if source.kind == "i" else arith.extui)(
            result, x
        )
    # LLVM leaves the result undefined out of range, where Paddle gives the smallest integer.
    wide = truncation_type(target)
    lowest = np.iinfo(wide).min
    fits = arith.cmpf(Float.OLT, math.absf(x), like(x, -lowest))
    return convert(
        arith.fptosi(retyped(x, scalar_type(wide)), arith.select(fits, x, like(x, lowest))),
        wide,
        target,
    )


def bitcast(x: ir.Value, element: ir.Type) -> ir.Value:
    result = retyped(x, element)
    return x if result == x.type else arith.bitcast(result, x)


def take_lanes(value: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """Those past the end are 0. One lane is a scalar, as LLVM 22 may abort on a shuffle to it."""
    if len(lanes) == 1:
        return vector.extract(value, [], list(lanes))
    return vector.shuffle(value, like(value, 0), list(lanes))


def combine_lanes(combiner: str, dtype: DType, value: ir.Value) -> ir.Value:
    """Reduce a vector to a scalar, by halves."""
    while (width := width_of(value) or 1) > 1:
        halves = (take_lanes(value, range(at, at + width // 2)) for at in (0, width // 2))
        value = apply(combiner, dtype, *halves)
    return take_lanes(value, [0]) if width_of(value) else value

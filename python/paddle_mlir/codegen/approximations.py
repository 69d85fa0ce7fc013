"""float32 functions without branches or calls, so that they stay in vector registers.

The polynomials are minimax or Chebyshev fits. Each is within a few units in the last place.
"""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import arith, math

from paddle_mlir.codegen.arithmetic import Float, add, like, minimum, multiply, retyped

# (exp(r) - 1 - r) / r**2 for |r| <= log(2) / 2
_EXP = (0.499999935, 0.166665207, 0.0416683874, 0.00836870984, 0.0013814613)
# (exp(x) - 1 - x) / x**2 for |x| <= 0.7
_EXPM1 = (
    0.5,
    0.166666667,
    0.0416666748,
    0.00833333409,
    0.0013888056,
    0.000198405053,
    2.50730733e-05,
    2.78050402e-06,
)
# (atanh(s) / s - 1) / s**2 in s**2, for |s| <= 0.172
_ATANH = (0.333333426, 0.199943659, 0.147910795)
# (2**r - 1) / r for |r| <= 1 / 2
_EXP2M1 = (0.693147188, 0.240226498, 0.0555035742, 0.00961823749, 0.00133907433, 0.000154035245)
# log2(erfc(x)) / x for 0 <= x <= 4. It is fitted for the error of erf, so it is loose near 4.
_LOG2_ERFC = (
    -1.62790709,
    -0.918443357,
    -0.148330531,
    0.0278772444,
    -0.000299360637,
    -0.00180409058,
    0.000549050766,
    -5.86472145e-05,
)

_LOG2_E = 1.4426950408889634
# log(2) in two parts. The first has few bits, so its product with an exponent is exact.
_LOG_2 = (0.693359375, -2.12194440e-4)
_BITS_OF_ROOT_OF_HALF = 0x3F3504F3
# Adding this rounds a float to a whole number, which its low bits then hold.
ROUNDER = 1.5 * 2**23
# Results under exp(-86.5) would be denormal, which some CPUs are very slow on. They become 0.
_EXP_RANGE = (-86.5, 89.0)


def _polynomial(x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
    total = like(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = add(multiply(total, x), like(x, coefficient))
    return total


def _where_below(x: ir.Value, limit: float, below: ir.Value, otherwise: ir.Value) -> ir.Value:
    return arith.select(arith.cmpf(Float.OLT, x, like(x, limit)), below, otherwise)


def _power_of_two(rounded: ir.Value, shift: int) -> ir.Value:
    """2**(n + shift), given n + ROUNDER."""
    bits = arith.bitcast(retyped(rounded, ir.IntegerType.get_signless(32)), rounded)
    exponent = arith.addi(bits, like(bits, 127 + shift))
    return arith.bitcast(rounded.type, arith.shli(exponent, like(bits, 23)))


def exp(x: ir.Value) -> ir.Value:
    """2**n * exp(r), where x = n * log(2) + r."""
    low, high = _EXP_RANGE
    r = minimum(x, like(x, high))
    rounded = _polynomial(r, (ROUNDER, _LOG2_E))
    n = arith.subf(rounded, like(x, ROUNDER))
    for part in _LOG_2:
        r = add(multiply(n, like(x, -part)), r)
    # n may be 128, one past the largest exponent, so this is 2**(n - 1) * 2 * exp(r).
    doubled = _polynomial(r, [2 * each for each in (1, 1, *_EXP)])
    return _where_below(x, low, like(x, 0), arith.mulf(doubled, _power_of_two(rounded, -1)))


def _exp2m1(x: ir.Value) -> ir.Value:
    """2**x - 1, for x from -100 to 100. It is 2**n * (2**r - 1) + (2**n - 1), where x = n + r."""
    rounded = arith.addf(x, like(x, ROUNDER))
    r = arith.subf(x, arith.subf(rounded, like(x, ROUNDER)))
    power = _power_of_two(rounded, 0)
    fraction = arith.mulf(r, _polynomial(r, _EXP2M1))
    return add(multiply(power, fraction), arith.subf(power, like(x, 1)))


def expm1(x: ir.Value) -> ir.Value:
    near = arith.mulf(x, _polynomial(x, (1, *_EXPM1)))
    return _where_below(math.absf(x), 0.7, near, arith.subf(exp(x), like(x, 1)))


def log1p(x: ir.Value) -> ir.Value:
    """n * log(2) + 2 * atanh((m - 1) / (m + 1)), where 1 + x = 2**n * m and m is near 1."""
    one = like(x, 1)
    total = arith.addf(one, x)
    bits = arith.bitcast(retyped(x, ir.IntegerType.get_signless(32)), total)
    n = arith.shrsi(arith.subi(bits, like(bits, _BITS_OF_ROOT_OF_HALF)), like(bits, 23))
    m = arith.bitcast(x.type, arith.subi(bits, arith.shli(n, like(bits, 23))))
    s = arith.divf(arith.subf(m, one), arith.addf(m, one))
    rounding_error = arith.divf(arith.subf(x, arith.subf(total, one)), total)
    series = _polynomial(multiply(s, s), [2 * each for each in (1, *_ATANH)])
    result = add(multiply(s, series), rounding_error)
    for part in reversed(_LOG_2):
        result = add(multiply(arith.sitofp(x.type, n), like(x, part)), result)
    at_the_pole = _where_below(x, -1, like(x, float("nan")), like(x, -float("inf")))
    result = arith.select(arith.cmpf(Float.OLE, total, like(x, 0)), at_the_pole, result)
    # Zeros keep their sign, and infinity and NaN stay as they are.
    is_unchanged = arith.ori(
        arith.cmpf(Float.OEQ, total, one), arith.cmpf(Float.UEQ, x, like(x, float("inf")))
    )
    return arith.select(is_unchanged, x, result)


def tanh(x: ir.Value) -> ir.Value:
    size = minimum(math.absf(x), like(x, 10))
    drop = _exp2m1(arith.mulf(size, like(x, -2 * _LOG2_E)))
    return math.copysign(arith.divf(drop, arith.addf(drop, like(x, 2))), x)


def erf(x: ir.Value) -> ir.Value:
    size = minimum(math.absf(x), like(x, 4))
    return math.copysign(_exp2m1(arith.mulf(size, _polynomial(size, _LOG2_ERFC))), x)


FLOAT32_FUNCTIONS: dict[str, Callable[..., ir.Value]] = {
    "exp": exp,
    "expm1": expm1,
    "log1p": log1p,
    "tanh": tanh,
    "erf": erf,
}

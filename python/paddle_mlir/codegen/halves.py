"""Convert between float32 and the 16-bit floats, which kernels hold as their bits.

LLVM's own conversions call into compiler-rt on most processors, and the JIT does not have it.
"""

from mlir import ir
from mlir.dialects import arith

from paddle_mlir.codegen.arithmetic import Int, like, retyped
from paddle_mlir.core.dtypes import DType

_INFINITY = 0x7F800000
# The difference between the exponent biases of float32 and float16, in float32's place for it.
_BIAS = (127 - 15) << 23


def widen(x: ir.Value, dtype: DType) -> ir.Value:
    bits = arith.extui(retyped(x, ir.IntegerType.get_signless(32)), x)
    if dtype.name == "bfloat16":
        return _as_float(_left(bits, 16))
    size = _masked(bits, 0x7FFF)
    moved = _left(size, 13)
    tiny = arith.sitofp(retyped(x, ir.F32Type.get()), size)
    tiny = _as_bits(arith.mulf(tiny, like(tiny, 2**-24)))
    finite = arith.select(_is_below(size, 0x0400), tiny, _plus(moved, _BIAS))
    wide = arith.select(_is_below(size, 0x7C00), finite, arith.ori(moved, like(moved, _INFINITY)))
    return _as_float(arith.ori(wide, _left(_masked(bits, 0x8000), 16)))


def narrow(x: ir.Value, dtype: DType) -> ir.Value:
    """To the nearest, and of two to the even one."""
    bits = _as_bits(x)
    size = _masked(bits, 0x7FFFFFFF)
    if dtype.name == "bfloat16":
        number, nan = _rounded(size, 16), 0x7FC0
    else:
        normal = arith.minui(_rounded(_plus(size, -_BIAS), 13), like(size, 0x7C00))
        # The last place of 0.5 is the unit of float16's subnormals, so the addition rounds to it.
        half = like(x, 0.5)
        tiny = arith.subi(_as_bits(arith.addf(_as_float(size), half)), _as_bits(half))
        number, nan = arith.select(_is_below(size, _BIAS + (1 << 23)), tiny, normal), 0x7E00
    short = arith.select(_is_below(size, _INFINITY + 1), number, like(size, nan))
    signed = arith.ori(short, _masked(_right(bits, 16), 0x8000))
    return arith.trunci(retyped(x, ir.IntegerType.get_signless(16)), signed)


def _rounded(bits: ir.Value, dropped: int) -> ir.Value:
    is_odd = _masked(_right(bits, dropped), 1)
    return _right(arith.addi(_plus(bits, (1 << dropped - 1) - 1), is_odd), dropped)


def _as_float(bits: ir.Value) -> ir.Value:
    return arith.bitcast(retyped(bits, ir.F32Type.get()), bits)


def _as_bits(x: ir.Value) -> ir.Value:
    return arith.bitcast(retyped(x, ir.IntegerType.get_signless(32)), x)


def _plus(bits: ir.Value, number: int) -> ir.Value:
    return arith.addi(bits, like(bits, number))


def _masked(bits: ir.Value, mask: int) -> ir.Value:
    return arith.andi(bits, like(bits, mask))


def _left(bits: ir.Value, count: int) -> ir.Value:
    return arith.shli(bits, like(bits, count))


def _right(bits: ir.Value, count: int) -> ir.Value:
    return arith.shrui(bits, like(bits, count))


def _is_below(bits: ir.Value, limit: int) -> ir.Value:
    return arith.cmpi(Int.ult, bits, like(bits, limit))

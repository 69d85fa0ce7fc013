"""The order that `argsort` gives: ties keep their places, and NaN is largest."""

from mlir import ir
from mlir.dialects import arith

from paddle_mlir.codegen import arithmetic
from paddle_mlir.core.dtypes import DType

Entry = tuple[ir.Value, ir.Value]
"""A position along the sorted axis, and the element there."""


def comes_after(first: Entry, second: Entry, dtype: DType, descending: bool) -> ir.Value:
    a, b = (second[1], first[1]) if descending else (first[1], second[1])
    is_later = arith.cmpi(arithmetic.Int.sgt, first[0], second[0])
    is_in_order = arith.xori(_is_less(a, b, dtype), arithmetic.like(is_later, 1))
    return arith.select(is_later, is_in_order, _is_less(b, a, dtype))


def _is_less(a: ir.Value, b: ir.Value, dtype: DType) -> ir.Value:
    if dtype.kind != "f":
        return arithmetic.apply("less", dtype, a, b)
    return arith.andi(
        arith.cmpf(arithmetic.Float.ULT, a, b), arith.cmpf(arithmetic.Float.ORD, a, a)
    )

"""Element types, and arithmetic on single elements."""

import numpy as np
from mlir import ir
from mlir.dialects import arith, math

from paddle_mlir.codegen import arithmetic
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT64, SPELLING_OF, DType, is_float
from paddle_mlir.core.errors import UnsupportedError

Int = arith.CmpIPredicate

# The CPU spells these as selects or as an op of LLVM's, which other compilers do not recognise.
_ON_FLOATS = {"maximum": arith.maximumf, "minimum": arith.minimumf, "round_even": math.roundeven}


def element_type(dtype: DType) -> ir.Type:
    """arith takes only signless integers. Its ops say which are unsigned."""
    if dtype.kind == "c":
        raise UnsupportedError(f"{dtype} is not supported")
    return ir.Type.parse(SPELLING_OF[dtype.name].mlir.removeprefix("u"))


def stored(dtype: DType) -> DType:
    """Inside @main, a tensor holds a bool as a byte: not all builds of MLIR can store an i1."""
    return np.dtype("uint8") if dtype == BOOL else dtype


def constant(number: float, dtype: DType) -> ir.Value:
    return arithmetic.number(number, element_type(dtype))


def apply(function: str, dtype: DType, *operands: ir.Value) -> ir.Value:
    """One of the primitives' functions. `dtype` is that of its last operand."""
    if is_float(dtype) and function in _ON_FLOATS:
        return _ON_FLOATS[function](*operands)
    return arithmetic.apply(function, FLOAT32 if is_float(dtype) else dtype, *operands)


def convert(x: ir.Value, source: DType, target: DType) -> ir.Value:
    """Floats narrower than float32 go by way of it."""
    if _is_narrow(source):
        return convert(arith.extf(element_type(FLOAT32), x), FLOAT32, target)
    if _is_narrow(target):
        return arith.truncf(element_type(target), convert(x, source, FLOAT32))
    return x if source == target else arithmetic.convert(x, source, target)


def _is_narrow(dtype: DType) -> bool:
    return is_float(dtype) and dtype.itemsize < 4


def to_index(x: ir.Value, dtype: DType) -> ir.Value:
    return arith.index_cast(ir.IndexType.get(), convert(x, dtype, INT64))


def from_index(x: ir.Value, dtype: DType) -> ir.Value:
    return convert(arith.index_cast(element_type(INT64), x), INT64, dtype)

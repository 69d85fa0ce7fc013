"""Element types. They are NumPy dtypes throughout; this table has their other spellings."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = NDArray[Any]

BOOL: DType = np.dtype("bool")
INT32: DType = np.dtype("int32")
INT64: DType = np.dtype("int64")
FLOAT32: DType = np.dtype("float32")
FLOAT64: DType = np.dtype("float64")


@dataclass(frozen=True)
class Spelling:
    """How one element type is written. Paddle's own name for it is `dtype.name`."""

    dtype: DType
    mlir: str
    json: str | None
    pdiparams: int


SPELLINGS = (
    Spelling(BOOL, "i1", "bool", 0),
    Spelling(np.dtype("int8"), "i8", "i8", 21),
    Spelling(np.dtype("int16"), "i16", "i16", 1),
    Spelling(INT32, "i32", "i32", 2),
    Spelling(INT64, "i64", "i64", 3),
    Spelling(np.dtype("uint8"), "ui8", "ui8", 20),
    Spelling(np.dtype("uint16"), "ui16", None, 36),
    Spelling(np.dtype("uint32"), "ui32", None, 37),
    Spelling(np.dtype("uint64"), "ui64", None, 38),
    Spelling(np.dtype("float16"), "f16", "f16", 4),
    Spelling(np.dtype(ml_dtypes.bfloat16), "bf16", "bf16", 22),
    Spelling(FLOAT32, "f32", "f32", 5),
    Spelling(FLOAT64, "f64", "f64", 6),
    Spelling(np.dtype("complex64"), "complex<f32>", "c64", 23),
    Spelling(np.dtype("complex128"), "complex<f64>", "c128", 24),
    Spelling(np.dtype(ml_dtypes.float8_e4m3fn), "f8E4M3FN", "f8e4m3fn", 32),
    Spelling(np.dtype(ml_dtypes.float8_e5m2), "f8E5M2", "f8e5m2", 33),
)

BY_NAME = {spelling.dtype.name: spelling.dtype for spelling in SPELLINGS}


def is_float(dtype: DType) -> bool:
    return "float" in dtype.name


def is_computable(dtype: DType) -> bool:
    """Whether kernels can work on this type. The others can only be stored and converted."""
    return dtype.kind in "biu" or dtype in (FLOAT32, FLOAT64)

"""Element types. They are NumPy dtypes throughout; this table has their other spellings."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paddle_mlir.core.errors import Error

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = NDArray[Any]

BOOL: DType = np.dtype("bool")
INT32: DType = np.dtype("int32")
INT64: DType = np.dtype("int64")
UINT8: DType = np.dtype("uint8")
INT8: DType = np.dtype("int8")
INT16: DType = np.dtype("int16")
FLOAT32: DType = np.dtype("float32")
FLOAT64: DType = np.dtype("float64")


@dataclass(frozen=True)
class Spelling:
    """How one element type is written. `name` is Paddle's, and NumPy's too."""

    name: str
    mlir: str
    text: str
    json: str | None
    pdiparams: int | None


SPELLINGS = (
    Spelling("bool", "i1", "b", "bool", 0),
    Spelling("int8", "i8", "i8", "i8", 21),
    Spelling("int16", "i16", "i16", "i16", 1),
    Spelling("int32", "i32", "i32", "i32", 2),
    Spelling("int64", "i64", "i64", "i64", 3),
    Spelling("uint8", "ui8", "u8", "ui8", 20),
    Spelling("uint16", "ui16", "u16", None, 36),
    Spelling("uint32", "ui32", "u32", None, 37),
    Spelling("uint64", "ui64", "u64", None, 38),
    Spelling("float16", "f16", "f16", "f16", 4),
    Spelling("bfloat16", "bf16", "bf16", "bf16", 22),
    Spelling("float32", "f32", "f32", "f32", 5),
    Spelling("float64", "f64", "f64", "f64", 6),
    Spelling("complex64", "complex<f32>", "c64", "c64", 23),
    Spelling("complex128", "complex<f64>", "c128", "c128", 24),
    Spelling("float8_e4m3fn", "f8E4M3FN", "f8e4m3fn", "f8e4m3fn", 32),
    Spelling("float8_e5m2", "f8E5M2", "f8e5m2", "f8e5m2", 33),
    # A type may name these two, but no array holds them.
    Spelling("index", "index", "index", "index", None),
    Spelling("undefined", "!pir.undefined", "undefined", "undefined", None),
)

SPELLING_OF = {spelling.name: spelling for spelling in SPELLINGS}

STORABLE = {each.name: each for each in SPELLINGS if each.pdiparams is not None}


@cache
def named(name: str) -> DType:
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes  # Only now, as it takes a second to load.

        return np.dtype(getattr(ml_dtypes, name))
    return np.dtype(name)


def dtype_name(dtype: Any) -> str:
    """Paddle's name for what NumPy takes as a dtype. None is "undefined"."""
    name = "undefined" if dtype is None else dtype
    if not (isinstance(name, str) and name in SPELLING_OF):
        with suppress(TypeError, ValueError, SyntaxError):
            name = np.dtype(dtype).name
    if not (isinstance(name, str) and name in SPELLING_OF):
        raise Error(f"unknown dtype {dtype!r:.60}")
    return name


def is_float(dtype: DType) -> bool:
    return "float" in dtype.name


def is_half(dtype: DType) -> bool:
    """These are moved, selected and converted as they are. Arithmetic on them is in float32."""
    return dtype.itemsize == 2 and is_float(dtype)


def is_computable(dtype: DType) -> bool:
    """Whether kernels can work on this type. The others can only be stored, and cast at load."""
    return dtype.kind in "biu" or dtype in (FLOAT32, FLOAT64) or is_half(dtype)


def lowest(dtype: DType) -> float:
    """The lowest finite number in the type that arithmetic on these floats uses."""
    return float(np.finfo(FLOAT64 if dtype == FLOAT64 else FLOAT32).min)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view

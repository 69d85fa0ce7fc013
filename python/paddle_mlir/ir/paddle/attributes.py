"""Paddle's attributes, as Python values that need no context.

Python's own bool, int, float, complex, str and tuple stand for themselves, with numbers at full
width. The classes here say what those cannot.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import DTypeLike

from paddle_mlir.core.dtypes import dtype_name
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.paddle.types import ANY_LAYOUT, check_integers

# In Paddle's order: of the layouts of an op's operands, the last one here keys its kernel.
LAYOUTS = (
    *(ANY_LAYOUT, "NHWC", "NCHW", "NCDHW", "NDHWC", "ONEDNN"),
    *("SPARSE_COO", "SPARSE_CSR", "PSTRING_UNION", "STRIDED"),
)


class Int32(int):
    """An integer of 32 bits."""


class Index(int):
    """An integer of the type `index`."""


class Pointer(int):
    """An address in the process that printed the program."""


class Float32(float):
    """A float of 32 bits."""


class Complex64(complex):
    """A complex number of two such floats."""


@dataclass(frozen=True)
class IntArray:
    """A shape or a list of axes."""

    values: Sequence[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", check_integers(self.values))


@dataclass(frozen=True)
class DataType:
    """`dtype` becomes a name such as "float32"; None becomes "undefined"."""

    dtype: DTypeLike | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", dtype_name(self.dtype))


@dataclass(frozen=True)
class DataLayout:
    """Such as "NCHW"."""

    layout: str

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise Error(f"unknown layout {self.layout!r}; use one of {', '.join(LAYOUTS)}")


@dataclass(frozen=True)
class Scalar:
    """A number with a dtype."""

    value: complex
    dtype: DTypeLike

    def __post_init__(self) -> None:
        if not isinstance(self.value, int | float | complex):
            raise Error(f"a scalar is a number, not {self.value!r:.60}")
        object.__setattr__(self, "dtype", dtype_name(self.dtype))


@dataclass(frozen=True)
class KernelKey:
    """What picks one of the kernels of a name. A `backend` is "CPU", "GPU", "ONEDNN" and so on."""

    backend: str
    layout: str
    dtype: DTypeLike | None

    def __post_init__(self) -> None:
        DataLayout(self.layout)
        object.__setattr__(self, "dtype", dtype_name(self.dtype))


@dataclass(frozen=True)
class OpaqueAttribute:
    """An attribute of another dialect: its `text`, in the `format` "pir" or "json"."""

    format: str
    text: str


def conform(value: Any, kind: str) -> Any:
    """A value as the kind that a signature names. One that is no such thing stays as it is."""
    match kind, value:
        case _, bool():
            return value
        case _, IntArray(items) | (list(items) | tuple(items)) if kind.endswith("[]"):
            return tuple(conform(item, kind[:-2]) for item in items)
        case "intarray", list() | tuple() if all(isinstance(item, int) for item in value):
            return IntArray(value)
        case "i32", int() if -(1 << 31) <= value < 1 << 31:
            return Int32(value)
        case "i64", int():
            return int(value)
        case "f32" | "f64", int() | float() if isinstance(value, float) or abs(value) < 1 << 64:
            return Float32(value) if kind == "f32" else float(value)
    return value

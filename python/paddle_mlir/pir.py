"""Paddle's types and attributes: their classes, and their spellings in MLIR and in PIR text."""

from collections.abc import Callable
from typing import Any, TypeVar

from paddle_mlir.builder.functions import create_op
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.formats.text import attributes as text_attributes
from paddle_mlir.formats.text import types as text_types
from paddle_mlir.formats.text.scanner import Scanner
from paddle_mlir.ir.attributes import from_attribute, to_attribute
from paddle_mlir.ir.paddle.attributes import (
    Complex64,
    DataLayout,
    DataType,
    Float32,
    Index,
    Int32,
    IntArray,
    KernelKey,
    OpaqueAttribute,
    Pointer,
    Scalar,
)
from paddle_mlir.ir.paddle.types import (
    AllocatedDenseTensorArrayType,
    AllocatedDenseTensorType,
    AllocatedSelectedRowsType,
    AllocatedSparseCooTensorType,
    AllocatedSparseCsrTensorType,
    DenseTensorArrayType,
    DenseTensorType,
    ElementType,
    NullType,
    OpaqueType,
    SelectedRowsType,
    SparseCooTensorType,
    SparseCsrTensorType,
    StackType,
    Type,
    VectorType,
)

__all__ = [
    "AllocatedDenseTensorArrayType", "AllocatedDenseTensorType", "AllocatedSelectedRowsType",
    "AllocatedSparseCooTensorType", "AllocatedSparseCsrTensorType", "Complex64", "DataLayout",
    "DataType", "DenseTensorArrayType", "DenseTensorType", "ElementType", "Float32", "Index",
    "Int32", "IntArray", "KernelKey", "NullType", "OpaqueAttribute", "OpaqueType", "Place",
    "Pointer", "Scalar", "SelectedRowsType", "SparseCooTensorType", "SparseCsrTensorType",
    "StackType", "Type", "VectorType", "create_op", "format_attribute", "format_type",
    "from_attribute", "parse_attribute", "parse_type", "to_attribute",
]  # fmt: skip

_T = TypeVar("_T")


def parse_type(text: str) -> Type:
    """Read one type in PIR text, of any spelling."""
    return _whole(text_types.read_type, text)


def parse_attribute(text: str) -> Any:
    """Read one attribute in PIR text. A number without its kind gets 32 bits if those suffice."""
    return text_attributes.resolve(_whole(text_attributes.read_attribute, text))


def format_type(type: Type, builtin_spelling: bool = False) -> str:
    return text_types.write_type(type, builtin_spelling)


def format_attribute(value: object, builtin_spelling: bool = False) -> str:
    return text_attributes.write_attribute(value, builtin_spelling)


def _whole(read: Callable[[Scanner], _T], text: str) -> _T:
    scanner = Scanner(text, "<text>")
    try:
        value = read(scanner)
    except RecursionError:
        raise Error("<text>: it is nested too deeply") from None
    if not scanner.at_end:
        scanner.expected("the end of the text")
    return value

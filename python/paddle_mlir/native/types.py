"""The machine types that the annotations of native code stand for, and the layout of structs."""

import collections.abc
import ctypes
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from paddle_mlir.native.language import External, Function, Pointer, Struct


@dataclass(frozen=True)
class Type:
    mlir: str
    size: int

    @property
    def is_float(self) -> bool:
        return self.mlir.startswith("f")


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Type, ...]
    result: Type | None
    is_variadic: bool = False


@dataclass(frozen=True)
class PointerType(Type):
    target: "Type | type[Struct] | Signature"


def pointer_to(target: "Type | type[Struct] | Signature") -> PointerType:
    return PointerType("!llvm.ptr", 8, target)


@dataclass(frozen=True)
class UnsignedType(Type):
    pass


BOOL, BYTE = UnsignedType("i1", 1), UnsignedType("i8", 1)
I32, I64, F32, F64 = Type("i32", 4), Type("i64", 8), Type("f32", 4), Type("f64", 8)
ADDRESS = pointer_to(BYTE)
TEXT = pointer_to(ADDRESS)

_PLAIN = {bool: BOOL, int: I64, float: F64, str: ADDRESS}
_TAGGED = {
    "u8": BYTE,
    "i8": Type("i8", 1),
    "i16": Type("i16", 2),
    "i32": I32,
    "f32": F32,
    "address": ADDRESS,
    "text": TEXT,
}


def resolve(annotation: Any, real: Type = F64) -> Type:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return real if arguments[1] == "real" else _TAGGED[arguments[1]]
    if origin is Pointer:
        return pointer_to(resolve(arguments[0], real))
    if origin is collections.abc.Callable:
        return pointer_to(_signature(arguments[0], arguments[1], real))
    if issubclass(annotation, Struct):
        return pointer_to(annotation)
    return _PLAIN[annotation]


def _signature(parameters: collections.abc.Sequence[Any], result: Any, real: Type) -> Signature:
    return Signature(
        tuple(resolve(each, real) for each in parameters if each is not ...),
        None if result in (None, type(None)) else resolve(result, real),
        ... in parameters,
    )


@cache
def signature(function: Function | External, real: Type = F64) -> Signature:
    if isinstance(function, External):
        return _signature(function.parameters, function.result, real)
    hints = get_type_hints(function.definition, include_extras=True)
    result = hints.pop("return")
    return _signature(list(hints.values()), result, real)


@dataclass(frozen=True)
class Field:
    type: Type
    offset: int
    count: int | None
    """The number of elements, if it is an array."""


def fields(struct: type[Struct], real: Type = F64) -> dict[str, Field]:
    key: Any = struct
    return _lay_out(key, real)


@cache
def _lay_out(struct: type[Struct], real: Type) -> dict[str, Field]:
    found, end = {}, 0
    for name, annotation in get_type_hints(struct, include_extras=True).items():
        count, arguments = None, get_args(annotation)
        if get_origin(annotation) is Annotated and isinstance(arguments[1], int):
            (annotation,), count = get_args(arguments[0]), arguments[1]
        type = resolve(annotation, real)
        offset = end + -end % type.size
        found[name] = Field(type, offset, count)
        end = offset + type.size * (count or 1)
    return found


def struct_size(struct: type[Struct], real: Type = F64) -> int:
    *_, last = fields(struct, real).values()
    end = last.offset + last.type.size * (last.count or 1)
    return end + -end % 8


_C_TYPES: dict[str, Any] = {
    "i1": ctypes.c_bool,
    "i8": ctypes.c_char,
    "i32": ctypes.c_int32,
    "i64": ctypes.c_int64,
    "!llvm.ptr": ctypes.c_uint64,
}


def as_ctypes(struct: type[Struct]) -> Any:
    """The same layout for Python to read and write. Its pointers are plain numbers."""
    members = []
    for name, field in fields(struct).items():
        element = _C_TYPES[field.type.mlir]
        members.append((name, element * field.count if field.count else element))
    return type(struct.__name__, (ctypes.Structure,), {"_fields_": members})

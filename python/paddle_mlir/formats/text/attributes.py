"""Read and write the attributes of PIR text."""

import json
import math
import re
from typing import Any

import numpy as np

from paddle_mlir.core.dtypes import STORABLE
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.places import Place
from paddle_mlir.formats.text.scanner import Scanner
from paddle_mlir.formats.text.types import read_type, write_type
from paddle_mlir.ir.paddle.attributes import (
    LAYOUTS,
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
    conform,
)
from paddle_mlir.ir.paddle.types import Type

# Until 2024, each value had its kind before it.
_KINDS: dict[str, type] = {
    "Int32": Int32,
    "Int64": int,
    "Index": Index,
    "Pointer": Pointer,
    "Float": Float32,
    "Double": float,
    "Complex64": Complex64,
    "Complex128": complex,
    "pd_op.IntArray": IntArray,
    "pd_op.DataType": DataType,
    "pd_op.Place": Place,
    "pd_op.DataLayout": DataLayout,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}

_WORDS: dict[str, object] = {
    "true": True,
    "false": False,
    "Undefined": DataType(None),
    "Undefined(ALL_DTYPE)": DataType(None),
    **{name: DataType(name) for name in STORABLE},
    **{name: DataLayout(name) for name in LAYOUTS},
}

_FLOAT = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf|nan)"
_NUMBER = re.compile(rf"(?:(-?\d+)|{_FLOAT})(?![\w.])", re.ASCII)
_COMPLEX = re.compile(rf"real:({_FLOAT}) imag:({_FLOAT})")
_POINTER = re.compile(r"0x[0-9a-f]+")
_KIND = re.compile(rf"\(({'|'.join(map(re.escape, _KINDS))})\)")
_WORD = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(_WORDS, reverse=True)))})(?![\w<])")
_PLACE = re.compile(r"Place\((\w*(?::\d+)?)\)")
_KEY = re.compile(r"<backend:([^|\n]*)\|layout:([^|\n]*)\|dtype:([^>\n]*)>")
_FOREIGN = re.compile(r"\{|<#|\(\w+\.\w+\)")
_NEXT_ATTRIBUTE = re.compile(r",\w+:|\} ")

_JSON_STRING = re.compile(r'json("(?:[^"\\]|\\.)*+")')

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_FLOAT32_TINY = float(np.finfo(np.float32).tiny)
# No float32 needs more significant digits than these.
_FLOAT32_DIGITS = 9


class Literal(str):
    """A number that was printed without its kind. `resolve` gives it one."""


def read_attribute(scanner: Scanner) -> Any:
    start = scanner.offset
    if scanner.sees('"'):
        return _string(scanner)
    if string := scanner.match(_JSON_STRING):
        return scanner.build(start, lambda: json.loads(string[1]).encode().decode())
    if scanner.accept("["):
        return tuple(scanner.items(lambda: read_attribute(scanner), "]"))
    if word := scanner.match(_WORD):
        return _WORDS[word[0]]
    if number := scanner.match(_NUMBER):
        return Literal(number[0])
    if kind := scanner.match(_KIND):
        return scanner.build(start, _typed, kind[1], read_attribute(scanner))
    if place := scanner.match(_PLACE):
        return scanner.build(start, Place.parse, place[1])
    if key := scanner.match(_KEY):
        dtype = None if key[3].startswith("Undefined") else key[3]
        return scanner.build(start, KernelKey, key[1], key[2], dtype)
    if pointer := scanner.match(_POINTER):
        return Pointer(pointer[0], 16)
    if parts := scanner.match(_COMPLEX):
        return complex(float(parts[1]), float(parts[2]))
    if _FOREIGN.match(scanner.text, start):
        return OpaqueAttribute("pir", scanner.balanced())
    if not re.match(r"[a-z]|<<", scanner.text[start : start + 2]):
        scanner.expected("an attribute")
    return read_type(scanner)


def _string(scanner: Scanner) -> str:
    """Only quotes are escaped, so a backslash at the very end looks like an escape."""
    text, start = scanner.text, scanner.offset
    end, escaped = text.find('"', start + 1), 0
    while end > 0 and text[end - 1] == "\\":
        if escaped % 2 == 0 and _NEXT_ATTRIBUTE.match(text, end + 1):
            break
        end, escaped = text.find('"', end + 1), escaped + 1
    if end < 0:
        scanner.fail("this string is not closed")
    scanner.advance(end + 1)
    return text[start + 1 : end].replace('\\"', '"')


def _typed(name: str, value: Any) -> object:
    kind = _KINDS[name]
    if kind is IntArray and isinstance(value, tuple):
        return IntArray(resolve(value, "i64[]"))
    if issubclass(kind, int | float) and isinstance(value, Literal):
        return kind(value)
    if kind is Complex64 and isinstance(value, complex):
        return Complex64(value)
    if isinstance(value, kind):
        return value
    raise ValueError(f"{write_attribute(resolve(value))} is no {name}")


def resolve(value: Any, kind: str = "") -> Any:
    """Give literals the kind that a signature names; without one, 32 bits where those suffice."""
    if isinstance(value, tuple):
        items = tuple(resolve(each, kind.removesuffix("[]")) for each in value)
        return conform(items, kind) if kind == "intarray" else items
    if not isinstance(value, Literal):
        return value
    is_whole = value.lstrip("-").isdecimal() and len(value) < 21 and value != "-0"
    if kind == "scalar":
        # Paddle nearly always has a double here. One that prints otherwise was an integer.
        return int(value) if is_whole and f"{float(value):g}" != value else float(value)
    number = int(value) if is_whole else float(value)
    return conform(number, kind or ("i32" if is_whole else "f32" if _is_narrow(value) else "f64"))


def _is_narrow(literal: str) -> bool:
    """Whether a float has the range and the digits of a float32."""
    number = float(literal)
    if not math.isfinite(number):
        return True
    digits = re.sub(r"\D", "", literal.lower().partition("e")[0]).lstrip("0")
    return len(digits) <= _FLOAT32_DIGITS and _FLOAT32_TINY <= abs(number) <= _FLOAT32_MAX


def write_attribute(value: Any, builtin_spelling: bool = False, kind: str = "") -> str:
    """`kind` is what the reader will know of it, from its op's signature."""
    if builtin_spelling and (name := _KIND_NAMES.get(type(value))):
        own_kind = "f32" if isinstance(value, Float32 | Complex64) else "f64"
        return f"({name}){_untyped(value, builtin_spelling, own_kind)}"
    if isinstance(value, complex):
        kind = "f64"  # Its parts are read as doubles, whatever the signature says.
    return _untyped(value, builtin_spelling, kind)


def _float(value: float, kind: str) -> str:
    """Paddle's six digits if they read back exactly, or else as many as that takes."""
    if math.isnan(value):
        return "-nan" if math.copysign(1, value) < 0 else "nan"
    with np.errstate(over="ignore"):
        for text in (f"{value:g}", str(np.float32(value)), repr(float(value))):
            if _stored(resolve(Literal(text), kind)) == _stored(value):
                return text
    # With no kind, only its length tells the reader that it is a double.
    return f"{value:#.17g}"


def _stored(number: float) -> float:
    return float(np.float32(number)) if isinstance(number, Float32) else number


def _quoted(value: str, follower: str) -> str:
    """As Paddle spells it, unless that would end early or late when it is read."""
    text = '"' + value.replace('"', '\\"') + '"'
    is_clear = not re.search(r'["\\]', value) or _string(Scanner(f'{text}{follower}"', "")) == value
    return text if is_clear else f"json{json.dumps(value)}"


def _untyped(value: Any, builtin_spelling: bool, kind: str) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case str():
            return _quoted(value, ",next:")
        case tuple():
            item_kind = kind.removesuffix("[]")
            items = (
                _quoted(x, "]")
                if isinstance(x, str)
                else write_attribute(x, builtin_spelling, item_kind)
                for x in value
            )
            return f"[{','.join(items)}]"
        case Pointer():
            return f"{value:#x}"
        case int():
            return f"{value:d}"
        case float():
            return _float(value, kind)
        case complex():
            part = Float32 if isinstance(value, Complex64) else float
            return f"real:{_float(part(value.real), kind)} imag:{_float(part(value.imag), kind)}"
        case IntArray(values):
            return write_attribute(values)
        case DataType(dtype):
            return "Undefined" if dtype == "undefined" else str(dtype)
        case Place(where, device):
            return (
                f"Place({where})"
                if where.endswith(("cpu", "pinned"))
                else f"Place({where}:{device})"
            )
        case DataLayout(text) | OpaqueAttribute("pir", text):
            return text
        case Scalar(number):
            return write_attribute(number, builtin_spelling, kind)
        case KernelKey(backend, layout, dtype):
            return f"<backend:{backend}|layout:{layout}|dtype:{write_attribute(DataType(dtype))}>"
        case Type():
            return write_type(value, builtin_spelling)
    raise UnsupportedError(f"PIR text cannot hold {value!r:.100}")

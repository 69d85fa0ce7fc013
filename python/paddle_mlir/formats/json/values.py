"""Read and write the types and attributes of Paddle's JSON."""

import json
import math
from typing import Any, TypeAlias, TypeVar

from paddle_mlir.core.dtypes import SPELLING_OF, SPELLINGS
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.places import Place
from paddle_mlir.ir.paddle.attributes import (
    Complex64,
    DataLayout,
    DataType,
    Float32,
    Index,
    Int32,
    IntArray,
    OpaqueAttribute,
    Pointer,
    Scalar,
)
from paddle_mlir.ir.paddle.types import (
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

Node: TypeAlias = dict[str, Any]
T = TypeVar("T")

_ELEMENTS = {f"0.t_{spelling.json}": spelling.name for spelling in SPELLINGS if spelling.json}

# The fields of each shaped type, in the order of its "D".
_DENSE_FIELDS = ("dtype", "dims", "layout", "lod", "offset")
_SHAPED: dict[str, tuple[type[Type], tuple[str, ...]]] = {
    "0.t_dtensor": (DenseTensorType, _DENSE_FIELDS),
    "1.t_selected_rows": (SelectedRowsType, _DENSE_FIELDS),
    "1.t_dense_tensor_array": (DenseTensorArrayType, ("dtype", "dims", "layout")),
    "1.t_sparse_coo_tensor": (
        SparseCooTensorType,
        ("dtype", "dims", "non_zero_dims", "layout", "non_zero_indices", "non_zero_elements"),
    ),
    "1.t_sparse_csr_tensor": (
        SparseCsrTensorType,
        ("dtype", "dims", "layout", "non_zero_crows", "non_zero_cols", "non_zero_elements"),
    ),
}
_SHAPED_KINDS = {kind: (name, fields) for name, (kind, fields) in _SHAPED.items()}

_INTEGERS = {"0.a_i32": Int32, "0.a_i64": int, "0.a_index": Index, "0.a_pointer": Pointer}
_FLOATS = {"0.a_f32": Float32, "0.a_f64": float}
_COMPLEXES = {"0.a_c64": Complex64, "0.a_c128": complex}
_KINDS = {bool: "0.a_bool", str: "0.a_str"} | {
    kind: name for table in (_INTEGERS, _FLOATS, _COMPLEXES) for name, kind in table.items()
}

_PLACES = {0: "undefined", 1: "cpu", 2: "gpu", 3: "gpu_pinned", 4: "xpu", 5: "xpu_pinned", 7: "ipu"}
_PLACE_CODES = {kind: code for code, kind in _PLACES.items()}
_CUSTOM_PLACE = 9

# Paddle writes "NaN" but reads only "NAN".
_NOT_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan, "NAN": math.nan}
_UNDEFINED_DTYPE = "Undefined(ALL_DTYPE)"


def expect(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise Error(f"expected {kind.__name__}, not {value!r:.60}")
    if isinstance(value, str) and value.encode(errors="ignore").decode() != value:
        raise Error(f"{value!r:.60} is not valid Unicode")
    return value


def get(node: object, key: str, kind: type[T], default: T | None = None) -> T:
    value = expect(node, dict).get(key, default)
    if value is None:
        raise Error(f"the key {key!r} is missing from {node!r:.60}")
    return expect(value, kind)


def _integers(values: object) -> list[int]:
    return [expect(value, int) for value in expect(values, list)]


def _is_foreign(kind: str) -> bool:
    return "." in kind and not kind.startswith(("0.", "1.", "2."))


def read_type(node: Node) -> Type:
    match get(node, "#", str), node.get("D"):
        case kind, list(data) if kind in _SHAPED and len(data) == len(_SHAPED[kind][1]):
            shaped, fields = _SHAPED[kind]
            return shaped(**dict(map(_read_field, fields, data)))
        case kind, None if kind in _ELEMENTS:
            return ElementType(_ELEMENTS[kind])
        case "NULL", _:
            return NullType()
        case "0.t_vec", list(members):
            return VectorType([read_type(member) for member in members])
        case ("2.t_stack" | "2.t_inlet" | "2.t_outlet") as kind, _:
            return StackType(kind.removeprefix("2.t_"))
        case kind, _ if _is_foreign(kind):
            return OpaqueType("json", json.dumps(node))
    raise Error(f"cannot read the type {node!r:.100}")


def _read_field(name: str, data: Any) -> tuple[str, object]:
    match name:
        case "dtype":
            if (dtype := _ELEMENTS.get(get(data, "#", str))) is None:
                raise Error(f"{data!r:.60} is not an element type")
            return name, dtype
        case "dims" | "non_zero_dims":
            return name, _integers(data)
        case "lod":
            return name, [_integers(level) for level in expect(data, list)]
        case "layout" | "offset":
            return name, expect(data, str if name == "layout" else int)
    return name, expect(read_type(data), DenseTensorType)


def write_type(type: Type | None) -> Node:
    match type:
        case ElementType(dtype) if name := SPELLING_OF[str(dtype)].json:
            return {"#": f"0.t_{name}"}
        case NullType():
            return {"#": "NULL"}
        case VectorType(members):
            return {"#": "0.t_vec", "D": [write_type(member) for member in members]}
        case StackType(part):
            return {"#": f"2.t_{part}"}
        case OpaqueType("json", text):
            return _opaque(text)
        case Type() if type.__class__ in _SHAPED_KINDS:
            kind, (_, *fields) = _SHAPED_KINDS[type.__class__]
            data = [ElementType(vars(type)["dtype"]), *(vars(type)[name] for name in fields)]
            return {"#": kind, "D": [write_type(x) if isinstance(x, Type) else x for x in data]}
    assert type is not None
    raise UnsupportedError(f"Paddle's JSON cannot hold the type {type.mlir}")


def _opaque(text: str) -> Node:
    try:
        return expect(json.loads(text), dict)
    except ValueError:
        raise Error(f"{text!r:.60} is not JSON") from None


def _number(data: object) -> float:
    if not isinstance(data, float) and abs(expect(data, int)) >= 1 << 1023:
        raise Error("the number is too large")
    return float(data)  # type: ignore[arg-type]


def read_attribute(node: Node) -> Any:
    kind = get(node, "#", str)
    data = _NOT_FINITE.get(get(node, "VD", str)) if "VD" in node else node.get("D")
    match kind, data:
        case "0.a_bool", bool():
            return data
        case "0.a_array", list(items):
            return tuple(map(read_attribute, items))
        case "0.a_str" | "0.a_tensorname", _:
            return expect(data, str)
        case _ if kind in _INTEGERS:
            return _INTEGERS[kind](expect(data, int))
        case _ if kind in _FLOATS:
            return _FLOATS[kind](_number(data))
        case _, [real, imaginary] if kind in _COMPLEXES:
            return _COMPLEXES[kind](_number(real), _number(imaginary))
        case "0.a_type", dict():
            return read_type(data)
        case "1.a_intarray", _:
            return IntArray(_integers(data))
        case "1.a_dtype", str(name):
            return DataType(None if name in ("Undefined", _UNDEFINED_DTYPE) else name)
        case "1.a_layout", str(name):
            return DataLayout(name)
        case "1.a_place", [int(code), int(device), str(name)] if device >= 0:
            if code in (*_PLACES, _CUSTOM_PLACE):
                return Place(_PLACES.get(code) or expect(name, str), int(device))
        case "1.a_scalar", [str(dtype), real, imaginary]:
            return Scalar(complex(_number(real), _number(imaginary)), dtype)
        case "1.a_scalar", [str(dtype), value]:
            return Scalar(value, dtype)
        case _ if _is_foreign(kind):
            return OpaqueAttribute("json", json.dumps(node))
    raise Error(f"cannot read {node!r:.100}")


def write_attribute(value: Any) -> Node:
    match value:
        case float() if not math.isfinite(value):
            return {"#": _KINDS[type(value)], "VD": str(float(value)).upper()}
        case bool() | int() | float() | str():
            return {"#": _KINDS[type(value)], "D": value}
        case tuple():
            return {"#": "0.a_array", "D": [write_attribute(item) for item in value]}
        case complex():
            return {"#": _KINDS[type(value)], "D": [value.real, value.imag]}
        case Type():
            return {"#": "0.a_type", "D": write_type(value)}
        case IntArray(values):
            return {"#": "1.a_intarray", "D": values}
        case DataType(dtype):
            return {"#": "1.a_dtype", "D": _UNDEFINED_DTYPE if dtype == "undefined" else dtype}
        case DataLayout(layout):
            return {"#": "1.a_layout", "D": layout}
        case Place(kind, device):
            code = _PLACE_CODES.get(kind, _CUSTOM_PLACE)
            return {"#": "1.a_place", "D": [code, device, kind if code == _CUSTOM_PLACE else ""]}
        case Scalar(number, dtype):
            parts = [number.real, number.imag] if isinstance(number, complex) else [number]
            return {"#": "1.a_scalar", "D": [dtype, *parts]}
        case OpaqueAttribute("json", text):
            return _opaque(text)
    raise UnsupportedError(f"Paddle's JSON cannot hold {value!r:.100}")

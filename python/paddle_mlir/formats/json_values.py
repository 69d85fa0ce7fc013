"""Read the types and attributes of Paddle's JSON. They are checked first, as MLIR would abort."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias, TypeVar

from mlir import ir

from paddle_mlir.core.dtypes import SPELLINGS
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir import attributes, types

Node: TypeAlias = dict[str, Any]
T = TypeVar("T")

_ELEMENTS = {f"0.t_{spelling.json}": spelling.dtype for spelling in SPELLINGS if spelling.json}
_PLACES = {0: "undefined", 1: "cpu", 2: "gpu", 3: "gpu_pinned", 4: "xpu"}
# Paddle writes "NaN" but reads only "NAN".
_NOT_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan, "NAN": math.nan}
_OTHER_TYPES = {
    "1.t_selected_rows": "SelectedRows",
    "1.t_dense_tensor_array": "tensor arrays",
    "1.t_sparse_coo_tensor": "sparse tensors",
    "1.t_sparse_csr_tensor": "sparse tensors",
    "2.t_stack": "stacks",
    "2.t_inlet": "stacks",
    "2.t_outlet": "stacks",
}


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
    numbers = [expect(value, int) for value in expect(values, list)]
    if any(abs(number) > 1 << 63 or number == 1 << 63 for number in numbers):
        raise Error(f"{numbers!r:.60} does not fit in 64 bits")
    return numbers


def type_kinds(node: Node) -> Iterator[str]:
    """The kinds of type in this one that `read_type` does not know."""
    kind = get(node, "#", str)
    if kind == "0.t_vec":
        for member in get(node, "D", list):
            yield from type_kinds(member)
    elif kind in _OTHER_TYPES:
        yield _OTHER_TYPES[kind]


def read_type(node: Node) -> ir.Type:
    match get(node, "#", str), node.get("D"):
        case "NULL", _:
            return ir.NoneType.get()
        case "0.t_vec", list(members):
            return ir.TupleType.get_tuple([read_type(member) for member in members])
        case "0.t_dtensor", [{"#": str(element)}, shape, layout, list(lod), offset] if (
            element in _ELEMENTS
        ):
            levels = [_integers(level) for level in lod]
            return types.declared_tensor(
                _integers(shape),
                _ELEMENTS[element],
                expect(layout, str),
                levels,
                *_integers([offset]),
            )
        case kind, None if kind in _ELEMENTS:
            return types.element_type(_ELEMENTS[kind])
    raise Error(f"cannot read the type {node!r:.100}")


def read_attribute(node: Node) -> ir.Attribute:
    kind = get(node, "#", str)
    data = _NOT_FINITE.get(get(node, "VD", str)) if "VD" in node else node.get("D")
    match kind, data:
        case ("0.a_bool", bool()) | ("0.a_str", str()):
            return attributes.to_attribute(expect(data, type(data)))
        case "0.a_i32" | "0.a_i64" | "0.a_index", _:
            return attributes.integer(expect(data, int), 32 if kind == "0.a_i32" else 64)
        case "0.a_f32" | "0.a_f64", float(value) | int(value) if abs(
            value
        ) < 1 << 1023 or isinstance(value, float):
            return ir.FloatAttr.get(ir.Type.parse(kind.removeprefix("0.a_")), float(value))
        case "0.a_array", list(items):
            return _array([read_attribute(item) for item in items], items)
        case "0.a_type", dict():
            return ir.TypeAttr.get(read_type(data))
        case "1.a_intarray", _:
            return attributes.int_array(_integers(data))
        case "1.a_dtype", str(name):
            return attributes.dtype_attribute(attributes.named_dtype(name))
        case "1.a_place", [int(code), int(device), str(name)] if device >= 0:
            return attributes.to_attribute(
                Place(_PLACES.get(code) or expect(name, str) or f"device_{code}", device)
            )
        case "1.a_scalar", [str(), bool(value) | int(value) | float(value)]:
            return attributes.to_attribute(value)
    raise Error(f"cannot read {node!r:.100}")


def _array(items: list[ir.Attribute], nodes: list[Node]) -> ir.Attribute:
    # `array<i32: 1, 1>` says the same as `[1 : i32, 1 : i32]`, and strides are everywhere.
    if {node["#"] for node in nodes} == {"0.a_i32"}:
        return ir.DenseI32ArrayAttr.get([item.value for item in items])
    return ir.ArrayAttr.get(items)

"""Read Paddle's JSON programs into `pd_op`."""

import json
from collections.abc import Iterator
from typing import Any

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error, UnsupportedError, located, unsupported_ops
from paddle_mlir.formats.json_values import Node, expect, get, read_attribute, read_type, type_kinds
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.locations import within
from paddle_mlir.ir.paddle_ops import mlir_name
from paddle_mlir.ir.program import FORMAT_VERSION, VERSION_ATTRIBUTE, add_function, body

VERSIONS = range(1, 5)

_DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf", "3": "custom_op"}
_BUILTINS = ("builtin.parameter", "builtin.combine", "builtin.split", "builtin.slice")
_PARAMETER_FLAGS = ("is_distributed", "is_parameter", "need_clip")
_TRAINING_FLAGS = ("persistable", "stop_gradient", "trainable")

# What files from before a version lack. Versions also widen some numbers; either width is read.
_ADDED_ATTRIBUTES: dict[tuple[int, str], dict[str, object]] = {
    (3, "pd_op.repeat_interleave"): {"output_size": -1},
    (3, "pd_op.repeat_interleave_with_tensor_index"): {"output_size": -1},
    (4, "pd_op.moe_permute"): {
        "using_ue8m0_scale": False,
        "return_expert_indices": False,
        "override_buffer_size": -1,
    },
    (4, "pd_op.moe_unpermute"): {"using_ue8m0_scale": False, "using_weighted_combine": False},
}


def read_json(text: str, source: str) -> ir.Module:
    """Build the module in the current context. The program becomes the function `@main`."""
    with located(source):
        try:
            return _read_document(json.loads(text), source)
        except json.JSONDecodeError as error:
            is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            cause = "the file is cut off" if is_cut else f"not valid JSON: {error.msg}"
            raise Error(f"line {error.lineno}, column {error.colno}: {cause}") from None
        except RecursionError:
            raise Error("it is nested too deeply") from None


def _read_document(document: Any, source: str) -> ir.Module:
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise Error("this JSON is not a Paddle program: it has no base_code with the magic 'pir'")
    version = get(header, "version", int)
    if version not in VERSIONS:
        raise UnsupportedError(
            f"format version {version} is unknown; versions 1 to {VERSIONS[-1]} are read"
        )
    program = get(document, "program", dict)
    _refuse_what_has_no_mlir_form(program)
    if len(blocks := list(_blocks(program))) != 1:
        raise Error(f"a program has one block, not {len(blocks)}")
    with ir.Location.file(source, 0, 0) as file:
        module = ir.Module.create()
        module.operation.attributes[VERSION_ATTRIBUTE] = to_attribute(FORMAT_VERSION)
        with ir.InsertionPoint(body(add_function(module, "main"))):
            values: dict[int, ir.Value] = {}
            for number, node in enumerate(get(blocks[0], "ops", list)):
                with located(f"op {number}: {_name(node)}"), within(file, f"op {number}"):
                    _read_op(node, values, version)
            ir.Operation.create("func.return")
    return module


def _blocks(owner: Node) -> Iterator[Node]:
    for region in get(owner, "regions", list):
        yield from get(region, "blocks", list)


def _nested_ops(owner: Node) -> Iterator[Node]:
    for block in _blocks(owner):
        for node in get(block, "ops", list):
            yield node
            if "regions" in node:
                yield from _nested_ops(node)


def _name(node: Node) -> str:
    code = get(node, "#", str)
    dialect, _, name = code.partition(".")
    return "builtin.parameter" if code == "p" else f"{_DIALECTS.get(dialect, dialect)}.{name}"


def _results(node: Node) -> list[Node]:
    return [get(node, "O", dict)] if node["#"] == "p" else get(node, "O", list)


def _refuse_what_has_no_mlir_form(program: Node) -> None:
    """The error also lists the ops that would stop compiling, so that one try shows them all."""
    unreadable, undefined = [], []
    for node in _nested_ops(program):
        name = _name(node)
        if "regions" in node or (name not in ops.signatures() and name not in _BUILTINS):
            unreadable.append(name)
        elif kinds := {
            kind for result in _results(node) for kind in type_kinds(get(result, "TT", dict))
        }:
            unreadable.append(f"{name} of {' and '.join(sorted(kinds))}")
        elif name not in _BUILTINS and not ops.is_supported(name):
            undefined.append(name)
    if unreadable:
        raise unsupported_ops(unreadable + undefined)


def _read_op(node: Node, values: dict[int, ir.Value], version: int) -> None:
    """Create one op, and add its results to `values`."""
    name = _name(node)
    if node["#"] == "p":
        operands, attributes = [], _parameter_attributes(node)
    else:
        operands = [_operand(get(each, "%", int), values) for each in get(node, "I", list)]
        attributes = dict(map(_named_attribute, get(node, "A", list) + get(node, "OA", list, [])))
    for (since, op), added in _ADDED_ATTRIBUTES.items():
        if version < since and op == name:
            attributes = added | attributes
    results = _results(node)
    types = [read_type(result["TT"]) for result in results]
    created = variadic.create(
        mlir_name(name).replace("builtin.", "pir.", 1), operands, types, attributes
    )
    values.update(zip((get(result, "%", int) for result in results), created, strict=True))


def _operand(number: int, values: dict[int, ir.Value]) -> ir.Value:
    if number == 0 and 0 not in values:
        (values[0],) = variadic.create("pir.null", types=[ir.NoneType.get()])
    if number not in values:
        raise Error(f"no earlier op defines the value %{number}")
    return values[number]


def _named_attribute(node: Node) -> tuple[str, object]:
    name = get(node, "N", str)
    if not name or "\0" in name or name in variadic.SEGMENTS:
        raise Error(f"{name!r} cannot be the name of an attribute")
    with located(f"attribute '{name}'"):
        return name, read_attribute(get(node, "AT", dict))


def _parameter_attributes(node: Node) -> dict[str, object]:
    match get(node, "A", list), get(node, "OA", list, []):
        case [*flags, str(name)], [*more] if len(flags) == 3 and len(more) in (0, 3):
            named = zip(_PARAMETER_FLAGS + _TRAINING_FLAGS, flags + more, strict=False)
            return {"parameter_name": expect(name, str)} | {k: [bool(flag)] for k, flag in named}
    raise Error("expected three flags and a name")

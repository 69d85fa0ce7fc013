"""Read Paddle's JSON programs, and bring those of older versions up to date."""

import itertools
import json
from collections import ChainMap
from typing import Any

from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.formats.json.schema import DIALECTS, PARAMETER_FLAGS, TRAINING_FLAGS, VERSIONS
from paddle_mlir.formats.json.values import Node, expect, get, read_attribute, read_type
from paddle_mlir.formats.syntax import Block, Module, Operation, Value
from paddle_mlir.formats.text_limits import check_brackets
from paddle_mlir.ir.paddle.attributes import conform

# What files from before a version lack. Versions also widen numbers; the signatures tell which.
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

Scope = ChainMap[int, Value | None]


def read_json(text: str, source: str) -> Module:
    with located(source):
        check_brackets(text)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file is cut off" if is_cut else f"not valid JSON: {error.msg}"
        raise Error(f"{source}:{error.lineno}:{error.colno}: {cause}") from None
    except ValueError as error:
        raise Error(f"{source}: not valid JSON: {error}") from None
    with located(source):
        return _read_document(document)


def _read_document(document: Any) -> Module:
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise Error("this JSON is not a Paddle program: it has no base_code with the magic 'pir'")
    version = get(header, "version", int)
    if version not in VERSIONS:
        raise UnsupportedError(
            f"format version {version} is unknown, as versions 1 to {VERSIONS[-1]} are read; "
            "install a newer paddle-mlir, or export the model with Paddle 3.3"
        )
    regions = get(get(document, "program", dict), "regions", list)
    if len(regions) != 1:
        raise Error(f"a program has one region, not {len(regions)}")
    block = _JsonReader(version).region(regions[0], ChainMap({0: None}))
    return Module(block, get(header, "trainable", bool, True))


def _name(node: Node) -> str:
    code = get(node, "#", str)
    dialect, dot, name = code.partition(".")
    return "builtin.parameter" if code == "p" else f"{DIALECTS.get(dialect, dialect)}{dot}{name}"


class _JsonReader:
    def __init__(self, version: int) -> None:
        self.version = version
        self.numbers = itertools.count()

    def region(self, region: Node, outer: Scope) -> Block:
        if len(blocks := get(region, "blocks", list)) > 1:
            raise Error(f"a region has one block, not {len(blocks)}")
        block, scope = Block(), outer.new_child()
        for node in blocks:
            block.arguments = [_define(each, "#", scope) for each in get(node, "args", list)]
            for each in get(node, "kwargs", list, []):
                block.keywords[get(each, "key", str)] = _define(each, "#", scope)
            block.operations = [self.operation(each, scope) for each in get(node, "ops", list)]
        return block

    def operation(self, node: Node, scope: Scope) -> Operation:
        number = next(self.numbers)
        with located(f"op {number}"):
            name = _name(node)
        with located(f"op {number}: {name}"):
            if node["#"] == "p":
                operands, results, attributes = [], [get(node, "O", dict)], _parameter(node)
            else:
                operands = [_use(get(each, "%", int), scope) for each in get(node, "I", list)]
                results, attributes = get(node, "O", list), _attributes(node, "A", "OA")
            op = Operation(name, operands, [], attributes, position=number)
            op.blocks = [self.region(each, scope) for each in get(node, "regions", list, [])]
            op.results = [_define(each, "%", scope) for each in results]
            if self.version < VERSIONS[-1]:
                self.patch(op)
        return op

    def patch(self, op: Operation) -> None:
        for (since, name), added in _ADDED_ATTRIBUTES.items():
            if self.version < since and name == op.name:
                op.attributes = added | op.attributes
        for name, kind in op.attribute_kinds.items():
            if name in op.attributes:
                op.attributes[name] = conform(op.attributes[name], kind)


def _define(node: Node, key: str, scope: Scope) -> Value:
    value = Value(read_type(get(node, "TT", dict)))
    if number := get(node, key, int):
        scope[number] = value
    return value


def _use(number: int, scope: Scope) -> Value | None:
    try:
        return scope[number]
    except KeyError:
        raise Error(f"no earlier op defines the value %{number}") from None


def _attributes(op: Node, *keys: str) -> dict[str, Any]:
    values = {}
    for node in (node for key in keys for node in get(op, key, list, [])):
        name = get(node, "N", str)
        try:
            values[name] = read_attribute(get(node, "AT", dict))
        except Error:
            with located(f"attribute '{name}'"):
                raise
    return values


def _parameter(node: Node) -> dict[str, Any]:
    match get(node, "A", list), get(node, "OA", list, []):
        case [*flags, str(name)], [*more] if len(flags) == 3 and len(more) in (0, 3):
            pairs = zip(PARAMETER_FLAGS | TRAINING_FLAGS, flags + more, strict=False)
            named = {key: (bool(flag),) for key, flag in pairs}
            return named | {"parameter_name": expect(name, str)} | _attributes(node, "DA", "QA")
    raise Error("expected three flags and a name")

"""Write the JSON that Paddle 3.3 loads."""

import itertools
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.formats.json.schema import (
    DIALECTS,
    PARAMETER_FLAGS,
    RESULT_FLAGS,
    TRAINING_FLAGS,
    VERSIONS,
)
from paddle_mlir.formats.json.values import Node, write_attribute, write_type
from paddle_mlir.formats.syntax import Block, Module, Operation, Value
from paddle_mlir.ir.paddle.attributes import conform
from paddle_mlir.ir.paddle.types import AllocatedType

_CODES = {dialect: code for code, dialect in DIALECTS.items()}


def write_json(module: Module) -> str:
    header = {"magic": "pir", "trainable": module.trainable, "version": VERSIONS[-1]}
    program = {"regions": [_Writer(module.trainable).region(module.block)]}
    try:
        document = {"base_code": header, "program": program}
        return json.dumps(document, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
    except ValueError:
        raise UnsupportedError(
            "Paddle's JSON cannot hold a complex number that is not finite"
        ) from None


class _Writer:
    def __init__(self, trainable: bool) -> None:
        self.trainable = trainable
        self.ids: dict[Value | None, int] = {None: 0}
        self.regions, self.results = itertools.count(), itertools.count(1)
        self.arguments = itertools.count(-1, -1)
        self.type = cache(write_type)

    def define(self, value: Value, key: str) -> Node:
        if value.type and any(isinstance(each, AllocatedType) for each in value.type.tensors()):
            raise UnsupportedError("Paddle saves no kernels; write JSON before pd-op-to-kernel")
        self.ids[value] = next(self.results if key == "%" else self.arguments)
        return {key: self.ids[value], "TT": self.type(value.type)}

    def region(self, block: Block) -> Node:
        number = next(self.regions)
        node: Node = {"#": f"block_{number}"}
        node["args"] = [self.define(each, "#") for each in block.arguments]
        if block.keywords:
            node["kwargs"] = [self.define(x, "#") | {"key": k} for k, x in block.keywords.items()]
        node["ops"] = [self.operation(op) for op in block.operations]
        return {"#": f"region_{number}", "blocks": [node]}

    def operation(self, op: Operation) -> Node:
        try:
            results = [self.define(each, "%") for each in op.results]
            if op.name == "builtin.parameter":
                node = _parameter(op.attributes) | {"O": results[0]}
            else:
                node = _plain(op) | {"I": [{"%": self.ids[x]} for x in op.operands], "O": results}
        except Error:
            with located(op.attributes.get("op_name", op.name)):
                raise
        if not self.trainable:
            del node["OA"]
        if op.blocks:
            node["regions"] = [self.region(block) for block in op.blocks]
        return node


def _named(attributes: Mapping[str, Any]) -> list[Node]:
    return [{"AT": write_attribute(value), "N": name} for name, value in attributes.items()]


def _plain(op: Operation) -> Node:
    dialect, dot, name = op.name.partition(".")
    kinds = op.attribute_kinds
    # Paddle refuses a number of another width than the signature's.
    values = {key: conform(value, kinds.get(key, "")) for key, value in op.attributes.items()}
    flags = {key: values.pop(key) for key in RESULT_FLAGS if key in values}
    node: Node = {"#": f"{_CODES.get(dialect, dialect)}{dot}{name}"}
    node |= {"A": _named(values), "OA": _named(flags)}
    if op.name == "builtin.constant":
        next(each for each in node["A"] if each["N"] == "value")["AT"]["#"] = "0.a_tensorname"
    return node


def _parameter(attributes: Mapping[str, Any]) -> Node:
    others = dict(attributes)

    def flags(defaults: Mapping[str, bool]) -> list[int]:
        return [int(others.pop(key, (value,)) == (True,)) for key, value in defaults.items()]

    listed = {"A": [*flags(PARAMETER_FLAGS), others.pop("parameter_name")]}
    return {"#": "p", **listed, "OA": flags(TRAINING_FLAGS), "DA": _named(others), "QA": []}

"""A program: an MLIR module, and the weights that stay outside it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from mlir import ir

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error

VERSION_ATTRIBUTE = "pir.format_version"
FORMAT_VERSION = 1


@dataclass
class Program:
    module: ir.Module
    parameters: Mapping[str, Array] = field(default_factory=dict)
    """The weights by name, as Paddle saved them. Passes never change them."""
    source: str = "<program>"
    """Where it was read from, for messages."""

    @property
    def context(self) -> ir.Context:
        return self.module.context

    def functions(self) -> dict[str, ir.Operation]:
        """The functions that have a body, by name."""
        return {
            op.attributes["sym_name"].value: op
            for op in operations(self.module.body)
            if op.name == "func.func" and len(op.regions[0].blocks)
        }

    def public_functions(self) -> list[ir.Operation]:
        """The functions that passes rewrite. The private ones are the bodies of kernels."""
        return [op for op in self.functions().values() if "sym_visibility" not in op.attributes]

    def main(self) -> ir.Operation:
        if (main := self.functions().get("main")) is None:
            raise Error(f"{self.source}: there is no function @main")
        return main

    def walk(self) -> Iterator[ir.Operation]:
        return _nested(self.module.body)

    def copy(self) -> "Program":
        """A program that can be rewritten without changing this one."""
        with self.context:
            module = ir.Module.create(self.module.operation.location)
        for name, attribute in attributes(self.module.operation).items():
            module.operation.attributes[name] = attribute
        for op in operations(self.module.body):
            op.clone(ir.InsertionPoint(module.body))
        return Program(module, self.parameters, self.source)

    def __str__(self) -> str:
        return str(self.module)


def body(function: ir.Operation) -> ir.Block:
    return function.regions[0].blocks[0]


def operations(block: ir.Block) -> list[ir.Operation]:
    """The ops of a block as a list, which stays valid while ops are added."""
    return [op.operation for op in block]


def attributes(op: ir.Operation) -> dict[str, ir.Attribute]:
    named = (op.attributes[position] for position in range(len(op.attributes)))
    return {each.name: each.attr for each in named}


def producer(value: ir.Value) -> ir.Operation | None:
    """The op that defines a value, unless it is a block argument."""
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def is_used(value: ir.Value) -> bool:
    return any(True for _ in value.uses)


def _nested(block: ir.Block) -> Iterator[ir.Operation]:
    for op in operations(block):
        yield op
        for region in op.regions:
            for inner in region:
                yield from _nested(inner)


def renew_signature(function: ir.Operation) -> None:
    """Make a function's type agree with its arguments and with what it returns."""
    block = body(function)
    ends = block.arguments, operations(block)[-1].operands
    type = ir.FunctionType.get(*([value.type for value in values] for values in ends))
    function.attributes["function_type"] = ir.TypeAttr.get(type)


def add_function(
    module: ir.Module, name: str, arguments: Sequence[ir.Type] = (), private: bool = False
) -> ir.Operation:
    """Append a function with no results and an empty body."""
    named = {
        "sym_name": ir.StringAttr.get(name),
        "function_type": ir.TypeAttr.get(ir.FunctionType.get(list(arguments), [])),
    } | ({"sym_visibility": ir.StringAttr.get("private")} if private else {})
    at_end = ir.InsertionPoint(module.body)
    function = ir.Operation.create("func.func", attributes=named, regions=1, ip=at_end).operation
    function.regions[0].blocks.append(*arguments)
    return function

"""Turn MLIR back into a program that Paddle's formats can hold."""

from collections.abc import Iterable, Mapping
from typing import Any

from mlir import ir

from paddle_mlir.core import places
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.formats.importer import LAYER, TRAINABLE
from paddle_mlir.formats.syntax import Block, Module, Operation, Value
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.definitions import OPAQUE_NAME
from paddle_mlir.ir.locations import errors_at, layers
from paddle_mlir.ir.paddle.attributes import DataType, Int32, IntArray
from paddle_mlir.ir.paddle.ops import paddle_name
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import Program, attributes, entry_block

_HIDDEN = (OPAQUE_NAME, control_flow.ARGUMENT_ATTRIBUTES)


def export_module(program: Program) -> Module:
    """@main's arguments become `data` ops, and what it returns is fetched."""
    functions = program.public_functions()
    main = functions[0] if len(functions) == 1 else program.main()
    exporter = _Exporter()
    with errors_at(main):
        inputs = [
            _data(n, each) for n, each in enumerate(exporter.define(entry_block(main).arguments))
        ]
    block = exporter.block(entry_block(main))
    block.operations[:0] = inputs
    return Module(block, trainable=TRAINABLE not in attributes(program.module.operation))


def _data(number: int, value: Value) -> Operation:
    tensor: Any = value.type
    if not hasattr(tensor, "dims"):
        raise Error(f"argument {number} must be a tensor")
    named = {"name": f"arg{number}", "shape": IntArray(tensor.dims), "place": places.UNDEFINED}
    return Operation("pd_op.data", [], [value], named | {"dtype": DataType(tensor.dtype)})


def _fetch(number: int, value: Value | None) -> Operation:
    if value is None:
        raise Error(f"result {number} is absent")
    named = {"name": f"result{number}", "col": Int32(number), "persistable": (True,)}
    return Operation("pd_op.fetch", [value], [Value(value.type)], named)


def _values(named: Mapping[str, ir.Attribute]) -> dict[str, Any]:
    values = {}
    for name, attribute in named.items():
        if name not in _HIDDEN:
            try:
                values[name] = _exportable(from_attribute(attribute))
            except Error:
                with located(f"attribute '{name}'"):
                    raise
    return values


def _exportable(value: Any) -> Any:
    if isinstance(value, ir.Attribute):
        raise UnsupportedError(f"Paddle has no attribute like {value}")
    return tuple(map(_exportable, value)) if isinstance(value, tuple) else value


class _Exporter:
    def __init__(self) -> None:
        self.values: dict[ir.Value, Value | None] = {}

    def define(self, values: Iterable[ir.Value]) -> list[Value]:
        defined = {each: Value(Type.from_mlir(each.type)) for each in values}
        self.values |= defined
        return list(defined.values())

    def read(self, values: Iterable[ir.Value]) -> list[Value | None]:
        try:
            return [self.values[each] for each in values]
        except KeyError:
            raise UnsupportedError("it uses a value that Paddle has no op for") from None

    def block(self, source: ir.Block) -> Block:
        block = Block()
        for op in variadic.real_operations(source):
            with errors_at(op):
                exported = self.operation(op, block)
            if exported and len(op.regions):
                exported.blocks = self.bodies(op)
        return block

    def operation(self, op: ir.Operation, block: Block) -> Operation | None:
        """Add to the block what stands for an op, and return it if it is one op."""
        match op.name:
            case "pir.null":
                self.values[op.result] = None
            case control_flow.CAST | control_flow.CONDITION:
                (value,) = (self.values[op.result],) = self.read(op.operands)
                if value and control_flow.DECLARED in op.attributes:
                    value.type = Type.from_mlir(op.result.type)
            case "pir.keyword_argument":
                (value,) = self.define(op.results)
                value.attributes = _values(attributes(op))
                block.keywords[value.attributes.pop("keyword")] = value
            case "func.return":
                block.operations += [_fetch(*each) for each in enumerate(self.read(op.operands))]
            case control_flow.UNREACHABLE:
                pass
            case _:
                block.operations.append(self.paddle_op(op))
                return block.operations[-1]
        return None

    def paddle_op(self, op: ir.Operation) -> Operation:
        if (name := paddle_name(op)) is None:
            raise UnsupportedError(
                "Paddle has no such op; its formats hold what comes before pd-decompose"
            )
        operands = variadic.operands(op)
        if op.name == control_flow.WHILE:
            operands = control_flow.Loop(op).passed_on(operands)
        elif op.name == control_flow.IF:
            operands = [control_flow.tested_tensor(operands[0])]
        elif op.name == control_flow.YIELD and op.parent.name == control_flow.WHILE:
            operands = control_flow.Loop(op.parent).passed_on(operands)
        named = _values(variadic.own_attributes(op))
        if found := layers(op.location):
            named[LAYER] = found[0]
        return Operation(name, self.read(operands), self.define(variadic.results(op)), named)

    def bodies(self, op: ir.Operation) -> list[Block]:
        blocks = []
        for source in control_flow.bodies(op):
            with errors_at(op):
                arguments = self.define(source.arguments)
                listed = control_flow.argument_attributes(op)
                for argument, named in zip(arguments, listed, strict=False):
                    argument.attributes = _values(named)
            blocks.append(self.block(source))
            blocks[-1].arguments = arguments
        if op.name == control_flow.IF and len(blocks) == 1:
            blocks.append(Block([], [Operation("cf.yield", [], [], {})]))
        return blocks

"""Build the MLIR for a program that was read from one of Paddle's formats."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from mlir import ir

from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.formats.syntax import Block, Module, Operation, Value
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.definitions import KERNELS, OPAQUE_NAME, OPAQUE_REGION
from paddle_mlir.ir.locations import describe, within
from paddle_mlir.ir.paddle.kernel_checks import check_selection
from paddle_mlir.ir.paddle.ops import create_paddle_op, misfit, mlir_name
from paddle_mlir.ir.paddle.stale_types import MARKS
from paddle_mlir.ir.paddle.types import NullType, Type
from paddle_mlir.ir.program import Program, entry_block, renew_signature

LAYER = "struct_name"
TRAINABLE = "pir.trainable"

_RESERVED = ("", OPAQUE_NAME, control_flow.ARGUMENT_ATTRIBUTES, *variadic.SEGMENTS, *MARKS)


def import_module(module: Module, source: str) -> Program:
    program = Program.empty(source)
    main = program.main()
    with program.context, main.location, ir.InsertionPoint.at_block_terminator(entry_block(main)):
        if not module.trainable:
            program.module.operation.attributes[TRAINABLE] = to_attribute(False)
        importer = _Importer(main, source)
        for type in importer.types(module.block.arguments):
            entry_block(main).add_argument(type, main.location)
        importer.block(module.block, entry_block(main).arguments, module.block.operations)
        renew_signature(main)
    return program


class _Importer:
    def __init__(self, main: ir.Operation, source: str) -> None:
        self.main, self.source = main, source
        self.values: dict[Value | None, ir.Value] = {}
        self.type = cache(Type.to_mlir)

    def types(self, values: Sequence[Value]) -> list[ir.Type]:
        return [self.type(each.type or NullType()) for each in values]

    def operands(self, op: Operation) -> list[ir.Value]:
        if None in op.operands and None not in self.values:
            with ir.InsertionPoint.at_block_begin(entry_block(self.main)), self.main.location:
                (self.values[None],) = variadic.create("pir.null", types=[ir.NoneType.get()])
        return [self.values[each] for each in op.operands]

    def location(self, op: Operation) -> ir.Location:
        if isinstance(op.position, int):
            location = within(self.main.location, f"op {op.position}")
        else:
            location = ir.Location.file(self.source, *op.position)
        layer = op.attributes.get(LAYER)
        return within(location, layer) if isinstance(layer, str) else location

    def block(self, block: Block, arguments: Sequence[ir.Value], ops: list[Operation]) -> None:
        self.values.update(zip(block.arguments, arguments, strict=True))
        for keyword, value in block.keywords.items():
            named = _checked(value.attributes) | {"keyword": keyword}
            created = variadic.create("pir.keyword_argument", [], self.types([value]), named)
            (self.values[value],) = created
        for op in ops:
            with self.location(op) as location:
                try:
                    self.values.update(zip(op.results, self.operation(op), strict=True))
                except Error as error:
                    if str(error).startswith(self.source):
                        raise  # An op in one of its blocks is named already.
                    with located(f"{describe(location)}: {op.name}"):
                        raise

    def operation(self, op: Operation) -> list[ir.Value]:
        operands, attributes = self.operands(op), _attributes(op)
        if op.name == "pd_op.if":
            return self.branch(op, operands, attributes)
        if op.name == "pd_op.while":
            return self.loop(op, operands, attributes)
        if op.blocks:
            return self.opaque_region(op, operands, attributes)
        if mlir_name(op.name) in KERNELS:
            _check_kernel(op)
        return create_paddle_op(op.name, operands, self.types(op.results), attributes)

    def branch(
        self, op: Operation, operands: list[ir.Value], attributes: dict[str, Any]
    ) -> list[ir.Value]:
        if len(operands) != 1 or len(op.blocks) != 2 or any(each.arguments for each in op.blocks):
            raise Error("it takes one condition, and has two blocks without arguments")
        created = control_flow.create_if(operands[0], self.types(op.results), attributes)
        self.bodies(op, created)
        return list(created.results)

    def loop(
        self, op: Operation, operands: list[ir.Value], attributes: dict[str, Any]
    ) -> list[ir.Value]:
        if len(op.blocks) != 1 or not operands or len(op.results) != len(operands) - 1:
            raise Error("it takes a condition and an input for each result, and has one block")
        condition, *inputs = operands

        def declared(values: list[Value]) -> list[ir.Type]:
            if len(values) != len(inputs):
                raise Error(f"it has {len(inputs)} inputs, but {len(values)} block arguments")
            pairs = zip(values, inputs, strict=True)
            return [self.type(each.type) if each.type else start.type for each, start in pairs]

        types = declared(op.blocks[0].arguments)
        created = control_flow.create_while(condition, inputs, types, attributes)
        self.bodies(op, created)
        pairs = zip(created.results, declared(op.results), strict=True)
        return [control_flow.cast(*pair, **{control_flow.DECLARED: True}) for pair in pairs]

    def bodies(self, op: Operation, owner: ir.Operation) -> None:
        for block, target in zip(op.blocks, control_flow.bodies(owner), strict=True):
            ops = list(block.operations)
            # Paddle may leave out a yield of nothing.
            has_yield = ops and ops[-1].name == "cf.yield"
            last = ops.pop() if has_yield else Operation("cf.yield", [], [], {}, [], op.position)
            with ir.InsertionPoint(target):
                self.block(block, target.arguments, ops)
                with self.location(last):
                    control_flow.create_yield(owner, self.operands(last), _attributes(last))

    def opaque_region(
        self, op: Operation, operands: list[ir.Value], attributes: dict[str, Any]
    ) -> list[ir.Value]:
        if len(op.blocks) > 1:
            raise UnsupportedError("only pd_op.if may have more than one block")
        (block,), named = op.blocks, attributes | {OPAQUE_NAME: op.name}
        created = variadic.create_op(OPAQUE_REGION, operands, self.types(op.results), named, 1)
        target = created.regions[0].blocks.append(*self.types(block.arguments))
        with ir.InsertionPoint(target):
            self.block(block, target.arguments, block.operations)
            ir.Operation.create(control_flow.UNREACHABLE)
        return variadic.results(created)


def _attributes(op: Operation) -> dict[str, Any]:
    attributes = _checked(op.attributes)
    if isinstance(attributes.get(LAYER), str):
        del attributes[LAYER]
    listed = [_checked(each.attributes) for block in op.blocks for each in block.arguments]
    if any(listed):
        attributes[control_flow.ARGUMENT_ATTRIBUTES] = [
            ir.DictAttr.get({name: to_attribute(value) for name, value in each.items()})
            for each in listed
        ]
    return attributes


def _checked(attributes: dict[str, Any]) -> dict[str, Any]:
    for name in attributes:
        if name in _RESERVED or "\0" in name:
            raise Error(f"{name!r} cannot be the name of an attribute")
    return dict(attributes)


def _check_kernel(op: Operation) -> None:
    """The verifier skips a kernel of another release, so this tells one from a misspelt name."""
    check_selection(op.attributes)
    name, kernel = op.attributes["op_name"], op.attributes["kernel_name"]
    is_opaque = misfit(op.name, len(op.operands), len(op.results), op.attributes)
    if is_opaque and not op.attribute_kinds and name.partition(".")[2].rstrip("_") != kernel:
        raise Error(f"its op_name {name!r} does not suit its kernel_name {kernel!r}")

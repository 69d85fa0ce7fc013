"""A program: an MLIR module, and the weights that stay outside it."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from mlir import ir

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.abbreviations import abbreviate
from paddle_mlir.ir.context import new_context
from paddle_mlir.ir.locations import keep_only_layers, layers

VERSION_ATTRIBUTE = "pir.format_version"
FORMAT_VERSION = 2

_NO_LOCATION = re.compile(r'("(?:\\.|[^"\\])*")| loc\(unknown\)')

_PY_FUNCS_BY_CONTEXT: WeakValueDictionary[int, set[object]] = WeakValueDictionary()


def py_funcs_of(context: ir.Context) -> set[object]:
    """What is added to this set lives as long as a program of the context does."""
    return _PY_FUNCS_BY_CONTEXT.setdefault(id(context), set())


@dataclass
class Program:
    module: ir.Module
    parameters: dict[str, Array] = field(default_factory=dict)
    """The weights by name, as Paddle saved them. No pass writes to an array, or to this dict."""
    source: str = "<program>"
    """Where it was read from, for messages."""
    folder: Path | None = None
    """Where the files lie that it names."""
    inspected: set[str] = field(default_factory=set)
    """The parameters whose values a pass has read, so that the IR holds only for those values."""

    def __post_init__(self) -> None:
        self._py_funcs = py_funcs_of(self.context)
        self._kept: list[object] = []

    def keep_alive(self, owner: object) -> None:
        """For what owns ops that a user may still hold handles to."""
        self._kept.append(owner)

    @staticmethod
    def empty(source: str = "<program>") -> "Program":
        """A program in a context of its own, whose @main only returns."""
        with new_context(), ir.Location.file(source, 0, 0):
            module = ir.Module.create()
            ir.Operation.create(
                "func.return", ip=ir.InsertionPoint(entry_block(add_function(module, "main")))
            )
        program = Program(module, source=source)
        program.set_current_version()
        return program

    @property
    def version(self) -> object:
        """That of its format. Text that a person wrote may have none."""
        version = attributes(self.module.operation).get(VERSION_ATTRIBUTE)
        return version.value if isinstance(version, ir.IntegerAttr) else version

    def set_current_version(self) -> None:
        i64 = ir.IntegerType.get_signless(64, self.context)
        self.module.operation.attributes[VERSION_ATTRIBUTE] = ir.IntegerAttr.get(
            i64, FORMAT_VERSION
        )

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
        """Where a run may start. A private function is a callee, or the body of a kernel."""
        return [op for op in self.functions().values() if _is_public(op)]

    def holds(self, op: ir.Operation) -> bool:
        while (parent := op.parent) is not None:
            op = parent
        return op == self.module.operation

    def main(self) -> ir.Operation:
        if (main := self.functions().get("main")) is None:
            raise Error(f"{self.source}: there is no function @main")
        return main

    def walk(self) -> Iterator[ir.Operation]:
        return walk(self.module.body)

    def copy(self) -> "Program":
        """A program that can be rewritten without changing this one."""
        with self.context:
            module = ir.Module.create(self.module.operation.location)
        for name, attribute in attributes(self.module.operation).items():
            module.operation.attributes[name] = attribute
        for op in operations(self.module.body):
            op.clone(ir.InsertionPoint(module.body))
        return Program(module, dict(self.parameters), self.source, self.folder, set(self.inspected))

    def __str__(self) -> str:
        return self.text()

    def text(self, generic: bool = False, aliases: bool = True) -> str:
        """Its MLIR. Layer names are printed, as they are part of the model; positions are not."""
        text = self._text_in_full(generic)
        return abbreviate(text) if aliases else text

    def _text_in_full(self, generic: bool) -> str:
        if not any(layers(op.location) for op in self.walk()):
            return self.module.operation.get_asm(print_generic_op_form=generic)
        copy = self.copy()
        for op in (copy.module.operation, *copy.walk()):
            for holder in (argument for block in blocks(op) for argument in block.arguments):
                holder.set_location(ir.Location.unknown(self.context))
            op.location = keep_only_layers(op.location)
        text = copy.module.operation.get_asm(
            enable_debug_info=True, use_local_scope=True, print_generic_op_form=generic
        )
        return _NO_LOCATION.sub(r"\1", text) + "\n"


def _is_public(function: ir.Operation) -> bool:
    named = function.attributes
    return "sym_visibility" not in named or named["sym_visibility"].value == "public"


def entry_block(function: ir.Operation) -> ir.Block:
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


def has_one_use(value: ir.Value) -> bool:
    return len(list(itertools.islice(value.uses, 2))) == 1


def blocks(op: ir.Operation) -> list[ir.Block]:
    return [block for region in op.regions for block in region]


def walk(block: ir.Block) -> Iterator[ir.Operation]:
    """The ops of a block and of the blocks in them, in program order."""
    return with_nested(operations(block))


def with_nested(ops: Iterable[ir.Operation]) -> Iterator[ir.Operation]:
    for op in ops:
        yield op
        if len(op.regions):
            for inner in blocks(op):
                yield from walk(inner)


def return_also(program: Program, values: Iterable[ir.Value]) -> None:
    """Make @main return these values after its own."""
    main = program.main()
    end = operations(entry_block(main))[-1]
    with program.context, end.location, ir.InsertionPoint(end):
        ir.Operation.create(end.name, operands=[*end.operands, *values])
        end.erase()
        renew_signature(main)


def renew_signature(function: ir.Operation) -> None:
    """Make a function's type agree with its arguments and with what it returns."""
    block = entry_block(function)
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

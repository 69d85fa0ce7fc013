"""Read PIR text, in the spelling of any release since Paddle 2.6."""

import re
from collections import ChainMap
from typing import Any

from paddle_mlir.core.errors import located
from paddle_mlir.formats.syntax import Block, Module, Operation, Value
from paddle_mlir.formats.text.attributes import read_attribute, resolve
from paddle_mlir.formats.text.scanner import Scanner
from paddle_mlir.formats.text.types import read_type, write_type
from paddle_mlir.formats.text.writer import KERNEL_SUFFIXES, printed_name
from paddle_mlir.formats.text_limits import check_brackets
from paddle_mlir.ir.paddle.types import NullType, Type

# What the executor prints before a program.
HEADING = re.compile(r"IR (?:before|after) lowering *=")

_KERNELS = {suffix: name for name, suffix in KERNEL_SUFFIXES.items()}

_VALUE = re.compile(r"%[^\s,(){}]+")
_NAME = re.compile(r'"([^"\s]*?)(?:\((\w+)\))?"|(\w+\.\w+)')
_ID = re.compile(r"\[id:\d+\]")
_KEY = re.compile(r'([^\s:,{}"]+)\s*:')


def read_text(text: str, source: str) -> Module:
    for number, line in enumerate(text.split("\n"), 1):
        with located(f"{source}:{number}"):
            check_brackets(line)
    reader = _TextReader(text, source)
    reader.match(HEADING)
    # An excerpt often lacks the outer braces.
    block = reader.block() if reader.sees("{") else reader.body()
    if not reader.at_end:
        reader.expected("an op or the end of the text")
    return Module(block)


class _TextReader(Scanner):
    def __init__(self, text: str, source: str) -> None:
        super().__init__(text, source)
        self.scope: ChainMap[str, Value] = ChainMap()

    def block(self) -> Block:
        self.expect("{")
        self.scope = self.scope.new_child()
        block = self.body()
        self.scope = self.scope.parents
        if not self.accept("}"):
            self.expected("an op or '}'")
        return block

    def body(self) -> Block:
        block = Block()
        if self.accept("^kw:"):
            block.keywords = {name.removeprefix("%kwarg_"): x for name, x in self.arguments()}
        elif self.accept("^"):
            block.arguments = [value for _, value in self.arguments()]
        while self.sees("("):
            block.operations.append(self.operation())
        return block

    def arguments(self) -> list[tuple[str, Value]]:
        found = []
        while self.sees("%"):
            name = self.value_name()
            attributes = {key: resolve(value) for key, value in self.attributes().items()}
            found.append((name[0], self.define(name, Value(None, attributes))))
            self.accept(",")
        return found

    def value_name(self) -> re.Match[str]:
        return self.require(_VALUE, "a value such as %0")

    def define(self, name: re.Match[str], value: Value) -> Value:
        if name[0] in self.scope:
            self.fail(f"{name[0]} is defined twice", name.start())
        self.scope[name[0]] = value
        return value

    def operand(self) -> Value | None:
        # A loop labels its operands.
        _ = self.accept("cond=") or self.accept("inputs=")
        if self.accept("<<NULL VALUE>>"):
            return None
        name = self.value_name()
        return self.scope.get(name[0]) or self.fail(f"{name[0]} is not defined", name.start())

    def operands(self) -> list[Value | None]:
        self.expect("(")
        found = []
        while not self.accept(")") and not self.accept("inputs=)"):
            found.append(self.operand())
            if not self.accept(",") and not self.sees(")"):
                self.expected("',' or ')'")
        return found

    def attributes(self) -> dict[str, Any]:
        def attribute() -> tuple[str, Any]:
            return self.require(_KEY, "an attribute's name and ':'")[1], read_attribute(self)

        return dict(self.items(attribute, "}")) if self.accept("{") else {}

    def operation(self) -> Operation:
        self.expect("(")
        names = self.items(self.value_name, ")")
        self.expect("=")
        title = self.require(_NAME, "the name of an op")
        if title[2] and title[2] not in _KERNELS:
            self.fail(f"unknown kind of kernel {title[2]!r}", title.start(2))
        name = _KERNELS[title[2]] if title[2] else title[1] or title[3]
        if not name:
            self.fail("the name of an op cannot be empty", title.start())
        self.match(_ID)
        op = Operation(name, self.operands(), [], {}, position=self.position(title.start()))
        types: list[Type | None] = [None] * len(names)
        if name != "pd_op.while":
            op.attributes = self.attributes()
            kinds = op.attribute_kinds
            op.attributes = {k: resolve(x, kinds.get(k, "")) for k, x in op.attributes.items()}
            types = [*self.signature(op, len(names))]
        kernel = op.attributes.get("kernel_name")
        if title[2] and type(kernel) is str and title[1] not in (kernel, f"{kernel}_"):
            self.fail(f"with its kernel_name it is called {printed_name(op)!r}", title.start())
        while self.accept("else") or self.sees("{"):
            op.blocks.append(self.block())
        op.results = [self.define(x, Value(type)) for x, type in zip(names, types, strict=True)]
        return op

    def signature(self, op: Operation, result_count: int) -> list[Type]:
        """Check the types of the operands, where they are given, and read those of the results."""
        if self.accept(":"):
            start = self.offset
            self.expect("(")
            types = self.items(lambda: (self.offset, read_type(self)), ")")
            if len(types) != len(op.operands):
                self.fail(f"there are {len(op.operands)} operands, but {len(types)} types", start)
            for value, (offset, type) in zip(op.operands, types, strict=True):
                if value and value.type is None:
                    value.type = type
                if (defined := value.type if value else NullType()) != type:
                    assert defined is not None
                    self.fail(f"this operand is {write_type(defined)}", offset)
        self.expect("->")
        results = []
        for number in range(result_count):
            if number:
                self.expect(",")
            results.append(read_type(self))
        return results

"""Write PIR text, as Paddle prints it."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.formats.syntax import Block, Module, Operation, Value
from paddle_mlir.formats.text.attributes import write_attribute
from paddle_mlir.formats.text.types import write_type
from paddle_mlir.ir.paddle.types import NullType, StackType

# These print under the name of their kernel. oneDNN's print under their own.
KERNEL_SUFFIXES = {
    "pd_kernel.phi_kernel": "phi_kernel",
    "pd_kernel.legacy_kernel": "legacy_kernel",
    "custom_kernel": "custom_kernel",
    "py_func": "py_func",
}

_INDENT = "    "


def printed_name(op: Operation) -> str:
    if op.name not in KERNEL_SUFFIXES:
        return op.name
    mark = "_" if op.attributes.get("is_inplace") is True else ""
    return f"{op.attributes.get('kernel_name')}{mark}({KERNEL_SUFFIXES[op.name]})"


def _bare(name: str) -> str:
    """For the names that the text has no way to quote."""
    if not re.fullmatch(r'(?!//|$)[^\s:,{}"()]*(\(\w+\))?', name):
        raise UnsupportedError(f"PIR text cannot hold the name {name!r:.80}")
    return name


def write_text(module: Module, builtin_spelling: bool = False) -> str:
    lines = _Writer(builtin_spelling).block(module.block, "")
    return "".join(f"{line}\n" for line in ("{", *lines, "}"))


class _Writer:
    def __init__(self, builtin_spelling: bool) -> None:
        self.builtin_spelling = builtin_spelling
        self.names: dict[Value | None, str] = {None: "<<NULL VALUE>>"}
        self.counters: dict[str, Iterator[int]] = defaultdict(itertools.count)

    def define(self, value: Value, prefix: str = "") -> str:
        if not prefix and isinstance(value.type, StackType):
            prefix = f"{value.type.part}_"
        self.names[value] = f"%{prefix}{next(self.counters[prefix])}"
        return self.names[value]

    def values(self, values: Iterable[Value | None]) -> str:
        return ", ".join(self.names[each] for each in values)

    def types(self, values: Iterable[Value | None]) -> str:
        types = ((each and each.type) or NullType() for each in values)
        return ", ".join(write_type(type, self.builtin_spelling) for type in types)

    def attributes(self, owner: Operation | Value) -> str:
        kinds = owner.attribute_kinds if isinstance(owner, Operation) else {}
        items = (
            f"{_bare(name)}:{write_attribute(value, self.builtin_spelling, kinds.get(name, ''))}"
            for name, value in sorted(owner.attributes.items())
        )
        return f"{{{','.join(items)}}}"

    def block(self, block: Block, indent: str, is_loop: bool = False) -> Iterator[str]:
        if block.arguments or is_loop:
            listed = (f"{self.define(x, 'arg_')} {self.attributes(x)}" for x in block.arguments)
            yield f"{indent}^{', '.join(listed)}"
        indent += _INDENT
        if block.keywords:
            yield f"{indent}^kw:"
        for keyword, value in block.keywords.items():
            self.names[value] = f"%kwarg_{_bare(keyword)}"
            yield f"{indent}{_INDENT}%kwarg_{keyword} {self.attributes(value)}"
        for op in block.operations:
            yield from self.operation(op, indent)

    def operation(self, op: Operation, indent: str) -> Iterator[str]:
        head = f'{indent}({", ".join(map(self.define, op.results))}) = "{_bare(printed_name(op))}"'
        plain = f"{head} ({self.values(op.operands)}) {self.attributes(op)}"
        if not op.blocks:
            yield f"{plain} : ({self.types(op.operands)}) -> {self.types(op.results)}"
            return
        if is_loop := op.name == "pd_op.while":
            condition, inputs = self.values(op.operands[:1]), self.values(op.operands[1:])
            yield f"{head} (cond={condition}, inputs={inputs}) {{ "
        else:
            yield f"{plain} -> {self.types(op.results)} {{"
        for number, block in enumerate(op.blocks):
            if number:
                yield f"{indent}}} else {{"
            yield from self.block(block, indent, is_loop)
        yield f"{indent}}}"

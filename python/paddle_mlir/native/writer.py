"""Write functions in the LLVM dialect, as text. The translator and a model's host code share this.

Text is several times faster to write and parse than the same ops are to build through the bindings.
"""

import itertools
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from paddle_mlir.native import language
from paddle_mlir.native.language import External, Function, Static
from paddle_mlir.native.types import (
    ADDRESS,
    BOOL,
    F32,
    F64,
    I64,
    TEXT,
    PointerType,
    Signature,
    Type,
    UnsignedType,
    signature,
)
from paddle_mlir.target.platforms import Platform


@dataclass(frozen=True)
class Operand:
    """An SSA value. Wherever one is taken, a constant of Python will do too."""

    name: str
    type: Type


@dataclass(frozen=True)
class Instance:
    """A function, with the type that `Real` has in it."""

    function: Function
    real: Type = F64

    @property
    def symbol(self) -> str:
        module = self.function.definition.__module__.rpartition(".")[2]
        name = f"{module}.{self.function.definition.__name__.lstrip('_')}"
        return f"{name}.{self.real.mlir}" if self.function.is_generic else name


@dataclass(frozen=True)
class Placeholder:
    """A value within a Text, with the code that says how it is shown."""

    code: int
    value: Any


def encoded(text: str) -> bytes:
    """The bytes that end a string or stand for a value are escaped, so text stays text."""
    escaped = re.sub(r"[\0-\x08]", lambda found: ascii(found[0])[1:-1], text)
    return escaped.encode(errors="backslashreplace")


def _header(symbol: str, type: Signature, names: Sequence[str] = ()) -> str:
    parameters = [each.mlir for each in type.parameters]
    if names:
        parameters = [f"{name}: {each}" for name, each in zip(names, parameters, strict=True)]
    if type.is_variadic:
        parameters.append("...")
    result = f" -> {type.result.mlir}" if type.result else ""
    return f"@{symbol}({', '.join(parameters)}){result}"


class ModuleWriter:
    """It collects functions and constants, and notes the native functions that they call."""

    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        self.called: dict[str, Instance] = {}
        self._declarations: dict[str, str] = {}
        self._definitions: dict[str, str] = {}
        self._constants: dict[bytes, str] = {}

    def declare(self, symbol: str, type: Signature) -> None:
        if symbol not in self._declarations:
            self._declarations[symbol] = f"llvm.func {_header(symbol, type)}"

    def define(self, symbol: str, text: str) -> None:
        known = self._definitions.setdefault(symbol, text)
        assert known == text, f"{symbol} is defined twice"

    def is_defined(self, symbol: str) -> bool:
        return symbol in self._definitions

    def constant(self, data: bytes, alignment: int = 1) -> str:
        """The symbol of these bytes."""
        if data not in self._constants:
            symbol = self._constants[data] = f"constant.{len(self._constants)}"
            self.define(
                symbol,
                f'llvm.mlir.global private constant @{symbol}("{_escaped(data)}") '
                f"{{alignment = {alignment} : i64}}",
            )
        return self._constants[data]

    def static(self, memory: Static) -> str:
        type = f"!llvm.array<{memory.size} x i8>"
        zeros = _escaped(bytes(memory.size))
        self.define(
            memory.name,
            f'llvm.mlir.global internal @{memory.name}("{zeros}") {{alignment = 8 : i64}} : {type}',
        )
        return memory.name

    def text(self) -> str:
        declared = (text for name, text in self._declarations.items() if not self.is_defined(name))
        return "\n".join([*self._definitions.values(), *declared])


def _escaped(data: bytes) -> str:
    return "\\" + data.hex("\\") if data else ""


class FunctionWriter:
    def __init__(self, module: ModuleWriter, symbol: str, type: Signature, real: Type = F64):
        self.module, self.symbol, self.type, self.real = module, symbol, type, real
        self.parameters = [Operand(f"%arg{n}", each) for n, each in enumerate(type.parameters)]
        self.lines: list[str] = []
        self._entry: list[str] = []
        self._known: dict[str, Operand] = {}
        self._numbers = itertools.count()

    def finish(self, is_public: bool, attributes: str = "") -> None:
        linkage = "" if is_public else "internal "
        header = _header(self.symbol, self.type, [each.name for each in self.parameters])
        if attributes:
            header += f" attributes {{{attributes}}}"
        body = "\n".join([*self._entry, *self.lines])
        self.module.define(self.symbol, f"llvm.func {linkage}{header} {{\n{body}\n}}")

    def new_name(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def emit(self, op: str, type: Type) -> Operand:
        result = Operand(self.new_name(), type)
        self.lines.append(f"{result.name} = {op}")
        return result

    def at_entry(self, op: str, type: Type) -> Operand:
        """Emit an op that has no effect, once, where the whole function can use it."""
        if op not in self._known:
            self._known[op] = Operand(self.new_name(), type)
            self._entry.append(f"{self._known[op].name} = {op}")
        return Operand(self._known[op].name, type)

    def stack(self, size: int) -> Operand:
        count, memory = self.convert(max(size, 1), I64), Operand(self.new_name(), ADDRESS)
        self._entry.append(
            f"{memory.name} = llvm.alloca {count.name} x i8 {{alignment = 8 : i64}} "
            ": (i64) -> !llvm.ptr"
        )
        return memory

    def address_of(self, symbol: str) -> Operand:
        return self.at_entry(f"llvm.mlir.addressof @{symbol} : !llvm.ptr", ADDRESS)

    def table(self, words: Sequence[int]) -> Operand:
        return self.address_of(self.module.constant(struct.pack(f"<{len(words)}q", *words), 8))

    def refer_to(self, function: Function | Instance | External) -> tuple[str, Signature]:
        if isinstance(function, Function):
            function = Instance(function, self.real if function.is_generic else F64)
        if isinstance(function, Instance):
            symbol, type = function.symbol, signature(function.function, function.real)
            known = self.module.called.setdefault(symbol, function)
            assert known == function, f"two functions are called {symbol}"
        else:
            symbol, type = function.name, signature(function)
        if not symbol.startswith("llvm."):
            self.module.declare(symbol, type)
        return symbol, type

    def convert(self, value: Any, type: Type) -> Operand:
        if type == TEXT and isinstance(value, str):
            return self.text([encoded(value)])
        if not isinstance(value, Operand):
            return self._constant(value, type)
        source = value.type
        if source.mlir == type.mlir:
            return Operand(value.name, type)
        if type == BOOL:
            return self.compare("ne", value, self._constant(0, source))
        op = _conversion(source, type)
        return self.emit(f"llvm.{op} {value.name} : {source.mlir} to {type.mlir}", type)

    def _constant(self, value: Any, type: Type) -> Operand:
        if isinstance(value, str):
            value = encoded(value)
        if isinstance(value, bytes):
            return self.address_of(self.module.constant(value + b"\0"))
        if isinstance(value, Static):
            return self.address_of(self.module.static(value))
        if isinstance(value, Function | Instance | External):
            return self.address_of(self.refer_to(value)[0])
        if isinstance(type, PointerType):
            assert not value, value
            return self.at_entry("llvm.mlir.zero : !llvm.ptr", type)
        if type.is_float:
            bits = struct.pack(">d", value).hex()
            wide = self.at_entry(f"llvm.mlir.constant(0x{bits} : f64) : f64", F64)
            if type == F64:
                return wide
            return self.at_entry(f"llvm.fptrunc {wide.name} : f64 to f32", F32)
        number = int(bool(value) if type == BOOL else value)
        return self.at_entry(f"llvm.mlir.constant({number} : {type.mlir}) : {type.mlir}", type)

    def compare(self, predicate: str, left: Operand, right: Operand) -> Operand:
        """The predicate is eq, ne, lt, le, gt or ge. As in Python, only ne holds for a NaN."""
        if left.type.is_float:
            op = 'fcmp "une"' if predicate == "ne" else f'fcmp "o{predicate}"'
        else:
            op = f'icmp "{predicate}"' if predicate in ("eq", "ne") else f'icmp "s{predicate}"'
        return self.emit(f"llvm.{op} {left.name}, {right.name} : {left.type.mlir}", BOOL)

    def binary(self, op: str, left: Operand, right: Operand) -> Operand:
        return self.emit(f"llvm.{op} {left.name}, {right.name} : {left.type.mlir}", left.type)

    def select(self, condition: Operand, then: Operand, otherwise: Operand) -> Operand:
        operands = f"{condition.name}, {then.name}, {otherwise.name}"
        return self.emit(f"llvm.select {operands} : i1, {then.type.mlir}", then.type)

    def advance(self, base: Operand, count: Any, element: Type) -> Operand:
        index = self.convert(count, I64).name
        op = f"llvm.getelementptr {base.name}[{index}] : (!llvm.ptr, i64) -> !llvm.ptr"
        return self.emit(f"{op}, {element.mlir}", base.type)

    def load(self, address: Operand, type: Type) -> Operand:
        return self.emit(f"llvm.load {address.name} : !llvm.ptr -> {type.mlir}", type)

    def store(self, value: Operand, address: Operand) -> None:
        self.lines.append(f"llvm.store {value.name}, {address.name} : {value.type.mlir}, !llvm.ptr")

    def word(self, memory: Operand, position: int) -> Operand:
        """The address of a 64-bit word of memory from `stack`, or of a parameter's."""
        op = f"llvm.getelementptr {memory.name}[{position}] : (!llvm.ptr) -> !llvm.ptr, i64"
        return self.at_entry(op, ADDRESS)

    def words(self, values: Sequence[Any], memory: Operand | None = None) -> Operand:
        """Integers and pointers, side by side on the stack."""
        memory = memory or self.stack(8 * len(values))
        for position, value in enumerate(values):
            if not isinstance(value, Operand):
                value = self.convert(value, I64 if isinstance(value, int) else ADDRESS)
            self.store(value, self.word(memory, position))
        return memory

    def text(self, parts: Iterable[bytes | Placeholder], memory: Operand | None = None) -> Operand:
        template, values = b"", []
        for part in parts:
            if isinstance(part, Placeholder):
                template += bytes([part.code])
                values.append(part.value)
            else:
                template += part
        return Operand(self.words([template, *values], memory).name, TEXT)

    def call(self, function: Callable[..., Any] | Instance, *arguments: Any) -> Any:
        """Call a native function, an external one, or an operand that points to a function."""
        callee: Any = function
        if isinstance(callee, Operand):
            assert isinstance(callee.type, PointerType)
            assert isinstance(callee.type.target, Signature)
            head, type, via = f"llvm.call {callee.name}", callee.type.target, "!llvm.ptr, "
        else:
            (symbol, type), via = self.refer_to(callee), ""
            is_intrinsic = symbol.startswith("llvm.")
            head = f'llvm.call_intrinsic "{symbol}"' if is_intrinsic else f"llvm.call @{symbol}"
        count = len(type.parameters) if type.is_variadic else len(arguments)
        fixed = zip(arguments[:count], type.parameters, strict=True)
        operands = [*itertools.starmap(self.convert, fixed), *arguments[count:]]
        op = f"{head}({', '.join(each.name for each in operands)})"
        if type.is_variadic:
            assert type.result is not None
            listed = ", ".join(each.mlir for each in type.parameters)
            op += f" vararg(!llvm.func<{type.result.mlir} ({listed}, ...)>)"
        op += f" : {via}({', '.join(each.type.mlir for each in operands)}) -> "
        if type.result is None:
            self.lines.append(op + "()")
            return None
        return self.emit(op + type.result.mlir, type.result)


def _conversion(source: Type, target: Type) -> str:
    if isinstance(source, PointerType):
        return "ptrtoint"
    if isinstance(target, PointerType):
        return "inttoptr"
    is_unsigned = isinstance(source, UnsignedType)
    if source.is_float and target.is_float:
        return "fpext" if target.size > source.size else "fptrunc"
    if source.is_float:
        return "fptosi"
    if target.is_float:
        return "uitofp" if is_unsigned else "sitofp"
    if target.size < source.size:
        return "trunc"
    return "zext" if is_unsigned else "sext"


def placeholder(value: Operand, format: str = "") -> Placeholder:
    default = language.STRING if isinstance(value.type, PointerType) else language.INTEGER
    return Placeholder(language.FORMAT_CODES[format] if format else default, value)

"""What native code is written in: a subset of Python with C's data, which mypy can check.

A native function is never run by Python. `translator.py` turns its source into the LLVM dialect.

- An `int` has 64 bits and wraps, and a `float` is a double. A variable keeps its first type.
- An instance of a `Struct` is a pointer to it. No memory is freed by itself.
- The statements are assignment, `if`, `while`, `for` over a `range`, `break`, `continue` and
  `return`. The built-in functions are `min`, `max`, `abs`, `int`, `float` and `bool`.
- Any other name is looked up in the function's module, and is a constant. An `if` on a constant is
  decided while translating, so each platform sees only its own code.
- An f-string gives a `Text`, which is formatted only if it is written to a message.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeAlias, TypeVar, cast

from paddle_mlir.target.platforms import Platform

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

Byte: TypeAlias = Annotated[int, "u8"]
Int8: TypeAlias = Annotated[int, "i8"]
Int16: TypeAlias = Annotated[int, "i16"]
Int32: TypeAlias = Annotated[int, "i32"]
Float32: TypeAlias = Annotated[float, "f32"]
Real: TypeAlias = Annotated[float, "real"]
"""In a `generic` function, float32 or float64: whichever the function is translated for."""
Address: TypeAlias = Annotated[Any, "address"]
"""C's `void *`. It converts to any other pointer, and its arithmetic counts bytes."""
Text: TypeAlias = Annotated[str, "text"]
"""The address of a template and then its values. A plain `str` is a C string."""

NULL: Any = None

# In the template of a Text, these bytes stand for the next value.
INTEGER, STRING, SHAPE, DTYPE, GROUPED = 1, 2, 3, 4, 5
FORMAT_CODES = {"shape": SHAPE, "dtype": DTYPE, ",": GROUPED}
SOURCE = 6
"""In any string, this byte stands for the name of the program's file."""


class Struct:
    """Its annotations are its fields, after those of its base, laid out as C does.

    A field `Annotated[Pointer[T], n]` is an array of n elements within the struct.
    """


class Pointer(Generic[T]):
    """Its methods are only for mypy."""

    def __getitem__(self, index: int) -> T:
        raise NotImplementedError

    def __setitem__(self, index: int, value: T) -> None:
        raise NotImplementedError

    def __add__(self, count: int) -> "Pointer[T]":
        raise NotImplementedError


@dataclass(frozen=True)
class Function:
    definition: Callable[..., Any]
    is_exported: bool = False
    is_generic: bool = False


def native(definition: F) -> F:
    """Each module that calls this function gets a private copy."""
    return cast(F, Function(definition))


def exported(definition: F) -> F:
    """A function of the support library, which all the models of a process share."""
    return cast(F, Function(definition, is_exported=True))


def generic(definition: F) -> F:
    """A native function that mentions `Real`, or that calls one that does."""
    return cast(F, Function(definition, is_generic=True))


@dataclass(frozen=True)
class External:
    """A function of the C library, or an intrinsic of LLVM if its name starts with `llvm.`."""

    name: str
    result: object
    parameters: tuple[object, ...]
    """They end with `...` if it is variadic."""


def external(name: str, result: object, *parameters: object) -> Callable[..., Any]:
    return cast(Any, External(name, result, parameters))


@dataclass(frozen=True)
class Assembly:
    text: str
    constraints: str


def assembly(text: str, constraints: str) -> Callable[..., None]:
    """Instructions that take integers and pointers, and give their results through memory."""
    return cast(Any, Assembly(text, constraints))


@dataclass(frozen=True)
class Static:
    name: str
    size: int


def static(name: str, size: int) -> Address:
    """The address of so many bytes, which start as zeros and last as long as the code."""
    return Static(name, size)


@dataclass(frozen=True)
class PerPlatform:
    value: Callable[[Platform], object]


IS_WINDOWS = cast(bool, PerPlatform(lambda platform: platform.system == "Windows"))
IS_MACOS = cast(bool, PerPlatform(lambda platform: platform.system == "Darwin"))
IS_X86 = cast(bool, PerPlatform(lambda platform: platform.architecture == "x86_64"))


@dataclass(frozen=True)
class BuiltIn:
    """A function that the translator knows by its name."""

    name: str


size_of = cast(Callable[[object], int], BuiltIn("size_of"))
stack = cast(Callable[[int], Address], BuiltIn("stack"))
"""A constant number of bytes, which last until the function returns."""
address_of = cast(Callable[[object], Address], BuiltIn("address_of"))
"""Of a variable, a field or an element."""

# The first argument of these is an `int` field or element, as in `atomic_add(pool.done, 1)`.
atomic_load = cast(Callable[[int], int], BuiltIn("atomic_load"))
atomic_store = cast(Callable[[int, int], None], BuiltIn("atomic_store"))
atomic_add = cast(Callable[[int, int], int], BuiltIn("atomic_add"))
"""It returns the old value."""
compare_and_swap = cast(Callable[[int, int, int], bool], BuiltIn("compare_and_swap"))

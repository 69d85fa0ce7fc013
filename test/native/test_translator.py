"""Native code computes what Python does with the same source."""

import ctypes
import itertools
from typing import Annotated

import pytest
from mlir import ir

from paddle_mlir.backends.cpu.native import NativeCode
from paddle_mlir.backends.cpu.objects import emit
from paddle_mlir.native.language import (
    Byte,
    Float32,
    Int32,
    Pointer,
    Struct,
    native,
    size_of,
    stack,
)
from paddle_mlir.native.translator import translate, translate_callees
from paddle_mlir.native.types import as_ctypes, struct_size
from paddle_mlir.native.writer import Instance, ModuleWriter
from paddle_mlir.target.cpu import host_cpu
from paddle_mlir.target.platforms import platform_named

LIMIT = 5


def compiled(function):
    module = ModuleWriter(platform_named("host"))
    translate(module, Instance(function), "f")
    translate_callees(module, lambda _: True)
    code = NativeCode([emit(ir.Module.parse(module.text(), ir.Context()), host_cpu())])
    result = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)(code["f"])
    result.code = code
    return result


@native
def division(a: int, b: int) -> int:
    return 100 * (a // b) + a % b if b else -a


@native
def bits(a: int, b: int) -> int:
    return (a << 3 ^ b) >> 1 & 0xFF | (a < b) + (not a)


@native
def short_circuits(a: int, b: int) -> int:
    if b and a // b > 1 or not -2 < a <= b:  # noqa: RUF021
        return min(a, b, 2)
    return max(abs(a), LIMIT if b else 0)


@native
def floats(a: int, b: int) -> int:
    ratio = a / 4 + b * 0.3
    return int(ratio * 10 if ratio > b else float(a))


@native
def loops(a: int, b: int) -> int:
    total = 0
    for i in range(a, b):
        if i == 0:
            continue
        for j in range(LIMIT, i, -2):
            total += j
            if total > 30:
                break
        i += 100  # As in Python, the next iteration is the same.
    while True:
        a, b = b, a - 1
        if a < -9:
            return total * b


@pytest.mark.parametrize("function", [division, bits, short_circuits, floats, loops])
def test_it_agrees_with_python(function):
    run = compiled(function)
    for a, b in itertools.product(range(-7, 8), repeat=2):
        assert run(a, b) == function.definition(a, b)


class Mixed(Struct):
    small: Byte
    medium: Int32
    words: Annotated[Pointer[int], 2]
    flag: bool


@native
def narrow(a: int, b: int) -> int:
    mixed: Mixed = stack(size_of(Mixed))
    mixed.small, mixed.medium, mixed.words[1] = a, a, b
    rounded: Float32 = mixed.words[1]
    return mixed.small * 1000 + mixed.medium + int(rounded)


def test_memory_has_the_types_of_c():
    assert compiled(narrow)(-1, (1 << 24) + 1) == 255_000 - 1 + (1 << 24)
    assert struct_size(Mixed) == ctypes.sizeof(as_ctypes(Mixed)) == 32


@native
def outside_the_subset(a: int, b: int) -> int:
    return [a, b][0]


def test_other_python_is_refused_with_its_place():
    with pytest.raises(SyntaxError, match=r"cannot hold `\[a, b\]`") as caught:
        compiled(outside_the_subset)
    assert caught.value.__notes__[0].startswith("in f, at line")

"""Host code computes sizes, and checks indices, as Python's exact integers do."""

import ctypes
import itertools

import numpy as np
import pytest
from mlir import ir

import paddle_mlir
from paddle_mlir import Error
from paddle_mlir.backends.cpu.host.sizes import SizeWriter
from paddle_mlir.backends.cpu.native import NativeCode
from paddle_mlir.backends.cpu.objects import emit
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.dims import Symbol
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.native.support.sizes import OVERFLOW
from paddle_mlir.native.translator import translate_callees
from paddle_mlir.native.types import I64, Signature
from paddle_mlir.native.writer import FunctionWriter, ModuleWriter
from paddle_mlir.target.cpu import host_cpu
from paddle_mlir.target.platforms import platform_named

SMALL = list(itertools.product([0, 1, 2, 3, 7, 8], repeat=2))


def native(text):
    module = ModuleWriter(platform_named("host"))
    out = FunctionWriter(module, "size", Signature((I64, I64), I64))
    sizes = SizeWriter(out)
    for number, value in enumerate(out.parameters):
        sizes.assign(Symbol(f"s{number}"), value)
    out.lines.append(f"llvm.return {out.convert(sizes[parse_dim(text)], I64).name} : i64")
    out.finish(is_public=True)
    translate_callees(module, lambda _: True)
    code = NativeCode([emit(ir.Module.parse(module.text(), ir.Context()), host_cpu())])
    function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)(code["size"])
    function.code = code
    return function


@pytest.mark.parametrize(
    "text",
    [
        *("3", "s0", "2*s0*s1-s1+5", "s0*s0", "(s0-4)//3", "s0//s1", "(s0-9)%s1", "s0//(s1-4)"),
        *("min(s0, s1-2)", "max(s0%4, s1)", "broadcast(s0, s1)", "scaled(s0, 1, 3)"),
        *(f"min(s0, {1 << 70})", f"{(1 << 63) - 1}-s0"),
    ],
)
def test_a_size(text):
    function = native(text)
    for s0, s1 in SMALL:
        assert function(s0, s1) == Sizes({"s0": s0, "s1": s1})[parse_dim(text)]


@pytest.mark.parametrize(
    "text",
    ["s0*s1", "s0*s1//8", "max(s0*s1, 1)", "s0*s1%7", f"{1 << 70}*s0", f"s0+{(1 << 63) - 5}"],
)
def test_a_size_past_64_bits_never_wraps(text):
    assert native(text)(1 << 32, 1 << 32) == OVERFLOW


@pytest.mark.parametrize(
    "text",
    [
        *("i0*min(s1-1, 1)", "(i0-i1+2)//2", "max(5-i0*s1, 1)+i1"),
        *("i0%3", "i0*i0-4*i0+3", "i0-2*(i0//2)+i1", "s1//(i0+2)"),
    ],
)
def test_an_index_that_cannot_be_proved_is_checked(text):
    lowered = paddle_mlir.loads(_reindexing(text))
    model, reference = paddle_mlir.compile(lowered), paddle_mlir.compile(lowered, "reference")
    for rows, length in SMALL * 2:
        feed = {"arg0": np.zeros(rows, np.float32), "arg1": np.arange(length, dtype=np.float32)}
        assert outcome(model, feed) == outcome(reference, feed)


def _reindexing(index):
    result, x = 'tensor<?x2xf32, ["s0"]>', 'tensor<?xf32, ["s1"]>'
    return f"""
    func.func @main(%rows: tensor<?xf32, ["s0"]>, %x: {x}) -> {result} {{
      %0 = "prim.reindex"(%x) {{indices = ["{index}"]}} : ({x}) -> {result}
      return %0 : {result}
    }}"""


def outcome(model, feed):
    try:
        return model.run(feed)[0].tolist()
    except Error as error:
        return str(error)

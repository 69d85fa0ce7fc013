"""Run what `to_linalg` gives, with upstream's passes alone and with IREE."""

import ctypes
import io
import math
import os
import subprocess
import sys
from pathlib import Path

import iree.runtime
import mlir
import numpy as np
from mlir import ir
from mlir.execution_engine import ExecutionEngine

from paddle_mlir.core import dtypes
from samples import ROOT

TO_LLVM = ROOT / "examples" / "linalg" / "to_llvm"
PATH = os.pathsep.join([f"{mlir.__path__[0]}/bin", os.environ["PATH"]])
RUNTIME = [str(each) for each in Path(mlir.__path__[0]).glob("lib/libmlir_c_runner_utils.*")]
IREE_COMPILE = Path(sys.executable).with_name("iree-compile")
IREE_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]
DTYPES = {each.mlir: each.name for each in dtypes.SPELLINGS}


def bytecode(module):
    module.operation.write_bytecode(stream := io.BytesIO())
    return stream.getvalue()


def descriptor(array):
    """A memref, as 64-bit words: two pointers, an offset, the sizes and the strides."""
    strides = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
    return np.array([array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides], np.int64)


def described(words, rank, dtype):
    shape, strides = words[3 : 3 + rank], words[3 + rank : 3 + 2 * rank] * dtype.itemsize
    if 0 in shape:
        return np.empty(shape, dtype)
    size = int((shape - 1) @ strides) + dtype.itemsize
    data = ctypes.string_at(int(words[1] + words[2] * dtype.itemsize), size)
    return np.ndarray(shape, dtype, data, strides=strides.tolist()).copy()


def by_upstream(module, opt_level=0):
    """A function from arrays to a list of arrays. A failed assertion aborts the process."""
    main = ir.SymbolTable(module.operation)["main"]
    results = [(x.rank, dtypes.named(DTYPES[str(x.element_type)])) for x in main.type.results]
    lowered = subprocess.check_output(
        [TO_LLVM, "--emit-bytecode"], input=bytecode(module), env={"PATH": PATH}
    )
    engine = ExecutionEngine(ir.Module.parse(lowered, ir.Context()), opt_level, RUNTIME)

    def run(*inputs):
        # Bufferization may write to an argument.
        copies = [np.array(each, order="C") for each in inputs]
        ends = np.cumsum([0, *(3 + 2 * rank for rank, _ in results)])
        memory = [out := np.zeros(ends[-1], np.int64), *map(descriptor, copies)]
        engine.invoke("main", *(ctypes.pointer(ctypes.c_void_p(x.ctypes.data)) for x in memory))
        return [described(out[at:], *type) for at, type in zip(ends, results, strict=False)]

    return run


def by_iree(module):
    # IREE's compiler has MLIR bindings of its own, which cannot share a process with ours.
    code = subprocess.check_output([IREE_COMPILE, "-", *IREE_FLAGS], input=str(module).encode())
    loaded = iree.runtime.load_vm_flatbuffer(code, driver="local-sync")

    def run(*inputs):
        results = loaded.main(*inputs)
        return [
            np.array(x.to_host()) for x in (results if isinstance(results, tuple) else [results])
        ]

    return run

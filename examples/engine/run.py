"""Run a module from `pd-kernels-to-cpu` with MLIR's ExecutionEngine alone.

pd-opt examples/digits --pd-cpu-pipeline --pd-kernels-to-cpu=stage=llvm -o digits.mlir
python examples/engine/run.py digits.mlir examples/digits/inputs.npz
"""

import ctypes as c
import json
import sys
from pathlib import Path

import numpy as np
from mlir import ir
from mlir.execution_engine import ExecutionEngine

KINDS = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}  # DLPack's codes.


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class DLManagedTensor(c.Structure):
    _fields_ = (
        ("tensor", DLTensor),
        ("context", c.c_void_p),
        ("deleter", c.CFUNCTYPE(None, c.c_void_p)),
    )


def lend(array):
    shape = (c.c_int64 * array.ndim)(*array.shape)
    kind, bits = KINDS[array.dtype.kind], 8 * array.itemsize
    return DLTensor(array.ctypes.data, 1, 0, array.ndim, kind, bits, 1, shape, None, 0)


def take(managed, dtype):
    array = np.empty(managed.tensor.shape[: managed.tensor.ndim], dtype)
    c.memmove(array.ctypes.data, managed.tensor.data, array.nbytes)
    managed.deleter(c.addressof(managed))
    return array


def main(module_file, inputs_file):
    with ir.Context():
        engine = ExecutionEngine(ir.Module.parse(Path(module_file).read_text()))

    def call(name, result, *arguments):
        """The engine takes a pointer to each argument, and then one to the result."""
        engine.invoke(name, *map(c.pointer, [*arguments, result]))
        return result.value

    def check(name, *arguments):
        if call(name, c.c_int32(), *arguments):
            sys.exit(call("pd_last_error", c.c_char_p()).decode())

    interface, given = json.loads(call("pd_describe", c.c_char_p())), np.load(inputs_file)
    arrays = [np.asarray(given[each["name"]], order="C") for each in interface["inputs"]]
    inputs = (DLTensor * len(arrays))(*map(lend, arrays))
    outputs = (c.POINTER(DLManagedTensor) * len(interface["outputs"]))()

    model = c.c_void_p()
    check("pd_create", c.c_int32(0), c.pointer(model))
    try:
        check("pd_run", model, c.pointer(inputs), c.pointer(outputs))
    finally:
        engine.invoke("pd_destroy", c.pointer(model))
    for described, output in zip(interface["outputs"], outputs, strict=True):
        array = take(output.contents, described["dtype"])
        print(f"{described['name']}: {array.dtype}{list(array.shape)}")
        print(np.array2string(array, precision=3, suppress_small=True, threshold=200))


if __name__ == "__main__":
    main(*sys.argv[1:])

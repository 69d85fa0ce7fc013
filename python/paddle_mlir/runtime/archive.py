"""Store a compiled model, or a part of one, as one file. Reading builds only the classes below.

The file is a header, a JSON list of nodes, and then the bytes of arrays and object code, each
aligned. A node is a kind followed by items. An item is a JSON scalar, or `[n]` for an earlier node.
"""

import dataclasses
import hashlib
import importlib
import io
import json
import math
import os
import struct
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from paddle_mlir.backends.cpu.code import Code, CompiledKernel, FaultSite
from paddle_mlir.backends.gpu.code import Geometry, GpuCode, Variant
from paddle_mlir.core import dims, dtypes
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.effects import HostFunction
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan import steps
from paddle_mlir.plan.bounds import Bounds
from paddle_mlir.plan.plan import Journal, Output, Plan
from paddle_mlir.runtime.executable import Compiled
from paddle_mlir.runtime.memory import aligned, allocate
from paddle_mlir.target.instructions import InstructionSet

MAGIC = b"PDMLIR\r\n"
VERSION = 5
"""It changes with the fields of the classes below, with the rows that the driver runs, and when
code of the last version is known to give wrong results. Such a saved model is compiled again."""

# The magic, the version, the length of the nodes, and the SHA-256 of all that follows.
_HEADER = struct.Struct("<8sQQ32s8x")

_CLASSES: dict[str, type] = {
    f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}": kind
    for kind in (
        *(Compiled, Code, CompiledKernel, FaultSite, InstructionSet, Plan, Output, Journal),
        *(steps.Block, steps.Branch, steps.Call, steps.Copy, steps.Launch, steps.Loop),
        *(steps.Origin, steps.ReadSizes, steps.Segment, steps.Storage, steps.Value),
        *(Bounds, Condition, Guard, TensorType, dims.Call, dims.Symbol),
        *(Geometry, GpuCode, Variant),
    )
}
_NAMES = {kind: name for name, kind in _CLASSES.items()}
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {"tuple": tuple, "list": list, "set": set}


def write(file: BinaryIO, value: object, source: str | None = None) -> None:
    """Raises UnsupportedError, having written nothing, if the value holds what is not data.

    A message that starts with the name `source` is stored without it, and `read` supplies one.
    """
    writer = _Writer(source)
    writer.item([value])
    nodes = json.dumps(writer.nodes, separators=(",", ":")).encode()
    checksum, pieces = hashlib.sha256(), []
    for each in (memoryview(nodes), *writer.blobs):
        pieces += [each, memoryview(bytes(aligned(len(each)) - len(each)))]
    for each in pieces:
        checksum.update(each)
    file.write(_HEADER.pack(MAGIC, VERSION, len(nodes), checksum.digest()))
    file.writelines(pieces)


def version(start: bytes | memoryview) -> int:
    if len(start) < _HEADER.size or start[: len(MAGIC)] != MAGIC:
        raise Error("the file is damaged")
    return _HEADER.unpack_from(start)[1]


def read(file: io.RawIOBase | io.BufferedIOBase, source: str | None = None) -> Any:
    """The arrays are views of one aligned block, in the order that they were written."""
    if (found := version(header := file.read(_HEADER.size) or b"")) != VERSION:
        raise UnsupportedError(f"its format has the version {found}, not {VERSION}")
    *_, length, checksum = _HEADER.unpack(header)
    data = allocate(file.seek(0, os.SEEK_END) - _HEADER.size)
    file.seek(_HEADER.size)
    file.readinto(data.data)
    if hashlib.sha256(data.data).digest() != checksum:
        raise Error("the file is damaged")
    values: list[Any] = []
    try:
        blobs = data[aligned(length) :]
        for kind, *items in json.loads(data[:length].tobytes()):
            parts = [values[each[0]] if type(each) is list else each for each in items]
            values.append(f"{source}{parts[0]}" if kind == "at" else _build(kind, parts, blobs))
        return values[-1][0]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Error(f"node {len(values)} is malformed: {error}") from None


class _Writer:
    def __init__(self, source: str | None) -> None:
        self._source = source
        self.nodes: list[list[Any]] = []
        self.blobs: list[memoryview] = []
        self._size = 0
        self._shared: dict[object, int] = {}

    def item(self, value: Any) -> Any:
        if self._source and type(value) is str and value.startswith(f"{self._source}:"):
            self.nodes.append(["at", value.removeprefix(self._source)])
            return [len(self.nodes) - 1]
        if value is None or type(value) in (bool, int, float, str):
            return value
        # Sizes are found fastest when equal ones are the same object.
        is_shared = isinstance(value, dims.Expr | dims.Call | np.dtype)
        if is_shared and (type(value), value) in self._shared:
            return [self._shared[type(value), value]]
        kind, *parts = self._node(value)
        self.nodes.append([kind, *map(self.item, parts)])
        if is_shared:
            self._shared[type(value), value] = len(self.nodes) - 1
        return [len(self.nodes) - 1]

    def _node(self, value: Any) -> list[Any]:
        if name := _NAMES.get(type(value)):
            if isinstance(value, tuple):
                return [name, *value]
            return [name, *(getattr(value, each.name) for each in dataclasses.fields(value))]
        if type(value) in (tuple, list, set):
            return [type(value).__name__, *value]
        match value:
            case dict():
                return ["dict", *(each for pair in value.items() for each in pair)]
            case dims.Expr():
                return ["expr", *(each for pair in value.terms.items() for each in pair)]
            case bytes():
                return ["bytes", self._blob(memoryview(value)), len(value)]
            case np.dtype() if value.name in dtypes.STORABLE:
                return ["dtype", value.name]
            case np.ndarray():
                flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
                return ["array", self._blob(flat.data), value.dtype, *value.shape]
        if value is steps.pass_on:
            return ["pass_on"]
        if isinstance(value, HostFunction):
            return ["function", value.callee]
        raise UnsupportedError(f"{value!r:.80} cannot be stored")

    def _blob(self, data: memoryview) -> int:
        self.blobs.append(data)
        start, self._size = self._size, self._size + aligned(len(data))
        return start


def _build(kind: str, parts: list[Any], blobs: Array) -> Any:
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](parts)
    if kind in _CLASSES:
        return _CLASSES[kind](*parts)
    match kind, parts:
        case "dict" | "expr", _:
            pairs = dict(zip(parts[::2], parts[1::2], strict=True))
            return pairs if kind == "dict" else dims.Expr(pairs)
        case "bytes", [start, length]:
            return blobs[start : start + length].tobytes()
        case "dtype", [name] if name in dtypes.STORABLE:
            return dtypes.named(name)
        case "array", [start, np.dtype() as dtype, *shape]:
            end = start + math.prod(shape) * dtype.itemsize
            return blobs[start:end].view(dtype).reshape(shape)
        case "pass_on", []:
            return steps.pass_on
        case "function", [name]:
            # Only now, as most models need none. Importing the ops registers their functions.
            importlib.import_module("paddle_mlir.ops")
            from paddle_mlir.prims.dynamic import host_function_named

            return host_function_named(name)
    raise ValueError(f"{kind!r:.40} is unknown")

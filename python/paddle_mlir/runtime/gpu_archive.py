"""Store a GPU's plan, weights and kernels as nodes. Reading builds only the classes below.

A node is a kind followed by items. An item is a JSON scalar, or `[n]` for an earlier node. A change
to the fields of these classes needs a new `container.VERSION`.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle_mlir.backends.gpu.code import FaultSite, Geometry, GpuCode, Variant
from paddle_mlir.core import dims, dtypes
from paddle_mlir.core.effects import HostFunction
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.parts import Part
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan import steps
from paddle_mlir.plan.bounds import Bounds
from paddle_mlir.plan.plan import Fetch, Journal, Plan
from paddle_mlir.plan.signature import Output, Signature
from paddle_mlir.runtime.host_functions import function_named
from paddle_mlir.runtime.interpreter import PlannedCode
from paddle_mlir.target.instructions import InstructionSet

_CLASSES: dict[str, type] = {
    f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}": kind
    for kind in (
        *(PlannedCode, FaultSite, InstructionSet, Plan, Signature, Output, Fetch, Journal),
        *(steps.Block, steps.Branch, steps.HostCall, steps.Copy, steps.Launch, steps.Loop),
        *(steps.Origin, steps.ReadSizes, steps.Segment, steps.Storage, steps.Value),
        *(Bounds, Condition, Guard, Part, TensorType, dims.Call, dims.Symbol),
        *(Geometry, GpuCode, Variant),
    )
}
_NAMES = {kind: name for name, kind in _CLASSES.items()}
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {"tuple": tuple, "list": list, "set": set}


def store(code: PlannedCode, source: str) -> tuple[list[list[Any]], list[bytes]]:
    """A message that starts with the name `source` is stored without it."""
    writer = _Writer(source)
    writer.item(code)
    return writer.nodes, writer.blocks


def restore(nodes: list[list[Any]], blocks: Sequence[bytes], source: str) -> Any:
    values: list[Any] = []
    for kind, *items in nodes:
        parts = [values[each[0]] if type(each) is list else each for each in items]
        values.append(f"{source}{parts[0]}" if kind == "at" else _build(kind, parts, blocks))
    return values[-1]


class _Writer:
    def __init__(self, source: str) -> None:
        self._source = source
        self.nodes: list[list[Any]] = []
        self.blocks: list[bytes] = []
        self._shared: dict[object, int] = {}

    def item(self, value: Any) -> Any:
        if type(value) is str and value.startswith(f"{self._source}:"):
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
                return ["bytes", self._block(value)]
            case np.dtype() if value.name in dtypes.STORABLE:
                return ["dtype", value.name]
            case np.ndarray():
                return ["array", self._block(value.tobytes()), value.dtype, *value.shape]
        if value is steps.pass_on:
            return ["pass_on"]
        if isinstance(value, HostFunction):
            return ["function", value.callee]
        raise UnsupportedError(f"{value!r:.80} cannot be stored")

    def _block(self, data: bytes) -> int:
        self.blocks.append(data)
        return len(self.blocks) - 1


def _build(kind: str, parts: list[Any], blocks: Sequence[bytes]) -> Any:
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](parts)
    if kind in _CLASSES:
        return _CLASSES[kind](*parts)
    match kind, parts:
        case "dict" | "expr", _:
            pairs = dict(zip(parts[::2], parts[1::2], strict=True))
            return pairs if kind == "dict" else dims.Expr(pairs)
        case "bytes", [number]:
            return blocks[number]
        case "dtype", [name] if name in dtypes.STORABLE:
            return dtypes.named(name)
        case "array", [number, np.dtype() as dtype, *shape]:
            return np.frombuffer(blocks[number], dtype).reshape(shape)
        case "pass_on", []:
            return steps.pass_on
        case "function", [name]:
            return function_named(name)
    raise ValueError(f"{kind!r:.40} is unknown")

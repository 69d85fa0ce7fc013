"""Turn initializers into steps that need few kernels.

Each initializer has shapes of its own, so a kernel for each would double the time to compile. So
each op is a step of its own. Views cost nothing, all copies share one native function, and other
common ops get kernels whose sizes are arguments.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import Array, is_computable
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.native import abi
from paddle_mlir.native.support.weights import CONSTANTS, SCRATCH, WEIGHTS
from paddle_mlir.plan.weights import Evaluator, Initializer, Parameter, Weight
from paddle_mlir.prims.clusters import POINTWISE
from paddle_mlir.prims.kernels import Equation, KernelFunction

# A result that depends on no parameter is computed while compiling, if it has so few bytes.
_MAX_FOLDED_BYTES = 1 << 16


@dataclass(eq=False)
class Memory:
    size: int
    base: int = SCRATCH
    offset: int = 0
    """Scratch memory gets its offset once all the steps that use it are known."""


@dataclass(frozen=True)
class View:
    """Elements in memory. The offset and the strides count bytes."""

    memory: Memory
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    item_size: int
    offset: int = 0

    @staticmethod
    def dense(memory: Memory, type: TensorType) -> "View":
        shape, item_size = type.static_shape, type.dtype.itemsize
        strides = tuple(item_size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return View(memory, shape, strides, item_size)

    @property
    def is_dense(self) -> bool:
        return [strides for _, strides in _merged_axes([self])] == [(self.item_size,)]


@dataclass(frozen=True)
class Step:
    function: KernelFunction | None
    """None for a copy from the first view to the second."""
    views: tuple[View, ...]
    """The operands, and then the result."""
    symbols: Mapping[str, int] = field(default_factory=dict)


def _merged_axes(views: Sequence[View]) -> list[tuple[int, tuple[int, ...]]]:
    """The size and the strides of each axis, with neighbours merged where all the views allow."""
    axes: list[tuple[int, tuple[int, ...]]] = []
    for axis, size in enumerate(views[0].shape):
        strides = tuple(each.strides[axis] for each in views)
        if axes and axes[-1][1] == tuple(size * each for each in strides):
            axes[-1] = axes[-1][0] * size, strides
        elif size != 1:
            axes.append((size, strides))
    return axes or [(1, tuple(each.item_size for each in views))]


def copy_axes(step: Step) -> list[tuple[int, ...]]:
    return [(size, *strides) for size, strides in _merged_axes(step.views)]


def _reindexed(view: View, reindex: prims.Reindex, shape: tuple[int, ...]) -> View | None:
    """None unless each index moves by fixed steps."""
    offset, strides = view.offset, [0] * len(shape)
    axes = {variable: axis for axis, variable in enumerate(dims.indices(shape))}
    for index, stride in zip(reindex.indices, view.strides, strict=True):
        for atoms, factor in dims.terms(index):
            if not atoms:
                offset += factor * stride
            elif len(atoms) == 1 and dims.from_atom(atoms[0]) in axes:
                strides[axes[dims.from_atom(atoms[0])]] += factor * stride
            else:
                return None
    return replace(view, shape=shape, strides=tuple(strides), offset=offset)


def _reshaped(view: View, shape: tuple[int, ...]) -> View | None:
    """None if an axis would span elements that are not evenly spaced."""
    axes, strides = iter(_merged_axes([view])), []
    left, stride = 1, 0
    for size in shape:
        if left == 1 and size != 1:
            left, (stride,) = next(axes)
        if left % size:
            return None
        left //= size
        strides.append(left * stride)
    return replace(view, shape=shape, strides=tuple(strides))


def _with_symbolic_sizes(op: Equation) -> tuple[KernelFunction, dict[str, int]]:
    """A kernel for one op, which others share if its sizes can be arguments."""
    primitive, shapes = op.primitive, [each.static_shape for each in op.operand_types]
    s0, s1, s2, s3 = map(dims.symbol, ("s0", "s1", "s2", "s3"))
    sizes: list[int] = []
    operands: list[dims.Shape] = [*shapes]
    result = op.type.shape
    if any(0 in shape for shape in shapes):
        pass
    elif isinstance(primitive, POINTWISE) and all(shape == result for shape in shapes):
        sizes, operands, result = [math.prod(shapes[0])], [(s0,)] * len(shapes), (s0,)
    elif type(primitive) is prims.Contract:
        *batch, depth, columns = shapes[1]
        sizes = [math.prod(batch), math.prod(shapes[0][len(batch) : -1]), depth, columns]
        operands, result = [(s0, s1, s2), (s0, s2, s3)], (s0, s1, s3)
    elif isinstance(primitive, prims.Reduce) and shapes[0]:
        flags = [(axis in primitive.axes, size) for axis, size in enumerate(shapes[0])]
        runs = [(flag, [size for _, size in run]) for flag, run in groupby(flags, lambda x: x[0])]
        sizes = [math.prod(run) for _, run in runs]
        operands = [tuple(dims.symbol(f"s{axis}") for axis in range(len(runs)))]
        axes = tuple(axis for axis, (is_reduced, _) in enumerate(runs) if is_reduced)
        primitive = prims.Reduce(primitive.combiner, axes)
        result = tuple(1 if axis in axes else size for axis, size in enumerate(operands[0]))
    types = [
        TensorType(shape, x.dtype) for shape, x in zip(operands, op.operand_types, strict=True)
    ]
    function = KernelFunction.of_one(primitive, types, TensorType(result, op.type.dtype), op.place)
    return function, {f"s{number}": size for number, size in enumerate(sizes)}


def _byte_count(type: TensorType) -> int:
    return math.prod(type.static_shape) * type.dtype.itemsize


def _aligned(size: int, alignment: int = abi.ALIGNMENT) -> int:
    return size + -size % alignment


class Initialization:
    """The steps that compute a model's weights, and the memory that they need."""

    def __init__(
        self,
        weights: Mapping[int, Weight],
        parameters: Mapping[str, Array],
        alignment: int = abi.ALIGNMENT,
    ) -> None:
        self._alignment = alignment
        self.steps: list[Step] = []
        self.parameters: dict[str, int] = {}
        """The number of each one that the steps read."""
        self.folded: set[str] = set()
        """The parameters whose values were read now, because no kernel can compute with them."""
        self.constants = bytearray()
        self.weight_bytes = self.scratch_bytes = 0
        self._evaluator = Evaluator(parameters)
        self._stored: dict[Weight, Memory] = {}
        self._constants: dict[bytes, Memory] = {}
        self.weights = {slot: self._store(weight) for slot, weight in weights.items()}

    def _store(self, weight: Weight) -> Memory:
        """Its place among the model's weights, which lie in the order that a run reads them."""
        if weight in self._stored:
            return self._stored[weight]
        operands = weight.operands if isinstance(weight, Initializer) else ()
        for operand in operands:
            if isinstance(operand, Initializer):
                self._store(operand)
        first, size = len(self.steps), _byte_count(weight.type)
        result = self._compute(weight)
        memory = result.memory
        if memory.base != SCRATCH or memory.size != size or not result.is_dense:
            memory = self._copied(result, weight.type).memory
        memory.base, memory.offset = WEIGHTS, self.weight_bytes
        self.weight_bytes += _aligned(size, self._alignment)
        self._place_scratch(self.steps[first:])
        return self._stored.setdefault(weight, memory)

    def _compute(self, weight: Weight) -> View:
        if isinstance(weight, Parameter):
            number = self.parameters.setdefault(weight.name, len(self.parameters))
            return View.dense(Memory(_byte_count(weight.type), number), weight.type)
        if weight in self._stored:
            return View.dense(self._stored[weight], weight.type)
        function = weight.function
        variables = [*function.arguments, *(op.result for op in function.ops)]
        is_small = not weight.parameters and _byte_count(weight.type) <= _MAX_FOLDED_BYTES
        if is_small or not all(is_computable(each.type.dtype) for each in variables):
            self.folded |= weight.parameters
            return self._constant(np.asarray(self._evaluator[weight]).tobytes(), weight.type)
        views = dict(zip(function.arguments, map(self._compute, weight.operands), strict=True))
        for op in function.ops:
            views[op.result] = self._apply(op, [views[each] for each in op.operands])
        return views[function.result]

    def _constant(self, data: bytes, type: TensorType) -> View:
        if data not in self._constants:
            self._constants[data] = Memory(len(data), CONSTANTS, len(self.constants))
            self.constants += data + bytes(-len(data) % 16)
        return View.dense(self._constants[data], type)

    def _apply(self, op: Equation, operands: list[View]) -> View:
        shape, result = op.type.static_shape, View.dense(Memory(_byte_count(op.type)), op.type)
        match op.primitive:
            case _ if 0 in shape:
                return result
            case prims.Constant(value=data):
                return self._constant(data, op.type)
            case prims.Materialize():
                return operands[0]
            case prims.Reshape():
                view = _reshaped(operands[0], shape)
                view = view or _reshaped(self._copied(operands[0], op.operand_types[0]), shape)
                assert view is not None
                return view
            case prims.Reindex() as reindex if view := _reindexed(operands[0], reindex, shape):
                return view
            case prims.Concatenate(axis):
                offset = 0
                for piece in operands:
                    self._copy(piece, replace(result, shape=piece.shape, offset=offset))
                    offset += piece.shape[axis] * result.strides[axis]
                return result
        # A parameter lies where its file has it, which may not be aligned as a kernel needs.
        dense = [
            view if view.is_dense and view.memory.base < 0 else self._copied(view, type)
            for view, type in zip(operands, op.operand_types, strict=True)
        ]
        function, symbols = _with_symbolic_sizes(op)
        self.steps.append(Step(function, (*dense, result), symbols))
        return result

    def _copied(self, view: View, type: TensorType) -> View:
        self._copy(view, result := View.dense(Memory(_byte_count(type)), type))
        return result

    def _copy(self, source: View, target: View) -> None:
        if 0 not in source.shape:
            self.steps.append(Step(None, (source, target)))

    def _place_scratch(self, steps: Sequence[Step]) -> None:
        """Each piece goes in the first gap between those that are still to be read."""
        last_uses = {
            view.memory: number for number, step in enumerate(steps) for view in step.views
        }
        living: list[Memory] = []
        for number, step in enumerate(steps):
            living = [each for each in living if last_uses[each] >= number]
            memory = step.views[-1].memory
            if memory.base != SCRATCH or memory in living:
                continue
            for other in sorted(living, key=lambda each: each.offset):
                if memory.offset + memory.size > other.offset:
                    memory.offset = _aligned(other.offset + other.size)
            living.append(memory)
            self.scratch_bytes = max(self.scratch_bytes, memory.offset + memory.size)

"""Primitives that move elements and compute nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import out_of_range
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.sources import tabulate
from paddle_mlir.prims.tracing import Tensor, bind, current_trace, known, require, unify

# Composing views can double their indices with each one. Past this length, they stay apart.
MAX_INDEX_LENGTH = 64

# No ordinary size comes near this, but the 2^31 - 1 that ends an open slice is past it.
_FAR = 1 << 30


class Movement(Primitive):
    keeps_elements = True

    def can_fold(self, is_symbolic: bool) -> bool:
        return True


@dataclass(frozen=True)
class Reindex(Movement):
    """`result[i0, i1, ...] = x[indices]`: a transpose, slice, broadcast, tile or flip."""

    shape: Shape
    indices: Index

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        require(len(self.indices) == x.rank, f"{x} takes {x.rank} indices")
        return TensorType(self.shape, x.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        (x,), shape = operands, result.static_shape
        if 0 in shape:
            return np.empty(shape, x.dtype)
        if (axes := self.permutation(x.shape)) is not None:
            return x.transpose(axes)  # Far faster on large weights than an index per element.
        picked = x[tuple(tabulate(index, shape) for index in self.indices)]
        return np.broadcast_to(np.asarray(picked, x.dtype), shape)

    def source_index(self, position: Index) -> Index:
        return tuple(dims.at(index, position) for index in self.indices)

    def axis_order(self, source: Shape) -> tuple[int, ...] | None:
        """For each axis of the source, the axis of the result that walks it, if they pair up."""
        variables = dims.indices(self.shape)
        walkers = [
            [axis for axis, variable in enumerate(variables) if dims.depends_on(index, variable)]
            for index in self.indices
        ]
        # Axes of size 1 have no variable, so they pair up in any way.
        spare = [[axis] for axis, size in enumerate(self.shape) if size == 1]
        order = [axis for axes in walkers for axis in axes or (spare.pop(0) if spare else [])]
        pairs_up = len(source) == len(order) and all(len(axes) < 2 for axes in walkers)
        return tuple(order) if pairs_up and sorted(order) == list(range(len(self.shape))) else None

    def permutation(self, source: Shape) -> tuple[int, ...] | None:
        """The argument of `transpose` that does the same, if there is one."""
        order, variables = self.axis_order(source), dims.indices(self.shape)
        if order is None or (source, self.indices) != (
            pick(self.shape, order),
            pick(variables, order),
        ):
            return None
        return inverse(order)


@dataclass(frozen=True)
class Reshape(Movement):
    """The same elements in the same order."""

    shape: Shape

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        result = TensorType(self.shape, x.dtype)
        require(Condition(x.size, "==", result.size), f"cannot reshape {x} to {list(self.shape)}")
        return result

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        return operands[0].reshape(result.static_shape)


@dataclass(frozen=True)
class Concatenate(Movement):
    """The operands, one after another along an axis."""

    axis: int

    def infer(self, *operands: TensorType) -> TensorType:
        require(bool(operands), "there is nothing to join")
        first, axis = operands[0], self.axis
        shape = replace(first.shape, axis, 0)
        for x in operands:
            message = f"cannot join {first} and {x} along axis {axis}"
            require(x.dtype == first.dtype and 0 <= axis < x.rank, message)
            shape = unify(shape, replace(x.shape, axis, 0), message)
        return TensorType(replace(shape, axis, sum(x.shape[axis] for x in operands)), first.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        is_symbolic = any(x.dtype == object for x in operands)
        return np.concatenate(operands, self.axis, dtype=object if is_symbolic else None)


@dataclass(frozen=True)
class Gather(Primitive):
    """NumPy's `take`. An index outside the axis, or a negative one, is an error."""

    axis: int

    def infer(self, *operands: TensorType) -> TensorType:
        (x, ids), axis = operands, self.axis
        require(0 <= axis < x.rank, f"axis {axis} is out of range for {x}")
        require(ids.dtype.kind == "i", f"indices must be integers, not {ids.dtype}")
        has_rows = Condition(x.shape[axis], ">=", dims.minimum(1, ids.size))
        require(has_rows, f"cannot index the empty axis {axis} of {x}")
        return TensorType((*x.shape[:axis], *ids.shape, *x.shape[axis + 1 :]), x.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        x, ids = operands
        check_indices(ids, x.shape[self.axis])
        return np.asarray(np.take(x, ids, self.axis))


def check_indices(ids: Array, size: int) -> None:
    if (outside := ids[(ids < 0) | (ids >= size)]).size:
        raise out_of_range(int(outside[0]), size)


@dataclass(frozen=True)
class Materialize(Movement):
    """The identity, but its result is stored as it stands: no rewrite looks through it."""

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        return x

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        return operands[0]

    def can_fold(self, is_symbolic: bool) -> bool:
        return False


def replace(items: Shape, axis: int, item: Dim) -> Shape:
    return (*items[:axis], item, *items[axis + 1 :])


def pick(items: Sequence[Any], axes: Sequence[int]) -> tuple[Any, ...]:
    return tuple(items[axis] for axis in axes)


def inverse(permutation: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(permutation)), key=permutation.__getitem__))


def reindex(x: Tensor, shape: Sequence[Dim], source: Callable[..., Sequence[Dim]]) -> Tensor:
    """`source` takes a position in the result, an argument per axis, to its position in `x`."""
    shape = tuple(shape)
    indices = zip(source(*dims.indices(shape)), x.shape, strict=True)
    return bind(Reindex(shape, tuple(0 if size == 1 else index for index, size in indices)), x)


def reshape(x: Tensor, shape: Sequence[Dim]) -> Tensor:
    return bind(Reshape(tuple(shape)), x)


def transpose(x: Tensor, axes: Sequence[int]) -> Tensor:
    return reindex(x, pick(x.shape, axes), lambda *position: pick(position, inverse(axes)))


def take_range(x: Tensor, axis: int, start: Dim, count: Dim, step: int = 1) -> Tensor:
    """`count` elements along an axis, which must be inside it. With none, any start will do."""
    shape = replace(x.shape, axis, count)
    return reindex(x, shape, lambda *at: replace(at, axis, start + step * at[axis]))


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    result = []
    for sizes in columns:
        size: Dim = 1
        for other in sizes:
            message = f"shapes {' and '.join(str(list(s)) for s in shapes)} do not broadcast"
            if _are_alike(size, other):
                require(Condition(size, "==", other), message)
                continue
            require(Condition((size - other) * _step(size) * _step(other), "==", 0), message)
            size = dims.broadcast(size, other)
        result.append(size)
    return tuple(result)


def _step(size: Dim) -> Dim:
    """How far a broadcast moves along an axis: not at all if the size turns out to be 1."""
    return dims.minimum(size - 1, 1)


def _are_alike(a: Dim, b: Dim) -> bool:
    """Whether two sizes are equal, at least while they are under 2^30.

    Neither is then broadcast to the other, so `x[1:] - x[:-1]` reads whole vectors of both.
    """
    if isinstance(a, int) or isinstance(b, int) or a.symbols != b.symbols:
        return a == b
    facts = current_trace().facts
    return a == b or facts.simplify(_uncapped(a)) == facts.simplify(_uncapped(b))


def _uncapped(size: Dim) -> Dim:
    """Without the bounds that are too far away to matter: min(n, 2147483647) becomes n."""

    def choosing(choose: Callable[..., Dim], function: str) -> Callable[[Dim, Dim], Dim]:
        def apply(a: Dim, b: Dim) -> Dim:
            if abs(dims.constant_term(a - b)) > _FAR:
                return choose(a, b, key=dims.constant_term)
            return dims.FUNCTIONS[function](a, b)

        return apply

    return dims.reapply(size, {"min": choosing(min, "min"), "max": choosing(max, "max")})


def broadcast_to(x: Tensor, shape: Shape) -> Tensor:
    """Broadcast to a shape that `broadcast_shapes` gave, or that is checked in another way."""
    if x.shape == shape:
        return x
    added = len(shape) - x.rank
    pairs = zip(x.shape, shape[added:], strict=True)
    steps = [1 if _are_alike(old, new) else _step(old) for old, new in pairs]
    return reindex(
        x, shape, lambda *at: [i * step for i, step in zip(at[added:], steps, strict=True)]
    )


def concatenate(pieces: Sequence[Tensor], axis: int) -> Tensor:
    return pieces[0] if len(pieces) == 1 else bind(Concatenate(axis), *pieces)


def pad(x: Tensor, axis: int, before: Dim, after: Dim, value: float = 0) -> Tensor:
    def margin(width: Dim) -> list[Tensor]:
        shape = replace(x.shape, axis, width)
        return [] if width == 0 else [broadcast_to(known(value, x.dtype), shape)]

    return concatenate([*margin(before), x, *margin(after)], axis)


def cut_or_pad(x: Tensor, axis: int, start: Dim, count: Dim) -> Tensor:
    """`count` elements along an axis. Those that lie outside it are 0."""
    before, after = dims.maximum(-start, 0), dims.maximum(start + count - x.shape[axis], 0)
    return take_range(pad(x, axis, before, after), axis, start + before, count)


def zeros(shape: Shape, dtype: DType) -> Tensor:
    return broadcast_to(known(0, dtype), shape)


def gather(x: Tensor, ids: Tensor, axis: int) -> Tensor:
    return bind(Gather(axis), x, ids)


def materialize(x: Tensor) -> Tensor:
    return bind(Materialize(), x)

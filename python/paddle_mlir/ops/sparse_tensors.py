"""Sparse values while tracing: a few dense tensors, with one item for each stored entry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self, TypeVar

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64, DType
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims import Tensor, require


@dataclass(frozen=True, eq=False)
class Sparse:
    """Entries, each with a place on the leading axes and a value that fills the other axes."""

    title: ClassVar[str] = "a sparse tensor"

    shape: Shape
    coordinates: tuple[Tensor, ...]
    """An int64 vector for each leading axis."""
    values: Tensor
    is_coalesced: bool
    """Whether the places are known to be distinct and in row-major order."""
    index_dtype: DType = INT64

    @property
    def type(self) -> TensorType:
        return TensorType(self.shape, self.values.dtype)

    @property
    def count(self) -> Dim:
        return self.values.shape[0]

    @property
    def depth(self) -> int:
        return len(self.coordinates)

    @property
    def indices(self) -> Tensor:
        return prims.concatenate([prims.reshape(x, (1, self.count)) for x in self.coordinates], 0)

    def offsets(self, axes: Sequence[int] | None = None) -> Tensor:
        """The row-major position of each entry among these axes; by default, the leading ones."""
        axes = range(self.depth) if axes is None else axes
        places = dims.product(tuple(self.shape[axis] for axis in axes))
        require(
            Condition(2**63 - 1, ">=", places), f"{self.type} has more places than int64 can count"
        )
        total = zeros((self.count,), INT64)
        for axis in axes:
            total = total * self.shape[axis] + self.coordinates[axis]
        return total

    def holding(self, values: Tensor) -> Self:
        return replace(self, values=values)

    def coalesced(self) -> Self:
        """In order, with the entries of each place summed. Counting them ends a segment."""
        if self.is_coalesced:
            return self
        places = distinct(self, numbers := ranks(self.offsets()))
        return places.holding(totals(self.values, numbers, places.count))


class Coo(Sparse):
    title = "a COO tensor"


class Csr(Sparse):
    """Always coalesced. It keeps the row of each entry, which a scatter needs, not offsets."""

    title = "a CSR tensor"


class SelectedRows(Sparse):
    """Rows of a table. One that is listed many times holds their sum."""

    title = "SelectedRows"

    @property
    def rows(self) -> Tensor:
        return self.coordinates[0]

    def checked(self) -> Self:
        """For a user that does not gather or scatter the rows, which would check them."""
        return replace(self, coordinates=(inside(self.rows, self.shape[0], 0),))


Format = TypeVar("Format", bound=Sparse)


def zeros(shape: Shape, dtype: DType) -> Tensor:
    return prims.broadcast_to(prims.known(0, dtype), shape)


def inside(index: Tensor, size: Dim, axis: int) -> Tensor:
    """Coordinates are checked as they come in. Once flattened, a bad one may look good."""
    require(index.dtype.kind == "i", f"indices must be integers, not {index.dtype}")
    index = prims.convert(index, INT64)
    is_inside = prims.minimum(index >= 0, index < size)
    return prims.check(index, is_inside, f"an index is out of range for axis {axis}")


def coordinates_in(indices: Tensor, shape: Shape) -> tuple[Tensor, ...]:
    """The rows of a matrix that has a column for each entry."""
    depth, count = indices.shape
    assert isinstance(depth, int)
    rows = (prims.reshape(prims.take_range(indices, 0, axis, 1), (count,)) for axis in range(depth))
    return tuple(inside(row, shape[axis], axis) for axis, row in enumerate(rows))


def joined(parts: Sequence[Format]) -> Format:
    """All the entries of tensors of one type."""
    first = parts[0]
    for x in parts:
        message = f"{first.type} and {x.type} must have one shape, dtype and number of sparse axes"
        require((x.depth, x.type.dtype) == (first.depth, first.type.dtype), message)
        prims.unify(first.shape, x.shape, message)
    columns = zip(*((x.values, *x.coordinates) for x in parts), strict=True)
    values, *coordinates = (prims.concatenate(each, 0) for each in columns)
    return replace(first, coordinates=tuple(coordinates), values=values, is_coalesced=False)


def ranks(keys: Tensor, is_sorted: bool = False) -> Tensor:
    """For each key of a vector, the number of distinct keys below it."""
    (count,) = keys.shape
    if not is_sorted:
        order = prims.argsort(keys, 0, count, descending=False)
        ordered = ranks(prims.gather(keys, order, 0), is_sorted=True)
        return prims.scatter("replace", zeros((count,), INT64), order, ordered, 0)
    before = prims.reindex(keys, (count,), lambda at: [dims.maximum(at - 1, 0)])
    return prims.scan("add", prims.convert(before < keys, INT64), 0)


def totals(values: Tensor, numbers: Tensor, count: Dim) -> Tensor:
    """For each number below `count`, the sum of the values that have it."""
    return prims.scatter("add", zeros((count, *values.shape[1:]), values.dtype), numbers, values, 0)


def distinct(x: Format, numbers: Tensor) -> Format:
    """The places of `x`, each once and holding zero, given their `ranks`."""
    last = prims.maximum(prims.reduce("maximum", numbers, (0,)), -1)
    (count,) = prims.read_sizes(last + 1, "the count is negative")
    put = partial(prims.scatter, "replace", zeros((count,), INT64), numbers, axis=0)
    values = zeros((count, *x.values.shape[1:]), x.values.dtype)
    return replace(x, coordinates=tuple(map(put, x.coordinates)), values=values, is_coalesced=True)

"""Ops that make tensors of indices, or masks from lengths."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import INT64, DType
from paddle_mlir.ops.arguments import defined
from paddle_mlir.ops.arithmetic import as_scalar, logical_and
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


def _count(size: dims.Dim, dtype: DType = INT64) -> Tensor:
    return prims.iota((size,), dims.indices((size,))[0], dtype)


def _cells_below(rows: int, columns: int, offset: int) -> int:
    """How many cells of a matrix have a column below their row plus `offset`."""

    def staircase(steps: int) -> int:
        rising = min(max(steps, 0), columns)
        return rising * (rising - 1) // 2 + max(steps - columns, 0) * columns

    return staircase(rows + offset) - staircase(offset)


def _cells(rows: Tensor, starts: Tensor, ends: Tensor, total: int, dtype: DType) -> Tensor:
    """The coordinates of `total` cells. Each row has one or more, from a start up to an end."""
    if total == 0:
        return prims.zeros((2, 0), dtype)
    lengths = ends - starts
    firsts = prims.scan("add", lengths, 0) - lengths
    ones = prims.broadcast_to(prims.known(1, INT64), rows.shape)
    is_first = prims.scatter("add", prims.zeros((total,), INT64), firsts, ones, 0)
    owner = prims.scan("add", is_first, 0) - 1
    row, column = (
        prims.gather(rows, owner, 0),
        _count(total) + prims.gather(starts - firsts, owner, 0),
    )
    both = [prims.reshape(each, (1, total)) for each in (row, column)]
    return prims.convert(prims.concatenate(both, 0), dtype)


@op
def tril_indices(*, rows: int, cols: int, offset: int, dtype: DType | None) -> Tensor:
    require(min(rows, cols) >= 0, f"a matrix cannot have the shape [{rows}, {cols}]")
    skipped = min(max(-offset, 0), rows)
    row = _count(rows - skipped) + skipped
    ends, total = prims.minimum(row + (offset + 1), cols), _cells_below(rows, cols, offset + 1)
    return _cells(row, prims.zeros(row.shape, INT64), ends, total, defined(dtype))


@op
def triu_indices(*, row: int, col: int, offset: int, dtype: DType | None) -> Tensor:
    require(min(row, col) >= 0, f"a matrix cannot have the shape [{row}, {col}]")
    rows = _count(min(max(col - offset, 0), row))
    starts, total = prims.maximum(rows + offset, 0), row * col - _cells_below(row, col, offset)
    return _cells(rows, starts, prims.known(col, INT64), total, defined(dtype))


@op(stops_gradient=True)
def sequence_mask(x: Tensor, max_len: Tensor, *, out_dtype: DType | None) -> Tensor:
    """A negative `max_len` stands for the longest length."""
    width = as_scalar(max_len, INT64)
    if width.known is None or not dims.is_nonnegative(width.known.item()):
        longest = prims.reduce("maximum", prims.convert(x, INT64), range(x.rank))
        width = prims.select(width < 0, prims.maximum(prims.reshape(longest, ()), 0), width)
    (size,) = prims.read_sizes(width, "a length is negative")
    mask = _count(size, x.dtype) < prims.reshape(x, (*x.shape, 1))
    return prims.convert(mask, defined(out_dtype))


@op
def shard_index(
    input: Tensor, *, index_num: int, nshards: int, shard_id: int, ignore_value: int
) -> Tensor:
    require(index_num > 0, f"index_num must be positive, not {index_num}")
    require(0 <= shard_id < nshards, f"there is no shard {shard_id} among {nshards}")
    is_index = logical_and(input >= 0, input < index_num)
    ids = prims.check(input, is_index, f"an index is not from 0 to {index_num - 1}")
    size = -(-index_num // nshards)
    shard = prims.apply("floor_divide", ids, size)
    return prims.select(prims.equal(shard, shard_id), ids - shard * size, ignore_value)

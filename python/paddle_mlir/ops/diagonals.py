"""Ops that read or write a diagonal of two axes."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import normalize_axis
from paddle_mlir.ops.manipulation import drop_axes, flat
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


def _two_axes(rank: int, first: int, second: int) -> tuple[int, int, list[int]]:
    """The axes of the rows and of the columns, and all the others."""
    require(rank >= 2, "a diagonal needs two axes")
    first, second = normalize_axis(first, rank), normalize_axis(second, rank)
    require(first != second, f"both axes of the diagonal are {first}")
    return first, second, [axis for axis in range(rank) if axis not in (first, second)]


def _length(rows: Dim, columns: Dim, offset: int) -> Dim:
    return dims.maximum(dims.minimum(rows - max(-offset, 0), columns - max(offset, 0)), 0)


@op
def diagonal(x: Tensor, *, offset: int, axis1: int, axis2: int) -> Tensor:
    row, column, others = _two_axes(x.rank, axis1, axis2)
    x = prims.transpose(x, [*others, row, column])
    down, across = max(-offset, 0), max(offset, 0)
    shape = (*x.shape[:-2], _length(x.shape[-2], x.shape[-1], offset))
    return prims.reindex(x, shape, lambda *at: (*at[:-1], at[-1] + down, at[-1] + across))


@op
def trace(x: Tensor, *, offset: int, axis1: int, axis2: int) -> Tensor:
    elements = diagonal(x, offset=offset, axis1=axis1, axis2=axis2)
    last = (elements.rank - 1,)
    return drop_axes(prims.reduce("add", elements, last), last)


def _with_diagonal(x: Tensor, elements: Tensor, offset: int, first: int, second: int) -> Tensor:
    """`elements` has the shape that `diagonal` gives."""
    row, column, others = _two_axes(x.rank, first, second)
    # With the padding there is an element for each row, and it is broadcast along that row.
    before = dims.minimum(max(-offset, 0), x.shape[row])
    after = x.shape[row] - before - elements.shape[-1]
    by_row = prims.pad(elements, elements.rank - 1, before, after)
    spread = prims.reindex(by_row, x.shape, lambda *at: [at[axis] for axis in (*others, row)])
    at = dims.indices(x.shape)
    return prims.select(prims.equal(prims.iota(x.shape, at[column] - at[row]), offset), spread, x)


@op
def diag_embed(input: Tensor, *, offset: int, dim1: int, dim2: int) -> Tensor:
    require(input.rank > 0, "a scalar has no axis to put on a diagonal")
    row, column, _ = _two_axes(input.rank + 1, dim1, dim2)
    *shape, length = input.shape
    for axis in sorted((row, column)):
        shape.insert(axis, length + abs(offset))
    return _with_diagonal(prims.zeros(tuple(shape), input.dtype), input, offset, row, column)


@op
def diag(x: Tensor, *, offset: int, padding_value: float) -> Tensor:
    require(x.rank <= 2, f"{x.type} is neither a vector nor a matrix")
    if x.rank == 2:
        return diagonal(x, offset=offset, axis1=0, axis2=1)
    size = x.type.size + abs(offset)
    padding = prims.broadcast_to(prims.known(padding_value, x.dtype), (size, size))
    return _with_diagonal(padding, flat(x), offset, 0, 1)


@op
def fill_diagonal_tensor(x: Tensor, y: Tensor, *, offset: int, dim1: int, dim2: int) -> Tensor:
    shape = diagonal(x, offset=offset, axis1=dim1, axis2=dim2).shape
    message = f"{y.type} does not fill a diagonal of the shape {list(shape)}"
    require(Condition(y.type.size, "==", dims.product(shape)), message)
    return _with_diagonal(x, prims.reshape(y, shape), offset, dim1, dim2)


@op
def fill_diagonal_tensor_grad(out_grad: Tensor, *, offset: int, dim1: int, dim2: int) -> Tensor:
    shape = diagonal(out_grad, offset=offset, axis1=dim1, axis2=dim2).shape
    return _with_diagonal(out_grad, prims.zeros(shape, out_grad.dtype), offset, dim1, dim2)


@op(has_constant_derivative=True)
def fill_diagonal(x: Tensor, *, value: float, offset: int, wrap: bool) -> Tensor:
    """The diagonal of all the axes, moved along the last. With `wrap`, it goes on down a matrix."""
    require(x.rank >= 2, "a diagonal needs two axes")
    width, at = x.shape[1], dims.indices(x.shape)
    if x.rank > 2:
        prims.unify(x.shape, (width,) * x.rank, f"the axes of {x.type} must have one size")
    # In the flat tensor, the diagonal is each element at a multiple of this step.
    step = dims.ravel((1,) * x.rank, x.shape)
    unmoved = prims.iota(x.shape, dims.ravel(at, x.shape) - offset)
    is_filled = prims.equal(prims.apply("floor_divide", unmoved, step) * step, unmoved)
    column = prims.iota(x.shape, at[-1] - offset)
    is_filled = prims.minimum(is_filled, prims.minimum(column >= 0, column < width))
    if not wrap:
        is_filled = prims.minimum(is_filled, unmoved < prims.scalar(width * width, INT64))
    return prims.select(is_filled, value, x)

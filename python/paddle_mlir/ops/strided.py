"""Ops that address a tensor's memory by strides, which Paddle's eager indexing turns into."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.ops.arguments import Ints, checked_shape
from paddle_mlir.ops.indexing import checked_index
from paddle_mlir.ops.manipulation import expand, flat
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require


def _in_elements(x: Tensor, distance: int) -> int:
    count, rest = divmod(distance, x.dtype.itemsize)
    require(rest == 0, f"{distance} bytes are not a whole number of elements of {x.dtype}")
    return count


def _view_offsets(x: Tensor, shape: Shape, strides: Ints, start: int) -> Tensor:
    """Where in the flat tensor each element of a view lies. Only `start` is in bytes."""
    require(len(shape) == len(strides), "there must be a stride for each axis")
    steps = zip(dims.indices(checked_shape(shape)), strides, strict=True)
    return prims.iota(shape, _in_elements(x, start) + sum(at * stride for at, stride in steps))


@op_named("set")
def set_view(x: Tensor, source: Tensor, *, dims: Ints, stride: Ints, offset: int) -> Tensor:
    return prims.gather(flat(source), _view_offsets(source, dims, stride, offset), 0)


def _indexed_offsets(
    x: Tensor, view: Tensor, indices: list[Tensor], index_dims: Ints, byte_strides: Ints
) -> Tensor:
    """Move the offsets of a view along the axes that the indices pick from.

    `index_dims` has the size of each such axis, then -1, and then the shape of the indices.
    """
    count = len(indices)
    is_laid_out = index_dims[count : count + 1] == (-1,) and len(byte_strides) >= count
    require(is_laid_out, f"index_dims and the strides do not suit {count} indices")
    ended = (*index_dims[count + 1 :], -1)
    shape = ended[: ended.index(-1)]
    offsets = view
    for axis, index in enumerate(indices):
        require(index.dtype == INT64, f"the indices must be int64, not {index.dtype}")
        places = checked_index(prims.reshape(index, shape), index_dims[axis], axis)
        offsets = offsets + expand(places, view.shape) * _in_elements(x, byte_strides[axis])
    return offsets


@op
def index_elementwise_get(
    x: Tensor,
    index: list[Tensor],
    *,
    input_dims: Ints,
    input_strides: Ints,
    index_dims: Ints,
    index_stride: Ints,
    slice_offset: int,
) -> Tensor:
    view = _view_offsets(x, input_dims, input_strides, slice_offset)
    return prims.gather(flat(x), _indexed_offsets(x, view, index, index_dims, index_stride), 0)


@op
def index_elementwise_put_with_tensor(
    x: Tensor,
    index: list[Tensor],
    value: Tensor,
    *,
    input_dims: Ints,
    input_strides: Ints,
    index_dims: Ints,
    index_strides: Ints,
    slice_offset: int,
) -> Tensor:
    view = _view_offsets(x, input_dims, input_strides, slice_offset)
    offsets = _indexed_offsets(x, view, index, index_dims, index_strides)
    updates = expand(value, offsets.shape)
    return prims.reshape(prims.scatter("replace", flat(x), offsets, updates, 0), x.shape)


@op
def index_elementwise_put(
    x: Tensor,
    index: list[Tensor],
    *,
    value: float,
    input_dims: Ints,
    input_strides: Ints,
    index_dims: Ints,
    index_strides: Ints,
    slice_offset: int,
) -> Tensor:
    return index_elementwise_put_with_tensor(
        x,
        index,
        prims.known(value, x.dtype),
        input_dims=input_dims,
        input_strides=input_strides,
        index_dims=index_dims,
        index_strides=index_strides,
        slice_offset=slice_offset,
    )


@op
def index_elementwise_put_grad(
    x: Tensor,
    index: list[Tensor],
    out_grad: Tensor,
    *,
    input_dims: Ints,
    input_strides: Ints,
    index_dims: Ints,
    index_strides: Ints,
    slice_offset: int,
) -> Tensor:
    return index_elementwise_put(
        out_grad,
        index,
        value=0,
        input_dims=input_dims,
        input_strides=input_strides,
        index_dims=index_dims,
        index_strides=index_strides,
        slice_offset=slice_offset,
    )

"""Ops that pick some elements, so that the size of their result depends on data."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import BOOL, INT32, INT64, Array, DType
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import Ints, defined, normalize_axis
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.prims import Tensor, require


def _flat(x: Tensor) -> Tensor:
    return prims.reshape(x, (x.type.size,))


def _compress(values: Tensor, mask: Tensor) -> Tensor:
    """The elements of a vector where a mask holds, in their order."""
    flags = prims.convert(mask, INT64)
    (count,) = prims.read_sizes(prims.reduce("add", flags, (0,)), "the count is negative")
    # Those that are not wanted all land on an extra place at the front.
    places = prims.scan("add", flags, 0) * flags
    room = prims.broadcast_to(prims.known(0, values.dtype), (count + 1,))
    return prims.take_range(prims.scatter("replace", room, places, values, 0), 0, 1, count)


@op
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    require(mask.dtype == BOOL, f"the mask must be bool, not {mask.dtype}")
    shape = prims.broadcast_shapes(x.shape, mask.shape)
    return _compress(*(_flat(prims.broadcast_to(each, shape)) for each in (x, mask)))


@op
def nonzero(condition: Tensor) -> Tensor:
    require(condition.rank > 0, "a scalar has no coordinates")
    mask = _flat(prims.convert(condition, BOOL))
    offsets = _compress(prims.iota(mask.shape, dims.indices(mask.shape)[0]), mask)
    rest = prims.reshape(offsets, (*offsets.shape, 1))
    columns: list[Tensor] = []
    for size in reversed(condition.shape[1:]):
        outer = prims.apply("floor_divide", rest, dims.maximum(size, 1))
        rest, columns = outer, [rest - outer * size, *columns]
    return prims.concatenate([rest, *columns], 1)


@opaque
def unique(x: Tensor, *, axis: Ints, dtype: DType | None) -> tuple[Tensor, ...]:
    # Paddle's kernel sorts whatever `is_sorted` says.
    require(defined(dtype) in (INT32, INT64), f"the indices must be int32 or int64, not {dtype}")
    require(not axis or x.rank > 0, "a scalar has no axis")
    x, along = (x, normalize_axis(axis[0], x.rank)) if axis else (_flat(x), 0)
    count = prims.unknown_size()
    types = [TensorType((size,), INT64) for size in (count, x.shape[along], count)]
    # Where each value first occurs, which value each element is, and how often each occurs.
    found = prims.call(_find_unique, [prims.widened(x)], types, axis=along)
    return prims.gather(x, found[0], along), *(prims.convert(n, defined(dtype)) for n in found)


@prims.host_function("find_unique")
def _find_unique(x: Array, *, axis: int) -> tuple[Array, ...]:
    _, firsts, inverse, counts = np.unique(
        x, True, True, True, axis if x.ndim > 1 else None, equal_nan=False
    )
    return firsts, inverse.ravel(), counts

"""The derivative of a reindex: each element's gradient goes back to where it was read from."""

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.prims.movement import (
    Reindex,
    pad,
    pick,
    replace,
    reshape,
    take_range,
    transpose,
    zeros,
)
from paddle_mlir.prims.reduction import reduce, scatter
from paddle_mlir.prims.sources import iota
from paddle_mlir.prims.tracing import Tensor


def reindex_derivative(view: Reindex, grad: Tensor, source: Shape) -> Tensor | None:
    """A scatter can undo any view. The usual ones are undone an axis at a time, which is faster."""
    if 0 in view.shape:
        return None
    variables = dims.indices(view.shape)
    walkers = [
        [axis for axis, variable in enumerate(variables) if dims.depends_on(index, variable)]
        for index in view.indices
    ]
    used = [axis for axes in walkers for axis in axes]
    if len(set(used)) < len(used):
        offsets = iota(view.shape, dims.ravel(view.indices, source))
        flat = scatter("add", zeros((dims.product(source),), grad.dtype), offsets, grad, 0)
        return reshape(flat, source)
    unused = [axis for axis in range(grad.rank) if axis not in used]
    grad = transpose(reduce("add", grad, unused), [*used, *unused])
    groups = [pick(view.shape, axes) for axes in walkers]
    grad = reshape(grad, list(map(dims.product, groups)))
    for axis, (axes, group) in enumerate(zip(walkers, groups, strict=True)):
        # The axes that walk this one are now a single axis.
        (step,) = dims.indices((grad.shape[axis],))
        at = dict(zip(axes, dims.unravel(step, group), strict=True))
        index = dims.at(view.indices[axis], tuple(at.get(n, 0) for n in range(len(view.shape))))
        grad = _along(grad, axis, index, source[axis])
    return grad


def _along(grad: Tensor, axis: int, index: Dim, size: Dim) -> Tensor:
    """Undo `x[index]` along an axis of this size. The index is a formula in `i0`."""
    count = grad.shape[axis]
    (step,), first = dims.indices((count,)), dims.at(index, (0,))

    def summed(split: Shape, which: int) -> Tensor:
        parts = reshape(grad, (*grad.shape[:axis], *split, *grad.shape[axis + 1 :]))
        return reshape(reduce("add", parts, [axis + which]), replace(grad.shape, axis, size))

    # An empty range may start outside the axis.
    if index == first + step:
        first = dims.minimum(first, size - count)
        return pad(grad, axis, first, size - first - count)
    if index == first - step:
        first = dims.maximum(first, count - 1)
        flipped = take_range(grad, axis, count - 1, count, step=-1)
        return pad(flipped, axis, first + 1 - count, size - first - 1)
    if index == step * dims.minimum(size - 1, 1) and not isinstance(size, int):
        # A broadcast of a dynamic size, which is either 1 or the count.
        return summed((count - size + 1, size), 0)
    if (copies := count // size) * size == count:
        if index == step % size:
            return summed((copies, size), 0)
        if index == step // copies:
            return summed((size, copies), 1)
    start = zeros(replace(grad.shape, axis, size), grad.dtype)
    return scatter("add", start, iota((count,), index), grad, axis)

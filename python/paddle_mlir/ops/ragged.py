"""Runs of items whose lengths come from data, laid end to end."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.prims import Tensor, require


def arange(count: Dim) -> Tensor:
    return prims.iota((count,), dims.indices((count,))[0])


def owners(counts: Tensor, total: Dim) -> Tensor:
    """For each of `total` items, the number of its run, if runs of these lengths lie end to end."""
    zeros, ones = (
        prims.broadcast_to(prims.known(value, INT64), shape)
        for value, shape in enumerate([(total + 1,), counts.shape])
    )
    ends = prims.scatter("add", zeros, prims.scan("add", counts, 0), ones, 0)
    return prims.scan("add", prims.take_range(ends, 0, 0, total), 0)


def grid_cells(heights: Tensor, widths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """List the cells of grids of these sizes: the grid, the row and the column of each."""
    areas = heights * widths
    (total,) = prims.read_sizes(prims.reduce("add", areas, (0,)), "there are too many cells")
    grid = owners(areas, total)
    number = arange(total) - prims.gather(prims.scan("add", areas, 0) - areas, grid, 0)
    width = prims.gather(widths, grid, 0)
    row = prims.apply("floor_divide", number, width)
    return grid, row, number - row * width


def images_of(boxes_num: Tensor | None, boxes: Dim, batch: Dim) -> Tensor:
    """The image that each box belongs to. Without counts, there must be just one."""
    if boxes_num is None:
        require(Condition(batch, "==", 1), "give boxes_num, as there is more than one image")
        return prims.zeros((boxes,), INT64)
    prims.unify(boxes_num.shape, (batch,), f"{boxes_num.type} is not a count for each image")
    counts = prims.convert(boxes_num, INT64)
    adds_up = prims.minimum(counts >= 0, prims.equal(prims.reduce("add", counts, (0,)), boxes))
    return owners(prims.check(counts, adds_up, "boxes_num does not count the boxes"), boxes)

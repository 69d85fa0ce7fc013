"""Ops that add a margin around a tensor."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, one_of
from paddle_mlir.ops.arithmetic import as_scalar
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.movement import replace


def _padded(x: Tensor, axis: int, before: Dim, after: Dim, mode: str, value: Tensor) -> Tensor:
    """A negative padding crops, once the other side has its margin."""
    size = before + x.shape[axis] + after
    require(Condition(size, ">=", 0), f"the paddings {before} and {after} crop more than there is")
    grown = _grown(x, axis, dims.maximum(before, 0), dims.maximum(after, 0), mode, value)
    return prims.take_range(grown, axis, dims.maximum(-before, 0), size)


def _grown(x: Tensor, axis: int, before: Dim, after: Dim, mode: str, value: Tensor) -> Tensor:
    size = x.shape[axis]
    for width in (before, after):
        room = {"constant": width, "reflect": dims.maximum(size - 1, 0)}.get(mode, width * size)
        require(
            Condition(room, ">=", width), f"a padding of {width} does not suit a size of {size}"
        )

    def margin(width: Dim, is_before: bool) -> Tensor:
        match mode:
            case "constant":
                return prims.broadcast_to(value, replace(x.shape, axis, width))
            case "replicate":
                return prims.take_range(x, axis, 0 if is_before else size - 1, width, step=0)
            case "reflect":
                return prims.take_range(x, axis, width if is_before else size - 2, width, step=-1)
        period, start = dims.maximum(size, 1), width * (size - 1) if is_before else 0
        shape = replace(x.shape, axis, width)
        return prims.reindex(x, shape, lambda *at: replace(at, axis, (start + at[axis]) % period))

    pieces = [x]
    if before != 0:
        pieces.insert(0, margin(before, is_before=True))
    if after != 0:
        pieces.append(margin(after, is_before=False))
    return prims.concatenate(pieces, axis)


@op
def pad(x: Tensor, pad_value: Tensor, *, paddings: Ints) -> Tensor:
    require(len(paddings) == 2 * x.rank, f"{x.type} takes {2 * x.rank} paddings")
    for axis in range(x.rank):
        x = _padded(
            x,
            axis,
            paddings[2 * axis],
            paddings[2 * axis + 1],
            "constant",
            as_scalar(pad_value, x.dtype),
        )
    return x


@op
def pad3d(x: Tensor, paddings: Shape, *, mode: str, pad_value: float, data_format: str) -> Tensor:
    require(x.rank == 5 and len(paddings) == 6, "it takes five axes and six paddings")
    one_of("mode", mode, "constant", "reflect", "replicate", "circular")
    width = 4 if one_of("data_format", data_format, "NCDHW", "NDHWC") == "NCDHW" else 3
    if 0 in x.shape:
        mode = "constant"  # There is nothing to copy, and Paddle fills the result in any mode.
    # The paddings start with the width's.
    for number, (before, after) in enumerate(zip(paddings[::2], paddings[1::2], strict=True)):
        x = _padded(x, width - number, before, after, mode, prims.known(pad_value, x.dtype))
    return x

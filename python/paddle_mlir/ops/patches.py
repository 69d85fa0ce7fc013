"""Cutting images and signals into overlapping pieces, and adding such pieces back together."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import INT64, is_float
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops import fourier
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.images import per_axis, room_for_one_window, to_channels_last
from paddle_mlir.ops.ragged import grid_cells
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.patches import patches
from paddle_mlir.prims.windows import spans, window_count


def _margins(
    space: Shape, window: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> tuple[Shape, Shape]:
    """These ops list the paddings as top, left, bottom and right."""
    reach = spans(per_axis("the window", window), per_axis("dilations", dilations))
    require(len(paddings) == 4, f"paddings {list(paddings)} must be 4 numbers")
    before, after = paddings[:2], paddings[2:]
    return before, room_for_one_window(space, reach, per_axis("strides", strides), before, after)


def _patches(x: Tensor, window: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Tensor:
    """From an image with its channels first to `[batch, *positions, channels, *window]`."""
    x = to_channels_last(x, "NCHW")
    before, after = _margins(x.shape[1:3], window, strides, paddings, dilations)
    cells = patches(x, window, strides, dilations, before, after)
    return prims.transpose(cells, (0, 1, 2, 5, 3, 4))


@op
def unfold(
    x: Tensor, *, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints
) -> Tensor:
    cells = _patches(x, kernel_sizes, strides, paddings, dilations)
    batch, rows, columns, *patch = cells.shape
    by_tap = prims.transpose(cells, (0, 3, 4, 5, 1, 2))
    return prims.reshape(by_tap, (batch, dims.product(patch), rows * columns))


@op
def fold(
    x: Tensor,
    *,
    output_sizes: Ints,
    kernel_sizes: Ints,
    strides: Ints,
    paddings: Ints,
    dilations: Ints,
) -> Tensor:
    space = per_axis("output_sizes", output_sizes)
    before, after = _margins(space, kernel_sizes, strides, paddings, dilations)
    padded = tuple(map(sum, zip(before, space, after, strict=True)))
    counts = tuple(map(window_count, padded, spans(kernel_sizes, dilations), strides))
    taps, message = dims.product(kernel_sizes), f"{x.type} is not {list(counts)} patches of each"
    prims.unify((x.rank, *x.shape[2:]), (3, dims.product(counts)), message)
    require(Condition(x.shape[1] % taps, "==", 0), f"{x.type} does not hold patches of {taps}")
    batch, channels, shape = x.shape[0], x.shape[1] // taps, (*kernel_sizes, *counts)
    at = dims.indices(shape)
    cell = tuple(at[2 + n] * strides[n] + at[n] * dilations[n] for n in range(2))
    # With the channels last, each sum takes whole vectors.
    cells = prims.transpose(prims.reshape(x, (batch, channels, *shape)), (0, 2, 3, 4, 5, 1))
    blank = prims.zeros((batch, dims.product(padded), channels), x.dtype)
    sums = prims.scatter("add", blank, prims.iota(shape, dims.ravel(cell, padded)), cells, 1)
    out = prims.reshape(sums, (batch, *padded, channels))
    for axis in range(2):
        out = prims.cut_or_pad(out, axis + 1, before[axis], space[axis])
    return prims.transpose(out, (0, 3, 1, 2))


@op
def im2sequence(
    x: Tensor, y: Tensor | None, *, kernels: Ints, strides: Ints, paddings: Ints, out_stride: Ints
) -> Tensor:
    """A row for each patch. `y` has each image's real height and width, times `out_stride`."""
    cells = _patches(x, kernels, strides, paddings, (1, 1))
    batch, rows, columns, *patch = cells.shape
    table = prims.reshape(cells, (batch * rows * columns, dims.product(patch)))
    if y is None or batch == 1:
        return table
    real = prims.convert(prims.reshape(y, (batch, 2)), INT64)
    counts = []
    for axis, most in enumerate([rows, columns]):
        shrink = per_axis("out_stride", out_stride)[axis]
        size = prims.reshape(prims.take_range(real, 1, axis, 1), (batch,))
        size = prims.apply("floor_divide", size + (shrink - 1), shrink)
        spare = size + (paddings[axis] + paddings[axis + 2] - kernels[axis])
        spare = prims.select(spare < 0, spare + (strides[axis] - 1), spare)
        count = prims.apply("floor_divide", spare, strides[axis]) + 1
        # Paddle ignores the real size of a single image.
        count = prims.select(prims.scalar(batch, INT64) > 1, count, most)
        is_inside = prims.minimum(count >= 0, count <= most)
        counts.append(prims.check(count, is_inside, "a real size does not suit the image"))
    image, row, column = grid_cells(*counts)
    return prims.gather(table, (image * rows + row) * columns + column, 0)


def _is_first(axis: int) -> bool:
    require(axis in (0, -1), f"axis must be 0 or -1, not {axis}")
    return axis == 0


def _frame_count(length: Dim, frame_length: int, hop_length: int) -> Dim:
    require(min(frame_length, hop_length) > 0, "the frame and the hop must be at least 1 long")
    message = f"a frame of {frame_length} does not fit a length of {length}"
    require(Condition(length, ">=", frame_length), message)
    return (length - frame_length) // hop_length + 1


@op
def frame(x: Tensor, *, frame_length: int, hop_length: int, axis: int) -> Tensor:
    require(x.rank > 0, "a scalar has no frames")
    if _is_first(axis):
        shape = (_frame_count(x.shape[0], frame_length, hop_length), frame_length, *x.shape[1:])
        return prims.reindex(x, shape, lambda n, i, *rest: (n * hop_length + i, *rest))
    shape = (*x.shape[:-1], frame_length, _frame_count(x.shape[-1], frame_length, hop_length))
    return prims.reindex(x, shape, lambda *at: (*at[:-2], at[-1] * hop_length + at[-2]))


@op
def overlap_add(x: Tensor, *, hop_length: int, axis: int) -> Tensor:
    require(x.rank >= 2, f"{x.type} must have an axis of frames and one within them")
    require(hop_length > 0, f"hop_length must be positive, not {hop_length}")
    if _is_first(axis):
        return _overlapped(x, 0, hop_length)
    first = x.rank - 2
    return _overlapped(prims.transpose(x, (*range(first), first + 1, first)), first, hop_length)


def _overlapped(x: Tensor, axis: int, hop_length: int) -> Tensor:
    """The frames lie along `axis`, and their elements along the next one."""
    count, length = x.shape[axis : axis + 2]
    total = (count - 1) * hop_length + length
    require(Condition(total, ">=", 0), f"{x.type} has no frames")
    number, place = dims.indices((count, length))
    places = prims.iota((count, length), number * hop_length + place)
    blank = prims.zeros((*x.shape[:axis], total, *x.shape[axis + 2 :]), x.dtype)
    return prims.scatter("add", blank, places, x, axis)


@op
def frame_grad(x: Tensor, out_grad: Tensor, *, hop_length: int, axis: int) -> Tensor:
    sums = overlap_add(out_grad, hop_length=hop_length, axis=axis)
    along = 0 if _is_first(axis) else sums.rank - 1
    require(sums.rank == x.rank, f"{out_grad.type} is no gradient for {x.type}")
    return prims.cut_or_pad(sums, along, 0, x.shape[along])


def _windowed_frames(x: Tensor, window: Tensor, n_fft: int, hop_length: int) -> Tensor:
    require(x.rank == 2 and is_float(x.dtype), f"{x.type} is not a batch of real signals")
    prims.unify(window.shape, (n_fft,), f"the window {window.type} must have {n_fft} elements")
    frames = frame(x, frame_length=n_fft, hop_length=hop_length, axis=-1)
    return frames * prims.reshape(window, (n_fft, 1))


@opaque
def stft(
    x: Tensor, window: Tensor, *, n_fft: int, hop_length: int, normalized: bool, onesided: bool
) -> Tensor:
    frames = _windowed_frames(x, window, n_fft, hop_length)
    norm = "ortho" if normalized else "backward"
    return fourier.fft_r2c(frames, axes=(1,), normalization=norm, forward=True, onesided=onesided)


@opaque
def stft_grad(
    x: Tensor,
    window: Tensor,
    out_grad: Tensor,
    *,
    n_fft: int,
    hop_length: int,
    normalized: bool,
) -> Tensor:
    def frames_of(signals: Tensor) -> list[Tensor]:
        return [_windowed_frames(signals, window, n_fft, hop_length)]

    norm = "ortho" if normalized else "backward"
    (frames,) = frames_of(x)
    grad = fourier.fft_r2c_grad(frames, out_grad, axes=(1,), normalization=norm, forward=True)
    return vjp(frames_of, [x], [grad])[0]

"""Products, windows and reductions, as linalg's named ops."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from mlir import ir
from mlir.dialects import linalg

from paddle_mlir import prims
from paddle_mlir.backends.linalg import scalars, views
from paddle_mlir.backends.linalg.emitter import Emitter, Shaped, create_generic
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Index
from paddle_mlir.core.dtypes import INT64, is_float, lowest
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.reduction import identity
from paddle_mlir.prims.windows import RUNNING_MAXIMUM, Sliding

# What linalg's names call the spatial axes, by their number.
_SPACE = {1: "w", 2: "hw", 3: "dhw"}
_POOLINGS = {"add": "sum", "maximum": "max", "minimum": "min"}


def contract(code: Emitter, a: Shaped, b: Shaped, result: TensorType) -> Shaped:
    """linalg's products have one axis of rows, and at most one of batches."""
    *batches, depth, columns = (*result.shape[: b.type.rank - 2], *b.shape[-2:])
    batch = (dims.product(batches),) if batches else ()
    rows = dims.product(result.shape[len(batches) : -1])
    a = views.reshape(code, views.cast(a, (*result.shape[:-1], depth)), (*batch, rows, depth))
    b = views.reshape(code, views.cast(b, (*batches, depth, columns)), (*batch, depth, columns))
    type = replace(result, shape=(*batch, rows, columns))
    multiply = linalg.batch_matmul if batch else linalg.matmul
    product = multiply(a.value, b.value, outs=[code.filled(type, 0)])
    return views.reshape(code, Shaped(product, type), result.shape)


def convolve(code: Emitter, conv: prims.Conv, x: Shaped, w: Shaped, result: TensorType) -> Shaped:
    rank, groups, (depth, outputs) = len(conv.window), conv.groups, w.type.static_shape[-2:]
    x = _padded(code, conv, views.cast(x, (*x.shape[:-1], groups * depth)), 0)
    space, width = _SPACE.get(rank), outputs // groups
    grouped = replace(result, shape=(*result.shape[:-1], groups, width))
    if space and groups == 1:
        return _slide(code, f"conv_{rank}d_n{space}c_{space}cf", conv, x, w.value, result, 0)
    if space and depth == 1:
        # An "m" marks several outputs for each input channel.
        name = f"depthwise_conv_{rank}d_n{space}c_{space}c{'m' * (width > 1)}"
        type = grouped if width > 1 else result
        w = views.reshape(code, w, (*conv.window, *type.shape[rank + 1 :]))
        return views.reshape(code, _slide(code, name, conv, x, w.value, type, 0), result.shape)
    x = views.reshape(code, x, (*x.shape[:-1], groups, depth))
    w = views.reshape(code, w, (*conv.window, depth, groups, width))
    w = views.transpose(code, w, (rank + 1, rank + 2, *range(rank + 1)))
    if rank == 2:
        out = _slide(code, "conv_2d_nhwgc_gfhwc", conv, x, w.value, grouped, 0)
    else:
        out = _convolve_groups(code, conv, x, w, grouped)
    return views.reshape(code, out, result.shape)


def pool(code: Emitter, window: prims.ReduceWindow, x: Shaped, result: TensorType) -> Shaped:
    # Only a NaN tells the two maxima apart, which is not worth the loss of the named op.
    combiner = "maximum" if window.combiner == RUNNING_MAXIMUM else window.combiner
    dtype = result.dtype
    start = identity(combiner, dtype)
    x, taps = _padded(code, window, x, start), code.empty(TensorType(window.window, dtype))
    space = _SPACE.get(len(window.window))
    if space and combiner in _POOLINGS and (is_float(dtype) or dtype.kind == "i"):
        name = f"pooling_n{space}c_{_POOLINGS[combiner]}"
        return _slide(code, name, window, x, taps, result, start)
    kept, within = _loops(result.rank, len(window.window))
    reads = {x.value: [*_cell(window, kept, within), kept[-1]], taps: within}

    def combine(cell: ir.Value, _: ir.Value, total: ir.Value) -> ir.Value:
        return scalars.apply(combiner, dtype, total, cell)

    return Shaped(_reduction(reads, code.filled(result, start), len(within), combine), result)


def reduce(code: Emitter, combiner: str, x: Shaped, axes: Sequence[int]) -> Shaped:
    """The reduced axes go."""
    type = replace(x.type, shape=tuple(n for axis, n in enumerate(x.shape) if axis not in axes))
    start = code.filled(type, identity(combiner, type.dtype))
    op = linalg.ReduceOp([start.type], [x.value], [start], sorted(axes))
    block = op.combiner.blocks.append(*[start.type.element_type] * 2)
    with ir.InsertionPoint(block):
        linalg.yield_([scalars.apply(combiner, type.dtype, *block.arguments)])
    return Shaped(op.results[0], type)


def softmax(code: Emitter, logits: Shaped, axis: int) -> Shaped:
    def raised(at: Index) -> ir.Value:
        floor = scalars.constant(lowest(dtype), dtype)
        return scalars.apply("maximum", dtype, code.load(logits, at), floor)

    # linalg.softmax alone would give NaN for a row that is masked all along.
    dtype = logits.type.dtype
    x = code.generate(logits.type, raised)
    return Shaped(linalg.softmax([x.value.type], x.value, code.empty(x.type), axis), x.type)


def _padded(code: Emitter, sliding: Sliding, x: Shaped, number: float) -> Shaped:
    return views.pad(code, x, (0, *sliding.before, 0), (0, *sliding.after, 0), number)


def _slide(
    code: Emitter,
    name: str,
    sliding: Sliding,
    x: Shaped,
    window: ir.Value,
    result: TensorType,
    start: float,
) -> Shaped:
    steps = {"strides": sliding.strides, "dilations": sliding.dilations}
    named = {key: ir.DenseElementsAttr.get(np.array(each, INT64)) for key, each in steps.items()}
    named["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get([2, 1])
    out = code.filled(result, start)
    op = ir.Operation.create(f"linalg.{name}", [out.type], [x.value, window, out], named, regions=1)
    linalg.fill_builtin_region(op.operation)
    return Shaped(op.result, result)


# linalg has no names for the rest.


def _convolve_groups(
    code: Emitter, conv: prims.Conv, x: Shaped, w: Shaped, result: TensorType
) -> Shaped:
    kept, within = _loops(result.rank, len(conv.window) + 1)
    reads = {
        x.value: [*_cell(conv, kept, within), kept[-2], within[-1]],
        w.value: [*kept[-2:], *within],
    }

    def combine(cell: ir.Value, weight: ir.Value, total: ir.Value) -> ir.Value:
        product = scalars.apply("multiply", result.dtype, cell, weight)
        return scalars.apply("add", result.dtype, total, product)

    return Shaped(_reduction(reads, code.filled(result, 0), len(within), combine), result)


def _loops(parallel: int, reduced: int) -> tuple[list[ir.AffineExpr], list[ir.AffineExpr]]:
    loops = [ir.AffineDimExpr.get(number) for number in range(parallel + reduced)]
    return loops[:parallel], loops[parallel:]


def _cell(
    sliding: Sliding, position: list[ir.AffineExpr], taps: list[ir.AffineExpr]
) -> list[ir.AffineExpr]:
    """The batch, and the pixel of the padded image that is under a tap."""
    steps = zip(position[1:], sliding.strides, taps, sliding.dilations, strict=False)
    return [position[0], *(at * stride + tap * dilation for at, stride, tap, dilation in steps)]


def _reduction(
    reads: dict[ir.Value, list[ir.AffineExpr]],
    start: ir.Value,
    count: int,
    combine: Callable[..., ir.Value],
) -> ir.Value:
    kept, _ = _loops(start.type.rank, count)
    maps = [ir.AffineMap.get(len(kept) + count, 0, each) for each in (*reads.values(), kept)]
    op = create_generic(list(reads), start, maps, count)
    block = op.regions[0].blocks.append(*(each.type.element_type for each in op.operands))
    with ir.InsertionPoint(block):
        linalg.yield_([combine(*block.arguments)])
    return op.result

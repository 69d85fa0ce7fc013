"""The primitives whose steps depend on each other, as loops around linalg ops."""

from dataclasses import replace

from mlir import ir
from mlir.dialects import arith, math, scf

from paddle_mlir import prims
from paddle_mlir.backends.linalg import scalars, views
from paddle_mlir.backends.linalg.emitter import Emitter, Shaped
from paddle_mlir.backends.linalg.scalars import Int
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.core.dtypes import INT64, DType, is_float
from paddle_mlir.prims import movement
from paddle_mlir.prims.reduction import REPLACE


def scan(code: Emitter, primitive: prims.Scan, x: Shaped) -> Shaped:
    axis, size = primitive.axis, x.shape[primitive.axis]
    if size in (0, 1):
        return x

    def step(iteration: ir.Value, out: Shaped) -> Shaped:
        last = code.variable(iteration, size - 1)
        rows = _row(code, out, axis, last), _row(code, x, axis, last + 1)
        return _with_row(code, out, axis, last + 1, _combine(code, primitive.combiner, *rows))

    return code.loop(code.index(size - 1), step, x)


def scatter(
    code: Emitter, primitive: prims.Scatter, x: Shaped, ids: Shaped, updates: Shaped
) -> Shaped:
    axis, count = primitive.axis, ids.type.size
    if 0 in (count, *x.shape):
        return x
    ids = views.reshape(code, ids, (count,))
    updates = views.reshape(code, updates, movement.replace(x.shape, axis, count))

    def step(iteration: ir.Value, out: Shaped) -> Shaped:
        number = code.variable(iteration, count)
        place, row = (
            chosen_row(code, ids, (number,), x.shape[axis]),
            _row(code, updates, axis, number),
        )
        if primitive.combiner != REPLACE:
            row = _combine(code, primitive.combiner, _row(code, out, axis, place), row)
        return _with_row(code, out, axis, place, row)

    return code.loop(code.index(count), step, x)


def chosen_row(code: Emitter, ids: Shaped, position: Index, size: Dim) -> Dim:
    """One of the indices of a gather or a scatter. It is safe even with assertions stripped."""
    row = scalars.to_index(code.load(ids, position), ids.type.dtype)
    return code.variable(arith.minui(row, code.index(size - 1)), size)


def _row(code: Emitter, x: Shaped, axis: int, index: Dim) -> Shaped:
    offsets = movement.replace((0,) * x.type.rank, axis, index)
    return views.extract(code, x, offsets, movement.replace(x.shape, axis, 1))


def _with_row(code: Emitter, x: Shaped, axis: int, index: Dim, row: Shaped) -> Shaped:
    return views.insert(code, row, x, movement.replace((0,) * x.type.rank, axis, index))


def _combine(code: Emitter, combiner: str, a: Shaped, b: Shaped) -> Shaped:
    return code.generate(
        a.type, lambda at: scalars.apply(combiner, a.type.dtype, code.load(a, at), code.load(b, at))
    )


def argsort(code: Emitter, primitive: prims.Argsort, x: Shaped) -> Shaped:
    """A bitonic network, in the form that only sorts upwards and so takes any length."""
    axis, size, type = primitive.axis, x.shape[primitive.axis], replace(x.type, dtype=INT64)
    one = code.index(1)

    def precedes(a: ir.Value, b: ir.Value, at: Index) -> ir.Value:
        rows = (code.variable(scalars.to_index(each, INT64), size) for each in (a, b))
        keys = [code.load(x, movement.replace(at, axis, row)) for row in rows]
        first, second = reversed(keys) if primitive.descending else keys
        is_before, is_after = (
            _is_less(first, second, x.type.dtype),
            _is_less(second, first, x.type.dtype),
        )
        return arith.select(arith.ori(is_before, is_after), is_before, arith.cmpi(Int.slt, a, b))

    def exchange(order: Shaped, mask: ir.Value, at: Index) -> ir.Value:
        here = code.index(at[axis])
        there = arith.xori(here, mask)
        there = arith.select(arith.cmpi(Int.ult, there, code.index(size)), there, here)
        ours = code.load(order, at)
        theirs = code.load(order, movement.replace(at, axis, code.variable(there, size)))
        stays = arith.cmpi(Int.eq, precedes(ours, theirs, at), arith.cmpi(Int.ult, here, there))
        return arith.select(stays, ours, theirs)

    order = code.generate(type, lambda at: scalars.from_index(code.index(at[axis]), INT64))
    stages = _bit_length(code, dims.maximum(size - 1, 0))
    layers = arith.shrui(arith.muli(stages, arith.addi(stages, one)), one)
    # A stage merges runs of one length. Its layers halve the distance between partners.
    loop = scf.ForOp(code.index(0), layers, one, [order.value, one, one])
    with code.inside(loop.body):
        carried, run, distance = loop.inner_iter_args
        longer = arith.addi(run, run)
        # In its first layer, the partner is a place's mirror image in the next run.
        mask = arith.select(arith.cmpi(Int.eq, distance, run), arith.subi(longer, one), distance)
        order = code.generate(type, lambda at: exchange(Shaped(carried, type), mask, at))
        is_last = arith.cmpi(Int.eq, distance, one)
        following = [arith.select(is_last, longer, x) for x in (run, arith.shrui(distance, one))]
        scf.YieldOp([order.value, *following])
    order = Shaped(loop.results[0], type)
    shape = movement.replace(x.shape, axis, primitive.count)
    return order if shape == x.shape else views.extract(code, order, (0,) * len(shape), shape)


def _is_less(a: ir.Value, b: ir.Value, dtype: DType) -> ir.Value:
    """NaN is the largest."""
    if not is_float(dtype):
        return scalars.apply("less", dtype, a, b)
    is_number = arith.cmpf(arith.CmpFPredicate.ORD, a, a)
    return arith.andi(is_number, arith.cmpf(arith.CmpFPredicate.ULT, a, b))


def _bit_length(code: Emitter, number: Dim) -> ir.Value:
    if isinstance(number, int):
        return code.index(number.bit_length())
    zeros = math.ctlz(scalars.from_index(code.index(number), INT64))
    return arith.subi(code.index(64), scalars.to_index(zeros, INT64))

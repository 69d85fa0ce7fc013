"""The innermost loop of every product: a tile of sums that stays in registers."""

from collections.abc import Callable, Iterable
from functools import partial, reduce

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import Kernel
from paddle_mlir.codegen.emitter import Carried, Emitter
from paddle_mlir.codegen.lanes import Buffer, Lanes
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.core.dtypes import DType
from paddle_mlir.target.tiles import CHAINS, LINE_BYTES

UNROLL = 4


def next_panel(
    kernel: Kernel, weights: ir.Value, start: Index, lanes: Lanes, depth: Dim, shares: Dim
) -> Callable[[Dim], None] | None:
    """Prefetch the packed panel after the one at `start`, while `shares` tiles read that one."""
    view = kernel.cluster.members.get(weights)
    if view is None or not isinstance(view.primitive, prims.Reindex):
        return None
    stored = kernel.buffers[view.operands[0]]
    first = dims.ravel(view.primitive.source_index(start), stored.type.shape) - lanes.lane
    width = stored.type.shape[-1]
    if not isinstance(width, int) or dims.depends_on(first, lanes.lane):
        return None
    return paced(stored, first + depth * width, dims.ceil_divide(width, shares), level=2)


def paced(buffer: Buffer, start: Dim, pace: Dim, level: int) -> Callable[[Dim], None]:
    """Prefetch so many elements for each step of a product, given how many steps it has made."""
    span = UNROLL * (pace if isinstance(pace, int) else 1)

    def prefetch(steps: Dim) -> None:
        for line in range(0, span, LINE_BYTES // buffer.type.dtype.itemsize):
            buffer.prefetch(start + steps * pace + line, level)

    return prefetch


def accumulate(
    code: Emitter,
    dtype: DType,
    depth: Dim,
    lefts: Callable[[Dim], Iterable[ir.Value]],
    rights: Callable[[Dim], list[ir.Value]],
    sums: Carried,
    prefetch: Callable[[Dim], None] | None = None,
    earlier: Dim = 0,
) -> Carried:
    """For each k, add each scalar of `lefts(k)` times each vector of `rights(k)` to its sum."""
    add, multiply = (partial(arithmetic.apply, name, dtype) for name in ("add", "multiply"))
    # A small tile would wait on its own sums, so it keeps several sets for alternate k.
    size = len(sums)
    sets = max(min(CHAINS // size, depth // UNROLL if isinstance(depth, int) else CHAINS), 1)

    def step(k: Dim, turn: int, sums: Carried) -> Carried:
        if prefetch and turn == 0:
            prefetch(earlier + k)
        vectors, sums, at = rights(k), list(sums), turn % sets * size
        for left in lefts(k):
            for right in vectors:
                sums[at], at = add(sums[at], multiply(left, right)), at + 1
        return sums

    spare = [arithmetic.like(sums[0], 0)] * (size * (sets - 1))
    sums = code.unrolled(depth, max(sets, UNROLL), step, sums + spare)
    return [reduce(add, sums[at::size]) for at in range(size)]

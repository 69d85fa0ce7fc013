"""The innermost loop of every product: a tile of sums that stays in registers."""

from collections.abc import Callable, Iterable
from functools import partial, reduce

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.backends.cpu.dot_instructions import add_dot_products
from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.emitter import Carried, Emitter
from paddle_mlir.codegen.lanes import Buffer, Lanes
from paddle_mlir.codegen.long_sums import LongSums
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.core.dtypes import DType
from paddle_mlir.target.micro_kernels import MicroKernel
from paddle_mlir.target.tiles import CHAINS, LINE_BYTES

UNROLL = 4


def next_panel(
    kernel: KernelContext, weights: ir.Value, start: Index, lanes: Lanes, depth: Dim, shares: Dim
) -> Callable[[Dim], None] | None:
    """Prefetch the packed panel after the one at `start`, while `shares` tiles read that one."""
    view = kernel.cluster.members.get(weights)
    if view is None or not isinstance(view.primitive, prims.Reindex):
        return None
    stored = kernel.buffers[view.operands[0]]
    first = stored.offset(view.primitive.source_index(start)) - lanes.lane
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


def one_for_each_line(vectors: list[Lanes], dtype: DType) -> list[Lanes]:
    """Of neighbouring vectors, those that a prefetch of all must touch."""
    return vectors[:: -(-LINE_BYTES // (vectors[0].width * dtype.itemsize))]


def multiply_add(
    dtype: DType, lefts: Iterable[ir.Value], rights: list[ir.Value], sums: Carried
) -> Carried:
    """Add each scalar of `lefts` times each vector of `rights` to its sum."""
    width = max(arithmetic.width_of(each) or 0 for each in rights) or None
    splats = (arithmetic.splat(each, width) for each in lefts)
    products = (arithmetic.apply("multiply", dtype, x, y) for x in splats for y in rights)
    return [arithmetic.apply("add", dtype, *pair) for pair in zip(sums, products, strict=True)]


def dot_add(
    kernel: MicroKernel,
    left_dtype: DType,
    lefts: Iterable[ir.Value],
    rights: list[ir.Value],
    sums: Carried,
) -> Carried:
    """The same for words of narrow integers, of which each pair gives a dot product."""
    width = arithmetic.width_of(sums[0])
    splats = (arithmetic.splat(each, width) for each in lefts)
    pairs = ((x, arithmetic.splat(y, width)) for x in splats for y in rights)
    return [
        add_dot_products(kernel, left_dtype, x, y, total)
        for (x, y), total in zip(pairs, sums, strict=True)
    ]


def accumulate(
    code: Emitter,
    dtype: DType,
    instruction: Callable[[Iterable[ir.Value], list[ir.Value], Carried], Carried],
    depth: Dim,
    lefts: Callable[[Dim], Iterable[ir.Value]],
    rights: Callable[[Dim], list[ir.Value]],
    sums: Carried,
    prefetch: Callable[[Dim], None] | None = None,
    earlier: Dim = 0,
    long_sums: LongSums | None = None,
) -> Carried:
    """Apply `multiply_add` or `dot_add` for each k of the depth."""
    # A small tile would wait on its own sums, so it keeps several sets for alternate k.
    size = len(sums)
    sets = max(min(CHAINS // size, depth // UNROLL if isinstance(depth, int) else CHAINS), 1)

    def step(k: Dim, iteration: int, sums: Carried) -> Carried:
        if prefetch and iteration == 0:
            prefetch(earlier + k)
        vectors, sums, at = rights(k), list(sums), iteration % sets * size
        sums[at : at + size] = instruction(lefts(k), vectors, sums[at : at + size])
        return sums

    spare = [arithmetic.like(sums[0], 0)] * (size * (sets - 1))
    factor = max(sets, UNROLL)
    loop = long_sums.loop(factor, leftover=depth % factor) if long_sums else None
    sums = code.unrolled(depth, factor, step, sums + spare, loop)
    add = partial(arithmetic.apply, "add", dtype)
    return [reduce(add, sums[at::size]) for at in range(size)]

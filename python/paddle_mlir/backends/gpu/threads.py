"""Emit what a thread can do beyond arithmetic: find itself, share memory, and meet the others."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith, gpu, llvm, nvvm, vector

from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.emitter import Carried, Emitter, advance, i64, pointer_type
from paddle_mlir.codegen.lanes import SCALAR, Buffer, Lanes, from_lanes, stored_type
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import BOOL, DType
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.stages import Strip
from paddle_mlir.target.gpu import VECTOR_BYTES, WARP, Gpu

SHARED = "shared"
"""The symbol of a block's shared memory, whose size the launch gives."""

_GLOBAL_SPACE, _SHARED_SPACE = "!llvm.ptr<1>", "!llvm.ptr<3>"


def i32() -> ir.Type:
    return ir.IntegerType.get_signless(32)


def vector_width(dtype: DType, *sizes: Dim) -> int:
    """The most lanes that one access can hold, and that surely divide all these sizes."""
    factors = (factor for size in sizes for _, factor in dims.terms(size))
    return math.gcd(VECTOR_BYTES // max(dtype.itemsize, 4), *factors)


def unroll(results: Carried, times: int) -> Carried:
    """Have LLVM unroll the loop that gave these results, which is quicker than emitting it so."""
    if isinstance(loop := results[0].owner, ir.OpView) and "loop_annotation" in loop.attributes:
        text = f"#llvm.loop_annotation<unroll = <count = {times} : i32>>"
        loop.attributes["loop_annotation"] = ir.Attribute.parse(text)
    return results


@dataclass(frozen=True)
class AlignedBuffer(Buffer):
    """A GPU moves a vector at once only if it is aligned."""

    alignment: int = VECTOR_BYTES
    """A number of bytes that divides the base address."""

    def aligned_start(self, position: Index, lanes: Lanes) -> Dim | None:
        """The offset of the first lane, if they all make up one aligned vector."""
        if self.alignment < self._alignment(lanes):
            return None
        start = self.offset(position) - lanes.lane
        is_whole = lanes.count == lanes.width and not dims.depends_on(start, lanes.lane)
        is_aligned = all(factor % lanes.width == 0 for _, factor in dims.terms(start))
        return start if is_whole and is_aligned else None

    def _wide_start(self, position: Index, lanes: Lanes) -> Dim | None:
        is_plain = lanes.width > 1 and self.type.dtype != BOOL
        return self.aligned_start(position, lanes) if is_plain else None

    def _alignment(self, lanes: Lanes) -> int:
        return min(lanes.width * self.type.dtype.itemsize, VECTOR_BYTES)

    def load(self, position: Index, lanes: Lanes) -> ir.Value:
        if (start := self._wide_start(position, lanes)) is None:
            return super().load(position, lanes)
        return self.load_aligned(self.address(start), lanes)

    def load_aligned(self, address: ir.Value, lanes: Lanes) -> ir.Value:
        """One element, or a vector whose address is known to be aligned."""
        if lanes.width == 1:
            return self.load_from(address, lanes)
        type = ir.VectorType.get([lanes.width], stored_type(self.type.dtype))
        return llvm.load(type, address, alignment=self._alignment(lanes))

    def store(self, position: Index, lanes: Lanes, value: ir.Value) -> None:
        if (start := self._wide_start(position, lanes)) is None:
            super().store(position, lanes, value)
        else:
            value = arithmetic.splat(value, lanes.width)
            llvm.store(value, self.address(start), alignment=self._alignment(lanes))


class Thread:
    """One thread of a one-dimensional grid of blocks."""

    def __init__(
        self, code: Emitter, blocks: Dim, threads: int, counters: ir.Value, scratch: ir.Value
    ) -> None:
        self.code, self._counters, self._scratch = code, counters, scratch
        self.block = code.variable(arith.index_cast(i64(), gpu.block_id(gpu.Dimension.x)), blocks)
        number = gpu.thread_id(gpu.Dimension.x, upper_bound=threads)
        self.number = code.variable(arith.index_cast(i64(), number), threads)
        self.count = threads
        """How many threads the block has."""
        self.shared_bytes = 0
        self.resident_blocks = 1
        """So many blocks must fit on a multiprocessor, which limits the registers of a thread."""

    def park(self, dim: Dim, extent: Dim) -> Callable[[], Dim]:
        """Put an index on the stack, and return what reads it back.

        The compilers cannot move what is built on it out of a loop, where it would hold registers.
        """
        if not dims.varies(dim):
            return lambda: dim
        code, slot = self.code, self.code.stack_slot(i64())
        llvm.store(code.index(dim), slot, volatile_=True)
        return lambda: code.variable(llvm.load(i64(), slot, volatile_=True), extent)

    def named(self, dim: Dim, extent: Dim | None = None) -> Dim:
        """One variable for an index, which keeps the addresses that use it short."""
        return dim if isinstance(dim, int) else self.code.variable(self.code.index(dim), extent)

    def clamped(self, dim: Dim, extent: Dim) -> Dim:
        """A thread past the end does the work of the last, and so needs no branch."""
        if dims.is_within(dim, extent):
            return self.named(dim, extent)
        code = self.code
        return code.variable(arith.minui(code.index(dim), code.index(extent - 1)), extent)

    def share(self, count: Dim, body: Callable[[Dim], object]) -> None:
        """The threads of the block take turns at `range(count)`."""

        def iteration(number: Dim) -> None:
            body(self.named(number * self.count + self.number, count))

        self.code.each(dims.ceil_divide(count - self.number, self.count), iteration)

    def position_in(self, strip: Strip, shape: Shape, number: Dim) -> Index:
        """Where an element of a strip lies in a tensor with this shape."""
        rows, *inner = shape[len(strip.outer) :]
        row, rest = dims.divide(self.named(number), dims.product(inner))
        inside = dims.unravel(self.named(rest, dims.product(inner)), tuple(inner))
        return (*strip.outer, self.named(strip.start + row, rows), *inside)

    def scan_warp(
        self, value: ir.Value, combine: Callable[[ir.Value, ir.Value], ir.Value]
    ) -> ir.Value:
        """The values of this thread and of those before it in its warp, combined in order."""
        for distance in (1, 2, 4, 8, 16):
            longer = combine(shuffle(value, gpu.ShuffleMode.UP, distance), value)
            value = arith.select(self.code.is_below(self.number % WARP, distance), value, longer)
        return value

    def shared(self, dtype: DType, *shapes: Shape) -> list[AlignedBuffer]:
        """Buffers for the block. They take the memory of those that earlier calls gave."""
        start = llvm.mlir_addressof(ir.Type.parse(_SHARED_SPACE), SHARED)
        base, buffers, used = llvm.addrspacecast(pointer_type(), start), [], 0
        for type in (TensorType(shape, dtype) for shape in shapes):
            first = advance(base, used, ir.IntegerType.get_signless(8))
            buffers.append(AlignedBuffer(self.code, first, type))
            used += -(-math.prod(type.static_shape) * dtype.itemsize // VECTOR_BYTES) * VECTOR_BYTES
        self.shared_bytes = max(self.shared_bytes, used)
        return buffers

    def scratch(self, type: TensorType, start: Dim = 0) -> AlignedBuffer:
        """Memory that all the blocks of one launch share. `start` is a multiple of 16 bytes."""
        base = advance(self._scratch, self.code.index(start), ir.IntegerType.get_signless(8))
        return AlignedBuffer(self.code, base, type)

    def arrives_last(self, counter: Dim, blocks: Dim) -> ir.Value:
        """Whether this block is the last of so many to come here. It then sees what they wrote."""
        code, (flag,) = self.code, self.shared(BOOL, (1,))
        address = code.address(self._counters, counter, i64())

        def count() -> None:
            add, both_ways = llvm.AtomicBinOp.add, llvm.AtomicOrdering.monotonic
            nvvm.memory_barrier(ir.Attribute.parse("#nvvm.mem_scope<gpu>"))
            earlier = llvm.atomicrmw(add, address, code.index(1), both_ways)
            nvvm.memory_barrier(ir.Attribute.parse("#nvvm.mem_scope<gpu>"))
            is_last = arith.cmpi(arithmetic.Int.eq, earlier, code.index(blocks - 1))
            code.branch(is_last, lambda: llvm.store(code.index(0), address))
            flag.store((0,), SCALAR, is_last)

        gpu.barrier()
        code.branch(code.is_below(self.number, 1), count)
        gpu.barrier()
        is_last = flag.load((0,), SCALAR)
        gpu.barrier()
        return is_last


def await_last_kernel(target: Gpu) -> None:
    """A kernel may start early, but must touch no memory before this. The next may start then."""
    if target.overlaps_launches:
        nvvm.griddepcontrol(nvvm.GridDepActionKind.wait)
        nvvm.griddepcontrol(nvvm.GridDepActionKind.launch_dependents)


def prefetch(address: ir.Value) -> None:
    """Ask for a line in the cache that all multiprocessors share. It never goes stale there."""
    line = llvm.addrspacecast(ir.Type.parse(_GLOBAL_SPACE), address)
    nvvm.prefetch(line, cache_level=nvvm.PrefetchCacheLevel.L2)


def shuffle(value: ir.Value, mode: gpu.ShuffleMode, offset: int) -> ir.Value:
    """The value in another thread of the warp. The instruction moves 32 bits."""
    if width := arithmetic.width_of(value):
        lanes = (vector.extract(value, [], [lane]) for lane in range(width))
        return from_lanes([shuffle(each, mode, offset) for each in lanes])

    def moved(word: ir.Value) -> ir.Value:
        operands = word, arith.constant(i32(), offset), arith.constant(i32(), WARP)
        return gpu.ShuffleOp(*operands, mode).results[0]

    type = value.type
    if type.width < 32:
        return arith.trunci(type, moved(arith.extui(i32(), value)))
    if type.width == 32:
        return arith.bitcast(type, moved(arith.bitcast(i32(), value)))
    words = llvm.bitcast(ir.VectorType.get([2], i32()), value)
    return llvm.bitcast(type, shuffle(words, mode, offset))


def start_copy(target: ir.Value, source: ir.Value, size: int, is_there: ir.Value | None) -> None:
    """Copy 4, 8 or 16 bytes to shared memory in the background; zeros if they are not there."""
    taken = is_there and arith.select(is_there, *(arith.constant(i32(), n) for n in (size, 0)))
    cache = "cg" if size == VECTOR_BYTES else "ca"
    nvvm.cp_async_shared_global(
        llvm.addrspacecast(ir.Type.parse(_SHARED_SPACE), target),
        llvm.addrspacecast(ir.Type.parse(_GLOBAL_SPACE), source),
        size,
        ir.Attribute.parse(f"#nvvm<load_cache_modifier {cache}>"),
        cp_size=taken,
    )

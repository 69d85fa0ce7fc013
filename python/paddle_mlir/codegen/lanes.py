"""Vectors of neighbouring elements: how to cover an axis with them, and to load and store them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from mlir import ir
from mlir.dialects import arith, llvm, memref, vector

from paddle_mlir.codegen.arithmetic import like, number, scalar_type, splat, take_lanes
from paddle_mlir.codegen.emitter import Carried, Emitter, Loop, i64, pointer_type
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import BOOL, DType
from paddle_mlir.core.parts import row_major_strides
from paddle_mlir.core.tensor_type import TensorType

# More loads and shuffles than this would be no faster than a load for each lane.
_MAX_RUNS = 4


@dataclass(frozen=True)
class Lanes:
    """One vector along an axis. Only its first `count` lanes hold elements.

    A value that does not depend on `lane` is the same in all lanes, and is kept as a scalar.
    """

    start: Dim
    lane: Dim
    width: int
    count: Dim

    @property
    def position(self) -> Dim:
        return self.start + self.lane

    def each(self, dim: Dim) -> list[Dim]:
        """The value of an index in each lane that may be busy. An idle one repeats the last."""
        (variable,) = dims.symbols(self.lane)
        most = self.count if isinstance(self.count, int) else self.width
        lanes = (dims.minimum(lane, self.count - 1) if lane else 0 for lane in range(most))
        return [dims.substitute(dim, {variable.name: lane}) for lane in lanes]

    def pack(self, scalars: Iterable[ir.Value]) -> ir.Value:
        """The vector of a scalar for each lane that may be busy."""
        return _resized(from_lanes(list(scalars)), self.width)


SCALAR = Lanes(0, 0, 1, 1)


def lanes_at(code: Emitter, start: Dim, width: int, count: Dim) -> Lanes:
    lane = 0 if count == 1 else code.variable(None, count if isinstance(count, int) else width)
    return Lanes(start, lane, width, count)


def for_vectors(
    code: Emitter,
    start: Dim,
    count: Dim,
    width: int,
    body: Callable[[Lanes, int, Carried], Carried],
    carried: Carried,
    unroll: int = 1,
    loop: Loop | None = None,
) -> Carried:
    """Cover `count` elements with whole vectors, then a partial one. See `Emitter.unrolled`."""
    whole, rest = dims.divide(count, width)

    def full(at: Dim, iteration: int, values: Carried) -> Carried:
        return body(lanes_at(code, start + at * width, width, width), iteration, values)

    carried = code.unrolled(whole, unroll, full, carried, loop)
    if rest == 0:
        return carried

    def tail() -> Carried:
        return body(lanes_at(code, start + whole * width, width, rest), 0, carried)

    if isinstance(rest, int):
        return tail()
    return code.update_if(code.is_below(0, rest), tail, carried)


def for_panel(
    code: Emitter,
    panel: Dim,
    extent: Dim,
    vectors: int,
    width: int,
    body: Callable[[list[Lanes]], None],
) -> None:
    """Call `body` on one of the groups of vectors that cover an axis. The last may be short."""
    columns = vectors * width
    whole, rest = dims.divide(extent, columns)

    def group(first: Dim, count: int) -> None:
        starts = range(0, count, width)
        body([lanes_at(code, first + at, width, min(width, count - at)) for at in starts])

    def one_vector(at: Dim) -> None:
        count = dims.minimum(rest - at * width, width)
        body([lanes_at(code, panel * columns + at * width, width, count)])

    def short() -> None:
        if isinstance(rest, int):
            group(whole * columns, rest)
        else:
            code.each(dims.ceil_divide(rest, width), one_vector, extent=vectors)

    def full() -> None:
        # The tighter range shows that no lane is past the end, which simplifies addresses.
        group(0 if whole == 1 else code.variable(code.index(panel), whole) * columns, columns)

    if rest == 0:
        group(panel * columns, columns)
    elif whole == 0:
        short()
    else:
        code.branch(code.is_below(panel, whole), full, short)


def busy(code: Emitter, lanes: Lanes) -> ir.Value:
    """The mask of the lanes that hold elements."""
    i32 = ir.IntegerType.get_signless(32)
    count = splat(arith.trunci(i32, code.index(lanes.count)), lanes.width)
    return arith.cmpi(arith.CmpIPredicate.slt, lane_numbers(i32, lanes.width), count)


def lane_numbers(element: ir.Type, width: int) -> ir.Value:
    numbers = [ir.IntegerAttr.get(element, lane) for lane in range(width)]
    type = ir.VectorType.get([width], element)
    return arith.constant(type, ir.DenseElementsAttr.get(numbers, type=type))


def from_lanes(scalars: list[ir.Value]) -> ir.Value:
    return vector.from_elements(ir.VectorType.get([len(scalars)], scalars[0].type), scalars)


def stored_type(dtype: DType) -> ir.Type:
    return ir.IntegerType.get_signless(8) if dtype == BOOL else scalar_type(dtype)


@dataclass(frozen=True)
class Buffer:
    """A tensor in memory, whose last axis is contiguous."""

    code: Emitter
    base: ir.Value
    type: TensorType
    strides: Shape | None = None
    """None if it is row-major."""
    is_cached: bool = False
    """Whether this thread has just written it, so that a prefetch would gain nothing."""

    def offset(self, position: Index) -> Dim:
        if self.strides is None:
            return dims.ravel(position, self.type.shape)
        return dims.strided(position, self.strides)

    def stride(self, axis: int) -> Dim:
        return (self.strides or row_major_strides(self.type.shape))[axis]

    def address(self, offset: Dim) -> ir.Value:
        return self.code.address(self.base, offset, stored_type(self.type.dtype))

    def prefetch(self, offset: Dim, level: int, to_write: bool = False) -> None:
        """Ask for an element in this level of the cache. It may lie outside the buffer.

        A line that is to be written must also be taken from the other cores that have read it.
        """
        if not self.is_cached:
            llvm.intr_prefetch(self.address(offset), rw=int(to_write), hint=4 - level, cache=1)

    def load(self, position: Index, lanes: Lanes) -> ir.Value:
        offset = self.offset(position)
        if not dims.depends_on(offset, lanes.lane):
            return self.load_from(self.address(offset), SCALAR)
        if dims.depends_on(offset - lanes.lane, lanes.lane):
            return self._load_scattered(lanes.each(offset), lanes)
        address = self.address(offset - lanes.lane)
        # Packed weights are padded, so the idle lanes of a last vector can be read too.
        spare = self.type.shape[-1] - (position[-1] - lanes.lane) - lanes.width
        if not dims.depends_on(spare, lanes.lane) and dims.is_nonnegative(spare):
            lanes = Lanes(lanes.start, lanes.lane, lanes.width, lanes.width)
        return self.load_from(address, lanes)

    def _load_scattered(self, offsets: list[Dim], lanes: Lanes) -> ir.Value:
        """Elements that lie near each other come from one load, and a shuffle picks them."""
        runs = _runs(offsets, lanes.width)
        if len(runs) > min(_MAX_RUNS, len(offsets) // 2):
            return lanes.pack(self.load_from(self.address(each), SCALAR) for each in offsets)
        merged = None
        for start, steps in runs:
            count = max(steps.values()) + 1
            run = self.load_from(self.address(start), Lanes(0, 0, lanes.width, count))
            run = splat(run, lanes.width)
            picks = [steps.get(lane, lanes.width + lane) for lane in range(lanes.width)]
            merged = vector.shuffle(run, like(run, 0) if merged is None else merged, picks)
        return merged

    def load_from(self, address: ir.Value, lanes: Lanes) -> ir.Value:
        """Neighbouring elements of this buffer's dtype, from any address."""
        element, size = stored_type(self.type.dtype), self.type.dtype.itemsize
        if lanes.count == 1:
            value = llvm.load(element, address, alignment=size)
        elif isinstance(lanes.count, int):
            value = llvm.load(ir.VectorType.get([lanes.count], element), address, alignment=size)
            value = _resized(value, lanes.width)
        else:
            zeros, mask = splat(number(0, element), lanes.width), busy(self.code, lanes)
            value = llvm.intr_masked_load(zeros.type, address, mask, size, pass_thru=zeros)
        if self.type.dtype == BOOL:
            return arith.cmpi(arith.CmpIPredicate.ne, value, like(value, 0))
        return value

    def store(self, position: Index, lanes: Lanes, value: ir.Value) -> None:
        offset, size = self.offset(position), self.type.dtype.itemsize
        value = splat(value, lanes.width)
        if self.type.dtype == BOOL:
            value = arith.extui(ir.VectorType.get([lanes.width], stored_type(BOOL)), value)
        if not dims.depends_on(offset - lanes.lane, lanes.lane):
            address = self.address(offset - lanes.lane)
            if isinstance(lanes.count, int):
                llvm.store(_resized(value, lanes.count), address, alignment=size)
            else:
                llvm.intr_masked_store(value, address, busy(self.code, lanes), size)
            return
        runs = _runs(lanes.each(offset), lanes.width) if isinstance(lanes.count, int) else []
        if 0 < len(runs) <= _MAX_RUNS and all(_is_consecutive(steps) for _, steps in runs):
            for start, steps in runs:
                llvm.store(take_lanes(value, list(steps)), self.address(start), alignment=size)
            return
        # Idle lanes share the address of the last busy one, which therefore goes after them.
        for lane, each in reversed(list(enumerate(lanes.each(offset)))):
            llvm.store(vector.extract(value, [], [lane]), self.address(each), alignment=size)


def _runs(offsets: Sequence[Dim], width: int) -> list[tuple[Dim, dict[int, int]]]:
    """Group the lanes whose offsets fit in one vector: its start, and each lane's step."""
    bases: dict[Dim, list[tuple[int, int]]] = defaultdict(list)
    for lane, offset in enumerate(offsets):
        constant = dims.constant_term(offset)
        bases[offset - constant].append((constant, lane))
    runs: list[tuple[Dim, dict[int, int]]] = []
    for base, members in bases.items():
        first = None
        for constant, lane in sorted(members):
            if first is None or constant - first >= width:
                first = constant
                runs.append((base + first, {}))
            runs[-1][1][lane] = constant - first
    return runs


def _is_consecutive(steps: dict[int, int]) -> bool:
    return list(steps.values()) == list(range(len(steps)))


def on_stack(code: Emitter, type: TensorType) -> Buffer:
    """A small buffer of static shape."""
    elements = ir.VectorType.get([type.size], stored_type(type.dtype))
    return Buffer(code, code.stack_slot(elements, alignment=64), type)


def with_scratch(
    code: Emitter, types: Sequence[TensorType], use: Callable[..., None], fail: Callable[[], None]
) -> None:
    """Call `use` with buffers for this thread alone. They may be too large for its stack."""
    blocks, buffers, tests = [], [], []
    for type in types:
        kind = ir.MemRefType.get([ir.ShapedType.get_dynamic_size()], stored_type(type.dtype))
        size = arith.index_cast(ir.IndexType.get(), code.index(type.size))
        blocks.append(memref.alloc(kind, [size], [], alignment=64))
        start = arith.index_cast(i64(), memref.extract_aligned_pointer_as_index(blocks[-1]))
        buffers.append(Buffer(code, llvm.inttoptr(pointer_type(), start), type))
        tests.append(arith.cmpi(arith.CmpIPredicate.ne, start, code.index(0)))
    code.branch(reduce(arith.andi, tests), lambda: use(*buffers), fail)
    for block in blocks:
        memref.dealloc(block)


def _resized(value: ir.Value, width: int) -> ir.Value:
    """The first lanes of a vector, or all of them and then zeros.

    Repeating a lane would take a permutation. For AVX-512, LLVM 22 gets one of 64-bit elements
    wrong if only its first two are used.
    """
    (have,) = value.type.shape
    return value if have == width else take_lanes(value, [min(n, have) for n in range(width)])

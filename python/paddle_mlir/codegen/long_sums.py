"""Keep float32 sums accurate at any length.

Each addition may lose 2^-24 of the sum so far, so a plain sum of n terms can be off by n * 2^-24 of
the sum of their magnitudes, and stops growing at all after 2^24 equal terms. Here a register adds
up only a block of terms, and then passes its sum on to a total in memory. That bounds the error by
1e-5, and leaves the innermost loop as it was. The blocks depend on sizes alone, not on threads.
"""

from collections.abc import Callable
from functools import reduce

from mlir import ir
from mlir.dialects import arith, llvm

from paddle_mlir.codegen import arithmetic
from paddle_mlir.codegen.emitter import Carried, Emitter, Loop, i64
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import DType
from paddle_mlir.prims.reduction import is_long_sum

BLOCK = 128
# Up to this many terms, the blocks are so few that their totals need no compensation.
_UNCOMPENSATED = 32 * BLOCK


class LongSums:
    """The totals behind some running sums, each of which will take up to `terms` terms.

    For a short sum, an exact one or another combiner, it emits nothing but plain loops.
    """

    def __init__(
        self, code: Emitter, combiner: str, dtype: DType, start: Carried, terms: Dim
    ) -> None:
        self._code = code
        self._is_long = is_long_sum(combiner, dtype, terms)
        self._is_compensated = not isinstance(terms, int) or terms > _UNCOMPENSATED
        if not self._is_long:
            return
        self._zero = start[0]
        self._totals = [code.stack_slot(each.type) for each in start]
        for slot in self._totals:
            llvm.store(self._zero, slot, volatile_=True)
        self._taken = code.stack_slot(i64())
        llvm.store(code.index(0), self._taken)

    def make_room(self, terms: Dim, sums: Carried) -> Carried:
        """Call this before each sum takes so many more terms, and go on from what it gives."""
        if not self._is_long:
            return sums
        code = self._code
        taken = arith.addi(llvm.load(i64(), self._taken), code.index(terms))
        is_full = arith.cmpi(arithmetic.Int.ugt, taken, code.index(BLOCK))
        llvm.store(arith.select(is_full, code.index(terms), taken), self._taken)
        return code.update_if(is_full, lambda: self._pass_on(sums), sums)

    def in_blocks(
        self,
        count: Dim,
        body: Callable[[Dim, Dim, Carried], Carried],
        sums: Carried,
        terms: int = 1,
        leftover: Dim = 0,
    ) -> Carried:
        """Call `body(start, stop, sums)` on ranges that cover `count` iterations.

        Each iteration adds `terms` terms to each sum, and the caller may then add `leftover` more.
        """
        length = max(BLOCK // terms, 1)
        if not self._is_long or (isinstance(count, int) and count <= length):
            return body(0, count, self.make_room(count * terms + leftover, sums))
        if isinstance(count, int):
            # Blocks of equal length keep the inner loop's exit easy to predict.
            length = -(-count // -(-count // length))

        def block(number: Dim, sums: Carried) -> Carried:
            start = number * length
            size = length if count % length == 0 else dims.minimum(length, count - start)
            return body(start, start + size, self.make_room(size * terms + leftover, sums))

        # The leftover terms need room even if there is no iteration.
        blocks = dims.maximum(dims.ceil_divide(count, length), 1)
        return self._code.loop(blocks, block, sums)

    def loop(self, terms: int = 1, leftover: Dim = 0) -> Loop:
        """What to call in place of `Emitter.loop`. See `in_blocks`."""

        def loop(count: Dim, body: Callable[[Dim, Carried], Carried], sums: Carried) -> Carried:
            def block(start: Dim, stop: Dim, sums: Carried) -> Carried:
                return self._code.loop(stop, body, sums, start=start, extent=count)

            return self.in_blocks(count, block, sums, terms, leftover)

        return loop

    def nest(
        self,
        shape: Shape,
        body: Callable[[Index, Carried], Carried],
        sums: Carried,
        terms: int = 1,
    ) -> Carried:
        """A loop per axis, whose body adds `terms` terms to each sum."""
        axis = max(dims.long_axes(shape), default=len(shape) - 1)
        trailing = (0,) * (len(shape) - axis - 1)

        def line(outer: Index, sums: Carried) -> Carried:
            def step(at: Dim, sums: Carried) -> Carried:
                return body((*outer, at, *trailing), sums)

            return self.loop(terms)(shape[axis], step, sums)

        return self._code.nest(shape[:axis], line, sums)

    def totals(self, sums: Carried) -> Carried:
        """The sums of all the terms so far."""
        if not self._is_long:
            return sums
        pairs = zip(self._totals, sums, strict=True)
        return [arith.addf(self._load(slot), each) for slot, each in pairs]

    def _load(self, slot: ir.Value) -> ir.Value:
        # Volatile accesses keep the totals out of the registers, which a tile needs for itself.
        return llvm.load(self._zero.type, slot, volatile_=True)

    def _pass_on(self, sums: Carried) -> Carried:
        """Add the sums to the totals. A small tile may hold several sets of sums for them."""
        size = len(self._totals)
        restarts = [self._zero] * len(sums)
        for number, slot in enumerate(self._totals):
            old, block = self._load(slot), reduce(arith.addf, sums[number::size])
            new = arith.addf(old, block)
            llvm.store(new, slot, volatile_=True)
            if self._is_compensated:
                restarts[number] = _rounding_error(old, block, new)
        return restarts


def _rounding_error(a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    """What `total = a + b` lost, by Knuth's two-sum. It is 0 if the total is not finite."""
    share_of_b = arith.subf(total, a)
    share_of_a = arith.subf(total, share_of_b)
    error = arith.addf(arith.subf(a, share_of_a), arith.subf(b, share_of_b))
    is_number = arith.cmpf(arithmetic.Float.ORD, error, error)
    return arith.select(is_number, error, arithmetic.like(error, 0))

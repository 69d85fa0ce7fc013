"""Emit loops, branches and address arithmetic from symbolic indices."""

import itertools
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TypeAlias

from mlir import ir
from mlir.dialects import arith, llvm, scf

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Atom, Call, Dim, Index, Monomial, Shape, Symbol
from paddle_mlir.core.errors import Error

Carried: TypeAlias = list[ir.Value]
Loop: TypeAlias = Callable[[Dim, Callable[[Dim, Carried], Carried], Carried], Carried]

_DYNAMIC_INDEX = -(2**31)
_MAX_STATIC_INDEX = 1 << 28  # MLIR packs it into 29 bits.
_NO_BOUND = dims.symbol("unbounded")


def i64() -> ir.Type:
    return ir.IntegerType.get_signless(64)


def pointer_type() -> ir.Type:
    return ir.Type.parse("!llvm.ptr")


def _constant(value: int) -> ir.Value:
    if abs(value) >> 63:
        raise Error(f"an index of {value} does not fit in 64 bits")
    return arith.constant(i64(), value)


def advance(pointer: ir.Value, count: ir.Value | int, element: ir.Type) -> ir.Value:
    if isinstance(count, int) and abs(count) >= _MAX_STATIC_INDEX:
        count = _constant(count)
    dynamic, static = ([], [count]) if isinstance(count, int) else ([count], [_DYNAMIC_INDEX])
    return llvm.getelementptr(pointer.type, pointer, dynamic, static, element, None)


def _depth(term: Monomial) -> str:
    """Sums go from the outermost loop's terms inwards, so that LLVM can hoist their heads.

    Variables are named in the order they were made. What does not vary comes last of all.
    """
    names = (each.name for atom in term for each in atom.symbols if each.extent is not None)
    return max(names, default="~")


class Emitter:
    """Emits the body of one function, and reuses each value wherever it is in scope.

    Whatever depends on sizes alone is not computed in the code: `size_argument` supplies it.
    So the code for a kernel does not depend on where in a model the kernel stands.
    """

    def __init__(self, size_argument: Callable[[Dim], ir.Value]) -> None:
        self._size_argument = size_argument
        self._values: ChainMap[Hashable, ir.Value] = ChainMap()
        self._numbers = itertools.count()

    def once(self, key: Hashable, emit: Callable[[], ir.Value]) -> ir.Value:
        if key not in self._values:
            self._values[key] = emit()
        return self._values[key]

    def variable(self, value: ir.Value | None, extent: Dim | None = None) -> dims.Expr:
        """Name a value in `range(extent)`, so that indices can be built from it."""
        bound = _NO_BOUND if extent is None or dims.varies(extent) else extent
        variable = dims.from_atom(Symbol(f"v{next(self._numbers):04}", bound))
        if value is not None:
            self._values[variable] = value
        return variable

    def named(self, dim: Dim, extent: Dim | None = None) -> Dim:
        """An index as a plain variable, which keeps the indices that are built on it short."""
        return self.variable(self.index(dim), extent) if dims.varies(dim) else dim

    def index(self, dim: Dim) -> ir.Value:
        return self.once(dim, lambda: self._index(dim))

    def _index(self, dim: Dim) -> ir.Value:
        if isinstance(dim, int):
            return _constant(dim)
        if not dims.varies(dim):
            return self._size_argument(dim)
        groups = dims.by_index(dim)
        innermost = max(groups, key=_depth)
        factors = [*map(dims.from_atom, innermost), groups[innermost]]
        if len(groups) > 1:
            last = dims.product(factors)
            return arith.addi(self.index(dim - last), self.index(last))
        if factors[1:] == [1]:
            return self._call(innermost[0])
        return arith.muli(self.index(factors[0]), self.index(dims.product(factors[1:])))

    def _call(self, call: Atom) -> ir.Value:
        assert isinstance(call, Call), f"{call} is not in scope"
        x, y = call.arguments
        if call.function == "%":
            return self.index(x - y * (x // y))
        divide = arith.divui if dims.is_nonnegative(x) else arith.floordivsi
        emit = {"//": divide, "min": arith.minsi, "max": arith.maxsi}[call.function]
        return emit(self.index(x), self.index(y))

    def address(self, base: ir.Value, offset: Dim, element: ir.Type) -> ir.Value:
        """The constant part of the offset comes last, where it can fold into the instruction."""
        constant = dims.constant_term(offset)
        if (rest := offset - constant) != 0:
            start = base
            base = self.once((base, rest), lambda: advance(start, self.index(rest), element))
        return advance(base, constant, element) if constant else base

    def stack_slot(self, type: ir.Type, alignment: int | None = None) -> ir.Value:
        """Room for one value. It is made as the function starts, so no loop grows the stack."""
        block = ir.InsertionPoint.current.block
        while block.owner.operation.name.startswith("scf."):
            block = block.owner.operation.block
        with ir.InsertionPoint.at_block_begin(block):
            return llvm.alloca(pointer_type(), _constant(1), type, alignment=alignment)

    def is_below(self, x: Dim, limit: Dim) -> ir.Value:
        """Whether 0 <= x < limit."""
        return arith.cmpi(arith.CmpIPredicate.ult, self.index(x), self.index(limit))

    def all_below(self, pairs: Iterable[tuple[Dim, Dim]]) -> ir.Value:
        return reduce(arith.andi, itertools.starmap(self.is_below, pairs))

    @contextmanager
    def _inside(self, block: ir.Block) -> Iterator[None]:
        self._values = self._values.new_child()
        with ir.InsertionPoint(block):
            yield
        self._values = self._values.parents

    def loop(
        self,
        stop: Dim,
        body: Callable[[Dim, Carried], Carried],
        carried: Sequence[ir.Value] = (),
        *,
        start: Dim = 0,
        extent: Dim | None = None,
    ) -> Carried:
        """Run `body` for each of `range(start, stop)`, carrying values between iterations."""
        if stop - start in (0, 1):
            return body(start, list(carried)) if stop != start else list(carried)
        loop = scf.ForOp(self.index(start), self.index(stop), self.index(1), list(carried))
        # The schedules vectorise and unroll. If LLVM does too, it compiles longer and spills.
        loop.attributes["loop_annotation"] = ir.Attribute.parse(
            "#llvm.loop_annotation<vectorize = <disable = true>, unroll = <disable = true>>"
        )
        with self._inside(loop.body):
            variable = self.variable(loop.induction_variable, stop if extent is None else extent)
            scf.YieldOp(body(variable, list(loop.inner_iter_args)))
        return list(loop.results)

    def each(
        self, stop: Dim, body: Callable[[Dim], object], *, start: Dim = 0, extent: Dim | None = None
    ) -> None:
        """A loop that carries nothing."""

        def iteration(variable: Dim, _: Carried) -> Carried:
            body(variable)
            return []

        self.loop(stop, iteration, start=start, extent=extent)

    def repeat(
        self, body: Callable[[Carried], tuple[ir.Value, Carried]], carried: Carried
    ) -> Carried:
        """Run `body` once, and then again for as long as it says."""
        types = [value.type for value in carried]
        loop = scf.WhileOp(types, carried)
        with self._inside(iteration := loop.before.blocks.append(*types)):
            scf.ConditionOp(*body(list(iteration.arguments)))
        with ir.InsertionPoint(between := loop.after.blocks.append(*types)):
            scf.YieldOp(list(between.arguments))
        return list(loop.results)

    def nest(
        self, shape: Shape, body: Callable[[Index, Carried], Carried], carried: Carried
    ) -> Carried:
        """A loop per axis."""
        if not shape:
            return body((), carried)
        return self.loop(
            shape[0],
            lambda first, outer: self.nest(
                shape[1:], lambda rest, inner: body((first, *rest), inner), outer
            ),
            carried,
        )

    def unrolled(
        self,
        count: Dim,
        factor: int,
        body: Callable[[Dim, int, Carried], Carried],
        carried: Carried,
        loop: Loop | None = None,
    ) -> Carried:
        """A loop with `factor` turns per trip. The body is also told which of those it is.

        `loop` emits the loop over the whole trips, in place of a plain one.
        """

        def iterations(first: Dim, number: int, values: Carried) -> Carried:
            for iteration in range(number):
                values = body(first + iteration, iteration, values)
            return values

        trips, rest = dims.divide(count, factor)
        carried = (loop or self.loop)(
            trips, lambda trip, values: iterations(trip * factor, factor, values), carried
        )
        if isinstance(rest, int):
            return iterations(count - rest, rest, carried)
        return self.loop(
            count, lambda at, values: body(at, 0, values), carried, start=trips * factor
        )

    def branch(
        self,
        condition: ir.Value,
        then: Callable[[], object],
        otherwise: Callable[[], object] = list,
    ) -> None:
        branch = scf.IfOp(condition, has_else=True)
        for block, body in ((branch.then_block, then), (branch.else_block, otherwise)):
            with self._inside(block):
                body()
                scf.YieldOp([])

    def update_if(
        self, condition: ir.Value, update: Callable[[], Carried], carried: Carried
    ) -> Carried:
        """What `update` gives if the condition holds, and else the values as they were."""
        return self.choose(condition, update, lambda: carried, carried)

    def choose(
        self,
        condition: ir.Value,
        then: Callable[[], Carried],
        otherwise: Callable[[], Carried],
        like: Carried,
    ) -> Carried:
        """What one of the two gives. Both give values with the types of `like`."""
        branch = scf.IfOp(condition, [value.type for value in like], has_else=True)
        for block, body in ((branch.then_block, then), (branch.else_block, otherwise)):
            with self._inside(block):
                scf.YieldOp(body())
        return list(branch.results)

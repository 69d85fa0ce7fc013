"""`linalg.generic`, and the named ops, which also have indexing maps and a body."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ir.program import entry_block, has_one_use, operations, producer
from paddle_mlir.ir.upstream import elementwise
from paddle_mlir.ir.upstream.lanes import Bodies, Lanes
from paddle_mlir.ir.upstream.values import require_inside
from paddle_mlir.ops.einsum import sum_of_products
from paddle_mlir.prims import Tensor

_AFFINE: dict[type, Callable[[Dim, Dim], Dim]] = {
    ir.AffineAddExpr: operator.add,
    ir.AffineMulExpr: operator.mul,
    ir.AffineModExpr: operator.mod,
    ir.AffineFloorDivExpr: operator.floordiv,
    ir.AffineCeilDivExpr: lambda a, b: -(-a // b),
}

_COMBINERS = {
    **dict.fromkeys(("arith.addf", "arith.addi"), "add"),
    **dict.fromkeys(("arith.mulf", "arith.muli"), "multiply"),
    **dict.fromkeys(("arith.maximumf", "arith.maxnumf", "arith.maxsi", "arith.maxui"), "maximum"),
    **dict.fromkeys(("arith.minimumf", "arith.minnumf", "arith.minsi", "arith.minui"), "minimum"),
}
_BIT_COMBINERS = {"arith.ori": "maximum", "arith.andi": "minimum"}


def is_structured(op: ir.Operation) -> bool:
    return op.name.startswith("linalg.") and bool(_indexing_maps(op))


def _indexing_maps(op: ir.Operation) -> list[ir.AffineMap]:
    from mlir.dialects import linalg  # It is slow to import, and few programs need it.

    return [each.value for each in linalg.get_indexing_maps(op) or ()]


def evaluate(bodies: Bodies, op: ir.Operation, operands: Sequence[Tensor]) -> list[Tensor]:
    affine_maps = _indexing_maps(op)
    maps = [list(each.results) for each in affine_maps]
    shape = _loop_sizes(affine_maps[0].n_dims, maps, operands)
    count = len(operands) - len(op.results)
    reduced = _reduced_loops(maps[count:], len(shape))
    arguments = [_spread(x, map, shape) for x, map in zip(operands, maps, strict=True)]
    nest = _Nest(bodies, entry_block(op), shape, reduced, arguments[:count], arguments[count:])
    outputs = zip(nest.results(), maps[count:], operands[count:], strict=True)
    return [_collect(prims.broadcast_to(x, nest.kept), map, out) for x, map, out in outputs]


def _affine(expression: ir.AffineExpr, at: Index) -> Dim:
    if isinstance(expression, ir.AffineDimExpr):
        return at[expression.position]
    if isinstance(expression, ir.AffineConstantExpr):
        return int(expression.value)
    if type(expression) not in _AFFINE:
        raise UnsupportedError("its indexing maps must have no symbols")
    return _AFFINE[type(expression)](_affine(expression.lhs, at), _affine(expression.rhs, at))


def _loops_in(expression: ir.AffineExpr) -> set[int]:
    if isinstance(expression, ir.AffineDimExpr):
        return {expression.position}
    if type(expression) in _AFFINE:
        return _loops_in(expression.lhs) | _loops_in(expression.rhs)
    return set()


def _loop_sizes(
    count: int, maps: Sequence[Sequence[ir.AffineExpr]], operands: Sequence[Tensor]
) -> Shape:
    """Each loop runs over the axes that it alone indexes."""
    sizes: dict[int, Dim] = {}
    for map, x in zip(maps, operands, strict=True):
        prims.require(len(map) == x.rank, f"{x.type} does not suit its indexing map")
        for expression, size in zip(map, x.shape, strict=True):
            if isinstance(expression, ir.AffineDimExpr):
                loop = expression.position
                first = sizes.setdefault(loop, size)
                message = f"its operands give the loop d{loop} the sizes {first} and {size}"
                (sizes[loop],) = prims.unify((first,), (size,), message)
    return tuple(sizes[loop] for loop in range(count))


def _reduced_loops(output_maps: Sequence[Sequence[ir.AffineExpr]], count: int) -> list[int]:
    kept = []
    for map in output_maps:
        loops = [each.position for each in map if isinstance(each, ir.AffineDimExpr)]
        others = [each for each in map if not isinstance(each, ir.AffineDimExpr)]
        if len(set(loops)) < len(loops) or any(str(each) != "0" for each in others):
            raise UnsupportedError("each axis of an output must be indexed by a loop of its own")
        kept.append(set(loops))
    if any(each != kept[0] for each in kept):
        raise UnsupportedError("all its outputs must be indexed by the same loops")
    return [loop for loop in range(count) if loop not in kept[0]]


def _spread(x: Tensor, map: Sequence[ir.AffineExpr], shape: Shape) -> Tensor:
    """The element of an operand that each iteration reads."""
    used = set().union(*(_loops_in(each) for each in map))
    lanes = tuple(size if loop in used else 1 for loop, size in enumerate(shape))
    is_read = dims.minimum(dims.product(lanes), 1)
    for expression, size in zip(map, x.shape, strict=True):
        if not isinstance(expression, ir.AffineDimExpr):
            # These are the two corners that upstream checks. A view checks what lies between.
            ends = [_affine(expression, at) for at in ((0,) * len(lanes), _last(lanes))]
            require_inside(dims.minimum(*ends), dims.maximum(*ends), size, is_read)
    return prims.reindex(x, lanes, lambda *at: [_affine(each, at) for each in map])


def _last(shape: Shape) -> Index:
    return tuple(size - 1 for size in shape)


def _collect(lanes: Tensor, map: Sequence[ir.AffineExpr], out: Tensor) -> Tensor:
    """The inverse of `_spread`, for an output."""
    axes = {x.position: axis for axis, x in enumerate(map) if isinstance(x, ir.AffineDimExpr)}
    shape: list[Dim] = [1] * out.rank
    for loop, axis in axes.items():
        shape[axis] = lanes.shape[loop]
    prims.unify(out.shape, tuple(shape), f"it must write all of its output, {out.type}")

    def source(*at: Dim) -> list[Dim]:
        return [at[axes[loop]] if loop in axes else 0 for loop in range(lanes.rank)]

    return prims.reindex(lanes, shape, source)


@dataclass(frozen=True)
class _Nest:
    bodies: Bodies
    block: ir.Block
    shape: Shape
    reduced: Sequence[int]
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    """What the outputs hold at the start."""

    @property
    def kept(self) -> Shape:
        return tuple(1 if loop in self.reduced else size for loop, size in enumerate(self.shape))

    def results(self) -> list[Tensor]:
        if self.kept == self.shape:
            arguments = [*self.inputs, *self.outputs]
            return self.bodies.yielded(self.block, arguments, Lanes.over(self.shape))
        accumulators = list(self.block.arguments)[len(self.inputs) :]
        yielded = operations(self.block)[-1].operands
        combiners = list(map(self._combiner, accumulators, yielded))
        if any(each is None for each in combiners):
            return self._in_order()
        return self._reductions(combiners, accumulators)

    def _combiner(self, accumulator: ir.Value, yielded: ir.Value) -> ir.Operation | None:
        """The op that adds a term to an accumulator, if their order does not matter."""
        op = producer(yielded)
        if op is None or not (has_one_use(accumulator) and has_one_use(yielded)):
            return None
        names = _BIT_COMBINERS if str(yielded.type) == "i1" else _COMBINERS
        return op if op.name in names and accumulator in list(op.operands) else None

    def _reductions(
        self, combiners: Sequence[ir.Operation], accumulators: Sequence[ir.Value]
    ) -> list[Tensor]:
        terms = [
            next(each for each in op.operands if each != accumulator)
            for op, accumulator in zip(combiners, accumulators, strict=True)
        ]
        products = list(map(self._product, combiners, terms))
        skipped = [*combiners, *(each for each in products if each is not None)]
        self.bodies.run(self.block, self.inputs, Lanes.over(self.shape), skipped)
        results = []
        for op, term, product, start in zip(combiners, terms, products, self.outputs, strict=True):
            if product is None:
                total = self._reduce(op.name, self.bodies.read(term))
            else:
                total = self._contract(*map(self.bodies.read, product.operands))
            results.append(elementwise.FUNCTIONS[op.name](start, total))
        return results

    def _product(self, combiner: ir.Operation, term: ir.Value) -> ir.Operation | None:
        op = producer(term)
        if op is None or _COMBINERS.get(combiner.name) != "add" or not has_one_use(term):
            return None
        is_in_body = op.parent == combiner.parent
        return op if is_in_body and _COMBINERS.get(op.name) == "multiply" else None

    def _along_reduced(self, x: Tensor) -> Tensor:
        """A term counts once for each iteration, even if it does not vary."""
        own = x.shape or (1,) * len(self.shape)
        shape = (self.shape[n] if n in self.reduced else size for n, size in enumerate(own))
        return prims.broadcast_to(x, tuple(shape))

    def _reduce(self, name: str, terms: Tensor) -> Tensor:
        combiner, dtype = (_COMBINERS | _BIT_COMBINERS)[name], terms.dtype
        terms = prims.widened(self._along_reduced(terms))
        if name.endswith("ui"):
            terms = elementwise.unsigned(terms)
        if not name.endswith("numf"):
            return prims.convert(prims.reduce(combiner, terms, self.reduced), dtype)
        is_nan = elementwise.is_nan(terms)
        worst = float("-inf" if combiner == "maximum" else "inf")
        best = prims.reduce(combiner, prims.select(is_nan, worst, terms), self.reduced)
        is_void = prims.reduce("minimum", is_nan, self.reduced)
        return prims.convert(prims.select(is_void, float("nan"), best), dtype)

    def _contract(self, a: Tensor, b: Tensor) -> Tensor:
        factors = (prims.widened(self._along_reduced(each)) for each in (a, b))
        return prims.convert(sum_of_products(*factors, axes=self.reduced), a.dtype)

    def _in_order(self) -> list[Tensor]:
        """Any other body, such as that of an argmax, takes the reduced iterations one by one."""
        count = dims.product(self.shape[loop] for loop in self.reduced)

        def iteration(number: Tensor, *accumulators: Tensor) -> list[Tensor]:
            indices, inputs, rest = list(Lanes.over(self.kept).indices), self.inputs, number
            for loop in reversed(self.reduced):
                if (size := self.shape[loop]) == 1:
                    continue
                outer = prims.apply("floor_divide", rest, size)
                indices[loop], rest = rest - outer * size, outer
                row = prims.reshape(indices[loop], (1,))
                inputs = [x if x.shape[loop] == 1 else prims.gather(x, row, loop) for x in inputs]
            lanes = Lanes(self.kept, indices)
            following = self.bodies.yielded(self.block, [*inputs, *accumulators], lanes)
            whole = [prims.broadcast_to(each, self.kept) for each in following]
            return [number + 1 < count, number + 1, *whole]

        first = prims.known(0, INT64)
        start = [prims.broadcast_to(each, self.kept) for each in self.outputs]
        return prims.while_loop(first < count, [first, *start], iteration)[1:]

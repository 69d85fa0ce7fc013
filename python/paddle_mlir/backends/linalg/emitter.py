"""Emit sizes, loops and linalg.generic ops from symbolic shapes and indices."""

import itertools
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeVar

from mlir import ir
from mlir.dialects import arith, cf, linalg, math, scf, tensor

from paddle_mlir.backends.linalg.scalars import Int, constant, convert, element_type, stored
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Atom, Dim, Index, Shape, Symbol
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType

T = TypeVar("T")


@dataclass(frozen=True)
class Shaped:
    """A tensor of the output, with the expressions for the sizes that its type leaves as `?`."""

    value: ir.Value
    type: TensorType

    @property
    def shape(self) -> Shape:
        return self.type.shape


def static_part(sizes: Sequence[Dim]) -> list[int]:
    return [n if isinstance(n, int) else ir.ShapedType.get_dynamic_size() for n in sizes]


def public_type(type: TensorType) -> ir.Type:
    """The type of an argument or a result of @main."""
    return ir.RankedTensorType.get(static_part(type.shape), element_type(type.dtype))


def tensor_type(type: TensorType) -> ir.Type:
    return public_type(TensorType(type.shape, stored(type.dtype)))


@dataclass
class _Generic:
    """A linalg.generic whose body is being emitted. Its operands are those that the body loads."""

    shape: Shape
    body: ir.Block
    outside: ir.InsertionPoint
    operands: list[ir.Value] = field(default_factory=list)
    maps: list[ir.AffineMap] = field(default_factory=list)

    def map_for(self, shape: Shape, position: Index) -> ir.AffineMap | None:
        """Only a loop that spans a whole axis can be given by an indexing map."""
        variables, results = dims.indices(self.shape), []
        for axis, (index, size) in enumerate(zip(position, shape, strict=True)):
            if size == 1:
                is_aligned = len(shape) == len(self.shape) and self.shape[axis] == 1
                results.append(
                    ir.AffineDimExpr.get(axis) if is_aligned else ir.AffineConstantExpr.get(0)
                )
            elif index != 0 and index in variables and self.shape[variables.index(index)] == size:
                results.append(ir.AffineDimExpr.get(variables.index(index)))
            else:
                return None
        return ir.AffineMap.get(len(self.shape), 0, results)


class Emitter:
    """Emits the body of one function, and reuses each value wherever it is in scope."""

    def __init__(self) -> None:
        self._values: ChainMap[Hashable, Any] = ChainMap()
        self._generic: _Generic | None = None
        self._numbers = itertools.count()

    def once(self, key: Hashable, emit: Callable[[], T]) -> T:
        if key not in self._values:
            self._values[key] = emit()
        return self._values[key]

    @contextmanager
    def inside(self, block: ir.Block) -> Iterator[None]:
        outer, self._values = self._values, self._values.new_child()
        with ir.InsertionPoint(block):
            yield
        self._values = outer

    @contextmanager
    def outside(self) -> Iterator[None]:
        """Emit before the linalg.generic that is being built, if there is one."""
        generic, values = self._generic, self._values
        if generic:
            self._generic, self._values = None, values.parents
        with generic.outside if generic else ir.InsertionPoint.current:
            yield
        self._generic, self._values = generic, values

    # Sizes

    def define(self, size: Dim, value: ir.Value) -> None:
        self._values[size] = value

    def measure(self, value: ir.Value, type: TensorType, name: str | None) -> Shaped:
        """A tensor's sizes define the symbols that are new. With a name, the rest are checked."""
        for axis, size in enumerate(type.shape):
            if size not in self._values and str(size).isidentifier():
                self.define(size, tensor.dim(value, self.index(axis)))
            elif name and not isinstance(size, int):
                holds = arith.cmpi(Int.eq, tensor.dim(value, self.index(axis)), self.index(size))
                cf.assert_(holds, f"axis {axis} of {name} must have the size {size!s}")
        return Shaped(value, type)

    def variable(self, value: ir.Value, extent: Dim) -> Dim:
        """Name a value in `range(extent)`, so that indices can be built from it."""
        variable = dims.index(f"v{next(self._numbers)}", extent)
        if not isinstance(variable, int):
            self.define(variable, value)
        return variable

    def index(self, dim: Dim) -> ir.Value:
        if dims.varies(dim):
            return self.once(dim, lambda: self._index(dim))
        with self.outside():
            return self.once(dim, lambda: self._index(dim))

    def dynamic_part(self, sizes: Sequence[Dim]) -> list[ir.Value]:
        return [self.index(size) for size in sizes if not isinstance(size, int)]

    def _index(self, dim: Dim) -> ir.Value:
        if isinstance(dim, int):
            return arith.constant(ir.IndexType.get(), dim)
        *others, (monomial, factor) = dims.terms(dim)
        factors: list[Dim] = list(map(dims.from_atom, monomial))
        if factor != 1:
            factors.append(factor)
        if others:
            last = dims.product(factors)
            return arith.addi(self.index(dim - last), self.index(last))
        return (
            reduce(arith.muli, map(self.index, factors)) if factors[1:] else self._atom(*monomial)
        )

    def _atom(self, atom: Atom) -> ir.Value:
        if isinstance(atom, Symbol):
            if atom.extent is None:
                raise Error(f"no input has the size {atom.name}")
            return linalg.IndexOp(int(atom.name.removeprefix("i"))).result
        values, (x, by, *_) = list(map(self.index, atom.arguments)), atom.arguments
        match atom.function:
            case "//" if isinstance(by, int):
                return (arith.divsi if dims.is_nonnegative(x) else arith.floordivsi)(*values)
            case "//":
                # As in `dims.divide`, a divisor of 0 gives 0.
                is_zero = arith.cmpi(Int.eq, values[1], self.index(0))
                safe = arith.select(is_zero, self.index(1), values[1])
                return arith.select(is_zero, self.index(0), arith.floordivsi(values[0], safe))
            case "%":
                return arith.subi(values[0], arith.muli(values[1], self.index(x // by)))
            case "broadcast":
                return reduce(self._broadcast, values)
            case "scaled":
                return _scaled(*values)
        return {"min": arith.minsi, "max": arith.maxsi}[atom.function](*values)

    def _broadcast(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return arith.select(arith.cmpi(Int.eq, a, self.index(1)), b, a)

    def test(self, condition: Condition) -> ir.Value:
        predicate = Int.eq if condition.relation == "==" else Int.sge
        return arith.cmpi(predicate, self.index(condition.left), self.index(condition.right))

    # Tensors

    def empty(self, type: TensorType) -> ir.Value:
        return self._empty(type.shape, element_type(stored(type.dtype)))

    def _empty(self, shape: Shape, element: ir.Type) -> ir.Value:
        return tensor.empty([n if isinstance(n, int) else self.index(n) for n in shape], element)

    def filled(self, type: TensorType, number: float) -> ir.Value:
        return linalg.fill(constant(number, stored(type.dtype)), outs=[self.empty(type)])

    def generate(self, type: TensorType, element: Callable[[Index], ir.Value]) -> Shaped:
        """A linalg.generic, given a function that emits the element at a position."""
        dtypes = type.dtype, stored(type.dtype)
        return Shaped(self._generate(type, lambda at: convert(element(at), *dtypes)), type)

    def _generate(self, type: TensorType, element: Callable[[Index], ir.Value]) -> ir.Value:
        # The operands are not known until the body is, so that starts out in another op.
        draft = ir.Operation.create("scf.execute_region", regions=1)
        generic = _Generic(type.shape, draft.regions[0].blocks.append(), ir.InsertionPoint.current)
        with self.inside(generic.body):
            self._generic = generic
            linalg.yield_([last := element(dims.indices(type.shape))])
            self._generic = None
        generic.body.add_argument(last.type, ir.Location.current)
        maps = [*generic.maps, ir.AffineMap.get_identity(type.rank)]
        op = create_generic(
            generic.operands, self._empty(type.shape, last.type), maps, reductions=0
        )
        generic.body.append_to(op.regions[0])
        draft.erase()
        return op.result

    def from_public(self, x: Shaped) -> Shaped:
        if x.type.dtype == stored(x.type.dtype):
            return x
        return self.generate(x.type, lambda at: self._load(x, at))

    def to_public(self, x: Shaped) -> ir.Value:
        if x.type.dtype == stored(x.type.dtype):
            return x.value
        return self._generate(x.type, lambda at: self.load(x, at))

    def load(self, x: Shaped, position: Index) -> ir.Value:
        """An element. Inside `generate`, an indexing map reads it if one can."""
        dtypes = stored(x.type.dtype), x.type.dtype
        return self.once((x.value, position), lambda: convert(self._load(x, position), *dtypes))

    def _load(self, x: Shaped, position: Index) -> ir.Value:
        generic = self._generic
        if generic is None or (map := generic.map_for(x.shape, position)) is None:
            return tensor.extract(x.value, [self.index(each) for each in position])
        generic.operands.append(x.value)
        generic.maps.append(map)
        return generic.body.add_argument(x.value.type.element_type, ir.Location.current)

    def loop(
        self, count: ir.Value, body: Callable[[ir.Value, Shaped], Shaped], x: Shaped
    ) -> Shaped:
        """Pass a tensor through `body` for each of `range(count)`."""
        loop = scf.ForOp(self.index(0), count, self.index(1), [x.value])
        with self.inside(loop.body):
            carried = Shaped(loop.inner_iter_args[0], x.type)
            scf.YieldOp([body(loop.induction_variable, carried).value])
        return Shaped(loop.result, x.type)


def create_generic(
    operands: Sequence[ir.Value], start: ir.Value, maps: Sequence[ir.AffineMap], reductions: int
) -> ir.Operation:
    """With no block yet. Its last loops are the reductions."""
    kinds = ["parallel"] * start.type.rank + ["reduction"] * reductions
    return linalg.GenericOp([start.type], operands, [start], maps, kinds).operation


def _scaled(*values: ir.Value) -> ir.Value:
    """As `dims.scaled`."""
    i64, f64 = ir.IntegerType.get_signless(64), ir.F64Type.get()
    size, numerator, denominator = (arith.sitofp(f64, arith.index_cast(i64, x)) for x in values)
    scaled = math.floor(arith.mulf(size, arith.divf(numerator, denominator)))
    return arith.index_cast(ir.IndexType.get(), arith.fptosi(i64, scaled))

"""Branches and loops. A size that differs between their paths becomes a new symbol."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Call, Dim, Shape
from paddle_mlir.core.dtypes import BOOL
from paddle_mlir.prims.abstract_values import (
    VARYING,
    AbstractValue,
    PathsDifferError,
    abstract,
    is_same,
    join,
    typed,
    watching_stores,
)
from paddle_mlir.prims.host import Store, Value, read_sizes
from paddle_mlir.prims.movement import reshape
from paddle_mlir.prims.tracing import Tensor, Types, current_trace, guess_is_one, require

_MAX_PEELED = 8

Arm = Callable[[], Sequence[Value]]


def branch(condition: Tensor, then: Arm, otherwise: Arm) -> list[Any]:
    """What one of the two functions gives. A condition that is known picks it when compiling."""
    trace, bit = current_trace(), _known_bit(condition := _as_bit(condition))
    if isinstance(bit, int):
        return list(then() if bit else otherwise())
    regions, arms = [trace.region([])[0] for _ in range(2)], []
    for region, function in zip(regions, (then, otherwise), strict=True):
        with trace.inside(region):
            arms.append(list(function()))
    require(len(arms[0]) == len(arms[1]), "its branches give different numbers of values")
    differing = [n for n, pair in enumerate(zip(*arms, strict=True)) if not is_same(*pair)]
    yields = [[arm[n] for n in differing] for arm in arms]
    for n, pair in enumerate(zip(*yields, strict=True)):
        if shape := _common_shape(pair, bit):
            for region, values in zip(regions, yields, strict=True):
                with trace.inside(region):
                    values[n] = reshape(values[n], shape)  # type: ignore[arg-type]
    try:
        abstracts = [join(abstract(a), abstract(b)) for a, b in zip(*yields, strict=True)]
    except PathsDifferError as error:
        if trace.answers is None:
            raise
        for region in regions:
            trace.discard(region)
        holds = _guess_condition(condition, likely=True, error=error)
        return list(then() if holds else otherwise())
    types, sizes = _with_new_sizes(abstracts, is_local=False)
    handles = trace.branch(condition, list(zip(regions, yields, strict=True)), types, sizes)
    merged = dict(zip(differing, _values(abstracts, types, handles), strict=True))
    return [merged.get(n, value) for n, value in enumerate(arms[0])]


def while_loop(
    condition: Tensor, start: Sequence[Value], body: Callable[..., Sequence[Any]]
) -> list[Any]:
    """`body` takes the values, and gives the next condition and then the next values.

    It is traced again until the types that it gives fit those that it was given. Iterations that
    change a rank are peeled off, on a guess of how many there are.
    """
    for peeled in range(_MAX_PEELED):
        try:
            return _loop(condition, start, body)
        except PathsDifferError as error:
            if current_trace().answers is None:
                raise
            if not _guess_condition(condition, likely=peeled == 0, error=error):
                return list(start)
        condition, *start = body(*start)
    return _loop(condition, start, body)


def _guess_condition(condition: Tensor, likely: bool, error: PathsDifferError) -> bool:
    (bit,) = read_sizes(reshape(condition, (1,)), "a condition is negative")
    return guess_is_one(bit, likely, cause=str(error).partition(";")[0])


def _loop(
    condition: Tensor, start: Sequence[Value], body: Callable[..., Sequence[Any]]
) -> list[Any]:
    trace = current_trace()
    if _known_bit(condition := _as_bit(condition)) == 0:
        return list(start)
    abstracts = list(map(abstract, start))
    while True:
        types, sizes = _with_new_sizes(abstracts, is_local=True)
        region, arguments = trace.region(types)
        try:
            with trace.inside(region), watching_stores() as outdated:
                again, *values = body(*_values(abstracts, types, arguments))
                require(len(values) == len(start), "its body must give as many values as it takes")
                yielded = [_as_bit(again), *values]
                wider = list(map(join, abstracts, map(abstract, values)))
        except PathsDifferError:
            trace.discard(region)
            raise
        if wider == abstracts and not outdated:
            handles = trace.loop([condition, *start], (region, yielded), types, sizes)
            return _values(abstracts, types, handles)
        trace.discard(region)
        abstracts = wider


def _as_bit(condition: Tensor) -> Tensor:
    is_bool = isinstance(condition, Tensor) and condition.dtype == BOOL
    require(is_bool, "the condition must be a tensor of one bool")
    return reshape(condition, ())


def _known_bit(condition: Tensor) -> Dim | None:
    return None if condition.known is None else condition.known.item()


def _with_new_sizes(abstracts: Sequence[AbstractValue], is_local: bool) -> tuple[Types, Shape]:
    count = sum(getattr(each, "shape", ()).count(VARYING) for each in abstracts)
    sizes = tuple(current_trace().new_size(is_local) for _ in range(count))
    unused = iter(sizes)
    return [typed(each, unused) for each in abstracts], sizes


def _values(
    abstracts: Sequence[AbstractValue], types: Types, handles: Sequence[Any]
) -> list[Value]:
    parts = zip(abstracts, types, handles, strict=True)
    return [Tensor(type, x) if type else Store(x, each) for each, type, x in parts]


def _common_shape(pair: Sequence[Value], bit: Dim | None) -> Shape | None:
    """A shape that both arms are proved to give, once each knows how the sizes compared.

    Cutting to `min(n, 8)` if `n >= 8`, and padding to 8 if not, gives a static 8.
    """
    a, b = pair
    if bit is None or isinstance(a, Store) or isinstance(b, Store) or a.shape == b.shape:
        return None
    if (excess := _positive_when(bit)) is None:
        return None
    shape = tuple(_given(size, excess - 1) for size in a.shape)
    return shape if shape == tuple(_given(n, -excess) for n in b.shape) else None


def _positive_when(bit: Dim) -> Dim | None:
    """For a comparison of sizes, an expression that is positive just when it holds."""
    for candidate, is_negated in ((bit, False), (1 - bit, True)):
        match dims.terms(candidate):
            case [((Call("min", arguments),), 1)] if 1 in arguments:
                excess = sum(arguments) - 1
                match dims.terms(excess):
                    case [((Call("max", inner),), 1)] if 0 in inner:
                        excess = sum(inner)
                return 1 - excess if is_negated else excess
    return None


def _given(size: Dim, nonnegative: Dim) -> Dim:
    def ordered(a: Dim, b: Dim) -> tuple[Dim, Dim]:
        for low, high in ((a, b), (b, a)):
            if dims.is_nonnegative(high - low - nonnegative):
                return low, high
        return dims.minimum(a, b), dims.maximum(a, b)

    functions = {"min": lambda a, b: ordered(a, b)[0], "max": lambda a, b: ordered(a, b)[1]}
    return dims.reapply(size, functions)

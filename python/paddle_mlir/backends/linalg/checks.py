"""Turn guards and checks of elements into cf.assert."""

from collections.abc import Callable

from mlir import ir
from mlir.dialects import arith, cf

from paddle_mlir.backends.linalg import named, scalars
from paddle_mlir.backends.linalg.emitter import Emitter, Shaped
from paddle_mlir.backends.linalg.scalars import Int
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape, Symbol
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan.bounds import Bounds


def check_guard(code: Emitter, guard: Guard) -> None:
    code.once(guard.condition, lambda: cf.assert_(code.test(guard.condition), guard.message))


def check_all(
    code: Emitter, shape: Shape, holds: Callable[[Index], ir.Value], message: str
) -> None:
    """The assertion stands outside the loops, as not all compilers can fail inside one."""
    # IREE 3.14 gave a wrong minimum of bytes here, so the faults are counted.
    zero, one = (scalars.constant(number, INT64) for number in (0, 1))
    faults = code.generate(TensorType(shape, INT64), lambda at: arith.select(holds(at), zero, one))
    count = named.reduce(code, "add", faults, range(len(shape))) if shape else faults
    cf.assert_(arith.cmpi(Int.eq, code.load(count, ()), zero), message)


def check_indices(code: Emitter, ids: Shaped, size: Dim) -> None:
    def is_inside(at: Index) -> ir.Value:
        index = scalars.to_index(code.load(ids, at), ids.type.dtype)
        return arith.cmpi(Int.ult, index, code.index(size))

    code.once((ids, size), lambda: check_all(code, ids.shape, is_inside, _message(size)))


def check_bounds(code: Emitter, bounds: Bounds) -> None:
    """Check the indices of a view, with no loop where that can be done."""
    index, shape, size = bounds.index, bounds.shape, bounds.size
    if all(each.extent is not None for each in dims.symbols(index, size, *shape)):
        bounds.check(Sizes({}))
    elif ends := _ends(index):
        # With no elements, no index is read.
        is_read = dims.minimum(dims.product(shape), 1)
        for room in (ends[0], size - 1 - ends[1]):
            if not dims.is_nonnegative(room):
                check_guard(code, Guard(Condition(room * is_read, ">=", 0), _message(size)))
    else:
        pairs = zip(dims.indices(shape), shape, strict=True)
        walked = tuple(n if dims.depends_on(index, i) else dims.minimum(n, 1) for i, n in pairs)

        def is_inside(at: Index) -> ir.Value:
            return arith.cmpi(Int.ult, code.index(dims.at(index, at)), code.index(size))

        code.once(bounds, lambda: check_all(code, walked, is_inside, _message(size)))


def _ends(index: Dim) -> tuple[Dim, Dim] | None:
    """The least and the greatest value of an index that moves by a fixed step on each axis."""
    low: Dim = 0
    high: Dim = 0
    for varying, step in dims.by_index(index).items():
        match varying:
            case ():
                low, high = low + step, high + step
            case (Symbol(extent=extent),) if extent is not None:
                reach = step * (extent - 1)
                low, high = low + dims.minimum(reach, 0), high + dims.maximum(reach, 0)
            case _:
                return None
    return low, high


def _message(size: Dim) -> str:
    return f"an index is out of range for an axis of size {size}"

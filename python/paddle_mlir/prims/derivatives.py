"""The derivative of each primitive: from the gradient of its result to that of one operand."""

import math
from collections.abc import Callable

from paddle_mlir.core import dims
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.prims.contraction import Contract, contract
from paddle_mlir.prims.elementwise import (
    Check,
    Convert,
    Elementwise,
    apply,
    convert,
    equal,
    exp,
    floor,
    log,
    select,
)
from paddle_mlir.prims.movement import (
    Concatenate,
    Gather,
    Materialize,
    Reindex,
    Reshape,
    broadcast_to,
    gather,
    reshape,
    take_range,
    transpose,
    zeros,
)
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.reduction import REPLACE, Reduce, Scan, Scatter, reduce, scatter
from paddle_mlir.prims.scan_derivatives import scan_derivative
from paddle_mlir.prims.sources import iota
from paddle_mlir.prims.tracing import Tensor
from paddle_mlir.prims.view_derivatives import reindex_derivative
from paddle_mlir.prims.window_derivatives import filter_gradient, image_gradient, pool_gradient
from paddle_mlir.prims.windows import Conv, ReduceWindow


def derivative(
    primitive: Primitive, position: int, grad: Tensor, out: Tensor, *operands: Tensor
) -> Tensor | None:
    """The gradient of the operand at a position, which holds floats. None stands for zeros."""
    x = operands[position]
    match primitive:
        case Elementwise(function):
            return _ELEMENTWISE[function][position](grad, out, *operands)
        case Convert() | Check() | Materialize():
            return grad
        case Reshape():
            return reshape(grad, x.shape)
        case Reindex():
            return reindex_derivative(primitive, grad, x.shape)
        case Concatenate(axis):
            start = sum(each.shape[axis] for each in operands[:position])
            return take_range(grad, axis, start, x.shape[axis])
        case Gather(axis):
            return scatter("add", zeros(x.shape, grad.dtype), operands[1], grad, axis)
        case Reduce():
            return _reduce(primitive, grad, out, x)
        case Scatter():
            return _scatter(primitive, position > 0, grad, out, *operands)
        case Scan():
            return scan_derivative(primitive, grad, out, x)
        case Contract():
            return _contract(position, grad, *operands)
        case Conv():
            return (image_gradient, filter_gradient)[position](primitive, grad, *operands)
        case ReduceWindow() if primitive.combiner != "multiply":
            return pool_gradient(primitive, grad, out, x)
    raise UnsupportedError(f"{primitive} has no derivative")


def _steep(grad: Tensor, slope: Tensor) -> Tensor:
    """The slope may be infinite where a later `select` drops the result. That gives no NaN."""
    # A finite slope stays even there, as a second derivative needs it.
    finite = select(equal(slope - slope, 0), slope, 0)
    return grad * select(equal(grad, 0), finite, slope)


def _if_ahead(grad: Tensor, high: Tensor, low: Tensor) -> Tensor:
    """Operands that tie share the gradient."""
    return select(equal(high, low), grad * 0.5, select(high > low, grad, 0))


def _if_same(grad: Tensor, x: Tensor, out: Tensor) -> Tensor:
    """For a result that is either `x` or `-x`."""
    return select(equal(x, out), grad, -grad)


_ELEMENTWISE: dict[str, tuple[Callable[..., Tensor | None], ...]] = {
    "add": (lambda g, out, x, y: g, lambda g, out, x, y: g),
    "subtract": (lambda g, out, x, y: g, lambda g, out, x, y: -g),
    "multiply": (lambda g, out, x, y: g * y, lambda g, out, x, y: g * x),
    "divide": (lambda g, out, x, y: g / y, lambda g, out, x, y: -g * out / y),
    "fmod": (lambda g, out, x, y: g, lambda g, out, x, y: -g * floor((x - out) / y + 0.5)),
    "fma": (lambda g, out, x, y, z: g * y, lambda g, out, x, y, z: g * x, lambda g, *_: g),
    "atan2": (
        lambda g, out, y, x: g * x / (x * x + y * y),
        lambda g, out, y, x: -g * y / (x * x + y * y),
    ),
    "copysign": (lambda g, out, x, y: select(equal(x, 0), 0, _if_same(g, x, out)), lambda *_: None),
    "power": (
        lambda g, out, x, y: _steep(g * y, apply("power", x, y - 1)),
        lambda g, out, x, y: select(equal(x, 0), 0, g * out * log(x)),
    ),
    "maximum": (lambda g, out, x, y: _if_ahead(g, x, y), lambda g, out, x, y: _if_ahead(g, y, x)),
    "minimum": (lambda g, out, x, y: _if_ahead(g, y, x), lambda g, out, x, y: _if_ahead(g, x, y)),
    "negate": (lambda g, out, x: -g,),
    "abs": (lambda g, out, x: select(x > 0, g, select(x < 0, -g, 0)),),
    "floor": (lambda g, out, x: None,),
    "round_even": (lambda g, out, x: None,),
    "sqrt": (lambda g, out, x: _steep(g, 0.5 / out),),
    "exp": (lambda g, out, x: _steep(g, out),),
    "log": (lambda g, out, x: _steep(g, 1 / x),),
    "expm1": (lambda g, out, x: _steep(g, exp(x)),),
    "log1p": (lambda g, out, x: _steep(g, 1 / (1 + x)),),
    "log2": (lambda g, out, x: _steep(g, 1 / (x * math.log(2))),),
    "log10": (lambda g, out, x: _steep(g, 1 / (x * math.log(10))),),
    "cbrt": (lambda g, out, x: _steep(g, 1 / (3 * out * out)),),
    "sin": (lambda g, out, x: g * apply("cos", x),),
    "cos": (lambda g, out, x: -g * apply("sin", x),),
    "tanh": (lambda g, out, x: g * (1 - out * out),),
    "erf": (lambda g, out, x: g * (2 / math.sqrt(math.pi)) * exp(-x * x),),
    "erfc": (lambda g, out, x: g * (-2 / math.sqrt(math.pi)) * exp(-x * x),),
    "select": (
        lambda g, out, holds, x, y: None,
        lambda g, out, holds, x, y: select(holds, g, 0),
        lambda g, out, holds, x, y: select(holds, 0, g),
    ),
}


def _matches(x: Tensor, y: Tensor | float) -> Tensor:
    return convert(equal(x, y), x.dtype)


def _nonzero(x: Tensor) -> Tensor:
    return select(equal(x, 0), 1, x)


def _other_factors(x: Tensor, nonzero_product: Tensor, zero_count: Tensor) -> Tensor:
    return select(zero_count > _matches(x, 0), 0, nonzero_product / _nonzero(x))


def _reduce(primitive: Reduce, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
    axes = primitive.axes
    if primitive.combiner == "add":
        return broadcast_to(grad, x.shape)
    if primitive.combiner == "multiply":
        product, count = reduce("multiply", _nonzero(x), axes), reduce("add", _matches(x, 0), axes)
        return grad * _other_factors(x, product, count)
    return select(equal(x, out), grad / reduce("add", _matches(x, out), axes), 0)


def _scatter(
    primitive: Scatter,
    of_updates: bool,
    grad: Tensor,
    out: Tensor,
    x: Tensor,
    ids: Tensor,
    updates: Tensor,
) -> Tensor:
    axis, own = primitive.axis, updates if of_updates else x

    def seen(whole: Tensor) -> Tensor:
        return gather(whole, ids, axis) if of_updates else whole

    if primitive.combiner == "add":
        return seen(grad)
    if primitive.combiner == "multiply":
        product = scatter("multiply", _nonzero(x), ids, _nonzero(updates), axis)
        count = scatter("add", _matches(x, 0), ids, _matches(updates, 0), axis)
        return seen(grad) * _other_factors(own, seen(product), seen(count))
    if primitive.combiner != REPLACE:
        ties = scatter(
            "add", _matches(x, out), ids, _matches(updates, gather(out, ids, axis)), axis
        )
        return select(equal(own, seen(out)), seen(grad / ties), 0)
    if not of_updates:
        return scatter(REPLACE, grad, ids, zeros(updates.shape, grad.dtype), axis)
    # Only the last update of a place reaches the result.
    positions = iota(ids.shape, dims.ravel(dims.indices(ids.shape), ids.shape))
    last = scatter(REPLACE, zeros(x.shape[axis : axis + 1], positions.dtype), ids, positions, 0)
    stays = reshape(equal(gather(last, ids, 0), positions), ids.shape + (1,) * (x.rank - axis - 1))
    return select(stays, seen(grad), 0)


def _contract(position: int, grad: Tensor, a: Tensor, b: Tensor) -> Tensor:
    batch = b.rank - 2
    swapped = (*range(batch), batch + 1, batch)
    if position == 0:
        return contract(grad, transpose(b, swapped))
    # One product over all rows, not one for each matrix of them.
    rows = (*a.shape[:batch], dims.product(a.shape[batch:-1]))
    a, grad = (reshape(each, (*rows, each.shape[-1])) for each in (a, grad))
    return contract(transpose(a, swapped), grad)

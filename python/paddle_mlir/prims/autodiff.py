"""Reverse-mode differentiation of a function of primitives.

The gradient of a complex tensor is that of its real part plus i times that of its imaginary part.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from paddle_mlir.core.dtypes import FLOAT32, is_float, is_half
from paddle_mlir.prims.complex_parts import conjugate
from paddle_mlir.prims.derivatives import derivative
from paddle_mlir.prims.elementwise import Elementwise, convert, equal, select
from paddle_mlir.prims.movement import reshape, zeros
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.tracing import Pullback, Tensor, record, recording, require, unify


def vjp(
    function: Callable[..., Sequence[Tensor]], inputs: Sequence[Tensor], grads: Sequence[Tensor]
) -> list[Tensor]:
    """The gradients of a function's inputs, given those of its results.

    The function is traced again. What no derivative reads is dead, and what the program has
    computed already is shared. It may use neither host functions nor control flow. It may call
    `vjp` itself, which gives a higher derivative.
    """
    # Tensors are told apart by identity, and one may be passed twice.
    inputs = list(map(_alias, inputs))
    with recording() as tape:
        results = function(*inputs)
    active = set(filter(can_vary, inputs))
    for step, operands, result in tape:
        record(step, operands, result)
        if can_vary(result) and not active.isdisjoint(operands):
            active.add(result)
    totals: dict[Tensor, Tensor] = {}

    def add(x: Tensor, grad: Tensor | None) -> None:
        if grad is not None:
            grad = gradient_of(x, grad)
            totals[x] = totals[x] + grad if x in totals else grad

    require(len(results) == len(grads), f"it takes {len(results)} gradients, not {len(grads)}")
    for result, grad in zip(results, grads, strict=True):
        add(result, grad if result in active else None)
    for step, operands, result in reversed(tape):
        for position, x in enumerate(operands):
            if result in totals and x in active:
                add(x, _pulled_back(step, position, totals[result], result, operands))
    return [convert(totals[x], x.dtype) if x in totals else zeros(x.shape, x.dtype) for x in inputs]


def can_vary(x: Tensor) -> bool:
    return is_float(x.dtype) or x.dtype.kind == "c"


def _alias(x: Tensor) -> Tensor:
    alias = replace(x)
    record(lambda grad: grad, [x], alias)
    return alias


def with_pullback(
    function: Callable[[Tensor], Tensor], x: Tensor, pullback: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """`function(x)`. Its gradient is `pullback(result, grad)`, and not that of its steps."""
    with recording():
        result = replace(function(x))
    record(lambda grad: pullback(result, grad), [x], result)
    return result


def with_derivative(
    function: Callable[[Tensor], Tensor], x: Tensor, slope: Callable[[Tensor], Tensor]
) -> Tensor:
    """The same for a function of single elements, whose derivative is `slope(x)`."""
    return with_pullback(function, x, lambda _, grad: grad * conjugate(slope(x)))


def _pulled_back(
    step: Primitive | Pullback, position: int, grad: Tensor, out: Tensor, operands: Sequence[Tensor]
) -> Tensor | None:
    if not isinstance(step, Primitive):
        return step(grad)
    x = operands[position]
    if x.dtype.kind == "c" and step == Elementwise("abs"):
        return select(equal(out, 0), 0, x * (grad / out))
    # Every other primitive is holomorphic, so the real rule holds for the conjugates.
    result = derivative(step, position, conjugate(grad), out, *operands)
    return None if result is None else conjugate(result)


def gradient_of(x: Tensor, grad: Tensor) -> Tensor:
    """A gradient with the sizes that `x` has, in the dtype that arithmetic on `x` uses."""
    if grad.shape != x.shape:
        # Programs from before Paddle had scalars give them the shape [1].
        if x.type.size != 1:
            unify(grad.shape, x.shape, f"{grad.type} cannot be the gradient of {x.type}")
        grad = reshape(grad, x.shape)
    return convert(grad, FLOAT32 if is_half(x.dtype) else x.dtype)

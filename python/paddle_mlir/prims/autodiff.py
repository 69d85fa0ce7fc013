"""Reverse-mode differentiation of a function of primitives."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from paddle_mlir.core.dtypes import FLOAT32, is_float, is_half
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.prims.derivatives import derivative
from paddle_mlir.prims.elementwise import convert
from paddle_mlir.prims.movement import reshape, zeros
from paddle_mlir.prims.tracing import Tensor, recording, require, unify


def vjp(
    function: Callable[..., Sequence[Tensor]], inputs: Sequence[Tensor], grads: Sequence[Tensor]
) -> list[Tensor]:
    """The gradients of a function's inputs, given those of its results.

    The function is traced again. What no derivative reads is dead, and what the program has
    computed already is shared. It may use neither host functions nor control flow.
    """
    if any(x.dtype.kind == "c" for x in inputs):
        raise UnsupportedError("it has no derivative for complex numbers")
    # Tensors are told apart by identity, and one may be passed twice.
    inputs = [replace(x) for x in inputs]
    with recording() as tape:
        results = function(*inputs)
    active = {x for x in inputs if is_float(x.dtype)}
    for _, operands, result in tape:
        if is_float(result.dtype) and not active.isdisjoint(operands):
            active.add(result)
    totals: dict[Tensor, Tensor] = {}

    def add(x: Tensor, grad: Tensor | None) -> None:
        if grad is not None:
            grad = gradient_of(x, grad)
            totals[x] = totals[x] + grad if x in totals else grad

    require(len(results) == len(grads), f"it takes {len(results)} gradients, not {len(grads)}")
    for result, grad in zip(results, grads, strict=True):
        add(result, grad if result in active else None)
    for primitive, operands, result in reversed(tape):
        for position, x in enumerate(operands):
            if result in totals and x in active:
                add(x, derivative(primitive, position, totals[result], result, *operands))
    return [convert(totals[x], x.dtype) if x in totals else zeros(x.shape, x.dtype) for x in inputs]


def gradient_of(x: Tensor, grad: Tensor) -> Tensor:
    """A gradient with the sizes that `x` has, in the dtype that arithmetic on `x` uses."""
    if grad.shape != x.shape:
        # Programs from before Paddle had scalars give them the shape [1].
        if x.type.size != 1:
            unify(grad.shape, x.shape, f"{grad.type} cannot be the gradient of {x.type}")
        grad = reshape(grad, x.shape)
    return convert(grad, FLOAT32 if is_half(x.dtype) else x.dtype)

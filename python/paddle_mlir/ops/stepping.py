"""The counted loop of the ops that walk along a sequence."""

from collections.abc import Callable, Sequence

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.prims import Tensor


def for_each_step(
    steps: Dim,
    start: Sequence[Tensor],
    step: Callable[..., Sequence[Tensor]],
    is_reversed: bool = False,
) -> list[Tensor]:
    """`step` takes the time, which is a scalar, and then the values. It gives the next values."""
    first = prims.known(0, INT64)

    def iteration(count: Tensor, *values: Tensor) -> list[Tensor]:
        time = -count + (steps - 1) if is_reversed else count
        return [count + 1 < steps, count + 1, *step(time, *values)]

    return prims.while_loop(first < steps, [first, *start], iteration)[1:]

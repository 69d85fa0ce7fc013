"""Paddle's assert."""

from collections.abc import Sequence

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL, Array
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error
from paddle_mlir.prims import Tensor, require


@prims.host_function("assert_true", Effect.MAY_FAIL)
def _assert_true(holds: Array, *data: Array, shown: int) -> tuple[()]:
    if not holds:
        listed = (f"; {each.ravel()[: None if shown < 0 else shown].tolist()}" for each in data)
        raise Error(f"the condition does not hold{''.join(listed)}")
    return ()


def assert_true(condition: Tensor, data: Sequence[Tensor], summarize: int) -> None:
    require(condition.dtype == BOOL, "the condition must be bool")
    holds = prims.reshape(condition, ())
    if holds.known is None or holds.known.item() != 1:
        prims.call(_assert_true, [holds, *data], [], shown=summarize)

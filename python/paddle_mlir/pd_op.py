"""A function for each of Paddle's ops. It creates the op at the current insertion point."""

from collections.abc import Callable as _Callable

from paddle_mlir import ops as _ops
from paddle_mlir.builder import functions as _functions
from paddle_mlir.builder import special as _special


def __getattr__(name: str) -> _Callable[..., object]:
    if name in _special.__all__:
        return getattr(_special, name)
    if (signature := _ops.signatures().get(f"pd_op.{name}")) is None:
        raise AttributeError(f"Paddle has no op {name!r}", name=name)
    function = globals()[name] = _functions.op_function(signature)
    return function


def __dir__() -> list[str]:
    names = (name.partition(".") for name in _ops.signatures())
    return sorted({*_special.__all__, *(name for dialect, _, name in names if dialect == "pd_op")})

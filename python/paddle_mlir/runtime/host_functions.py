"""Call the host functions that are Python."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any

import numpy as np

from paddle_mlir.core.effects import Effect, HostFunction
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType

TensorReader = Callable[[str, Sequence[TensorType | None]], Any]


def function_named(callee: str) -> HostFunction:
    # Only now, as most models need none. Importing the ops registers their functions.
    importlib.import_module("paddle_mlir.ops")
    from paddle_mlir.prims.host import host_function_named

    return host_function_named(callee)


def bound_options(
    function: HostFunction,
    options: Mapping[str, Any],
    results: Sequence[TensorType | None],
    read_tensors: TensorReader,
) -> Mapping[str, Any]:
    """No host function sees a path. It gets a reader, which keeps to the model's folder."""
    if Effect.READS_FILE not in function.effects(options):
        return options
    return {**options, "file_path": partial(read_tensors, options.get("file_path", ""), results)}


def call_built_in(
    function: HostFunction, operands: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    """Whatever goes wrong is an Error. What the user's own functions raise must stay as it is."""

    def call() -> Any:
        with np.errstate(all="ignore"):
            return function(*operands, **options)

    try:
        # If a signal handler raises as `errstate` is entered, only the copy keeps its setting.
        return copy_context().run(call)
    except MemoryError:
        raise Error("there is not enough memory") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Error(f"its operands and options do not suit {function.callee}: {error}") from error

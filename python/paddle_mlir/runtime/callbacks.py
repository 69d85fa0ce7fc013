"""Answer the calls that a run makes to Python: for a host function, for the GPU, or for signals."""

import ctypes
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_mlir.backends.cpu.code import Callback
from paddle_mlir.core import dtypes
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.effects import Effect, HostFunction
from paddle_mlir.core.errors import Error
from paddle_mlir.core.limits import check_shape
from paddle_mlir.native import abi
from paddle_mlir.runtime import dlpack
from paddle_mlir.runtime.host_functions import (
    TensorReader,
    bound_options,
    call_built_in,
    function_named,
)

_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

Services = Mapping[int, Callable[[], None]]
"""What a device does for host code, by the step of the callback."""


@dataclass(frozen=True)
class PythonCall:
    function: HostFunction
    options: Mapping[str, Any]
    effects: Effect

    @staticmethod
    def of(callback: Callback, read_tensors: TensorReader) -> "PythonCall":
        function = function_named(callback.callee)
        options = bound_options(function, callback.options, callback.static_results, read_tensors)
        return PythonCall(function, options, function.effects(callback.options))


class Server:
    """The callback of one run. An exception stops the run, and waits in `error`."""

    def __init__(
        self,
        caller: Any,
        calls: Mapping[int, PythonCall],
        give_copy: Callable[[int, int], int],
        services: Services,
    ) -> None:
        self._services = services
        self._caller, self._calls, self._give_copy = caller, calls, give_copy
        self.error: BaseException | None = None
        self._is_ours = False
        self._answers = self._serve()
        next(self._answers)
        # A signal handler runs as soon as Python does. In a function, that is before its `try`,
        # and ctypes would drop the exception. A generator resumes inside its `try`.
        self._callback = _CALLBACK(self._answers.send)
        caller.callback = ctypes.c_uint64.from_buffer(self._callback).value

    def close(self) -> None:
        self._answers.close()

    def failure(self, place: str) -> BaseException | None:
        """What stopped the run, if Python did. `place` is where the run was."""
        error, self.error = self.error, None
        if isinstance(error, Error) and self._is_ours:
            error.args = (f"{place}{error}",)
        return error

    def _serve(self) -> Generator[None, int, None]:
        try:
            while True:
                run = yield
                if (step := self._caller.step) in self._services:
                    self._services[step]()
                elif step != abi.POLL:
                    self._answer(run, self._calls[step])
                self._caller.is_answered = True
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error
        yield

    def _answer(self, run: int, call: PythonCall) -> None:
        tensors = (ctypes.c_uint64 * self._caller.operand_count).from_address(self._caller.operands)
        # The function may keep what it gets, and the run's memory does not last.
        operands = [dlpack.Borrowed().array(each).copy() for each in tensors]
        self._is_ours = Effect.FOREIGN not in call.effects
        if self._is_ours:
            results = call_built_in(call.function, operands, call.options)
        else:
            results = call.function(*operands, **call.options)
        self._is_ours = True
        for array in _as_tensors(results):
            lent = dlpack.lend([array])
            self._give_copy(run, ctypes.addressof(lent))
        self._is_ours = False


def _as_tensors(results: Sequence[Any]) -> list[Array]:
    arrays = [np.asarray(each, order="C") for each in results]
    for number, array in enumerate(arrays):
        check_shape(array.shape)
        if array.dtype.name not in dtypes.STORABLE or not array.dtype.isnative:
            raise Error(f"result {number} is {array.dtype}{list(array.shape)}, which is no tensor")
    return arrays

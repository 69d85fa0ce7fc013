"""Run a model's host code on the CPU. Python only passes arrays in and out."""

import ctypes
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from ctypes import addressof
from functools import cache, partial
from typing import Any

import numpy as np

from paddle_mlir.backends.cpu.code import DESCRIBE, CpuCode, Entry
from paddle_mlir.backends.cpu.native import NativeCode, function_at
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error
from paddle_mlir.core.resources import usable_bytes
from paddle_mlir.native import abi
from paddle_mlir.native.types import as_ctypes
from paddle_mlir.plan.signature import Signature
from paddle_mlir.runtime import dlpack
from paddle_mlir.runtime.callbacks import PythonCall, Server, Services
from paddle_mlir.runtime.compiled import Undo, restore_rows
from paddle_mlir.runtime.fences import fence_from_environment
from paddle_mlir.runtime.host_functions import TensorReader
from paddle_mlir.runtime.memory import address
from paddle_mlir.runtime.profile import Event

_Caller, _Event, _Settings = map(as_ctypes, (abi.Caller, abi.Event, abi.Settings))


@cache
def _pool_code(support: bytes) -> NativeCode:
    """The copy of the support library that workers run. They may still do so as Python exits."""
    code = NativeCode([support])
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(code))
    return code


class ThreadPool:
    def __init__(self, support: bytes, size: int) -> None:
        code = _pool_code(support)
        self.address = function_at(code["pool.create"], 1)(size)
        if not self.address:
            raise Error("there is not enough memory")
        # At exit, a daemon thread may still be in a run.
        weakref.finalize(self, function_at(code["pool.destroy"], 1), self.address).atexit = False


_pools: weakref.WeakValueDictionary[tuple[bytes, int], ThreadPool] = weakref.WeakValueDictionary()


def _shared_pool(support: bytes, size: int) -> ThreadPool:
    """Models share their workers, so that a pipeline of models does not compete with itself."""
    return _pools.get((support, size)) or _pools.setdefault(
        (support, size), ThreadPool(support, size)
    )


def _load(code: CpuCode) -> Entry:
    linked = NativeCode([code.support, *code.objects, code.host])
    return Entry(linked[f"_mlir_{DESCRIBE}"], linked, (linked,))


class CpuExecutable:
    def __init__(
        self,
        code: CpuCode,
        signature: Signature,
        parameters: Mapping[str, Array],
        threads: int,
        source: str,
        read_tensors: TensorReader,
    ) -> None:
        code.instruction_set.require_on_host()
        self._code, self._signature = code, signature
        self._calls = {
            number: PythonCall.of(step.callback, read_tensors)
            for number, step in enumerate(code.steps)
            if step.callback
        }
        self.exchanges = any(Effect.COLLECTIVE in each.effects for each in self._calls.values())
        self._entry = code.entry or _load(code)
        self._run_model = function_at(self._entry.support["runs.run_model"], 4)
        self._give_copy = function_at(self._entry.support["calls.give_copy"], 2)
        self._pool = _shared_pool(code.support, threads)
        self._source = ctypes.create_string_buffer(source.encode(errors="backslashreplace"))
        self._model = self._create([np.asarray(parameters[x], order="C") for x in code.parameters])
        self._output_count = len(signature.outputs)
        self._OutputList = ctypes.c_void_p * (self._output_count + 2 * len(signature.journaled))

    def _create(self, parameters: Sequence[Array]) -> int:
        return self._create_for(_Caller(), {}, parameters)

    def _create_for(self, caller: Any, services: Services, parameters: Sequence[Array]) -> int:
        settings = _Settings(
            pool=self._pool.address,
            source=addressof(self._source),
            memory_limit=usable_bytes(),
            fence=fence_from_environment(),
        )
        argument = ctypes.pointer(ctypes.pointer(ctypes.pointer(settings)))
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._entry.describe)(argument)
        addresses = (ctypes.c_uint64 * len(parameters))(*map(address, parameters))
        create = function_at(self._entry.support["runs.create_model"], 3)
        with closing(server := Server(caller, {}, self._give_copy, services)):
            model = create(*map(addressof, (settings, addresses, caller)))
        if not model:
            raise _failure(caller, server)
        destroy = function_at(_pool_code(self._code.support)["runs.destroy_model"], 1)
        weakref.finalize(self, destroy, model).atexit = False
        return model

    def run(
        self,
        inputs: Sequence[Array],
        events: list[Event] | None = None,
        undo: Undo | None = None,
        keep_on_device: bool = False,
    ) -> list[Array]:
        tensors = self._OutputList()
        outputs = [dlpack.Output(tensors, number) for number in range(len(tensors))]
        if undo is not None:
            undo.append(partial(self._undo, inputs, outputs[self._output_count :]))
        self._run_for(_Caller(), {}, dlpack.lend(inputs), tensors, events)
        results: list[Any] = [each.take() for each in outputs[: self._output_count]]
        return results

    def _run_for(
        self, caller: Any, services: Services, inputs: Any, outputs: Any, events: list[Event] | None
    ) -> None:
        server = None
        if services or self._calls or self._code.has_loops:
            server = Server(caller, self._calls, self._give_copy, services)
        caller.is_timed = events is not None
        try:
            self._run_model(self._model, addressof(inputs), addressof(outputs), addressof(caller))
            if events is not None:
                events += self._events(caller)
        finally:
            if server:
                server.close()
            if caller.events:
                dlpack.free(caller.events)
        if caller.status != abi.OK:
            raise _failure(caller, server)

    def _undo(self, inputs: Sequence[Array], journals: Sequence[dlpack.Output]) -> None:
        variables = self._signature.variables
        weights = dict(zip(variables, inputs[len(inputs) - len(variables) :], strict=True))
        for number, name in reversed(list(enumerate(self._signature.journaled))):
            restore_rows(
                weights[name], journals[2 * number].take(), journals[2 * number + 1].take()
            )

    def _events(self, caller: Any) -> Iterator[Event]:
        for event in (_Event * caller.event_count).from_address(caller.events):
            yield self.event(event.step, event.operations, event.start, event.end - event.start)

    def event(self, number: int, operations: int, start: int, duration: int) -> Event:
        step = self._code.steps[number]
        return Event(step.name, number, step.ops, step.layers, operations, start, duration)


def _failure(caller: Any, server: Server | None) -> BaseException:
    message = caller.message.decode(errors="replace")
    return (server and server.failure(message.removesuffix(abi.INTERRUPTED))) or Error(message)

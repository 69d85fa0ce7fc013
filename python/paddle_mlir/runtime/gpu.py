"""Run a model's host code, and do on a GPU what it asks for."""

import ctypes
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np

from paddle_mlir.backends.gpu.code import GpuProgram
from paddle_mlir.backends.gpu.driver import Call, Driver, Memory
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.native import abi
from paddle_mlir.native.types import as_ctypes
from paddle_mlir.plan.signature import Signature
from paddle_mlir.runtime import dlpack, forks, gpu_queue
from paddle_mlir.runtime.callbacks import Services
from paddle_mlir.runtime.compiled import Undo
from paddle_mlir.runtime.cpu import CpuExecutable
from paddle_mlir.runtime.gpu_arrays import GpuArray, take_input
from paddle_mlir.runtime.gpu_memory import Regions, padded
from paddle_mlir.runtime.gpu_queue import Copy, Launch, Stretch
from paddle_mlir.runtime.host_functions import TensorReader
from paddle_mlir.runtime.memory import address
from paddle_mlir.runtime.profile import Event
from paddle_mlir.target.options import Options

# How much of its queues a workspace remembers, with their graphs. A launch has about 100 bytes.
CACHED_QUEUE_BYTES = 1 << 21
# A larger copy does not go through pinned memory, which the system has little of.
MAX_PINNED_COPY = 1 << 26

_Caller = as_ctypes(abi.GpuCaller)


@cache
def open_driver(is_emulated: bool) -> Driver:
    if is_emulated:
        from paddle_mlir.backends.gpu.emulator import Emulator

        driver: Driver = Emulator()
    else:
        from paddle_mlir.backends.gpu.cuda import Cuda

        driver = Cuda()
    forks.in_child(driver.after_fork)
    return driver


def for_this_gpu(options: Options) -> Options:
    assert options.gpu
    # A process that cannot use the GPU learns so here, before it compiles anything.
    with (driver := open_driver(options.gpu.is_emulated)).current():
        return replace(
            options, architecture=driver.architecture, multiprocessors=driver.multiprocessors
        )


class _Workspace:
    """Runs that overlap each have their own, with a stream of its own."""

    def __init__(self, regions: Regions) -> None:
        self.regions = regions
        self._stretches: OrderedDict[bytes, Stretch] = OrderedDict()
        self._cached_bytes = 0

    def stretch(self, words: bytes, read: Callable[[bytes], Stretch]) -> Stretch:
        if stretch := self._stretches.get(words):
            self._stretches.move_to_end(words)
            return stretch
        while self._cached_bytes > CACHED_QUEUE_BYTES:
            self._cached_bytes -= len(self._stretches.popitem(last=False)[0])
        stretch = self._stretches[words] = read(words)
        self._cached_bytes += len(words)
        return stretch

    def grow(self, region: int, size: int) -> None:
        if region in self.regions:  # The graphs may use the memory that goes.
            self._stretches.clear()
            self._cached_bytes = 0
        self.regions.grow(region, size)


class GpuExecutable(CpuExecutable):
    """The weights that a run sets stay on the GPU, as GpuArrays."""

    def __init__(
        self,
        code: GpuProgram,
        signature: Signature,
        parameters: Mapping[str, Array],
        threads: int,
        source: str,
        read_tensors: TensorReader,
    ) -> None:
        self.program, needed = code, code.machine
        self.driver = open_driver(not isinstance(needed, str))
        if not isinstance(needed, str):
            needed.require_on_host()
        elif needed > self.driver.architecture:
            raise UnsupportedError(
                f"it is compiled for {needed}, and this GPU takes {self.driver.architecture}; "
                "compile the model again"
            )
        self.functions: dict[int, Any] = {}
        self.first_update = len(signature.outputs) - len(signature.updates)
        self.take_input = partial(take_input, self.driver)
        self._idle: list[_Workspace] = []
        super().__init__(code.host, signature, parameters, threads, source, read_tensors)

    def _create(self, parameters: Sequence[Array]) -> int:
        workspace = self._new_workspace()
        # The weights cross only once, which is not worth pinning memory for.
        with GpuRun(self, workspace, None, max_pinned_copy=0).serving() as (caller, services):
            model = self._create_for(caller, services, parameters)
        self._weights: Memory = workspace.regions[abi.WEIGHT_REGION]
        self._idle.append(workspace)
        return model

    def _new_workspace(self) -> _Workspace:
        with self.driver.current():
            return _Workspace(Regions(self.driver, self.program.regions))

    def load(self, kernels: set[int]) -> None:
        """Only the variants that a run needs, as the driver takes a while to compile each."""
        if needed := sorted(kernels - self.functions.keys()):
            images = (self.program.images[each] for each in needed)
            loaded = self.driver.load([(each.symbol, each.data) for each in images])
            self.functions |= zip(needed, loaded, strict=True)

    def run(
        self,
        inputs: Sequence[Any],
        events: list[Event] | None = None,
        undo: Undo | None = None,
        keep_on_device: bool = False,
    ) -> list[Any]:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = self._new_workspace()
            workspace.regions[abi.WEIGHT_REGION] = self._weights
        inputs, run = list(inputs), GpuRun(self, workspace, events)
        for number in self.program.host_inputs:
            inputs[number] = np.asarray(inputs[number])
        run.on_gpu.update(each.address for each in inputs if isinstance(each, GpuArray))
        tensors = self._OutputList()
        outputs = [dlpack.Output(tensors, number) for number in range(len(tensors))]
        stays = np.ones(len(outputs), np.bool_)
        stays[: self.first_update] = keep_on_device
        with run.serving() as (caller, services):
            caller.stays = address(stays)
            self._run_for(caller, services, dlpack.lend(inputs, _address), tensors, events)
        # After a failure, the workspace is dropped, as it may hold a fault.
        self._idle.append(workspace)
        if events is not None:
            events.sort(key=attrgetter("start"))
        results: list[Any] = []
        for number, output in enumerate(outputs):
            if owner := run.outputs.get(number):
                data, shape, dtype = output.layout()
                results.append(GpuArray(shape, dtype, data, self.driver, owner))
                continue
            array = output.take()
            assert array is not None
            is_misplaced = keep_on_device and number < self.first_update
            results.append(GpuArray.of(array, self.driver) if is_misplaced else array)
        return results


def _address(array: Array | GpuArray) -> int:
    """Host code only copies from most inputs, and the two memories share one space of addresses."""
    return array.address if isinstance(array, GpuArray) else address(array)


class GpuRun:
    """It answers the callbacks of `native/support/device.py`, for one call of the host code."""

    def __init__(
        self,
        model: GpuExecutable,
        workspace: _Workspace,
        events: list[Event] | None,
        max_pinned_copy: int = MAX_PINNED_COPY,
    ) -> None:
        self._max_pinned_copy = max_pinned_copy
        self._model, self._workspace, self._events = model, workspace, events
        self.regions = workspace.regions
        self._caller = _Caller(regions=address(self.regions.table))
        self.on_gpu: set[int] = set()
        """The addresses of the inputs and outputs that are in the GPU's memory."""
        self.outputs: dict[int, object] = {}
        """What owns the memory of each such output."""

    @contextmanager
    def serving(self) -> Iterator[tuple[Any, Services]]:
        services = {
            abi.PERFORM: self._perform,
            abi.GROW: self._grow,
            abi.NEW_OUTPUT: self._new_output,
        }
        try:
            yield self._caller, services
        finally:
            dlpack.free(ctypes.c_void_p(self._caller.queue))

    def _grow(self) -> None:
        with self._model.driver.current():
            self._workspace.grow(self._caller.number, self._caller.size)

    def _new_output(self) -> None:
        number, size, driver = self._caller.number, self._caller.size, self._model.driver
        with driver.current():
            if number >= self._model.first_update:
                self.outputs[number] = lease = self.regions.lease(number, size)
                memory = lease.memory
            else:
                # The caller's streams may still use it when it is dropped. Freeing waits for them.
                self.outputs[number] = memory = driver.allocate(padded(size))
        self._caller.address = memory.address
        self.on_gpu.add(memory.address)

    def _perform(self) -> None:
        records = list(gpu_queue.records(self._caller.queue, self._caller.queued))
        stream, arrivals = self.regions.stream, []
        with self._model.driver.current():
            staged = [x.size for x in records if isinstance(x, Copy) and self._is_staged(x)]
            pinned = self.regions.pinned(sum(map(padded, staged))) if staged else 0
            try:
                for record in records:
                    if isinstance(record, bytes):
                        self.enqueue(self._workspace.stretch(record, self._read))
                        continue
                    kind, target, source, size = record
                    if self._is_on_gpu(record):
                        stream.copy(target, source, size)
                    elif not self._is_staged(record):
                        (stream.upload if kind == abi.UPLOAD else stream.download)(*record[1:])
                    elif kind == abi.UPLOAD:
                        stream.upload(target, ctypes.memmove(pinned, source, size), size)
                        pinned += padded(size)
                    else:
                        stream.download(pinned, source, size)
                        arrivals.append((target, pinned, size))
                        pinned += padded(size)
            finally:
                # After a failure too, as the memory that the work uses is about to be freed.
                stream.synchronize()
        for arrival in arrivals:
            ctypes.memmove(*arrival)

    def _is_on_gpu(self, copy: Copy) -> bool:
        return (copy.source if copy.kind == abi.UPLOAD else copy.target) in self.on_gpu

    def _is_staged(self, copy: Copy) -> bool:
        return copy.size <= self._max_pinned_copy and not self._is_on_gpu(copy)

    def _read(self, words: bytes) -> Stretch:
        steps = list(gpu_queue.commands(words))
        self._model.load({step.kernel for step in steps if isinstance(step, Launch)})
        return Stretch(steps, list(map(self._command, steps)))

    def _command(self, step: Copy | Launch) -> Callable[[], None]:
        model, stream = self._model, self.regions.stream
        if isinstance(step, Copy):
            return partial(stream.copy, step.target, step.source, step.size)
        grid = step.blocks, step.threads, step.shared_bytes
        starts_early = model.program.images[step.kernel].starts_early
        call = Call(model.functions[step.kernel], *grid, step.arguments, starts_early)
        return partial(stream.launch, call)

    def enqueue(self, stretch: Stretch) -> None:
        """In a profile, each launch runs alone, between two events on the GPU."""
        if self._events is None:
            stretch.enqueue(self.regions.stream)
            return
        for step, command in zip(stretch.steps, stretch.commands, strict=True):
            start = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
            duration = self.regions.stream.time(command)
            if isinstance(step, Launch):
                self._events.append(self._model.event(step.step, step.operations, start, duration))

"""A GPU made of this CPU, with memory of its own and a real one's limits. It is for tests."""

import ctypes
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from paddle_mlir.backends.cpu.native import NativeCode, function_at
from paddle_mlir.backends.cpu.objects import emit
from paddle_mlir.backends.gpu import fibres
from paddle_mlir.backends.gpu.driver import Call, Memory
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.target import gpu, host_cpu

_FAULTS = {
    fibres.DIVERGED: "the threads of a block did not all come to the same barrier or shuffle",
    fibres.MISALIGNED: "a kernel made a misaligned access",
    fibres.OUT_OF_BOUNDS: "a kernel made an access outside its tensor or its shared memory",
}


class Emulator:
    architecture = "sm_90"
    multiprocessors = gpu.MULTIPROCESSORS[architecture]
    dlpack_device = 12, 0  # kDLExtDev, so that no library takes its memory for that of CUDA.
    dlpack_stream: int | None = None

    def __init__(self) -> None:
        if host_cpu().architecture != "x86_64":
            raise UnsupportedError("the device 'gpu-emulator' needs an x86-64 CPU")
        self._code = NativeCode([emit(fibres.scheduler(), host_cpu())])
        self._launch = function_at(self._code["launch"], 4)
        self._services = np.array([self._code[name] for name in fibres.SERVICES])
        self._fibres = self._untouched(gpu.MAX_THREADS * fibres.FIBRE_BYTES)
        self._shared = self.allocate(gpu.MAX_SHARED_BYTES)
        self._launches, self._busy = itertools.count(), threading.Lock()

    def current(self) -> AbstractContextManager[None]:
        return nullcontext()

    def await_dlpack_stream(self) -> None:
        pass

    def after_fork(self) -> None:
        self._busy = threading.Lock()

    def _untouched(self, size: int) -> Memory:
        try:
            block = np.empty(size + 256, np.uint8)
        except (MemoryError, ValueError):
            raise Error(f"there is not enough GPU memory for {size} more bytes") from None
        return Memory(block.ctypes.data + -block.ctypes.data % 256, size, block)

    def allocate(self, size: int) -> Memory:
        """It starts as NaN, so that reading what nothing wrote shows."""
        memory = self._untouched(size)
        ctypes.memset(memory.address, 0xFF, size)
        return memory

    allocate_pinned = allocate

    def load(self, images: Sequence[tuple[str, bytes]]) -> list[Any]:
        code = NativeCode([image for _, image in images])
        return [(code[name], code) for name, _ in images]

    def stream(self) -> "EmulatedStream":
        return EmulatedStream(self)

    def run(self, call: Call) -> None:
        for name, asked, limit in (
            ("blocks", call.blocks, gpu.MAX_BLOCKS),
            ("threads in a block", call.threads, gpu.MAX_THREADS),
            ("bytes of shared memory", call.shared_bytes, gpu.MAX_SHARED_BYTES),
        ):
            if asked > limit:
                raise Error(f"a kernel asks for {asked} {name}, and a GPU has {limit}")
        if call.blocks < 1 or call.threads < 1 or call.threads % gpu.WARP:
            raise Error(f"a kernel cannot have {call.blocks} blocks of {call.threads} threads")
        shared, tables = self._shared.address, (call.arguments, self._services)
        words = [call.function[0], *(each.ctypes.data for each in tables), call.threads]
        launch = np.array([*words, shared, call.shared_bytes, self._fibres.address])
        with self._busy:
            start, order = self._code["start"], next(self._launches)
            if fault := self._launch(launch.ctypes.data, start, call.blocks, order):
                raise Error(_FAULTS[fault])


class EmulatedStream:
    """It does nothing until it must, so that a missing `synchronize` shows."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._queue: list[Callable[[], object]] = []

    def copy(self, target: int, source: int, size: int) -> None:
        self._queue.append(partial(ctypes.memmove, target, source, size))

    upload = download = copy

    def launch(self, call: Call) -> None:
        self._queue.append(partial(self._emulator.run, call))

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        start = len(self._queue)
        enqueue()
        self._queue, graph = self._queue[:start], self._queue[start:]
        return lambda: self._queue.extend(graph)

    def time(self, enqueue: Callable[[], None]) -> int:
        self.synchronize()
        start = time.perf_counter_ns()
        enqueue()
        self.synchronize()
        return time.perf_counter_ns() - start

    def synchronize(self) -> None:
        queue, self._queue = self._queue, []
        for work in queue:
            work()

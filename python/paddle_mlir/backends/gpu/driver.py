"""The few calls that the runtime makes of a GPU. NVIDIA's driver and the emulator offer them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from paddle_mlir.core.dtypes import Array


@dataclass(frozen=True)
class Memory:
    """It is freed with this object."""

    address: int
    size: int
    owner: object


@dataclass(frozen=True)
class Call:
    """One launch of a kernel."""

    function: Any
    blocks: int
    threads: int
    shared_bytes: int
    arguments: Array
    starts_early: bool
    """Whether the kernel itself waits for the one before it."""

    @cached_property
    def pointers(self) -> Array:
        """The address of each argument."""
        return self.arguments.ctypes.data + 8 * np.arange(self.arguments.size, dtype=np.int64)


class Stream(Protocol):
    """A queue of work, which is surely done only after `synchronize`."""

    def upload(self, target: int, source: int, size: int) -> None: ...

    def download(self, target: int, source: int, size: int) -> None: ...

    def copy(self, target: int, source: int, size: int) -> None: ...

    def launch(self, call: Call) -> None: ...

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Keep the work that `enqueue` asks for as a graph, and return what enqueues that."""

    def time(self, enqueue: Callable[[], None]) -> int:
        """Do the work, and return the nanoseconds that it took."""

    def synchronize(self) -> None: ...


class Driver(Protocol):
    architecture: str
    multiprocessors: int
    dlpack_device: tuple[int, int]
    dlpack_stream: int | None
    """What the owner of a DLPack tensor is asked to make it ready for."""

    def await_dlpack_stream(self) -> None: ...

    def current(self) -> AbstractContextManager[None]:
        """A thread makes all its calls of the driver and of streams inside this."""

    def after_fork(self) -> None:
        """The child of a fork calls this."""

    def allocate(self, size: int) -> Memory: ...

    def allocate_pinned(self, size: int) -> Memory:
        """Host memory that copies can use in the background."""

    def load(self, images: Sequence[tuple[str, bytes]]) -> list[Any]:
        """For each symbol, the function in its image."""

    def stream(self) -> Stream: ...

"""Read the queue that host code fills for a GPU. `native/abi.py` describes its records."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paddle_mlir.backends.gpu.driver import Stream
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error
from paddle_mlir.native import abi
from paddle_mlir.target.gpu import MAX_BLOCKS


class Copy(NamedTuple):
    kind: int
    target: int
    source: int
    size: int


class Launch(NamedTuple):
    kernel: int
    step: int
    operations: int
    blocks: int
    threads: int
    shared_bytes: int
    arguments: Array


def records(queue: int, length: int) -> Iterator[Copy | bytes]:
    """A stretch stays as its bytes, which name it. One that has come before need not be read."""
    words, position = (ctypes.c_int64 * length).from_address(queue), 0
    while position < length:
        if words[position] == abi.STRETCH:
            yield ctypes.string_at(queue + 8 * (position + 2), 8 * words[position + 1])
            position += 2 + words[position + 1]
        else:
            yield Copy(*words[position : position + 4])
            position += 4


def commands(stretch: bytes) -> Iterator[Copy | Launch]:
    """A kernel whose result is empty has no blocks, and is left out."""
    array = np.frombuffer(stretch, np.int64).copy()
    words, position = array.tolist(), 0
    while position < len(words):
        if words[position] == abi.COPY:
            yield Copy(*words[position : position + 4])
            position += 4
            continue
        kernel, step, operations, blocks, threads, shared, count = words[position : position + 7]
        position += 7 + count
        if blocks > MAX_BLOCKS:
            raise Error(f"there is not enough memory on any GPU for a kernel of {blocks} blocks")
        if blocks:
            arguments = array[position - count : position]
            yield Launch(kernel, step, operations, blocks, threads, shared, arguments)


@dataclass
class Stretch:
    """Launches and copies with no wait between them. It becomes one CUDA graph."""

    steps: list[Copy | Launch]
    commands: list[Callable[[], None]]
    """For each step, what enqueues it."""
    runs: int = 0
    replay: Callable[[], None] | None = None

    def enqueue(self, stream: Stream) -> None:
        """Making a graph costs several runs' launches, so sizes that come only once get none."""
        self.runs += 1
        if self.runs == 2 and len(self.commands) > 1:
            self.replay = stream.record(self._one_by_one)
        (self.replay or self._one_by_one)()

    def _one_by_one(self) -> None:
        for command in self.commands:
            command()

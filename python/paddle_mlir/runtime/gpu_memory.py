"""A GPU's memory: the weights, and what one run at a time works in."""

import ctypes
from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from paddle_mlir.backends.gpu.code import COUNTERS, FAULT_WORDS
from paddle_mlir.backends.gpu.driver import Driver, Memory
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.runtime.memory import address

_ALIGNMENT = 256
_INT64 = np.dtype(np.int64)

ARENA, STATUS = -1, -2
"""The numbers of two regions. The others have those of the plan's storage."""


def aligned(size: int) -> int:
    """Never 0, so that even an empty tensor has an address to read."""
    return max(-(-size // _ALIGNMENT), 1) * _ALIGNMENT


def upload_weights(driver: Driver, weights: Mapping[int, Array]) -> tuple[Memory, dict[int, int]]:
    """One block, and the address of each weight in it."""
    *offsets, end = accumulate((aligned(each.nbytes) for each in weights.values()), initial=0)
    block, stream = driver.allocate(aligned(end)), driver.stream()
    addresses = {number: block.address + at for number, at in zip(weights, offsets, strict=True)}
    for number, weight in weights.items():
        if weight.size:
            stream.upload(addresses[number], address(weight), weight.nbytes)
    stream.synchronize()
    return block, addresses


class Regions:
    """Memory that keeps its addresses from run to run, as graphs need, until it has to grow.

    A region that the host writes or reads has a mirror in pinned memory.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver, self.stream = driver, driver.stream()
        self._regions: dict[int, Memory] = {}
        self._mirrors: dict[int, tuple[Memory, Array]] = {}
        self.moves = 0
        """How often a region has moved."""
        self.clear_status()

    def __getitem__(self, number: int) -> int:
        return self._regions[number].address

    def reserve(self, number: int, size: int) -> None:
        """If it grows, it loses what it held."""
        if size >> 63:
            raise Error(f"there is not enough GPU memory for {size} more bytes")
        if number in self._regions:
            if size <= (old := self._regions[number].size):
                return
            # Leave room, or a value that grows in a loop would move in each iteration.
            size, self.moves = max(size, old + old // 4), self.moves + 1
            self.stream.synchronize()
            del self._regions[number]
            self._mirrors.pop(number, None)
        self._regions[number] = self._driver.allocate(aligned(size))

    def upload(self, number: int, array: Array) -> None:
        self.reserve(number, array.nbytes)
        if array.size:
            mirror, view = self._mirror(number, array.shape, array.dtype)
            view[...] = array
            self.stream.upload(self[number], mirror, array.nbytes)

    def download(self, number: int, shape: tuple[int, ...], dtype: DType) -> Array:
        """A view of the mirror, which is filled once the stream is synchronized."""
        mirror, view = self._mirror(number, shape, dtype)
        if view.size:
            self.stream.download(mirror, self[number], view.nbytes)
        return view

    def download_fault(self) -> Array:
        return self.download(STATUS, (FAULT_WORDS,), _INT64)

    def clear_status(self) -> None:
        self.upload(STATUS, np.zeros(FAULT_WORDS + COUNTERS, _INT64))
        self.stream.synchronize()

    def _mirror(self, number: int, shape: tuple[int, ...], dtype: DType) -> tuple[int, Array]:
        if number not in self._mirrors:
            memory = self._driver.allocate_pinned(self._regions[number].size)
            data = (ctypes.c_uint8 * memory.size).from_address(memory.address)
            self._mirrors[number] = memory, np.ctypeslib.as_array(data)
        memory, block = self._mirrors[number]
        return memory.address, np.ndarray(shape, dtype, block)

"""The memory that one run at a time works in, on a GPU and beside it."""

import weakref
from collections import defaultdict

import numpy as np

from paddle_mlir.backends.gpu.code import COUNTERS, FAULT_WORDS
from paddle_mlir.backends.gpu.driver import Driver, Memory
from paddle_mlir.native import abi
from paddle_mlir.runtime.memory import address


def padded(size: int) -> int:
    """With room after the end, so that even an empty tensor there has an address to read."""
    return size + abi.GPU_ALIGNMENT - size % abi.GPU_ALIGNMENT


class Lease:
    """A use of some memory, which ends with this object."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory


class Regions:
    """Memory that keeps its addresses from run to run, as graphs need, until it has to grow."""

    def __init__(self, driver: Driver, count: int) -> None:
        self._driver, self.stream = driver, driver.stream()
        self.table = np.zeros((count, 2), np.int64)
        """The address and the size of each, for the host code."""
        self._regions: dict[int, Memory] = {}
        self._pinned: Memory | None = None
        self._leases: dict[int, list[tuple[Memory, weakref.ref[Lease]]]] = defaultdict(list)
        status = np.zeros(FAULT_WORDS + COUNTERS, np.int64)
        self.grow(abi.STATUS_REGION, status.nbytes)
        self.stream.upload(self[abi.STATUS_REGION].address, address(status), status.nbytes)
        self.stream.synchronize()

    def __getitem__(self, number: int) -> Memory:
        return self._regions[number]

    def __setitem__(self, number: int, memory: Memory) -> None:
        self._regions[number], self.table[number] = memory, (memory.address, memory.size)

    def __contains__(self, number: int) -> bool:
        return number in self._regions

    def grow(self, number: int, size: int) -> None:
        """It loses what it held."""
        if number in self:
            size, self.table[number] = _with_room(size, self._regions.pop(number)), 0
        self[number] = self._driver.allocate(padded(size))

    def pinned(self, size: int) -> int:
        """The address of host memory that copies can use in the background."""
        if self._pinned is None or self._pinned.size < size:
            size, self._pinned = _with_room(size, self._pinned), None
            self._pinned = self._driver.allocate_pinned(padded(size))
        return self._pinned.address

    def lease(self, key: int, size: int) -> Lease:
        """It takes the memory of an earlier lease with this key, if one has ended."""
        leases = self._leases[key]
        ended = [memory for memory, user in leases if user() is None and memory.size >= size]
        leases[:] = [(memory, user) for memory, user in leases if user() is not None]
        lease = Lease(ended[0] if ended else self._driver.allocate(padded(size)))
        leases.append((lease.memory, weakref.ref(lease)))
        return lease


def _with_room(size: int, old: Memory | None) -> int:
    """Leave room, or a value that grows in a loop would move in each iteration."""
    return max(size, old.size + old.size // 4) if old else size

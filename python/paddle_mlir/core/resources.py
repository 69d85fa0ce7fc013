"""How many cores, and how much memory, this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from paddle_mlir.core.topology import count_cores

# By controller: its files in version 1 of control groups, and in version 2.
_FILES = {
    "cpu": (("cpu.cfs_quota_us", "cpu.cfs_period_us"), ("cpu.max",)),
    "memory": (("memory.limit_in_bytes",), ("memory.max",)),
}


def usable_cores(root: Path = Path("/")) -> int:
    """Threads beyond a container's quota would use it up by spinning, and then all be stopped."""
    quotas = (quota / period for quota, period in _limits("cpu", root))
    return max(1, math.floor(min([count_cores(root), *quotas])))


@cache
def usable_bytes(root: Path = Path("/")) -> int:
    """Linux grants more than this, and kills the process once it uses that."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(limit for (limit,) in _limits("memory", root))])


def _limits(controller: str, root: Path) -> Iterator[list[int]]:
    """Those of this process's control groups, and of the groups above them."""
    try:
        lines = (root / "proc/self/cgroup").read_text(errors="replace").splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and controller not in controllers.split(","):
            continue
        files = _FILES[controller][not controllers]
        # A container may see its own group mounted as the root, but named as its host names it.
        for each in (path := Path(group.lstrip("/")), *path.parents):
            folder = root / "sys/fs/cgroup" / controllers / each
            with suppress(OSError, ValueError):  # With no limit, version 2 says "max".
                words = " ".join((folder / name).read_text() for name in files).split()
                if min(numbers := list(map(int, words))) > 0:
                    yield numbers

"""Which physical cores this process should run on, and how much cache each has."""

import ctypes
import os
import sys
from pathlib import Path

_CPUS = "sys/devices/system/cpu"
# A core with less than this share of the fastest one's capacity is an efficiency core.
_LEAST_CAPACITY = 0.6


def count_cores(root: Path = Path("/")) -> int:
    """SMT siblings share their vector units, and an efficiency core makes the others wait."""
    if sys.platform == "darwin":
        return _sysctl("hw.perflevel0.physicalcpu") or os.cpu_count() or 1
    return len(_fast_cores(root))


def cache_sizes(root: Path = Path("/")) -> dict[int, int]:
    """By level, the bytes of L1 and L2 data cache that each of those cores can count on."""
    # Reading every core's caches would slow the start on a large machine.
    one_of_each_kind = {capacity: cpu for cpu, capacity in _fast_cores(root).items()}
    sizes: dict[int, int] = {}
    for cpu in one_of_each_kind.values():
        for folder in (root / _CPUS / f"cpu{cpu}/cache").glob("index*"):
            level, kilobytes = _read(folder / "level"), _read(folder / "size").removesuffix("K")
            is_data = _read(folder / "type") != "Instruction"
            if level in ("1", "2") and is_data and kilobytes.isdecimal() and int(kilobytes):
                sharers = _one_per_core(root, _cpu_list(folder / "shared_cpu_list"))
                share = (int(kilobytes) << 10) // max(len(sharers), 1)
                sizes[int(level)] = min(share, sizes.get(int(level), share))
    return sizes


def _fast_cores(root: Path) -> dict[int, int]:
    """One CPU of each core that the process may use, with its capacity, or 0 if that is unknown.

    Efficiency cores are left out, unless the process may use no others.
    """
    has_affinity = hasattr(os, "sched_getaffinity")
    allowed = set(os.sched_getaffinity(0) if has_affinity else range(os.cpu_count() or 1))
    # Intel's efficiency cores have a list of their own. Arm's have a lower capacity.
    allowed = allowed - _cpu_list(root / "sys/devices/cpu_atom/cpus") or allowed
    capacities = {
        cpu: int(_read(root / _CPUS / f"cpu{cpu}/cpu_capacity") or 0)
        for cpu in _one_per_core(root, allowed)
    }
    least = _LEAST_CAPACITY * max(capacities.values())
    return {cpu: capacity for cpu, capacity in capacities.items() if capacity >= least}


def _one_per_core(root: Path, cpus: set[int]) -> list[int]:
    chosen: list[int] = []
    siblings: set[int] = set()
    for cpu in sorted(cpus):
        if cpu not in siblings:
            chosen.append(cpu)
            siblings |= _cpu_list(root / _CPUS / f"cpu{cpu}/topology/thread_siblings_list")
    return chosen


def _cpu_list(file: Path) -> set[int]:
    """Linux writes one as "0-3,8"."""
    cpus: set[int] = set()
    for span in filter(None, _read(file).split(",")):
        first, _, last = span.partition("-")
        cpus.update(range(int(first), int(last or first) + 1))
    return cpus


def _read(file: Path) -> str:
    """Nothing if the file is missing, as it is in many sandboxes."""
    try:
        return file.read_text().strip()
    except OSError:
        return ""


def _sysctl(name: str) -> int:
    """One of macOS's numbers, or 0 if it has none of this name."""
    value, size = ctypes.c_int(), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
    ctypes.CDLL(None).sysctlbyname(
        name.encode(), ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t(0)
    )
    return value.value

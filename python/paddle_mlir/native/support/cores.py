"""How many threads a C library starts by default, and how much memory it may ask for.

Python's rules in `core/resources.py` are finer: they also know efficiency cores and nested cgroups.
"""

from paddle_mlir.native import abi
from paddle_mlir.native.language import (
    IS_MACOS,
    IS_WINDOWS,
    NULL,
    Address,
    Byte,
    Int32,
    Pointer,
    address_of,
    external,
    native,
    stack,
)
from paddle_mlir.native.support.libc import snprintf

_sched_getaffinity = external("sched_getaffinity", Int32, Int32, int, Address)
_sysconf = external("sysconf", int, Int32)
_sysctlbyname = external("sysctlbyname", Int32, str, Address, Address, Address, int)
_fopen = external("fopen", Address, str, str)
_fgets = external("fgets", Address, Address, Int32, Address)
_fclose = external("fclose", Int32, Address)
_strtoll = external("strtoll", int, Address, Address, Int32)
_GetProcessors = external("GetLogicalProcessorInformationEx", Int32, Int32, Address, Address)
_GetMemoryStatus = external("GlobalMemoryStatusEx", Int32, Address)

_MASK_BYTES, _LINE_BYTES, _RECORDS_BYTES = 1024, 128, 1 << 14
_SC_PAGESIZE, _SC_PHYS_PAGES = 30, 85
_NO_LIMIT = 1 << 48


@native
def default_threads() -> int:
    """The physical cores that this process may use."""
    if IS_WINDOWS:
        count = _windows_cores()
    elif IS_MACOS:
        count = _system_number("hw.perflevel0.physicalcpu")
    else:
        count = min(_linux_cores(), _linux_quota())
    return min(max(count, 1), abi.MAX_THREADS)


@native
def physical_memory() -> int:
    if IS_WINDOWS:
        status: Pointer[int] = stack(64)
        status[0] = 64
        size = status[1] if _GetMemoryStatus(status) else 0
    elif IS_MACOS:
        size = _system_number("hw.memsize")
    else:
        size = _sysconf(_SC_PHYS_PAGES) * _sysconf(_SC_PAGESIZE)
        size = _below(size, _file_number("/sys/fs/cgroup/memory.max", 0))
        size = _below(size, _file_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", 0))
    return size if size > 1 else _NO_LIMIT


@native
def _below(number: int, limit: int) -> int:
    return min(number, limit) if limit > 0 else number


@native
def _system_number(name: str) -> int:
    number, size = 0, 8
    _sysctlbyname(name, address_of(number), address_of(size), NULL, 0)
    return number


@native
def _windows_cores() -> int:
    """The system gives a record for each core, whose second word is its length."""
    records, size, count, offset = stack(_RECORDS_BYTES), _RECORDS_BYTES, 0, 0
    if not _GetProcessors(0, records, address_of(size)):
        return 1
    while offset < size:
        record: Pointer[Int32] = records + offset
        count, offset = count + 1, offset + record[1]
    return count


@native
def _file_number(path: str, position: int) -> int:
    """One of the numbers that a file starts with. It is 0 for a word, and -1 with no such file."""
    file, line, number = _fopen(path, "r"), stack(_LINE_BYTES), -1
    if not file:
        return -1
    if _fgets(line, _LINE_BYTES, file):
        for _ in range(position + 1):
            number = _strtoll(line, address_of(line), 10)
    _fclose(file)
    return number


@native
def _linux_cores() -> int:
    """CPUs that share a core have the same first sibling."""
    allowed: Pointer[Byte] = stack(_MASK_BYTES)
    counted: Pointer[Byte] = stack(_MASK_BYTES)
    for index in range(_MASK_BYTES):
        allowed[index], counted[index] = 0, 0
    _sched_getaffinity(0, _MASK_BYTES, allowed)
    path, count = stack(_LINE_BYTES), 0
    for cpu in range(8 * _MASK_BYTES):
        if allowed[cpu // 8] >> cpu % 8 & 1:
            pattern = "/sys/devices/system/cpu/cpu%lld/topology/thread_siblings_list"
            snprintf(path, _LINE_BYTES, pattern, cpu)
            sibling = _file_number(path, 0)
            core = sibling if 0 <= sibling < 8 * _MASK_BYTES else cpu
            count += 1 - (counted[core // 8] >> core % 8 & 1)
            counted[core // 8] |= 1 << core % 8
    return count


@native
def _linux_quota() -> int:
    """Threads beyond a container's quota would use it up by spinning, and then all be stopped."""
    quota = _file_number("/sys/fs/cgroup/cpu.max", 0)
    period = _file_number("/sys/fs/cgroup/cpu.max", 1)
    if quota < 0:
        quota = _file_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0)
        period = _file_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0)
    return quota // period if min(quota, period) > 0 else abi.MAX_THREADS

"""What differs between operating systems: threads, pages, the clock and entropy."""

from paddle_mlir.native.language import (
    IS_MACOS,
    IS_WINDOWS,
    NULL,
    Address,
    Int32,
    Pointer,
    address_of,
    exported,
    external,
    native,
    stack,
)
from paddle_mlir.native.support.libc import calloc, free

_getpid = external("getpid", Int32)
_sched_yield = external("sched_yield", Int32)
_create = external("pthread_create", Int32, Address, Address, Address, Address)
_join = external("pthread_join", Int32, int, Address)
_mutex_init = external("pthread_mutex_init", Int32, Address, Address)
_mutex_lock = external("pthread_mutex_lock", Int32, Address)
_mutex_unlock = external("pthread_mutex_unlock", Int32, Address)
_cond_init = external("pthread_cond_init", Int32, Address, Address)
_cond_wait = external("pthread_cond_wait", Int32, Address, Address)
_cond_broadcast = external("pthread_cond_broadcast", Int32, Address)
_key_create = external("pthread_key_create", Int32, Address, Address)
_get_specific = external("pthread_getspecific", Address, int)
_set_specific = external("pthread_setspecific", Int32, int, Address)
_mmap = external("mmap", Address, Address, int, Int32, Int32, Int32, int)
_munmap = external("munmap", Int32, Address, int)
_madvise = external("madvise", Int32, Address, int, Int32)
_mprotect = external("mprotect", Int32, Address, int, Int32)
_getpagesize = external("getpagesize", Int32)
_clock_gettime = external("clock_gettime", Int32, Int32, Address)
_getentropy = external("getentropy", Int32, Address, int)

_SwitchToThread = external("SwitchToThread", Int32)
_CreateThread = external("CreateThread", int, Address, int, Address, Address, Int32, Address)
_WaitForSingleObject = external("WaitForSingleObject", Int32, int, Int32)
_CloseHandle = external("CloseHandle", Int32, int)
_AcquireLock = external("AcquireSRWLockExclusive", None, Address)
_ReleaseLock = external("ReleaseSRWLockExclusive", None, Address)
_Sleep = external("SleepConditionVariableSRW", Int32, Address, Address, Int32, Int32)
_WakeAll = external("WakeAllConditionVariable", None, Address)
_FlsAlloc = external("FlsAlloc", Int32, Address)
_FlsGetValue = external("FlsGetValue", Address, Int32)
_FlsSetValue = external("FlsSetValue", Int32, Int32, Address)
_rand_s = external("rand_s", Int32, Address)

MONITOR_WORDS = 16
"""A monitor is a mutex and then a condition variable. Neither is over 64 bytes on any platform."""
_CONDITION = 64

_FOREVER = -1
_READ_AND_WRITE, _MADV_HUGEPAGE = 3, 14
_LEAST_FOR_HUGE_PAGES = 4 << 20


@native
def process_id() -> int:
    """Never 0. It tells the child of a `fork` from its parent, so Windows needs only one."""
    return 1 if IS_WINDOWS else _getpid()


@native
def yield_core() -> None:
    if IS_WINDOWS:
        _SwitchToThread()
    else:
        _sched_yield()


@native
def start_thread(function: Address, argument: Address) -> int:
    """The thread's handle, or 0 if the system refuses."""
    if IS_WINDOWS:
        return _CreateThread(NULL, 0, function, argument, 0, NULL)
    handle = 0
    return 0 if _create(address_of(handle), NULL, function, argument) else handle


@native
def join_thread(handle: int) -> None:
    if IS_WINDOWS:
        _WaitForSingleObject(handle, _FOREVER)
        _CloseHandle(handle)
    else:
        _join(handle, NULL)


@native
def reset_monitor(monitor: Address) -> None:
    """On Windows, the zeros that it starts with will do."""
    if not IS_WINDOWS:
        _mutex_init(monitor, NULL)
        _cond_init(monitor + _CONDITION, NULL)


@native
def lock(monitor: Address) -> None:
    if IS_WINDOWS:
        _AcquireLock(monitor)
    else:
        _mutex_lock(monitor)


@native
def unlock(monitor: Address) -> None:
    if IS_WINDOWS:
        _ReleaseLock(monitor)
    else:
        _mutex_unlock(monitor)


@native
def wait(monitor: Address) -> None:
    if IS_WINDOWS:
        _Sleep(monitor + _CONDITION, monitor, _FOREVER, 0)
    else:
        _cond_wait(monitor + _CONDITION, monitor)


@native
def notify_all(monitor: Address) -> None:
    if IS_WINDOWS:
        _WakeAll(monitor + _CONDITION)
    else:
        _cond_broadcast(monitor + _CONDITION)


@native
def new_thread_key() -> int:
    """A key for a pointer of each thread, which is freed as the thread ends. -1 if none is left."""
    if IS_WINDOWS:
        return _FlsAlloc(free)
    key = 0
    return -1 if _key_create(address_of(key), free) else key


@native
def thread_value(key: int) -> Address:
    return _FlsGetValue(key) if IS_WINDOWS else _get_specific(key)


@native
def set_thread_value(key: int, value: Address) -> bool:
    return _FlsSetValue(key, value) != 0 if IS_WINDOWS else _set_specific(key, value) == 0


@native
def page_size() -> int:
    return 4096 if IS_WINDOWS else _getpagesize()


@exported
def prefer_huge_pages(memory: Address, size: int) -> None:
    if not IS_WINDOWS and not IS_MACOS and size >= _LEAST_FOR_HUGE_PAGES:
        skipped = -int(memory) % page_size()
        _madvise(memory + skipped, size - skipped, _MADV_HUGEPAGE)


@exported
def map_pages(size: int) -> Address:
    """Zeros, or NULL. Unlike what `malloc` gives, they surely go back to the system when freed."""
    if IS_WINDOWS:
        return calloc(size, 1)
    private_and_anonymous = 0x1002 if IS_MACOS else 0x22
    memory = _mmap(NULL, size, _READ_AND_WRITE, private_and_anonymous, -1, 0)
    if int(memory) == -1:
        return NULL
    prefer_huge_pages(memory, size)
    return memory


@native
def unmap_pages(memory: Address, size: int) -> None:
    if IS_WINDOWS:
        free(memory)
    elif memory:
        _munmap(memory, size)


@native
def forbid_page(page: Address) -> bool:
    """Only Python asks for fences, and it does not run models on Windows."""
    return not IS_WINDOWS and _mprotect(page, page_size(), 0) == 0


@native
def now() -> int:
    """In nanoseconds, on CLOCK_MONOTONIC. Only Python asks for a profile."""
    if IS_WINDOWS:
        return 0
    time: Pointer[int] = stack(16)
    _clock_gettime(6 if IS_MACOS else 1, time)
    return time[0] * 1_000_000_000 + time[1]


@native
def fill_randomly(word: Address) -> bool:
    if IS_WINDOWS:
        return _rand_s(word) == 0 and _rand_s(word + 4) == 0
    return _getentropy(word, 8) == 0

"""The thread pool.

The caller's thread leads. It cuts each launch into parts, and puts the same number of tickets on
each thread's pile. A thread takes from its own pile first, so it tends to get the rows that are
already in its cache. It then takes from the others, so a thread that is asleep or stalled delays
nothing but a part that it has begun.
"""

from collections.abc import Callable
from typing import Annotated, TypeAlias

from paddle_mlir.native.language import (
    NULL,
    Address,
    Pointer,
    Struct,
    atomic_add,
    atomic_load,
    atomic_store,
    compare_and_swap,
    exported,
    native,
    size_of,
)
from paddle_mlir.native.support import system
from paddle_mlir.native.support.libc import calloc, free
from paddle_mlir.native.support.processor import flush_subnormals, relax

Kernel: TypeAlias = Callable[[Pointer[int], int, int], None]
"""It takes its arguments, and runs the items from one number up to another."""

# Words that different threads write lie 128 bytes apart, so that they share no cache line.
Gap: TypeAlias = Annotated[Pointer[int], 16]

# Below this, handing work to another thread takes about as long as doing it.
_CYCLES_PER_THREAD = 4_000
# Parts of this size even out the threads, and cost little to claim.
_CYCLES_PER_PART = 40_000
MAX_PARTS = 16
# A waiting thread spins so often, and then lets other processes have the core.
_SPINS = 2_000
# With no run under way, a worker sleeps after so many waits, which is about a millisecond.
_WAITS_BEFORE_SLEEP = 4_000


class Pool(Struct):
    size: int
    """The number of threads, with the leader."""
    follow: Address
    """What the workers run. Models that share a pool each have their own copy of this code."""
    started: int
    process: int
    """The one in which the workers were started. The child of a `fork` has none of them."""
    monitor: Annotated[Pointer[int], system.MONITOR_WORDS]
    sleepers: int
    claims: int
    leader: int
    """The process whose thread has claimed the pool, or 0."""
    is_stopping: int
    before_launch: Gap
    kernel: Kernel
    arguments: Pointer[int]
    items: int
    threads: int
    parts_each: int
    before_done: Gap
    done: int


class Worker(Struct):
    """They lie after the pool. The first is the leader's."""

    before: Gap
    tickets: int
    pool: Pool
    number: int
    thread: int


@native
def _worker(pool: Address, number: int) -> Worker:
    return pool + size_of(Pool) + number * size_of(Worker)


@exported
def create(size: int) -> Pool:
    """Its workers start when it is first claimed."""
    pool: Pool = calloc(size_of(Pool) + (size + 1) * size_of(Worker), 1)
    if pool:
        pool.size, pool.follow = size, _follow
    return pool


@exported
def destroy(pool: Pool) -> None:
    if pool.process == system.process_id():
        atomic_store(pool.is_stopping, 1)
        _wake_workers(pool)
        for number in range(1, pool.started):
            system.join_thread(_worker(pool, number).thread)
    free(pool)


@native
def claim(pool: Pool) -> bool:
    """False if another thread has the pool. A claim from before a `fork` does not count."""
    process, leader = system.process_id(), atomic_load(pool.leader)
    if leader == process or not compare_and_swap(pool.leader, leader, process):
        return False
    if pool.process != process:
        pool.process, pool.started, pool.sleepers = process, 1, 0
        system.reset_monitor(pool.monitor)
        for number in range(pool.size):
            _worker(pool, number).tickets = 0
    _wake_workers(pool)
    return True


@native
def start_workers(pool: Pool) -> bool:
    """For the leader to call. False if the system refuses a thread."""
    while pool.started < pool.size:
        worker = _worker(pool, pool.started)
        worker.pool, worker.number = pool, pool.started
        worker.thread = system.start_thread(pool.follow, worker)
        if not worker.thread:
            return False
        pool.started += 1
    return True


@native
def release(pool: Pool) -> None:
    atomic_store(pool.leader, 0)


@native
def _wake_workers(pool: Pool) -> None:
    atomic_add(pool.claims, 1)
    if atomic_load(pool.sleepers):
        system.lock(pool.monitor)
        system.notify_all(pool.monitor)
        system.unlock(pool.monitor)


@native
def share(
    pool: Pool, kernel: Kernel, arguments: Pointer[int], items: int, cycles: int, most: int
) -> None:
    """Run all the items of a kernel. With no pool, this thread runs them alone."""
    threads = min(pool.size if pool else 1, items, cycles // _CYCLES_PER_THREAD)
    if threads < 2:
        if items > 0:
            kernel(arguments, 0, items)
        return
    parts = max(min(most, items // threads, cycles // threads // _CYCLES_PER_PART), 1)
    pool.kernel, pool.arguments, pool.items, pool.parts_each = kernel, arguments, items, parts
    atomic_store(pool.threads, threads)
    atomic_store(pool.done, 0)
    for number in range(threads):
        atomic_store(_worker(pool, number).tickets, parts)
    _work(pool, 0)
    waits = 0
    while atomic_load(pool.done) != threads * parts:
        _wait(waits)
        waits += 1


@native
def _wait(waits: int) -> None:
    if waits < _SPINS:
        relax()
    else:
        system.yield_core()


@exported
def _work(pool: Pool, me: int) -> None:
    """Empty this thread's pile, and then the others."""
    threads = atomic_load(pool.threads)
    for step in range(threads):
        owner, count = (me + step) % threads, 0
        worker = _worker(pool, owner)
        # Looking first keeps an empty pile's cache line where it is.
        while atomic_load(worker.tickets) > 0:
            ticket = atomic_add(worker.tickets, -1)
            if ticket <= 0:
                break
            # The launch is read only now, as the leader cannot move on while a ticket is out.
            part, parts = (owner + 1) * pool.parts_each - ticket, pool.threads * pool.parts_each
            pool.kernel(
                pool.arguments, part * pool.items // parts, (part + 1) * pool.items // parts
            )
            count += 1
        if count:
            atomic_add(pool.done, count)


@native
def _follow(worker: Worker) -> Address:
    pool, waits = worker.pool, 0
    flush_subnormals()
    while not atomic_load(pool.is_stopping):
        if atomic_load(worker.tickets) > 0:
            _work(pool, worker.number)
            waits = 0
        elif waits < _WAITS_BEFORE_SLEEP or atomic_load(pool.leader):
            _wait(waits)
            waits += 1
        else:
            _sleep(pool)
            waits = 0
    return NULL


@native
def _sleep(pool: Pool) -> None:
    """Until the next claim. The count shows one even if its run is over when this thread wakes."""
    system.lock(pool.monitor)
    atomic_add(pool.sleepers, 1)
    claims = atomic_load(pool.claims)
    if not atomic_load(pool.leader) and not atomic_load(pool.is_stopping):
        while atomic_load(pool.claims) == claims:
            system.wait(pool.monitor)
    atomic_add(pool.sleepers, -1)
    system.unlock(pool.monitor)

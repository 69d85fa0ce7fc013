"""Call functions in other processes, so that a crash or a hang costs only the one call.

Run as a script, this is such a process: it reads a call from each line of its input.
"""

import faulthandler
import json
import os
import pkgutil
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TextIO

KEPT_OUTPUT_BYTES = 6000


@dataclass(frozen=True)
class Job:
    name: str
    function: str
    """As in "module:function". Its arguments and its result must be JSON."""
    arguments: Sequence[Any] = ()
    limit: float = 60
    """After this many seconds it counts as hung."""


@dataclass(frozen=True)
class Result:
    name: str
    status: str
    """One of "passed", "failed", "crashed", "hung" and "out of time"."""
    seconds: float = 0
    value: Any = None
    output: str = ""


@dataclass
class Worker:
    """A process that takes one job after another, since starting one takes longer than most."""

    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    process: subprocess.Popen[bytes] | None = None

    def run(self, job: Job, deadline: float) -> Result:
        """The deadline is on the clock of `time.monotonic`."""
        start = time.monotonic()
        limit = min(job.limit, deadline - start)
        if limit <= 0:
            return Result(job.name, "out of time")
        process = self.process or self._start()
        self._log.seek(0)
        self._log.truncate()
        with suppress(BrokenPipeError):  # The missing reply shows that it has died.
            process.stdin.write(json.dumps([job.function, job.arguments, limit]).encode() + b"\n")
        value = None
        if not select.select([process.stdout], [], [], limit)[0]:
            status = "hung" if limit == job.limit else "out of time"
        elif (reply := process.stdout.readline()).endswith(b"\n"):
            status, value = json.loads(reply)
        else:
            status = "crashed"
        seconds = round(time.monotonic() - start, 2)
        if status == "passed":
            return Result(job.name, status, seconds, value)
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - KEPT_OUTPUT_BYTES, 0))
        output = self._log.read().decode(errors="replace")
        # After a kernel's fault, every later call of the driver in that process fails too.
        self.stop()
        if status == "crashed":
            output += f"\nThe process ended with status {process.returncode}."
        return Result(job.name, status, seconds, None, output)

    def _start(self) -> subprocess.Popen[bytes]:
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (`stop` closes it)
        self.process = subprocess.Popen(
            [sys.executable, "-u", __file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=self.environment,
            start_new_session=True,
        )
        return self.process

    def stop(self) -> None:
        """End the process, and all that it has started."""
        if self.process is None:
            return
        process, self.process = self.process, None
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # One that is stuck in the driver cannot die.
            process.wait(2)
        for file in (process.stdin, process.stdout, self._log):
            file.close()


def run_all(
    jobs: Sequence[Job],
    workers: Sequence[Worker],
    deadline: float,
    report: Callable[[Result], None],
) -> None:
    """Start the jobs in their order, each on the first idle worker, and report each as it ends."""
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(job: Job) -> None:
        worker = idle.get()
        try:
            report(worker.run(job, deadline))
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(run, jobs))


def _end_with_the_parent(calls: TextIO) -> None:
    """A worker has its own process group, so what ends the parent does not reach it."""
    watch = select.poll()
    watch.register(calls, select.POLLHUP)
    watch.poll()
    os.killpg(0, signal.SIGKILL)


def serve() -> None:
    # The jobs get neither pipe, so nothing that they read or print can disturb the exchange.
    calls, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    threading.Thread(target=_end_with_the_parent, args=[calls], daemon=True).start()
    for line in calls:
        function, arguments, limit = json.loads(line)
        faulthandler.dump_traceback_later(0.8 * limit)  # If it hangs, its output says where.
        try:
            reply = json.dumps(["passed", pkgutil.resolve_name(function)(*arguments)])
        except Exception:
            traceback.print_exc()
            reply = json.dumps(["failed", None])
        faulthandler.cancel_dump_traceback_later()
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    serve()

import os
import signal
import time

from kit.isolation import Job, Worker, run_all


def test_a_crash_or_a_hang_costs_only_its_own_job():
    jobs = [
        Job("first", "os:getpid"),
        Job("prints", "builtins:print", ['["failed", null]']),
        Job("second", "os:getpid"),
        Job("crashes", "signal:raise_signal", [signal.SIGKILL]),
        Job("hangs", "time:sleep", [600], limit=0.5),
        Job("third", "os:getpid"),
        Job("fails", "math:sqrt", [-1]),
        Job("last", "os:getpid"),
    ]
    results, worker = [], Worker()
    run_all(jobs, [worker], time.monotonic() + 120, results.append)
    run_all([Job("late", "os:getpid")], [worker], time.monotonic(), results.append)
    worker.stop()
    by_name = {each.name: each for each in results}
    assert len(by_name) == len(jobs) + 1
    assert {each.name: each.status for each in results if each.status != "passed"} == {
        "crashes": "crashed",
        "hangs": "hung",
        "fails": "failed",
        "late": "out of time",
    }
    assert "status -9" in by_name["crashes"].output
    assert by_name["fails"].output.startswith("Traceback")
    assert "ValueError" in by_name["fails"].output
    # A process serves until something goes wrong in it.
    first, second, third, last = (by_name[x].value for x in ("first", "second", "third", "last"))
    assert first == second
    assert len({first, third, last, os.getpid()}) == 4

"""Time a model's runs, and report: as a summary, as a table of kernels, or as a Chrome trace."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from paddle_mlir import Model
from paddle_mlir.core.dtypes import Array
from paddle_mlir.runtime.profile import Event

T = TypeVar("T")


def benchmark(model: Model, inputs: Mapping[str, Array]) -> list[float]:
    """The seconds that each run takes."""

    def timed() -> float:
        start = time.perf_counter()
        model.run(inputs)
        return time.perf_counter() - start

    return _repeat(timed, most=100_000)


def profile(model: Model, inputs: Mapping[str, Array]) -> list[list[Event]]:
    return _repeat(lambda: model.profile(inputs), most=100)


def _repeat(measure: Callable[[], T], most: int) -> list[T]:
    """For about a second, but at least five times, after one that warms the caches."""
    measure()
    end = time.perf_counter() + 1
    results: list[T] = []
    while len(results) < 5 or (len(results) < most and time.perf_counter() < end):
        results.append(measure())
    return results


def summary(seconds: Sequence[float]) -> str:
    least, median, slow = 1e3 * np.percentile(seconds, [0, 50, 90])
    return (
        f"{len(seconds)} runs: median {median:.3f} ms, "
        f"least {least:.3f} ms, 90th percentile {slow:.3f} ms"
    )


def table(runs: Sequence[Sequence[Event]]) -> str:
    """A line for each step, with its median time over the runs. Iterations are summed."""
    steps: dict[int, list[list[Event]]] = defaultdict(lambda: [[] for _ in runs])
    for number, events in enumerate(runs):
        for event in events:
            steps[event.step][number].append(event)
    medians = [sorted(each, key=_duration)[len(runs) // 2] for each in steps.values()]
    rows = sorted(filter(None, medians), key=_duration, reverse=True)
    everything = [event for row in rows for event in row]
    width = max((len(row[0].name) for row in rows), default=0)

    def line(events: Sequence[Event], name: str, source: str = "") -> str:
        taken, operations = _duration(events), sum(each.operations for each in events)
        rate = f"{operations / taken:.1f}" if operations and taken else "-"
        share = taken / total
        text = (
            f"{taken / 1e6:9.3f} {share:6.1%} {rate:>8} {len(events):6}  {name:{width}}  {source}"
        )
        return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text.rstrip())

    total = _duration(everything) or 1
    heading = f"{'ms':>9} {'share':>6} {'GFLOP/s':>8} {'calls':>6}  {'kernel':{width}}  ops, layers"
    lines = [line(row, row[0].name, " ".join([*row[0].ops, *row[0].layers])) for row in rows]
    return "\n".join([heading, *lines, line(everything, "total")])


def _duration(events: Sequence[Event]) -> int:
    return sum(each.duration for each in events)


def chrome_trace(events: Sequence[Event]) -> str:
    """For Perfetto or chrome://tracing. Its times are in microseconds."""
    entries = [
        {
            "name": each.name,
            "ph": "X",
            "pid": 0,
            "tid": 0,
            "ts": (each.start - events[0].start) / 1e3,
            "dur": each.duration / 1e3,
            "args": {"ops": each.ops, "layers": each.layers, "operations": each.operations},
        }
        for each in events
    ]
    return json.dumps({"traceEvents": entries})

"""Calibrate a program, and choose the layers that go to int8."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np
from mlir import ir
from numpy.typing import ArrayLike

from paddle_mlir import passes
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir.program import Program, return_also
from paddle_mlir.ir.verifier import verify
from paddle_mlir.model import compile
from paddle_mlir.pipelines import run_pass
from paddle_mlir.quantization.layers import layers, smooth_results
from paddle_mlir.quantization.report import Report, print_report
from paddle_mlir.quantization.rewriting import with_int8_layers, with_switches
from paddle_mlir.target import cpu_named

Feed: TypeAlias = Mapping[str, ArrayLike]

DEFAULT_MAX_ERROR = 0.05
# Under this, a step times that of the weights could be too small for float32.
_LEAST_PEAK = 1e-20


def quantize(
    program: Program,
    feeds: Iterable[Feed],
    *,
    max_error: float = DEFAULT_MAX_ERROR,
    cpu: str = "host",
    report: Callable[[Report], object] = print_report,
) -> Program:
    """A copy of a program with `quantize_linear` pairs, calibrated on a few typical inputs.

    A layer stays in float32 if int8 would be slower on `cpu`, or if it would take the error on
    `feeds` past `max_error`. `report` is told the error and those layers; by default it prints.
    """
    verify(program)
    target, feeds = cpu_named(cpu), _checked(feeds)
    if not isinstance(max_error, Real) or not max_error >= 0:
        raise Error(f"max_error must be a number of 0 or more, not {max_error!r:.60}")
    program = program.copy()
    for step in (passes.Upgrade(), passes.Functionalize(), passes.Inline()):
        run_pass(step, program)
    found = layers(program)
    left = {number: reason for number, layer in enumerate(found) if (reason := layer.obstacle)}
    candidates = [number for number in range(len(found)) if number not in left]
    peaks = {}
    for number, (low, high) in _calibrate(program, candidates, feeds).items():
        if not _LEAST_PEAK < (peak := max(-low, high)) < np.inf:
            left[number] = "its inputs were all zero, or not finite"
        elif not found[number].is_faster_in_int8(target, is_signed=low < 0):
            left[number] = "int8 would be slower"
        else:
            peaks[number] = peak
    error = 0.0
    if peaks:
        kept, error = _within_error(program, peaks, feeds, max_error)
        left |= dict.fromkeys(peaks.keys() - kept, "int8 would cost too much accuracy")
        peaks = {number: peaks[number] for number in sorted(kept)}
    result = with_int8_layers(program, peaks)
    verify(result)
    reasons = tuple((found[number].name, left[number]) for number in sorted(left))
    report(Report(error, tuple(found[number].name for number in peaks), reasons))
    return result


def _checked(feeds: Iterable[Feed]) -> list[Feed]:
    listed = [feeds] if isinstance(feeds, Mapping) or not np.iterable(feeds) else list(feeds)
    if not listed or not all(isinstance(each, Mapping) for each in listed):
        raise Error(f"feeds must be a list of dicts of inputs by name, not {feeds!r:.80}")
    return listed


class _Observer:
    """A compiled program that gives some of its inner values in place of its outputs."""

    def __init__(self, program: Program, values: Sequence[ir.Value]) -> None:
        return_also(program, values)
        self._model, self._count = compile(program), len(values)

    def observe(self, feeds: Sequence[Feed], more: Feed | None = None) -> Iterator[list[Array]]:
        for number, feed in enumerate(feeds):
            with located(f"feed {number}"):
                results = self._model.run({**feed, **(more or {})})
            yield results[len(results) - self._count :]


def _calibrate(
    program: Program, numbers: Sequence[int], feeds: Sequence[Feed]
) -> dict[int, tuple[float, float]]:
    """The range of each of these layers' inputs. It is NaN if one of them is."""
    found = layers(copy := program.copy())
    lows, highs = np.zeros(len(numbers)), np.zeros(len(numbers))
    for inputs in _Observer(copy, [found[each].op.operands[0] for each in numbers]).observe(feeds):
        lows = np.minimum(lows, [each.min(initial=0) for each in inputs])
        highs = np.maximum(highs, [each.max(initial=0) for each in inputs])
    return dict(zip(numbers, zip(lows.tolist(), highs.tolist(), strict=True), strict=True))


def _within_error(
    program: Program, peaks: Mapping[int, float], feeds: Sequence[Feed], max_error: float
) -> tuple[list[int], float]:
    """As many of the layers as the error allows, and their error.

    Layers go back to float32 in the order of the error that each causes on its own.
    """
    copy, switches = with_switches(program, peaks)
    observer = _Observer(copy, smooth_results(copy, layers(copy)))

    def results(numbers: Sequence[int]) -> Iterator[list[Array]]:
        chosen = {name: np.array(number in numbers) for number, name in switches.items()}
        return observer.observe(feeds, chosen)

    expected = list(results([]))

    def error(numbers: Sequence[int]) -> float:
        return _error(results(numbers), expected)

    if (whole := error(list(peaks))) <= max_error:
        return list(peaks), whole
    ranked = sorted(peaks, key=lambda number: error([number]))
    fitting, fitting_error, too_many = 0, 0.0, len(ranked)
    while too_many - fitting > 1:
        count = (fitting + too_many) // 2
        if (found := error(ranked[:count])) <= max_error:
            fitting, fitting_error = count, found
        else:
            too_many = count
    return ranked[:fitting], fitting_error


def _error(runs: Iterable[Sequence[Array]], expected: Sequence[Sequence[Array]]) -> float:
    """That of the worst value, over all the runs together."""
    distances, sizes = np.zeros((2, len(expected[0])))
    for run, wanted in zip(runs, expected, strict=True):
        for number, (got, want) in enumerate(zip(run, wanted, strict=True)):
            if got.shape != want.shape:
                return np.inf
            is_finite = np.isfinite(want)
            distances[number] += np.abs(got[is_finite] - want[is_finite]).sum(dtype=float)
            sizes[number] += np.abs(want[is_finite]).sum(dtype=float)
    errors = distances / np.maximum(sizes, np.finfo(float).tiny)
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0))

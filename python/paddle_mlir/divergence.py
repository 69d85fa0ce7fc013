"""Find the first layer at which two programs, or two devices, give different results."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass

from mlir import ir
from numpy.typing import ArrayLike

from paddle_mlir import ops, passes
from paddle_mlir.core.comparison import Comparison, compare
from paddle_mlir.core.dtypes import Array
from paddle_mlir.ir import variadic
from paddle_mlir.ir.locations import describe, layers, source_ops
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import DenseTensorType, Type
from paddle_mlir.ir.program import (
    Program,
    entry_block,
    is_used,
    operations,
    return_also,
    with_nested,
)
from paddle_mlir.model import compile
from paddle_mlir.pipelines import run_pass


@dataclass(frozen=True)
class Divergence:
    """Where in the first program a difference begins that reaches the outputs."""

    op: str
    layer: str | None
    place: str
    difference: str

    def __str__(self) -> str:
        layer = f" in the layer {self.layer}" if self.layer else ""
        return f"{self.place}: {self.op}{layer}: {self.difference}"


@dataclass(frozen=True)
class _Probe:
    """A value that is made an extra output."""

    value: ir.Value
    op: ir.Operation
    name: str
    layer: str | None
    type: tuple[str, tuple[int, ...]]

    @property
    def key(self) -> object:
        """What it shares with its counterpart in the other program."""
        paddle = PaddleOp.of(self.op)
        return self.layer, paddle.name if paddle else self.op.name, self.type


def first_divergence(
    program: Program,
    other: Program,
    inputs: Mapping[str, ArrayLike],
    devices: tuple[str, str] = ("cpu", "cpu"),
    tolerance: float | None = None,
) -> Divergence | None:
    """None if the outputs agree. `other` gives the expected values. Neither program is changed."""
    results, other_results = _run(program, devices[0], inputs), _run(other, devices[1], inputs)
    outputs = _differing_output(program, results, other_results, tolerance)
    if outputs is None:
        return None
    copies = [_prepared(each) for each in (program, other)]
    ours, theirs = _paired(*map(_probes, copies))
    values = [
        _observe(copy, probes, device, inputs)
        for copy, probes, device in zip(copies, (ours, theirs), devices, strict=True)
    ]
    comparisons = {
        probe.value: compare(got, expected, tolerance)
        for probe, got, expected in zip(ours, *values, strict=True)
    }
    lasting = _lasting_differences(copies[0], comparisons, len(ours))
    for probe in ours:
        if probe.value in lasting:
            place = describe(probe.op.location).removesuffix(f": {probe.name}")
            return Divergence(probe.name, probe.layer, place, comparisons[probe.value].summary)
    # No layers pair up, or the difference goes away once they are no longer fused.
    return outputs


def _run(program: Program, device: str, inputs: Mapping[str, ArrayLike]) -> list[tuple[str, Array]]:
    model = compile(program, device)
    results = (x.toarray() if hasattr(x, "toarray") else x for x in model.run(inputs))
    return list(zip(model.output_names, results, strict=True))


def _differing_output(
    program: Program,
    ours: list[tuple[str, Array]],
    theirs: list[tuple[str, Array]],
    tolerance: float | None,
) -> Divergence | None:
    if len(ours) != len(theirs):
        counts = f"there are {len(ours)}, expected {len(theirs)}"
        return Divergence("the outputs", None, program.source, counts)
    for (name, got), (_, expected) in zip(ours, theirs, strict=True):
        comparison = compare(got, expected, tolerance)
        if not comparison.agrees:
            return Divergence(f"the output {name!r}", None, program.source, comparison.summary)
    return None


def _prepared(program: Program) -> Program:
    """A copy in which no op overwrites a value, so that each can be read at the end."""
    copy = program.copy()
    for step in (passes.Upgrade(), passes.Functionalize(), passes.Inline()):
        run_pass(step, copy)
    return copy


def _probes(program: Program) -> list[_Probe]:
    """The dense results that @main computes and uses. A branch or a loop counts as one op."""
    probes = []
    for op in variadic.real_operations(entry_block(program.main())):
        if not len(op.operands):
            continue
        paddle = PaddleOp.of(op)
        name = paddle.name if paddle else ", ".join(source_ops(op.location)) or op.name
        layer = next(reversed(layers(op.location)), None)
        for value in filter(is_used, variadic.results(op)):
            type = Type.from_mlir(value.type)
            if isinstance(type, DenseTensorType):
                probes.append(_Probe(value, op, name, layer, (str(type.dtype), tuple(type.dims))))
    return probes


def _paired(ours: list[_Probe], theirs: list[_Probe]) -> tuple[list[_Probe], list[_Probe]]:
    """Line the two programs up as `diff` does, and keep what is in both.

    Where a run of ops was replaced, its last result pairs with that of the replacement.
    """
    keys, other_keys = [probe.key for probe in ours], [probe.key for probe in theirs]
    pairs: list[tuple[_Probe, _Probe]] = []
    matcher = difflib.SequenceMatcher(None, keys, other_keys, autojunk=False)
    for kind, start, stop, other_start, other_stop in matcher.get_opcodes():
        if kind == "equal":
            pairs += zip(ours[start:stop], theirs[other_start:other_stop], strict=True)
        elif kind == "replace" and ours[stop - 1].type == theirs[other_stop - 1].type:
            pairs.append((ours[stop - 1], theirs[other_stop - 1]))
    return [probe for probe, _ in pairs], [probe for _, probe in pairs]


def _observe(
    program: Program, probes: list[_Probe], device: str, inputs: Mapping[str, ArrayLike]
) -> list[Array]:
    """Make @main return the probes' values after its own, and run it."""
    if not probes:
        return []
    return_also(program, (probe.value for probe in probes))
    return [array for _, array in _run(program, device, inputs)[-len(probes) :]]


def _lasting_differences(
    program: Program, comparisons: Mapping[ir.Value, Comparison], probe_count: int
) -> set[ir.Value]:
    """The differing values from which a path leads to an output through no value that agrees.

    A rewrite may rightly change a value, as folding a batch norm does the convolution before it.
    """
    *others, end = operations(entry_block(program.main()))
    suspects = set(list(end.operands)[: len(end.operands) - probe_count])
    for op in reversed(others):
        paddle = PaddleOp.of(op)
        is_output = not len(op.results) or (paddle is not None and paddle.name == ops.FETCH)
        reaching = suspects.intersection(op.results)
        if is_output or any(x not in comparisons or not comparisons[x].agrees for x in reaching):
            suspects.update(operand for inner in with_nested([op]) for operand in inner.operands)
    return {value for value, each in comparisons.items() if value in suspects and not each.agrees}

"""An op whose axes are computed at run time gets a branch for each value that they can have."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import BOOL, INT64
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import CONVERTERS, Integers, Ints, Traced
from paddle_mlir.ops.registry import Definition
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.tracing import Trace, tracing

MAX_BRANCHES = 256


def is_constant(operand: Traced) -> bool:
    tensors = _tensors([operand])
    return all(each.known is not None and each.known.dtype != object for each in tensors)


def has_run_time_axes(definition: Definition, operands: Sequence[Traced]) -> bool:
    position = _axes_position(definition)
    return position is not None and not is_constant(operands[position])


def branch_on_axes(
    definition: Definition, operands: Sequence[Traced], attributes: Mapping[str, Any]
) -> list[Traced]:
    position = _axes_position(definition)
    assert position is not None
    operand = operands[position]
    if definition.parameters[0][position].annotation is int and isinstance(operand, Tensor):
        operand = prims.reshape(operand, (1,))  # Its size may have been declared as dynamic.
    given: Any = CONVERTERS[Integers](operand)
    counts = _axis_counts(definition, _tensors(operands[:1])[0].rank, len(given))

    def apply(axes: Ints) -> list[Traced]:
        known = prims.known(axes, INT64)
        return definition([*operands[:position], known, *operands[position + 1 :]], attributes)

    # Numbered in row-major order, the axes that suit the op are grouped by the ranks they give.
    groups: dict[Ints, dict[int, Ints]] = defaultdict(dict)
    layouts: dict[Ints, list[Traced]] = {}
    for number, axes in enumerate(itertools.product(*map(range, counts))):
        with suppress(Error), tracing(Trace()):
            results = apply(axes)
            ranks = tuple(each.rank for each in _tensors(results))
            groups[ranks][number], layouts[ranks] = axes, results
    if not groups:
        return apply((0,) * len(given))  # It raises the op's own error.
    # A repeated axis, or one that cannot be squeezed, leaves more axes than were meant to stay.
    ranks = min(groups)
    taken = _checked_number(given, counts, list(groups[ranks]))

    def choose(choices: list[tuple[int, Ints]]) -> list[Tensor]:
        if len(choices) == 1:
            return _tensors(apply(choices[0][1]))
        low, high = choices[: len(choices) // 2], choices[len(choices) // 2 :]
        return prims.branch(taken < high[0][0], lambda: choose(low), lambda: choose(high))

    chosen = iter(choose(list(groups[ranks].items())))
    return [
        [next(chosen) for _ in result] if isinstance(result, list) else result and next(chosen)
        for result in layouts[ranks]
    ]


def _axes_position(definition: Definition) -> int | None:
    for position, parameter in enumerate(definition.parameters[0]):
        if parameter.name in ("axis", "axes", "dims") and parameter.annotation in (int, Ints):
            return position
    return None


def _tensors(values: Sequence[Traced]) -> list[Tensor]:
    members = (x for value in values for x in (value if isinstance(value, list) else [value]))
    return [each for each in members if isinstance(each, Tensor)]


def _axis_counts(definition: Definition, rank: int, length: int) -> list[int]:
    """How many values each of the axes can have, once a negative one is counted from the front."""
    counts = [max(rank, 1)] * length
    if definition.signature.name.removesuffix("_") == "pd_op.unsqueeze":
        counts = [rank + 1 + inserted for inserted in range(length)]
    if math.prod(counts) > MAX_BRANCHES:
        raise UnsupportedError(
            f"{length} axes that are computed at run time can have {math.prod(counts)} values; "
            f"the limit is {MAX_BRANCHES}"
        )
    return counts


def _checked_number(axes: Sequence[Dim | Tensor], counts: list[int], allowed: list[int]) -> Tensor:
    """The number of the branch to take. A run in which there is none fails."""
    number = prims.known(0, INT64)
    is_allowed = prims.known(True, BOOL)
    for each, count in zip(axes, counts, strict=True):
        axis = each if isinstance(each, Tensor) else prims.known(each, INT64)
        axis = prims.select(axis < 0, axis + count, axis)
        is_allowed = prims.minimum(is_allowed, prims.minimum(axis >= 0, axis < count))
        number = number * count + axis
    matches = prims.equal(prims.known(allowed, INT64), number)
    is_allowed = prims.minimum(
        is_allowed, prims.reshape(prims.reduce("maximum", matches, (0,)), ())
    )
    # A check on the number would go unread where only one branch is left.
    (bit,) = prims.read_sizes(prims.reshape(is_allowed, (1,)), "a condition is negative")
    prims.require(Condition(bit, "==", 1), "the axes that were computed do not suit it")
    return number

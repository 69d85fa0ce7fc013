"""The CTC and transducer losses, which sum the probabilities of all alignments with the labels.

Both are sums over the paths through a lattice. At each step, a path stays in its state or moves on
by one or two. All probabilities are kept as logarithms.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.decoding import length_column
from paddle_mlir.ops.indexing import take_along_axis
from paddle_mlir.ops.manipulation import drop_axes, flat, positions
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.stepping import for_each_step
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp

_IMPOSSIBLE = -math.inf


def _finite_or_zero(x: Tensor) -> Tensor:
    return prims.select(prims.equal(x, _IMPOSSIBLE), 0, x)


def _log_sum(terms: Sequence[Tensor]) -> Tensor:
    top = _finite_or_zero(reduce(prims.maximum, terms))
    return top + prims.log(reduce(Tensor.__add__, (prims.exp(term - top) for term in terms)))


def _log_sum_along(x: Tensor, axis: int) -> Tensor:
    top = _finite_or_zero(prims.reduce("maximum", x, (axis,)))
    return top + prims.log(prims.reduce("add", prims.exp(x - top), (axis,)))


def _moved(x: Tensor, by: int) -> Tensor:
    """Each score goes so many states on, or back if the number is negative."""
    axis, before, after = x.rank - 1, max(by, 0), max(-by, 0)
    padded = prims.pad(x, axis, before, after, _IMPOSSIBLE)
    return prims.take_range(padded, axis, after, x.shape[axis])


@dataclass(frozen=True)
class _Lattice:
    """Paths start in state 0. The tensors of scores are [batch, states]."""

    edges: Sequence[Tensor]
    """For each length of move from 0 up, the score of making it from each state at each step."""
    lengths: Tensor
    """A column with the number of steps that each sequence takes."""
    is_final: Tensor

    def _only(self, is_possible: Tensor) -> Tensor:
        return prims.select(is_possible, prims.known(0, self.edges[0].dtype), _IMPOSSIBLE)

    def _forward(self, time: Tensor, scores: Tensor) -> Tensor:
        leaving = (scores + prims.gather(each, time, 0) for each in self.edges)
        return _log_sum([_moved(each, by) for by, each in enumerate(leaving)])

    def _backward(self, time: Tensor, scores: Tensor) -> Tensor:
        edges = (prims.gather(each, time, 0) for each in self.edges)
        return _log_sum([each + _moved(scores, -by) for by, each in enumerate(edges)])

    def _sweep(
        self, first: Tensor, step: Callable[[Tensor, Tensor], Tensor], is_reversed: bool
    ) -> list[Tensor]:
        """The last scores, and those that each step started from."""

        def record(time: Tensor, scores: Tensor, history: Tensor) -> list[Tensor]:
            following = prims.select(self.lengths > time, step(time, scores), scores)
            return [following, prims.scatter("replace", history, time, scores, 0)]

        shape = self.edges[0].shape
        return for_each_step(
            shape[0], [first, prims.zeros(shape, first.dtype)], record, is_reversed
        )

    def sum_paths(self) -> tuple[Tensor, list[Tensor]]:
        """A column with the score of all of each sequence's paths, and its gradient.

        The gradient for an edge is the probability that a path takes it.
        """
        start = self._only(prims.equal(positions(self.is_final.shape, 1), 0))
        end = self._only(self.is_final)
        last, before = self._sweep(start, self._forward, is_reversed=False)
        _, after = self._sweep(end, self._backward, is_reversed=True)
        total = _log_sum_along(last + end, 1)
        is_live = positions(before.shape, 0) < self.lengths
        scores = (before + each + _moved(after, -by) for by, each in enumerate(self.edges))
        shares = [prims.select(is_live, prims.exp(x - _finite_or_zero(total)), 0) for x in scores]
        return total, shares


def _labels(label: Tensor, lengths: Tensor, classes: Dim, blank: int) -> Tensor:
    """As int64, with blanks for the padding."""
    require(label.dtype.kind == "i", f"the labels must be integers, not {label.dtype}")
    require(blank >= 0, f"the blank {blank} is negative")
    require(Condition(classes, ">=", blank + 1), f"the blank {blank} is not one of the classes")
    label = prims.select(positions(label.shape, 1) < lengths, prims.convert(label, INT64), blank)
    is_class = prims.minimum(label >= 0, label < classes)
    return prims.check(label, is_class, "a label is not one of the classes")


@op
def warpctc(
    logits: Tensor,
    label: Tensor,
    logits_length: Tensor | None,
    labels_length: Tensor | None,
    *,
    blank: int,
) -> tuple[Tensor, Tensor]:
    """The loss of each sequence, and its gradient. Both are 0 if there is no alignment."""
    require(
        logits.rank == 3 or logits_length is None, f"{logits.type} is not [steps, batch, classes]"
    )
    require(logits.rank >= 2 and label.rank == 2, f"{label.type} is not [batch, labels]")
    steps, batch, classes = logits.shape[0], logits.shape[1], logits.shape[-1]
    lengths = length_column(logits_length, batch, steps)
    label_counts = length_column(labels_length, batch, label.shape[1])
    label = prims.reshape(label, (batch, label.shape[1]))
    label = _labels(label, label_counts, classes, blank)

    # The states are the labels, with a blank before each and after the last.
    pairs = prims.pad(prims.reshape(label, (*label.shape, 1)), 2, 1, 0, blank)
    tokens = prims.pad(prims.reshape(pairs, (batch, 2 * label.shape[1])), 1, 0, 1, blank)
    states = tokens.shape[1]
    two_on = prims.take_range(prims.pad(tokens, 1, 0, 2, blank), 1, 2, states)
    cannot_skip = prims.maximum(prims.equal(two_on, tokens), prims.equal(two_on, blank))

    def edges(logits: Tensor) -> list[Tensor]:
        picked = take_along_axis(logits, prims.broadcast_to(tokens, (steps, batch, states)), axis=2)
        scores = picked - _log_sum_along(logits, 2)
        skips = prims.select(cannot_skip, _IMPOSSIBLE, _moved(scores, -2))
        return [scores, _moved(scores, -1), skips]

    from_end = label_counts * 2 - positions(tokens.shape, 1)
    lattice = _Lattice(edges(logits), lengths, prims.minimum(from_end >= 0, from_end <= 1))
    total, shares = lattice.sum_paths()
    (grad,) = vjp(edges, [logits], shares)
    return -_finite_or_zero(total), -grad


@op
def warpctc_grad(
    logits: Tensor,
    logits_length: Tensor | None,
    warpctcgrad: Tensor,
    loss_grad: Tensor,
    *,
    norm_by_times: bool,
) -> Tensor:
    require(warpctcgrad.rank == 3, f"{warpctcgrad.type} is not [steps, batch, classes]")
    steps, batch, _ = warpctcgrad.shape
    grad = warpctcgrad * prims.reshape(loss_grad, (batch, 1))
    if not norm_by_times:
        return grad
    return grad / prims.convert(length_column(logits_length, batch, steps), grad.dtype)


def _by_diagonals(scores: Tensor, is_inside: Tensor) -> Tensor:
    """From [batch, time, labels] to [time + labels, batch, labels], where each move is one step."""
    batch, times, states = scores.shape
    padded = prims.pad(prims.select(is_inside, scores, _IMPOSSIBLE), 1, states, states, _IMPOSSIBLE)
    shape = (times + states, batch, states)
    return prims.reindex(
        padded, shape, lambda step, row, state: (row, states + step - state, state)
    )


@op
def warprnnt(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    *,
    blank: int,
    fastemit_lambda: float,
) -> tuple[Tensor, Tensor]:
    """The loss of each sequence, and its gradient. The CPU's kernel takes log-probabilities."""
    require(input.rank == 4, f"{input.type} is not [batch, time, labels + 1, classes]")
    batch, times, states, classes = input.shape
    prims.unify(label.shape, (batch, states - 1), f"{label.type} does not suit {input.type}")
    lengths = length_column(input_lengths, batch, times)
    label_counts = length_column(label_lengths, batch, states - 1)
    label = _labels(prims.reshape(label, (batch, states - 1)), label_counts, classes, blank)
    following = prims.reshape(prims.pad(label, 1, 0, 1, blank), (batch, 1, states, 1))
    shape = (batch, times, states)
    is_inside = positions(shape, 1) < prims.reshape(lengths, (batch, 1, 1))

    def edges(input: Tensor) -> list[Tensor]:
        waits = prims.take_range(input, 3, blank, 1)
        emits = take_along_axis(input, prims.broadcast_to(following, (*shape, 1)), axis=3)
        return [_by_diagonals(drop_axes(each, (3,)), is_inside) for each in (waits, emits)]

    is_final = prims.equal(positions((batch, states), 1), label_counts)
    lattice = _Lattice(edges(input), lengths + label_counts, is_final)
    total, (waits, emits) = lattice.sum_paths()
    # FastEmit changes only the gradient.
    (grad,) = vjp(edges, [input], [waits, emits * (1 + fastemit_lambda)])
    return -flat(total), -grad


@op
def warprnnt_grad(
    input: Tensor, input_lengths: Tensor, warprnntgrad: Tensor, loss_grad: Tensor
) -> Tensor:
    require(warprnntgrad.rank == 4, f"{warprnntgrad.type} must have four axes")
    return warprnntgrad * prims.reshape(loss_grad, (warprnntgrad.shape[0], 1, 1, 1))

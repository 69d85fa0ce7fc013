"""Einstein summation, as transposes around one matrix product."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.movement import pick

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


@dataclass(frozen=True)
class _Term:
    """A tensor with a distinct label for each axis."""

    tensor: Tensor
    labels: list[str]

    @staticmethod
    def of(x: Tensor, labels: list[str]) -> "_Term":
        """A label that repeats takes the diagonal."""
        require(len(labels) == x.rank, f"{x.type} does not have {len(labels)} axes")
        sizes = dict(zip(labels, x.shape, strict=True))
        prims.unify(
            x.shape, tuple(map(sizes.__getitem__, labels)), f"{x.type} has no such diagonal"
        )
        axes = [list(sizes).index(label) for label in labels]
        return _Term(
            prims.reindex(x, list(sizes.values()), lambda *at: pick(at, axes)), list(sizes)
        )

    @property
    def sizes(self) -> dict[str, Dim]:
        return dict(zip(self.labels, self.tensor.shape, strict=True))

    def summed(self, kept: list[str]) -> "_Term":
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in kept)
        total = drop_axes(prims.reduce("add", self.tensor, axes), axes)
        return _Term(total, [label for label in self.labels if label in kept])

    def ordered(self, labels: list[str]) -> Tensor:
        return prims.transpose(self.tensor, [self.labels.index(label) for label in labels])

    def spread(self, labels: list[str]) -> Tensor:
        """As `ordered`. A label that repeats makes a diagonal, with zeros around it."""
        distinct = list(dict.fromkeys(labels))
        out = self.ordered(distinct)
        if distinct == labels:
            return out
        shape = tuple(self.sizes[label] for label in labels)
        out = prims.reindex(out, shape, lambda *at: pick(at, list(map(labels.index, distinct))))
        at = dims.indices(shape)
        for axis, first in enumerate(map(labels.index, labels)):
            if axis != first:
                out = prims.select(prims.equal(prims.iota(shape, at[axis] - at[first]), 0), out, 0)
        return out


def _product(a: _Term, b: _Term, kept: list[str]) -> _Term:
    a, b = a.summed(kept + b.labels), b.summed(kept + a.labels)
    shared = [label for label in a.labels if label in b.labels]
    sizes = a.sizes | b.sizes
    sizes |= {x: prims.broadcast_shapes((a.sizes[x],), (b.sizes[x],))[0] for x in shared}
    batch, inner = ([x for x in shared if (x in kept) == stays] for stays in (True, False))
    rows, columns = ([x for x in term.labels if x not in shared] for term in (a, b))

    def matrices(term: _Term, down: list[str], across: list[str]) -> Tensor:
        labels = batch + down + across
        whole = prims.broadcast_to(term.ordered(labels), tuple(sizes[x] for x in labels))
        plane = (dims.product(sizes[x] for x in side) for side in (down, across))
        return prims.reshape(whole, (*whole.shape[: len(batch)], *plane))

    out = prims.contract(matrices(a, rows, inner), matrices(b, inner, columns))
    labels = batch + rows + columns
    return _Term(prims.reshape(out, [sizes[label] for label in labels]), labels)


def sum_of_products(a: Tensor, b: Tensor, *, axes: Sequence[int]) -> Tensor:
    """Multiply two tensors of one rank, and sum over axes, which stay with a size of 1.

    A size that broadcasts must be a static 1.
    """
    shape = prims.broadcast_shapes(a.shape, b.shape)
    if shape in (a.shape, b.shape):
        return prims.reduce("add", a * b, axes)

    def term(x: Tensor) -> _Term:
        varying = [axis for axis, size in enumerate(x.shape) if size != 1]
        return _Term(prims.reshape(x, pick(x.shape, varying)), list(map(str, varying)))

    sizes = [1 if axis in axes else size for axis, size in enumerate(shape)]
    kept = [str(axis) for axis, size in enumerate(sizes) if size != 1]
    return prims.reshape(_product(term(a), term(b), kept).ordered(kept), sizes)


def _labels(term: str, hidden: int) -> list[str]:
    """The axes under an ellipsis are numbered from the last, as they broadcast."""
    before, dots, after = term.partition("...")
    return [*before, *(str(n) for n in range(hidden if dots else 0, 0, -1)), *after]


def _summed(x: list[Tensor], equation: str) -> Tensor:
    parts = re.fullmatch(rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?", equation.replace(" ", ""))
    require(
        parts is not None and parts[1].count(",") + 1 == len(x), f"{equation!r} does not suit it"
    )
    assert parts is not None
    inputs = parts[1].split(",")
    hidden = [each.rank - len(term.replace(".", "")) for each, term in zip(x, inputs, strict=True)]
    terms = list(map(_Term.of, x, map(_labels, inputs, hidden)))
    once = sorted(k for k, count in Counter(parts[1]).items() if count == 1 and k.isalpha())
    wanted = _labels("..." + "".join(once) if parts[2] is None else parts[2], max(hidden))
    known = {label for term in terms for label in term.labels}
    require(known.issuperset(wanted), f"{equation!r} has a bad result")
    total, *rest = terms
    while rest:
        term, *rest = rest
        total = _product(total, term, wanted + [label for each in rest for label in each.labels])
    return total.summed(wanted).spread(wanted)


@op
def einsum(x: list[Tensor], *, equation: str) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    # The gradient op gets the operands through the other two results.
    return _summed(x, equation), x, x


@op
def einsum_grad(
    x_shape: list[Tensor], inner_cache: list[Tensor], out_grad: Tensor, *, equation: str
) -> list[Tensor]:
    return vjp(lambda *x: [_summed(list(x), equation)], x_shape, [out_grad])

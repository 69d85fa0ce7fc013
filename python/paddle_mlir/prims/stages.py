"""Which clusters can be the stages of one kernel.

Such a kernel takes a strip of rows through all its stages, so what one stage gives the next is
still in cache, and never exists as a whole. In a kernel's function, a `materialize` ends a stage.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.clusters import Cluster, Kind, Op, cluster_of
from paddle_mlir.prims.kernels import Equation, KernelFunction
from paddle_mlir.prims.windows import Sliding


@dataclass(frozen=True)
class Strip:
    """A range of one axis, at one position of the axes before it, with all the axes after it."""

    outer: Index
    start: Dim
    count: Dim

    def size(self, shape: Shape) -> Dim:
        """How many elements it has of a tensor with this shape."""
        return self.count * dims.product(shape[len(self.outer) + 1 :])


@dataclass(frozen=True)
class Stages(Generic[Op]):
    """Each cluster but the first reads the root of the one before it."""

    clusters: Sequence[Cluster[Op]]
    axis: int
    """A strip is a range of this axis, at one position of the axes before it."""

    @property
    def window(self) -> int | None:
        """The stage that reads other rows of the stage before it than those that it computes."""
        return next(iter(_windows(self.clusters)), None)

    @property
    def sliding(self) -> Sliding | None:
        """The primitive of that stage."""
        if self.window is None:
            return None
        anchor = self.clusters[self.window].anchor
        assert anchor is not None and isinstance(anchor.primitive, Sliding)
        return anchor.primitive

    @property
    def staged(self) -> list[TensorType]:
        """The types of what each stage gives the next."""
        return [cluster.root.type for cluster in self.clusters[:-1]]

    @property
    def rows(self) -> Shape:
        """The axes of the last stage that strips divide."""
        return frame(self.clusters[-1])[: self.axis + 1]

    @property
    def is_of_matrices(self) -> bool:
        """Whether a row is a vector, and not a line of an image's pixels."""
        return self.axis == self.staged[0].rank - 2

    def is_before_window(self, stage: int) -> bool:
        return stage < (self.window or 0)

    def rows_of(self, stage: int, count: Dim) -> Dim:
        """How many rows of a stage lie under so many of the last."""
        if not self.is_before_window(stage):
            return count
        assert self.sliding is not None
        return (count - 1) * self.sliding.strides[0] + self.sliding.spans[0]

    def row_size(self, type: TensorType) -> Dim:
        return dims.product(type.shape[self.axis + 1 :])


def frame(cluster: Cluster[Any]) -> Shape:
    """The shape that the loops of a cluster run over."""
    if (anchor := cluster.anchor) is None:
        return cluster.root.type.shape
    is_reduction = isinstance(anchor.primitive, prims.Reduce)
    return anchor.operand_types[0].shape if is_reduction else anchor.type.shape


def as_stages(clusters: Sequence[Cluster[Op]]) -> Stages[Op] | None:
    """None if these cannot be computed strip by strip."""
    rank = len(frame(clusters[-1]))
    anchors = (each.anchor.primitive for each in clusters if each.anchor)
    axis = 1 if any(isinstance(each, Sliding) for each in anchors) else rank - 2
    if axis < 0 or len(_windows(clusters)) > 1:
        return None
    if not all(len(frame(each)) == rank and _has_strips(each, axis) for each in clusters):
        return None
    if not all(_can_follow(*pair, axis) for pair in itertools.pairwise(clusters)):
        return None
    for number, cluster in enumerate(clusters):
        if any(cluster.root.result in later.reads for later in clusters[number + 2 :]):
            return None
    return Stages(clusters, axis)


def _windows(clusters: Sequence[Cluster[Any]]) -> list[int]:
    def mixes_rows(primitive: prims.Primitive) -> bool:
        if not isinstance(primitive, Sliding):
            return False
        return primitive.window[0] > 1 or primitive.strides[0] > 1 or primitive.is_padded(0)

    later = enumerate(clusters[1:], 1)
    return [number for number, x in later if x.anchor and mixes_rows(x.anchor.primitive)]


def _has_strips(cluster: Cluster[Any], axis: int) -> bool:
    shape, anchor = frame(cluster), cluster.anchor
    if anchor is None:
        return 0 not in shape
    if any(0 in each.shape for each in (anchor.type, *anchor.operand_types)):
        return False
    match anchor.primitive:
        case prims.Conv(groups=groups):
            is_depthwise = groups == shape[-1] == anchor.operand_types[0].shape[-1]
            return len(shape) == 4 and (groups == 1 or is_depthwise)
        case prims.ReduceWindow():
            return len(shape) == 4
        case prims.Contract():
            return axis >= anchor.operand_types[1].rank - 2
        case prims.Reduce(axes=axes):
            return axes == (len(shape) - 1,) and shape[-1] != 1
    return isinstance(anchor.primitive, prims.Concatenate)


def _can_follow(earlier: Cluster[Any], later: Cluster[Any], axis: int) -> bool:
    """Whether one leaves its rows in their order, and the other reads only rows near its own."""
    value, anchor = earlier.root.result, later.anchor
    if any(step.kind is Kind.REORDER for step in earlier.anchor_path) or value not in later.reads:
        return False
    paths = later.reads[value]
    if anchor and isinstance(anchor.primitive, Sliding | prims.Contract):
        is_left_only = value == anchor.operands[0] and value not in anchor.operands[1:]
        uses = sum(op.operands.count(value) for op in later.members.values())
        return is_left_only and uses == 1
    along_rows = ((len(frame(later)) - 1,),)
    steps = (step for path in paths for step in path)
    return all(x.kind in (Kind.SPREAD, Kind.COLLAPSE) and x.detail in along_rows for x in steps)


def stages_of(function: KernelFunction) -> Stages[Equation]:
    """The stages that a kernel's function holds, which may have been written by hand."""
    *inner, last = function.ops
    ends = [op for op in inner if isinstance(op.primitive, prims.Materialize)]
    stored = {op.result for op in ends}
    if stored.intersection(function.side_results):
        raise Error(f"@{function.name} cannot be one kernel: only its last stage can give results")
    clusters = [cluster_of(function, root, stored) for root in (*ends, last)]
    if not ends:
        return Stages(clusters, 0)
    stages = as_stages(clusters)
    if stages is None:
        raise Error(f"@{function.name} cannot be one kernel: its stages do not share their rows")
    return stages

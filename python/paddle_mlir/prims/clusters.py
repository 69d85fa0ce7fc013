"""Which primitives can share a kernel.

A kernel is built around one result, its root. Most of its ops are computed on demand, for whichever
element their user asks for. At most one, the anchor, needs loops of its own; it decides the
kernel's shape. Whether an op may join depends on its path: what lies between it and the root,
elementwise ops aside.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Index, Shape
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims import Primitive, Reindex, Reshape
from paddle_mlir.prims.kernels import Equation, KernelFunction
from paddle_mlir.prims.movement import pick

POINTWISE = (prims.Elementwise, prims.Convert, prims.Bitcast)
# These hold a tile of results in registers, and push it through the ops after them.
PRODUCERS = (prims.Conv, prims.Winograd, prims.Contract, prims.ReduceWindow, prims.Scan)
# A scatter's or a sort's elements are final only once all its work is in memory.
_ALWAYS_STORED = (prims.Materialize, prims.Constant, prims.Scatter, prims.Argsort)
_ANCHORS = (*PRODUCERS, prims.Reduce, prims.Concatenate, prims.Scatter, prims.Argsort)


class Applied(Protocol):
    """A primitive with its values: an op of the IR while fusing, and an equation after that."""

    @property
    def primitive(self) -> Primitive: ...
    @property
    def operands(self) -> Sequence[Any]: ...
    @property
    def operand_types(self) -> list[TensorType]: ...
    @property
    def result(self) -> Any: ...
    @property
    def type(self) -> TensorType: ...


Op = TypeVar("Op", bound=Applied)


class Kind(Enum):
    """How a user reads its operand."""

    REORDER = auto()  # Every element once.
    SELECT = auto()  # Each element at most once.
    REPEAT = auto()  # Elements many times, so computing them on demand would repeat work.
    SPREAD = auto()  # A broadcast of one value per row along the row.
    COLLAPSE = auto()  # A reduction of each row, which undoes a SPREAD.
    LEFT = auto()  # The left operand of a product, read with a fixed stride.
    RIGHT = auto()  # The right one, read a vector at a time.
    STORED = auto()  # Straight from memory.


@dataclass(frozen=True)
class Step:
    kind: Kind
    detail: object = None
    source: Shape = ()


Path: TypeAlias = tuple[Step, ...]


def is_view(op: Applied) -> bool:
    """Whether it costs nothing, so that each kernel that uses it can have a copy."""
    is_literal = isinstance(op.primitive, prims.Constant) and op.type.size == 1
    return is_literal or isinstance(op.primitive, Reindex | Reshape | prims.Iota)


def view_step(view: Reindex | Reshape, source: Shape) -> Step:
    if isinstance(view, Reshape) or view.permutation(source) is not None:
        return Step(Kind.REORDER, view, source)
    if len(source) == len(view.shape):
        axes = tuple(axis for axis, size in enumerate(source) if size == 1 != view.shape[axis])
        rows = tuple(1 if axis in axes else size for axis, size in enumerate(view.shape))
        if (source, view.indices) == (rows, dims.indices(rows)):
            return Step(Kind.SPREAD, axes)
    variables = dims.symbols(*dims.indices(view.shape))
    linear = {m[0] for index in view.indices for m, _ in dims.terms(index) if len(m) == 1}
    return Step(Kind.SELECT if variables <= linear else Kind.REPEAT, view)


def index_length(path: Path) -> int:
    """About how long the indices are with which a kernel reads along a path."""
    position: Index | None = None
    copies = 1
    for step in path:
        view = step.detail
        if isinstance(view, Reindex | Reshape):
            if position is None:
                position = dims.indices(view.shape)
            if isinstance(view, Reindex):
                position = view.source_index(position)
            else:
                position = dims.unravel(dims.ravel(position, view.shape), step.source)
        elif position is not None:
            # The indices so far may stand for any variable of those that follow.
            copies *= max([1, *map(dims.length, position)])
            position = None
    return copies * dims.length(*position or ())


def _operand_paths(op: Applied, path: Path) -> list[Path]:
    def then(step: Step) -> Path:
        is_undone = path and {path[-1].kind, step.kind} == {Kind.SPREAD, Kind.COLLAPSE}
        return path[:-1] if is_undone and path[-1].detail == step.detail else (*path, step)

    stored = (Step(Kind.STORED),)
    match op.primitive:
        case Reindex() | Reshape() as view:
            if path and path[-1].kind in (Kind.LEFT, Kind.RIGHT):
                return [stored]
            return [then(view_step(view, op.operand_types[0].shape))]
        case prims.Reduce(axes=axes):
            return [then(Step(Kind.COLLAPSE, axes))]
        case prims.Gather():
            return [then(Step(Kind.REPEAT, op.result)), then(Step(Kind.SELECT, op.result))]
        case prims.Argsort():
            return [(Step(Kind.REPEAT, op.result),)]
        case prims.Scatter():
            # Each group of columns reads all the indices.
            kinds = Kind.SELECT, Kind.REPEAT, Kind.SELECT
            return [(Step(kind, (op.result, number)),) for number, kind in enumerate(kinds)]
        case prims.Concatenate() | prims.Scan():
            return [(Step(Kind.SELECT, (op.result, piece)),) for piece in range(len(op.operands))]
        case prims.IntegerContract():
            return [stored, (Step(Kind.RIGHT),)]
        case prims.Contract():
            return [(Step(Kind.LEFT),), (Step(Kind.RIGHT),)]
        case prims.Conv() | prims.Winograd():
            return [stored, *[(Step(Kind.RIGHT),)] * (len(op.operands) - 1)]
        case prims.ReduceWindow():
            return [stored]
    return [path] * len(op.operands)


def _suits_a_product(view: Primitive, kind: Kind) -> bool:
    """Whether the innermost loop of a product can read through this view at full speed."""
    if not isinstance(view, Reindex):
        return False
    last = dims.indices(view.shape)[-1]
    if kind is Kind.LEFT:
        return all(dims.is_affine(index, last) for index in view.indices)
    # Packed weights are contiguous within each panel.
    innermost = view.indices[-1] if view.indices else 0
    match dims.terms(innermost):
        case [((dims.Call("%"),), 1)]:
            return True
    return last in (0, innermost)


@dataclass(eq=False)
class Cluster(Generic[Op]):
    """The ops of one kernel. It grows from the root towards the operands."""

    root: Op
    side_results: Sequence[Any] = ()
    """More values of the root's type. Each element is stored along with the root's."""
    members: dict[Any, Op] = field(default_factory=dict)
    anchor: Op | None = None
    anchor_path: Path = ()
    reads: dict[Any, set[Path]] = field(default_factory=dict)
    """The paths along which the members read each value."""

    @property
    def ops(self) -> list[Op]:
        """The members in program order."""
        return list(reversed(self.members.values()))

    @property
    def ignores_axes(self) -> bool:
        """Whether it means the same on flat tensors."""
        return all(
            isinstance(op.primitive, (*POINTWISE, Reshape, prims.Constant, prims.Materialize))
            or (isinstance(op.primitive, Reindex) and op.operand_types[0].size == 1)
            for op in self.members.values()
        )

    def accepts(self, op: Op, paths: set[Path]) -> bool:
        """Whether an op that the members read along these paths can join them."""
        kinds = {step.kind for path in paths for step in path}
        if Kind.STORED in kinds:
            return False
        if products := kinds & {Kind.LEFT, Kind.RIGHT}:
            return len(paths) == 1 and _suits_a_product(op.primitive, products.pop())
        if is_view(op):
            return True
        if len(paths) > 1 or Kind.REPEAT in kinds:
            return False
        (path,) = paths
        if isinstance(op.primitive, prims.Reduce):
            return self._accepts_reduction(op, op.primitive.axes, path)
        if isinstance(op.primitive, PRODUCERS):
            return self.anchor is None and kinds <= {Kind.REORDER}
        if isinstance(op.primitive, prims.Concatenate):
            return self.anchor is None and not path
        return op is self.root or not isinstance(op.primitive, _ALWAYS_STORED)

    def _accepts_reduction(self, op: Op, axes: object, path: Path) -> bool:
        wide = op.operand_types[0].shape
        if path and (path, wide) != ((Step(Kind.SPREAD, axes),), self.root.type.shape):
            return False
        if self.anchor is None:
            return True
        other, other_wide = self.anchor.primitive, self.anchor.operand_types[0].shape
        return isinstance(other, prims.Reduce) and (other.axes, other_wide) == (axes, wide)

    def add(self, op: Op, paths: set[Path]) -> list[tuple[Any, Path]]:
        """Take an op in, and say along which paths it reads its operands."""
        self.members[op.result] = op
        if isinstance(op.primitive, _ANCHORS):
            self.anchor, (self.anchor_path,) = op, paths
        reads = [
            read
            for path in paths
            for read in zip(op.operands, _operand_paths(op, path), strict=True)
        ]
        for operand, path in reads:
            self.reads.setdefault(operand, set()).add(path)
        return reads

    def grow(self, ops: Sequence[Op]) -> Op | None:
        """Take in those of these ops that the results need. Return one that cannot join, if any."""
        self.reads = {value: {()} for value in self.side_results}
        self.add(self.root, {()})
        for op in reversed(ops):
            if op.result in self.reads and op.result not in self.members:
                if not self.accepts(op, self.reads[op.result]):
                    return op
                self.add(op, self.reads[op.result])
        return None

    def root_position(self, position: Index) -> Index:
        """Where in the root an element of the anchor ends up."""
        for step in reversed(self.anchor_path):
            if isinstance(step.detail, Reshape):
                position = dims.unravel(dims.ravel(position, step.source), step.detail.shape)
            elif isinstance(step.detail, Reindex):
                position = pick(position, step.detail.permutation(step.source) or ())
        return position


KernelCluster: TypeAlias = Cluster[Equation]


def cluster_of(function: KernelFunction, root: Equation, stored: Collection[Any]) -> KernelCluster:
    """The ops of a kernel's function that compute a root from its arguments and stored values."""
    cluster = Cluster(root, function.side_results if root is function.ops[-1] else ())
    refused = cluster.grow([op for op in function.ops if op.result not in stored])
    if cluster.side_results and isinstance(root.primitive, prims.Scatter | prims.Argsort):
        refused = root
    if refused:
        raise Error(f"@{function.name} cannot be one kernel: {refused.name} needs its own")
    return cluster

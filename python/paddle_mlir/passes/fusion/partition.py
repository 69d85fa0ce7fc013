"""Decide which values are stored, and which kernel computes each of the others."""

from collections import defaultdict
from dataclasses import dataclass, field

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.parts import Part
from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered import host_ops
from paddle_mlir.ir.lowered.kernel_ops import JOIN, SLICE, VIEW
from paddle_mlir.ir.lowered.prim_ops import PrimOp, prim_creator, prim_ops
from paddle_mlir.ir.program import blocks, walk
from paddle_mlir.prims import Concatenate, Reduce, Reindex, Reshape
from paddle_mlir.prims.clusters import (
    POINTWISE,
    PRODUCERS,
    Cluster,
    Kind,
    Path,
    index_length,
    is_view,
    view_step,
)

# Every vector of a tile gets a copy of a kernel's ops. Past this many, more gain next to nothing.
MAX_OPS = 100
# Limits on the views between a kernel's result and any one of its reads.
MAX_STEPS = 16
MAX_FUSED_INDEX_LENGTH = 100
# Kernels that wrote shorter runs into a join would share cache lines, and could not use vectors.
_LEAST_RUN = 8


@dataclass(frozen=True)
class Alias:
    """An op that needs no kernel, as it only names memory anew."""

    name: str
    op: PrimOp


@dataclass
class Partition:
    stored: list[Cluster[PrimOp] | Alias] = field(default_factory=list)
    """Last to first."""
    shared: set[ir.Value] = field(default_factory=set)
    """The values that more than kernels read."""
    segments: dict[ir.Value, object] = field(default_factory=dict)
    """Two values have the same entry if they come from one segment and one block."""


def partition(block: ir.Block, uses_strides: bool) -> Partition:
    """With strides, a slice or a concatenation may be an alias. This adds the copies they need."""
    found, pending = Partition(), prim_ops(block)
    _number_segments(block, found.segments)
    others = (op for op in walk(block) if op.name != variadic.CAST and PrimOp.of(op) is None)
    found.shared.update(*map(variadic.operands, others))
    ends = _ends_of_epilogues(pending)
    readers: dict[ir.Value, dict[Cluster[PrimOp], set[Path]]] = defaultdict(
        lambda: defaultdict(set)
    )
    while pending:
        op = pending.pop()
        wanted = readers.pop(op.result, {})
        takers = {
            cluster: paths
            for cluster, paths in wanted.items()
            if cluster.accepts(op, paths) and _is_worth_joining(op, cluster, paths)
        }
        is_end = op.result in ends and not all(map(_only_reorders, wanted))
        is_stored = op.result in found.shared or is_end or len(takers) < len(wanted)
        if not is_view(op) and (is_stored or len(takers) > 1):
            is_stored, takers = True, {}
        if is_stored and (name := _alias_name(op, found, ends, uses_strides)):
            if name == JOIN:
                pending += _copy_other_pieces(op, found)
            found.shared.update(op.operands)
            found.stored.append(Alias(name, op))
        elif is_stored:
            own = Cluster(op)
            takers[own] = {()}
            found.stored.append(own)
        for cluster, paths in takers.items():
            for operand, path in cluster.add(op, paths):
                readers[operand][cluster].add(path)
    return found


def _only_reorders(cluster: Cluster[PrimOp]) -> bool:
    """Whether it is a transpose so far, which a product can do as it stores its results."""
    *views, root = cluster.ops
    is_copy = isinstance(root.primitive, prims.Materialize) or _is_reordering(root)
    return is_copy and all(map(_is_reordering, views))


def _number_segments(block: ir.Block, segments: dict[ir.Value, object]) -> None:
    for _, ops in host_ops.stretches(block):
        segments.update(dict.fromkeys((x for op in ops for x in op.results), object()))
        for inner in (each for op in ops if len(op.regions) for each in blocks(op)):
            _number_segments(inner, segments)


def _alias_name(op: PrimOp, found: Partition, ends: set[ir.Value], uses_strides: bool) -> str:
    match op.primitive:
        case Reshape():
            return VIEW
        case Reindex(indices=indices) if uses_strides and op.result not in found.shared:
            is_slice = Part.whole(op.operand_types[0]).sliced(op.type, indices) is not None
            return SLICE if is_slice and _is_in_memory_anyway(op.operands[0], ends) else ""
        case Concatenate(axis) if uses_strides:
            runs = (dims.product(each.shape[axis:]) for each in op.operand_types)
            is_wide = all(not isinstance(run, int) or run >= _LEAST_RUN for run in runs)
            pieces = (each for each in op.operands if _can_be_piece(each, op, found))
            is_copy = any(_is_in_memory_anyway(each, ends) for each in pieces)
            return JOIN if is_wide and is_copy else ""
    return ""


def _is_in_memory_anyway(value: ir.Value, ends: set[ir.Value]) -> bool:
    """Whether a kernel that took the value in would only copy it."""
    op = PrimOp.defining(value)
    if op is None or value in ends or isinstance(op.primitive, (*PRODUCERS, Concatenate)):
        return True
    if isinstance(op.primitive, Reshape):
        return _is_in_memory_anyway(op.operands[0], ends)
    return not is_view(op) and len(variadic.users(value)) > 1


def _can_be_piece(value: ir.Value, join: PrimOp, found: Partition) -> bool:
    """Whether its kernel can write it into the join, as all its readers can take strides."""
    op = PrimOp.defining(value)
    if op is None or is_view(op) or isinstance(op.primitive, prims.Constant):
        return False
    if found.segments[value] != found.segments[join.result]:
        return False
    users = list(map(PrimOp.of, variadic.users(value)))
    is_reshaped = any(user and isinstance(user.primitive, Reshape) for user in users)
    return value not in found.shared and not is_reshaped and join.operands.count(value) == 1


def _copy_other_pieces(join: PrimOp, found: Partition) -> list[PrimOp]:
    """Give each operand that cannot lie in the join a kernel that writes it there."""
    copies = []
    for position, (piece, type) in enumerate(zip(join.operands, join.operand_types, strict=True)):
        if not _can_be_piece(piece, join, found):
            first, *_ = variadic.with_casts(join.operation)
            with ir.InsertionPoint(first), join.operation.location:
                copy = prim_creator(prims.Materialize(), type)([piece])
            variadic.set_operand(join.operation, position, copy)
            copies.append(PrimOp(copy.owner.operation, prims.Materialize(), type))
            found.segments[copy] = found.segments[join.result]
    return copies


def _is_worth_joining(op: PrimOp, cluster: Cluster[PrimOp], paths: set[Path]) -> bool:
    if is_view(op):
        return all(_keeps_indices_short(op, path) for path in paths)
    # Work that moved into a loop would be done in each iteration.
    if len(cluster.members) >= MAX_OPS or op.operation.block != cluster.root.operation.block:
        return False
    (path,) = paths
    if all(step.kind is not Kind.SPREAD for step in path):
        return True
    # Under a broadcast along rows, only work on a row's reduction is kept out of the loop.
    return len(path) == 1 and _is_statistic(op, path[0].detail)


def _keeps_indices_short(op: PrimOp, path: Path) -> bool:
    """Each view is put into the indices of the last, so a long chain is cut by a stored value."""
    if not path or not isinstance(op.primitive, Reindex | Reshape):
        return True
    (source,) = op.operand_types
    if source.size == 1:
        return True
    longer = (*path, view_step(op.primitive, source.shape))
    return len(longer) <= MAX_STEPS and index_length(longer) <= MAX_FUSED_INDEX_LENGTH


def _is_statistic(op: PrimOp, axes: object) -> bool:
    """Whether it is a reduction over these axes, or elementwise work on one."""
    pending, seen = [op], set[ir.Value]()
    while pending:
        op = pending.pop()
        if isinstance(op.primitive, Reduce) and op.primitive.axes == axes:
            return True
        if isinstance(op.primitive, POINTWISE):
            pending += filter(None, map(PrimOp.defining, set(op.operands) - seen))
            seen.update(op.operands)
    return False


def _ends_of_epilogues(ops: list[PrimOp]) -> set[ir.Value]:
    """For each product or window, the last elementwise op that all uses of its result run through.

    Storing these keeps that work with its producer, where the values are in registers already.
    """
    positions = {op.operation: position for position, op in enumerate(ops)}

    def users(op: PrimOp) -> set[int]:
        return {positions.get(use.owner.operation, -1) for use in op.result.uses}

    def end_of(producer: PrimOp) -> ir.Value | None:
        end, pending = None, users(producer)
        while (first := min(pending, default=-1)) >= 0 and _keeps_every_element(ops[first]):
            if ops[first].operation.block != producer.operation.block:
                break
            if pending == {first} and isinstance(ops[first].primitive, POINTWISE):
                end = ops[first].result
            pending = pending - {first} | users(ops[first])
        return end

    return {end_of(op) for op in ops if isinstance(op.primitive, PRODUCERS)} - {None}


def _keeps_every_element(op: PrimOp) -> bool:
    return _is_reordering(op) or isinstance(op.primitive, POINTWISE)


def _is_reordering(op: PrimOp) -> bool:
    if not isinstance(op.primitive, Reindex | Reshape):
        return False
    return view_step(op.primitive, op.operand_types[0].shape).kind is Kind.REORDER

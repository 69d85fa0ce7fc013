"""Group primitives into kernels. `prims.clusters` says which groups are possible."""

from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL, VIEW
from paddle_mlir.ir.lowered.prim_ops import PrimOp, mnemonic, prim_ops
from paddle_mlir.ir.program import Program, entry_block, renew_signature, walk
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.fusion.outlining import Outliner, placed
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.prims import Reduce, Reindex, Reshape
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


@dataclass(frozen=True)
class Fuse(FlatPass):
    """Fold elementwise work and reindexing into the kernel that makes or uses its values."""

    name: ClassVar[str] = "pd-fuse"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        remove_dead_ops(function)
        outliner = Outliner(program)
        # Last to first: outlining a kernel replaces its root, which later clusters still name.
        for stored in _partition(entry_block(function)):
            if isinstance(stored, Cluster):
                title = mnemonic((stored.anchor or stored.root).primitive)
                outliner.outline(FUSED_KERNEL, stored.ops, title)
            else:
                with ir.InsertionPoint(stored.operation), stored.operation.location:
                    (view,) = variadic.create(VIEW, stored.operands, [placed(stored)])
                stored.result.replace_all_uses_with(view)
        remove_dead_ops(function)
        renew_signature(function)


def _partition(block: ir.Block) -> list[Cluster[PrimOp] | PrimOp]:
    """What must be in memory, last to first: a kernel's result, or a reshape of what is there."""
    ops = prim_ops(block)
    others = (op for op in walk(block) if op.name != variadic.CAST and PrimOp.of(op) is None)
    in_memory = _ends_of_epilogues(ops).union(*map(variadic.operands, others))
    readers: dict[ir.Value, dict[Cluster[PrimOp], set[Path]]] = defaultdict(
        lambda: defaultdict(set)
    )
    stored: list[Cluster[PrimOp] | PrimOp] = []
    for op in reversed(ops):
        wanted = readers.pop(op.result, {})
        takers = {
            cluster: paths
            for cluster, paths in wanted.items()
            if cluster.accepts(op, paths) and _is_worth_joining(op, cluster, paths)
        }
        is_stored = op.result in in_memory or len(takers) < len(wanted)
        if not is_view(op) and (is_stored or len(takers) > 1):
            is_stored, takers = True, {}
        if is_stored and isinstance(op.primitive, Reshape):
            in_memory.update(op.operands)
            stored.append(op)
        elif is_stored:
            own = Cluster(op)
            takers[own] = {()}
            stored.append(own)
        for cluster, paths in takers.items():
            for operand, path in cluster.add(op, paths):
                readers[operand][cluster].add(path)
    return stored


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
    if isinstance(op.primitive, Reindex | Reshape):
        return view_step(op.primitive, op.operand_types[0].shape).kind is Kind.REORDER
    return isinstance(op.primitive, POINTWISE)

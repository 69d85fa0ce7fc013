"""Choose the kernels that become one kernel with several results.

A value that two kernels read must be stored. If the first of them is elementwise, the kernel that
computes the value can do that work too, and store both. Adam's three updates of a weight merge so,
as do a layer and its activation where the gradient needs the value between them.
"""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from mlir import ir

from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.program import walk
from paddle_mlir.passes.fusion.partition import MAX_OPS, Alias, Partition
from paddle_mlir.passes.fusion.stages import Chain
from paddle_mlir.prims.clusters import Cluster, is_view

Positions: TypeAlias = Mapping[ir.Operation, int]
"""The number of each op, in program order. A kernel has the position of its root."""


def merge_kernels(block: ir.Block, chains: Sequence[Chain], found: Partition) -> list[Chain]:
    """The kernels that are left, in the order that they came in, which is last to first."""
    positions = {op: number for number, op in enumerate(walk(block))}
    kernels = {positions[chain[-1].root.operation]: chain for chain in chains}
    readers, runs = _readers(kernels, found, positions), _number_runs(kernels)
    for position, chain in list(kernels.items()):
        earlier = chain[-1]
        value = earlier.root.result
        first_reader = min(readers[value], default=-1)
        if runs.get(first_reader) != runs[position] or len(kernels[first_reader]) > 1:
            continue
        (later,) = kernels[first_reader]
        if later.anchor or found.segments[later.root.result] != found.segments[value]:
            continue
        merged = _merged(earlier, later, positions, is_stored=len(readers[value]) > 1)
        if merged is None:
            continue
        del kernels[position]
        kernels[first_reader] = [*chain[:-1], merged]
        for each in _inputs(chain):
            readers[each].remove(position)
            readers[each].add(first_reader)
    return list(kernels.values())


def _inputs(chain: Chain) -> set[ir.Value]:
    return {value for each in chain for value in each.reads if value not in each.members}


def _readers(
    kernels: Mapping[int, Chain], found: Partition, positions: Positions
) -> dict[ir.Value, set[int]]:
    """The positions at which each value is read from memory."""
    readers: dict[ir.Value, set[int]] = defaultdict(set)
    for position, chain in kernels.items():
        for value in _inputs(chain):
            readers[value].add(position)
    aliases = {each.op.operation for each in found.stored if isinstance(each, Alias)}
    for value in found.shared:
        for user in variadic.users(value):
            if user in aliases or PrimOp.of(user) is None:
                readers[value].add(positions[user])
    return readers


def _number_runs(kernels: Mapping[int, Chain]) -> dict[int, int]:
    """A run is a kernel and the elementwise ones that follow it.

    A kernel moves only within its run, as its operands take memory for as long as it waits.
    """
    order = sorted(kernels)
    starts_run = (any(each.anchor for each in kernels[position]) for position in order)
    return dict(zip(order, itertools.accumulate(map(int, starts_run)), strict=True))


def _merged(
    earlier: Cluster[PrimOp], later: Cluster[PrimOp], positions: Positions, is_stored: bool
) -> Cluster[PrimOp] | None:
    """None unless the later reads the root of the earlier element by element."""
    value, members = earlier.root.result, later.members | earlier.members
    if later.reads[value] != {()} or earlier.root.type != later.root.type:
        return None
    # Kernels that come between the two may have their own copies of a view.
    if is_view(earlier.root) or len(members) > MAX_OPS:
        return None
    side_results = (value, *later.side_results) if is_stored else later.side_results
    merged = Cluster(later.root, side_results)
    ops = sorted(members.values(), key=lambda op: positions[op.operation])
    return None if merged.grow(ops) else merged

"""Group primitives into kernels. `prims.clusters` and `prims.stages` say which groups can be."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from mlir import ir

from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL
from paddle_mlir.ir.lowered.prim_ops import mnemonic, primitive_attributes
from paddle_mlir.ir.program import Program, entry_block, renew_signature
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.fusion.outlining import Outliner, placed
from paddle_mlir.passes.fusion.partition import Alias, partition
from paddle_mlir.passes.fusion.results import merge_kernels
from paddle_mlir.passes.fusion.stages import chains, gains_on_cpu, gains_on_gpu
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.prims.clusters import Cluster
from paddle_mlir.target import cpu_named


@dataclass(frozen=True)
class Fuse(FlatPass):
    """Fold elementwise work and reindexing into the kernel that makes or uses its values.

    With `strides`, kernels read slices and write the pieces of concatenations where those lie.
    With `stages`, kernels that pass large tensors on become one, which keeps them in `cpu`'s cache.
    With `gpu`, only those of attention do.
    With `results`, an elementwise kernel joins the one before it, which then has several results.
    """

    name: ClassVar[str] = "pd-fuse"

    strides: bool = False
    stages: bool = False
    results: bool = False
    cpu: str = "host"
    gpu: bool = False

    def __post_init__(self) -> None:
        cpu_named(self.cpu)

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        remove_dead_ops(function)
        block = entry_block(function)
        found = partition(block, self.strides)
        clusters = [each for each in found.stored if isinstance(each, Cluster)]
        kernels = [[cluster] for cluster in clusters]
        if self.stages:
            gains = gains_on_gpu if self.gpu else partial(gains_on_cpu, cpu_named(self.cpu))
            kernels = chains(clusters, found.shared, found.segments, gains)
        if self.results:
            kernels = merge_kernels(block, kernels, found)
        by_root = {chain[-1].root.result: chain for chain in kernels}
        outliner = Outliner(program)
        # Last to first: outlining a kernel replaces its root, which later clusters still name.
        for stored in found.stored:
            if isinstance(stored, Alias):
                _replace_by_alias(stored)
            elif chain := by_root.get(stored.root.result):
                title = "_".join(mnemonic((each.anchor or each.root).primitive) for each in chain)
                stages = [each.ops for each in chain]
                outliner.outline(FUSED_KERNEL, stages, title, chain[-1].side_results)
        remove_dead_ops(function)
        renew_signature(function)


def _replace_by_alias(alias: Alias) -> None:
    op = alias.op
    with ir.InsertionPoint(op.operation), op.operation.location:
        attributes = primitive_attributes(op.primitive, op.type)
        (result,) = variadic.create(alias.name, op.operands, [placed(op)], attributes)
    op.result.replace_all_uses_with(result)

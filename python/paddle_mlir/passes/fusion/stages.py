"""Choose the kernels that become stages of one kernel."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeAlias

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.prims.clusters import Cluster
from paddle_mlir.prims.stages import Stages, as_stages
from paddle_mlir.target import Cpu
from paddle_mlir.target.estimates import typical_shape, typical_size

Chain: TypeAlias = list[Cluster[PrimOp]]
Gains: TypeAlias = Callable[[Stages[PrimOp], Cluster[PrimOp], Cluster[PrimOp]], bool]
"""Whether a kernel with these stages is better for joining two of them."""

_MAX_STAGES = 4
# With fewer rows than this, an image would have too few strips for the threads to share.
_LEAST_IMAGE_ROWS = 24
# On a GPU one block does all of a strip's products, so each score must be little work.
_MAX_HEAD_SIZE = 256


def chains(
    clusters: Sequence[Cluster[PrimOp]],
    in_memory: Collection[ir.Value],
    segments: Mapping[ir.Value, object],
    gains: Gains,
) -> list[Chain]:
    """The stages of each kernel, in the clusters' order. The values `in_memory` must stay there."""
    readers: dict[ir.Value, list[Cluster[PrimOp]]] = {each.root.result: [] for each in clusters}
    for cluster in clusters:
        for value in cluster.reads:
            if value in readers and value not in cluster.members:
                readers[value].append(cluster)
    found = {cluster: [cluster] for cluster in clusters}
    # The largest tensors gain most, so a chain is cut at its smallest.
    for earlier in sorted(clusters, key=lambda each: -_typical_bytes(each.root.type)):
        if earlier.root.result in in_memory or len(readers[earlier.root.result]) != 1:
            continue
        (later,) = readers[earlier.root.result]
        if segments[earlier.root.result] != segments[later.root.result]:
            continue
        chain = found[earlier] + found[later]
        stages = found[later][0] is later and len(chain) <= _MAX_STAGES and as_stages(chain)
        if stages and gains(stages, earlier, later):
            found.update(dict.fromkeys(chain, chain))
    return [chain for cluster, chain in found.items() if cluster is chain[-1]]


def gains_on_gpu(_: Stages[PrimOp], earlier: Cluster[PrimOp], later: Cluster[PrimOp]) -> bool:
    if not _is_attention(earlier, later):
        return False
    assert earlier.anchor
    assert later.anchor
    heads = earlier.anchor.operand_types[0] if _is_product(earlier) else later.anchor.type
    return typical_size(heads.shape[-1]) <= _MAX_HEAD_SIZE


def gains_on_cpu(
    cpu: Cpu, stages: Stages[PrimOp], earlier: Cluster[PrimOp], later: Cluster[PrimOp]
) -> bool:
    if _is_attention(earlier, later):
        return True
    type = earlier.root.type
    if _typical_bytes(type) <= cpu.l2_bytes:
        return False
    least_rows = _LEAST_IMAGE_ROWS**2 if stages.is_of_matrices else _LEAST_IMAGE_ROWS
    if typical_shape(type.shape)[stages.axis] < least_rows:
        return False
    # Each strip reads all the weights, so they must stay in cache beside it.
    products = (each.anchor for each in stages.clusters if each.anchor and _is_product(each))
    weights = (each.operand_types[1] for each in products)
    return sum(map(_typical_bytes, weights)) <= cpu.l2_bytes // 2


def _is_product(cluster: Cluster[PrimOp]) -> bool:
    anchor = cluster.anchor
    return anchor is not None and isinstance(anchor.primitive, prims.Conv | prims.Contract)


def _is_attention(earlier: Cluster[PrimOp], later: Cluster[PrimOp]) -> bool:
    """Whether one is a batch of matmuls, and the other reduces rows as softmax does.

    Such scores grow with the square of a length, so they are never stored.
    """
    primitives = [each.anchor and each.anchor.primitive for each in (earlier, later)]
    for cluster, other in zip((earlier, later), reversed(primitives), strict=True):
        if isinstance(other, prims.Reduce) and cluster.anchor and _is_product(cluster):
            product = Product.of(cluster.anchor)
            # A single row gives the threads no strips to share, and has few scores.
            return product.conv is None and bool(product.batch) and product.rows[-1] != 1
    return False


def _typical_bytes(type: TensorType) -> int:
    size = dims.product(typical_shape(type.shape))
    assert isinstance(size, int)
    return size * type.dtype.itemsize

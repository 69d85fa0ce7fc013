"""The variants of `embedding`, and the lookup of a tree's children."""

from paddle_mlir import prims
from paddle_mlir.core.dtypes import INT64, DType
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arithmetic import logical_and
from paddle_mlir.ops.counting import count_ids
from paddle_mlir.ops.indexing import embedding, embedding_grad
from paddle_mlir.ops.manipulation import flat, unsqueeze
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.ops.selection import index_type
from paddle_mlir.prims import Tensor, require

op_named("embedding_with_scaled_gradient")(embedding)


@op
def embedding_with_scaled_gradient_grad(
    x: Tensor, weight: Tensor, out_grad: Tensor, *, padding_idx: int
) -> Tensor:
    """Each row gets the mean of its gradients, not their sum."""
    totals = embedding_grad(x, weight, out_grad, padding_idx=padding_idx)
    ids, rows = flat(prims.convert(x, INT64)), weight.shape[0]
    if padding_idx != -1:
        # The table need not have the padding's row, so it is counted in an extra one.
        ids = prims.select(prims.equal(ids, padding_idx), rows, ids)
    counts = prims.maximum(prims.take_range(count_ids(ids, rows + 1), 0, 0, rows), 1)
    return totals / prims.convert(unsqueeze(counts, (1,)), totals.dtype)


@op
def c_embedding(weight: Tensor, x: Tensor, *, start_index: int) -> Tensor:
    """`weight` is the part of a table from `start_index` on. The ids of other parts give 0."""
    require(weight.rank == 2, f"the table must be a matrix, not {weight.type}")
    require(x.dtype.kind == "i", f"indices must be integers, not {x.dtype}")
    ids = prims.convert(x, INT64) - start_index
    is_held = logical_and(ids >= 0, ids < weight.shape[0])
    rows = prims.gather(weight, prims.select(is_held, ids, 0), 0)
    return prims.select(unsqueeze(is_held, (-1,)), rows, 0)


# A node's row holds its item, its layer, its parent, and then its children.
_FIRST_CHILD = 3


@op(stops_gradient=True)
def tdm_child(
    x: Tensor, tree_info: Tensor, *, child_nums: int, dtype: DType | None
) -> tuple[Tensor, Tensor]:
    """The children of each node, and whether each is an item. The node 0 stands for none."""
    require(x.dtype.kind == tree_info.dtype.kind == "i", "the nodes and the tree must be integers")
    require(tree_info.rank == 2, f"the tree must be a matrix, not {tree_info.type}")
    require(child_nums > 0, f"child_nums must be positive, not {child_nums}")
    is_wide = Condition(tree_info.shape[1], ">=", _FIRST_CHILD + child_nums)
    require(is_wide, f"{tree_info.type} has no room for {child_nums} children")
    children = prims.gather(prims.take_range(tree_info, 1, _FIRST_CHILD, child_nums), x, 0)
    is_parent = logical_and(unsqueeze(x, (-1,)), prims.take_range(children, x.rank, 0, 1))
    children = prims.select(is_parent, children, 0)
    items = prims.gather(flat(prims.take_range(tree_info, 1, 0, 1)), children, 0)
    dtype = index_type(dtype)
    return prims.convert(children, dtype), prims.convert(logical_and(is_parent, items), dtype)

"""Turn a product with one column into a reduction, whose vectors run along the depth."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.program import Program
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Tensor

# Under this, adding up a vector's lanes costs more than it saves.
_MIN_DEPTH = 16


@dataclass(frozen=True)
class DotProducts(FlatPass):
    """Write a matrix times a vector, or a 1x1 convolution to one channel, as a sum of products.

    A register tile would use one lane. The ops before the sum can then fuse with it, too. The same
    goes for a decoder's few queries times its keys, which would otherwise be transposed first.
    """

    name: ClassVar[str] = "pd-dot-products"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        rewrite_once(function, program, [_as_sum, _query_as_sums])


def _is_dot(product: Product) -> bool:
    is_deep = not isinstance(product.depth, int) or product.depth >= _MIN_DEPTH
    is_whole = product.conv is None or product.conv.groups == 1
    return product.columns == 1 and is_deep and is_whole and product.is_pointwise


@pattern("prim.conv", "prim.contract")
def _as_sum(op: PrimOp) -> Tensor | None:
    if not _is_dot(product := Product.of(op)):
        return None
    left, right = op.tensors

    def locate(*at: Dim) -> Index:
        batch = (0,) if product.conv else at[: len(product.batch)]
        return product.right(batch, (0,) * len(product.taps), at[-1], 0)

    shape = (*op.type.shape[:-1], product.depth)
    terms = prims.reshape(left, shape) * prims.reindex(right, shape, locate)
    return prims.reduce("add", terms, [len(shape) - 1])


@pattern("prim.contract")
def _query_as_sums(op: PrimOp) -> Tensor | None:
    product, (left, right) = Product.of(op), op.tensors
    view, rows, depth = PrimOp.defining(op.operands[1]), dims.product(product.rows), product.depth
    if not product.batch or view is None or not isinstance(view.primitive, prims.Reindex):
        return None
    is_few = isinstance(rows, int) and isinstance(depth, int) and 0 < rows * _MIN_DEPTH <= depth
    if not is_few or view.primitive.indices[-1:] != dims.indices(right.shape)[-2:-1]:
        return None
    shape, rank = (*op.type.shape, depth), len(product.batch)
    queries = prims.reindex(left, shape, lambda *at: (*at[:-2], at[-1]))
    keys = prims.reindex(right, shape, lambda *at: (*at[:rank], at[-1], at[-2]))
    return prims.reshape(prims.reduce("add", queries * keys, [len(shape) - 1]), op.type.shape)

"""Turn a product with one column into a reduction, whose vectors run along the depth."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen.products import Product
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

    A register tile would use one lane. The ops before the sum can then fuse with it, too.
    """

    name: ClassVar[str] = "pd-dot-products"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        rewrite_once(function, program, [_as_sum])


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

"""Lay weights out in the order that the products' inner loops read them."""

from dataclasses import dataclass, replace
from typing import ClassVar

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen.products import Product
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.program import Program, entry_block
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.passes.prim.load_time import load_time_values
from paddle_mlir.passes.rewriting import pattern, rewrite_once
from paddle_mlir.prims import Tensor
from paddle_mlir.target import cpu_named, window_tile


@dataclass(frozen=True)
class PackWeights(FlatPass):
    """Store each weight matrix as panels that are one register tile wide.

    The product reads the panels through a view, so it means the same whatever their width.
    `columns` overrides the width that suits the CPU.
    """

    name: ClassVar[str] = "pd-pack-weights"

    columns: int = 0
    cpu: str = "host"

    def __post_init__(self) -> None:
        cpu_named(self.cpu)
        if not 0 <= self.columns <= 1024:
            raise Error(f"{self.name}: columns must be from 0 to 1024, not {self.columns}")

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        cpu, weights = cpu_named(self.cpu), load_time_values(entry_block(function))

        @pattern("prim.conv", "prim.contract", "prim.integer_conv", "prim.integer_contract")
        def pack(op: PrimOp) -> Tensor | None:
            if op.result in weights or op.operands[1] not in weights:
                return None
            product, (left, right) = Product.of(op), op.tensors
            if product.has_narrow_groups(cpu.lanes(op.type.dtype, op.type.shape[-1])):
                product = replace(product, batch=(1,), columns=op.type.shape[-1])
                tile = window_tile(cpu, op.type.dtype, product.columns, 1, 1)
            else:
                tile = product.tile(cpu)
            packed = packed_in_panels(right, product, self.columns or tile.columns)
            return prims.bind(op.primitive, left, packed)

        rewrite_once(function, program, [pack])


def packed_in_panels(weights: Tensor, product: Product, width: int) -> Tensor:
    """The same weights, read from `[*batch, panel, *taps, depth, width]`."""
    batch, columns, rank = product.batch, product.columns, len(product.batch)
    depth = (*product.taps, product.depth)
    panels = dims.ceil_divide(columns, width)
    matrices = prims.reindex(
        weights,
        (*batch, *depth, columns),
        lambda *at: product.right(at[:rank], at[rank:-2], at[-2], at[-1]),
    )
    last = matrices.rank - 1
    padded = prims.pad(matrices, last, 0, panels * width - columns)
    cut = prims.reshape(padded, (*batch, *depth, panels, width))
    panels_first = (*range(rank), last, *range(rank, last), last + 1)
    stored = prims.materialize(prims.transpose(cut, panels_first))

    def locate(*at: Dim) -> Index:
        where, column = at[:rank], at[-1]
        if product.conv is not None:
            # A filter holds its groups side by side in its last axis.
            where, column = (column // columns,), column % columns
        return (*where, column // width, *at[-len(depth) - 1 : -1], column % width)

    return prims.reindex(stored, weights.shape, locate)

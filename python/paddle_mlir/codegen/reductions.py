"""What the schedules for reductions share, on any device.

A wide value has the shape that is reduced; a narrow one has the shape of the result. Each reduction
is a pass over the wide elements that recomputes them, and a wide root is one more pass.
"""

from functools import cached_property

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.codegen import arithmetic
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.kernels import Equation


class Reductions:
    """Those of one cluster. They all have the same shapes."""

    cluster: KernelCluster

    @cached_property
    def passes(self) -> list[Equation]:
        return [op for op in self.cluster.ops if isinstance(op.primitive, prims.Reduce)]

    @property
    def wide(self) -> Shape:
        return self.passes[0].operand_types[0].shape

    @property
    def narrow(self) -> Shape:
        return self.passes[0].type.shape

    @cached_property
    def reduced(self) -> Shape:
        """The wide shape with the other axes at 1."""
        pairs = zip(self.wide, self.narrow, strict=True)
        return tuple(size if size != kept else 1 for size, kept in pairs)

    @cached_property
    def vector_axis(self) -> int:
        return max(dims.long_axes(self.wide), default=0)

    @property
    def has_narrow_root(self) -> bool:
        return self.cluster.root.type.shape == self.narrow


def combiner_of(op: Equation) -> str:
    assert isinstance(op.primitive, prims.Reduce)
    return op.primitive.combiner


def start_of(op: Equation, width: int) -> ir.Value:
    return arithmetic.splat(arithmetic.neutral(combiner_of(op), op.type.dtype), width)

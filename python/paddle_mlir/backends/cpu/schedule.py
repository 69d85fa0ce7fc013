"""What a schedule is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from paddle_mlir.codegen.approximations import FLOAT32_FUNCTIONS
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.codegen.emitter import Carried
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.core.dtypes import FLOAT32, DType
from paddle_mlir.native.support.pool import MAX_PARTS
from paddle_mlir.prims import Elementwise
from paddle_mlir.prims.clusters import KernelCluster, is_view
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.stages import Strip
from paddle_mlir.target import Cpu

INTERLEAVED = 4
_POLYNOMIALS = {Elementwise(function) for function in FLOAT32_FUNCTIONS}


@dataclass
class Schedule(ABC):
    """The loops of one kernel shape. It cuts the work into items that any thread can run."""

    cluster: KernelCluster
    cpu: Cpu
    has_strides: bool = False
    """Whether some tensor of the kernel lies in a larger one."""

    parts: ClassVar[int] = MAX_PARTS
    """Into how many calls a thread's share of the items may be cut."""

    @property
    def anchor(self) -> Equation:
        assert self.cluster.anchor is not None
        return self.cluster.anchor

    @property
    def has_long_chains(self) -> bool:
        """Whether it evaluates polynomials, each step of which waits for the last.

        A value of several registers then keeps the processor busy, as their steps alternate.
        """
        ops = (op for op in self.cluster.ops if op.type.dtype == FLOAT32)
        return any(op.primitive in _POLYNOMIALS for op in ops)

    def lanes(self, dtype: DType, extent: Dim) -> int:
        """How many elements of an axis to compute at once."""
        lanes = self.cpu.lanes(dtype, extent)
        is_long = not isinstance(extent, int) or extent >= INTERLEAVED * lanes
        return lanes * INTERLEAVED if is_long and self.has_long_chains else lanes

    @property
    @abstractmethod
    def grid(self) -> Shape:
        """The items, as a grid. Neighbours in row-major order tend to go to the same thread."""

    @abstractmethod
    def emit(self, kernel: KernelContext, item: Index) -> None:
        """Emit the work of one item."""

    def emit_items(self, kernel: KernelContext, begin: Dim, end: Dim) -> None:
        def one_item(item: Dim) -> None:
            self.emit(kernel, dims.unravel(item, self.grid))

        kernel.code.each(end, one_item, start=begin, extent=dims.product(self.grid))

    def emit_strip(self, kernel: KernelContext, strip: Strip) -> None:
        """Emit a stage's share of an item. This suits a grid whose first axes are the anchor's."""

        def one_item(at: Index, nothing: Carried) -> Carried:
            self.emit(kernel, (*strip.outer, strip.start + at[0], *at[1:]))
            return nothing

        kernel.code.nest((strip.count, *self.grid[len(strip.outer) + 1 :]), one_item, [])

    @property
    def operations(self) -> Dim:
        """Roughly how many scalar operations the anchor takes."""
        return 0

    @property
    def cycles(self) -> Dim:
        """A rough cost, to decide how many threads are worth waking."""
        computed = sum(op.type.size for op in self.cluster.ops if not is_view(op))
        # Storing an element costs about as much as eight operations on it.
        total = self.operations + computed + 8 * self.cluster.root.type.size
        return total // (self.cpu.vector_bytes // 2)


def span(chunk: Dim, length: Dim, extent: Dim) -> tuple[Dim, Dim]:
    """The start and the size of one of the chunks of this length that cover an axis."""
    start = chunk * length
    return start, length if extent % length == 0 else dims.minimum(length, extent - start)

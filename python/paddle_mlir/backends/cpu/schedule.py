"""What a schedule is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import KernelCluster, is_view
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.target import Cpu


@dataclass
class Schedule(ABC):
    """The loops of one kernel shape. It cuts the work into items that any thread can run."""

    cluster: KernelCluster
    cpu: Cpu

    @property
    def anchor(self) -> Equation:
        assert self.cluster.anchor is not None
        return self.cluster.anchor

    @property
    @abstractmethod
    def grid(self) -> Shape:
        """The items, as a grid. Neighbours in row-major order tend to go to the same thread."""

    @abstractmethod
    def emit(self, kernel: KernelContext, item: Index) -> None:
        """Emit the work of one item."""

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

"""What a GPU schedule is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from paddle_mlir.backends.gpu.threads import Thread
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.target.gpu import Gpu


@dataclass
class Schedule(ABC):
    """How the threads of a grid share the work of one kernel shape."""

    cluster: KernelCluster
    gpu: Gpu

    has_a_head_start: ClassVar[bool] = False
    """Whether it has work to do before it calls `await_last_kernel`, which it then does itself."""

    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator["Schedule"]:
        """Those for large sizes first."""
        yield cls(cluster, gpu)

    @property
    def margin(self) -> Dim:
        """It is negative for sizes that a later variant suits better, and grows with them."""
        return 0

    @property
    def anchor(self) -> Equation:
        assert self.cluster.anchor is not None
        return self.cluster.anchor

    @property
    def threads(self) -> int:
        return 128

    @property
    @abstractmethod
    def blocks(self) -> Dim: ...

    @property
    def scratch_bytes(self) -> Dim:
        return 0

    @abstractmethod
    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        """Emit the work of one thread."""


class ItemSchedule(Schedule):
    """Each thread has one item of work, and needs no other thread."""

    @property
    @abstractmethod
    def items(self) -> Shape:
        """Neighbours in row-major order go to the same warp."""

    @abstractmethod
    def emit_item(self, kernel: KernelContext, item: Index) -> None: ...

    @property
    def blocks(self) -> Dim:
        return dims.ceil_divide(dims.product(self.items), self.threads)

    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        number, count = thread.block * self.threads + thread.number, dims.product(self.items)
        kernel.code.branch(
            kernel.code.is_below(number, count),
            lambda: self.emit_item(kernel, dims.unravel(thread.named(number, count), self.items)),
        )

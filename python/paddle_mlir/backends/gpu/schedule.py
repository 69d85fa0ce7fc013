"""What a GPU schedule is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from paddle_mlir.backends.gpu.threads import Thread
from paddle_mlir.codegen.elements import KernelContext
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Index, Shape
from paddle_mlir.prims.clusters import KernelCluster
from paddle_mlir.prims.kernels import Equation
from paddle_mlir.prims.stages import Strip
from paddle_mlir.target.gpu import Gpu


def split_count(items: Dim, room: int, most: Dim) -> Dim:
    """Into how many parts to cut each item, so that there are `room` in all. It is 1 to `most`."""
    return dims.maximum(dims.minimum(room // dims.maximum(items, 1), most), 1)


@dataclass
class Schedule(ABC):
    """How the threads of a grid share the work of one kernel shape."""

    cluster: KernelCluster
    gpu: Gpu
    is_stage: bool = field(default=False, kw_only=True)
    """Whether it is one of a kernel's several stages, which `emit_strip` emits."""

    is_for_few_items: ClassVar[bool] = False
    """Whether its margin may shrink as a size grows. That of the others only grows."""
    has_a_head_start: ClassVar[bool] = False
    """Whether it has work to do before it calls `await_last_kernel`, which it then does itself."""

    @classmethod
    def variants(cls, cluster: KernelCluster, gpu: Gpu) -> Iterator["Schedule"]:
        """Those for large sizes first."""
        yield cls(cluster, gpu)

    @classmethod
    def as_stage(cls, cluster: KernelCluster, gpu: Gpu, rows: int) -> "Schedule":
        """All stages have 128 threads. `rows` is the height for the tiles of a product."""
        return cls(cluster, gpu, is_stage=True)

    @property
    def margin(self) -> Dim:
        """It is negative for sizes that a later variant suits better."""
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
    def launches(self) -> int:
        """How often the kernel is launched in a row. `LAUNCH` tells it which time it is."""
        return 1

    @property
    def scratch_bytes(self) -> Dim:
        return 0

    @abstractmethod
    def emit(self, kernel: KernelContext, thread: Thread) -> None:
        """Emit the work of one thread."""

    def emit_strip(self, kernel: KernelContext, thread: Thread, strip: Strip) -> None:
        """Emit the work of one thread, where its block alone computes a strip."""
        raise AssertionError(f"{type(self).__name__} cannot be a stage")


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

    def emit_strip(self, kernel: KernelContext, thread: Thread, strip: Strip) -> None:
        def one_item(number: Dim) -> None:
            self.emit_item(kernel, thread.position_in(strip, self.items, number))

        thread.share(strip.size(self.items), one_item)

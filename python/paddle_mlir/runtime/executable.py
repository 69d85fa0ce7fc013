"""A plan with its kernels compiled."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from paddle_mlir.backends.cpu.driver import HEADER_WORDS, launch_row
from paddle_mlir.backends.cpu.kernels import FAULT_WORDS, CompiledKernel
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.plan import Plan
from paddle_mlir.runtime.memory import address, allocate, empty, gather_weights
from paddle_mlir.runtime.team import team

# How many sets of input shapes keep their table. Making one takes a few milliseconds.
CACHED_TABLES = 16

Shapes = tuple[tuple[int, ...], ...]


@dataclass
class _Table:
    """The launches for one set of input shapes, as the driver reads them."""

    words: Array
    kernels: dict[int, CompiledKernel]
    """By the position of their arguments."""
    patches: list[tuple[int, int]]
    """The words that point at the caller's arrays, which are the inputs and then the results."""
    results: list[tuple[tuple[int, ...], DType]]
    outputs: list[tuple[int, ...]]


@dataclass
class _Workspace:
    """All that a run writes to, but for its results. Runs that overlap each have their own."""

    arena: Array = field(default_factory=lambda: allocate(0))
    fault: Array = field(default_factory=lambda: np.zeros(FAULT_WORDS, np.int64))
    tables: OrderedDict[Shapes, _Table] = field(default_factory=OrderedDict)


class Executable:
    def __init__(self, plan: Plan, kernels: Mapping[str, CompiledKernel], threads: int) -> None:
        plan.weights = gather_weights(plan.weights)
        self.plan, self._kernels, self._threads = plan, kernels, threads
        self._weights = [address(weight) for weight in plan.weights]
        self._team = team(threads)
        self._idle: list[_Workspace] = []

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """The inputs are in the plan's order, row-major, and of the right dtypes."""
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace()
        try:
            return self._run(workspace, inputs)
        finally:
            self._idle.append(workspace)

    def _run(self, workspace: _Workspace, inputs: Sequence[Array]) -> list[Array]:
        shapes = tuple(array.shape for array in inputs)
        table = workspace.tables.pop(shapes, None) or self._make_table(workspace, shapes)
        workspace.tables[shapes] = table
        if len(workspace.tables) > CACHED_TABLES:
            workspace.tables.popitem(last=False)
        results = [empty(shape, dtype) for shape, dtype in table.results]
        addresses = [address(array) for array in (*inputs, *results)]
        for word, number in table.patches:
            table.words[word] = addresses[number]
        workspace.fault[0] = 0
        self._team.run(address(table.words), len(table.kernels))
        if workspace.fault[0]:
            _, arguments, site, index, size = workspace.fault.tolist()
            kernel = table.kernels[(arguments - address(table.words)) // 8]
            raise kernel.fault_sites[site].error(index, size)
        return self._outputs(
            table, {"input": inputs, "weight": self.plan.weights, "result": results}
        )

    def _outputs(self, table: _Table, arrays: Mapping[str, Sequence[Array]]) -> list[Array]:
        outputs, handed_out = [], set()
        for (_, storage, _), shape in zip(self.plan.outputs, table.outputs, strict=True):
            array = arrays[storage.kind][storage.number]
            array = array if array.shape == shape else array.reshape(shape)
            # The caller owns each output, so none shares memory with anything else.
            outputs.append(
                array.copy() if storage.kind != "result" or storage in handed_out else array
            )
            handed_out.add(storage)
        return outputs

    def _make_table(self, workspace: _Workspace, shapes: Shapes) -> _Table:
        plan = self.plan
        sizes = plan.bind(shapes)
        *offsets, arena_size = plan.offsets(sizes)
        if arena_size > workspace.arena.size:
            workspace.tables.clear()  # They point into the old arena.
            workspace.arena = allocate(0)
            workspace.arena = allocate(arena_size)
        arena, fault = address(workspace.arena), address(workspace.fault)
        fixed = {"weight": self._weights, "buffer": [arena + offset for offset in offsets]}
        words: list[int] = []
        kernels, patches = {}, []
        for launch in plan.launches:
            kernel = self._kernels[launch.kernel]
            memory = [
                fixed[each.kind][each.number] if each.kind in fixed else 0 for each in launch.memory
            ]
            if row := launch_row(kernel, [fault, *memory], sizes, self._threads):
                kernels[len(words) + HEADER_WORDS] = kernel
                for word, each in enumerate(launch.memory, start=len(words) + HEADER_WORDS + 1):
                    if each.kind not in fixed:
                        patches.append((word, each.number + len(shapes) * (each.kind == "result")))
                words += row
        results = [(sizes.shape(type.shape), type.dtype) for type in plan.results]
        outputs = [sizes.shape(type.shape) for _, _, type in plan.outputs]
        return _Table(np.array(words, np.int64), kernels, patches, results, outputs)

"""A plan on a GPU. Python takes the steps between segments."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from paddle_mlir.backends.gpu.code import GpuCode
from paddle_mlir.backends.gpu.driver import Driver
from paddle_mlir.core.dtypes import BOOL, Array
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.plan.steps import (
    Block,
    Branch,
    HostCall,
    Launch,
    Loop,
    ReadSizes,
    Segment,
    Storage,
)
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.compiled import Undo
from paddle_mlir.runtime.gpu_memory import Regions, upload_weights
from paddle_mlir.runtime.gpu_scripts import Action, Choice, Failure, Repetition, Script, Stretch
from paddle_mlir.runtime.host_functions import TensorReader
from paddle_mlir.runtime.interpreter import CACHED_SIZES, Interpreter, PlannedCode, Run, now
from paddle_mlir.runtime.profile import Event
from paddle_mlir.target.gpu import Gpu
from paddle_mlir.target.options import Options

# For how many sets of sizes a segment in a loop keeps its script. Each iteration may have others.
CACHED_ITERATIONS = 1024


@cache
def open_driver(is_emulated: bool) -> Driver:
    if is_emulated:
        from paddle_mlir.backends.gpu.emulator import Emulator

        driver: Driver = Emulator()
    else:
        from paddle_mlir.backends.gpu.cuda import Cuda

        driver = Cuda()
    forks.in_child(driver.after_fork)
    return driver


def for_this_gpu(options: Options) -> Options:
    assert options.gpu
    # A process that cannot use the GPU learns so here, before it compiles anything.
    with (driver := open_driver(options.gpu.is_emulated)).current():
        return replace(
            options, architecture=driver.architecture, multiprocessors=driver.multiprocessors
        )


@dataclass
class _Workspace:
    """Runs that overlap each have their own, with a stream of its own."""

    regions: Regions
    scripts: dict[Segment, OrderedDict[tuple[int, ...], Script]] = field(
        default_factory=lambda: defaultdict(OrderedDict)
    )


class GpuExecutable(Interpreter):
    def __init__(self, code: PlannedCode, target: Gpu, read_tensors: TensorReader) -> None:
        super().__init__(code, read_tensors)
        assert isinstance(code.kernels, GpuCode)
        self.code = code.kernels
        self.driver = driver = open_driver(target.is_emulated)
        if not isinstance(needed := self.code.machine, str):
            needed.require_on_host()
        elif needed > driver.architecture:
            raise UnsupportedError(
                f"it is compiled for {needed}, and this GPU takes {driver.architecture}; "
                "compile the model again"
            )
        if self.plan.journals:
            raise UnsupportedError("a GPU cannot run pd_kernel.journal, which is for CPUs")
        with driver.current():
            self._block, self.weights = upload_weights(driver, code.weights)
        self.functions: dict[str, Any] = {}
        fetched = (each.value.storage for each in self.plan.fetches)
        self.read_by_host = {each.number for each in (*fetched, *_read_by_host(self.plan.main))}
        self._idle: list[_Workspace] = []

    def load(self, script: Script) -> None:
        """Only the variants that a run needs, as the driver takes a while to compile each."""
        needed = {each.symbol for each in script.variants.values()} - self.functions.keys()
        if images := [(symbol, self.code.images[symbol]) for symbol in needed]:
            self.functions |= zip(needed, self.driver.load(images), strict=True)

    def run(
        self, inputs: Sequence[Array], events: list[Event] | None = None, undo: Undo | None = None
    ) -> list[Array]:
        with self.driver.current():
            return self._run(inputs, events)

    def _run(self, inputs: Sequence[Array], events: list[Event] | None) -> list[Array]:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace(Regions(self.driver))
        run = GpuRun(self, workspace, inputs, events)
        try:
            run.block(self.plan.main)
        except BaseException:
            # The workspace is dropped, as it may hold a fault; its memory must be at rest by then.
            workspace.regions.stream.synchronize()
            raise
        self._idle.append(workspace)
        return run.outputs()


def _read_by_host(block: Block) -> Iterator[Storage]:
    for step in block.steps:
        match step:
            case HostCall(operands=operands):
                yield from (each.storage for each in operands)
            case ReadSizes(source=source):
                yield source
            case Branch(condition, then, otherwise):
                yield from (condition, *_read_by_host(then), *_read_by_host(otherwise))
            case Loop(condition, body):
                yield from (condition, *_read_by_host(body))


class GpuRun(Run):
    """A segment's results stay on the GPU. Only those that Python reads are also copied back."""

    model: GpuExecutable

    def __init__(
        self,
        model: GpuExecutable,
        workspace: _Workspace,
        inputs: Sequence[Array],
        events: list[Event] | None,
    ) -> None:
        super().__init__(model, inputs, events)
        self.workspace, self.regions = workspace, workspace.regions
        self._uploaded: dict[int, Array] = {}

    def _segment(self, segment: Segment) -> None:
        model, regions, slots, script = self.model, self.regions, self.slots, self._script(segment)
        for number in script.given:
            if self._uploaded.get(number) is not slots[number]:
                regions.upload(number, slots[number])
                self._uploaded[number] = slots[number]
        if script.moves != regions.moves:
            model.load(script)
            script.reserve(regions)
            script.link(regions, model.weights, model.functions)
        self._perform(script, script.actions)
        views = {
            number: regions.download(number, *type)
            for number, type in script.results.items()
            if number in model.read_by_host
        }
        self._wait(script)
        for number, view in views.items():
            slots[number] = view.copy()

    def _perform(self, script: Script, actions: list[Action]) -> None:
        for action in actions:
            match action:
                case Stretch():
                    self.enqueue(action)
                case Choice(condition, then, otherwise):
                    self._perform(script, then if self._holds(script, condition) else otherwise)
                case Repetition(condition, body):
                    while self._holds(script, condition):
                        self._perform(script, body)
                case Failure(message):
                    self._wait(script)
                    raise self.refusal(message)

    def enqueue(self, stretch: Stretch) -> None:
        """In a profile, each launch runs alone, between two events on the GPU."""
        if self.events is None:
            stretch.enqueue(self.regions.stream)
            return
        for step, command in zip(stretch.steps, stretch.commands, strict=True):
            start = now()
            end = start + self.regions.stream.time(command)
            if isinstance(step, Launch):
                self.record(step.kernel, step, step.origin, start, end)

    def _holds(self, script: Script, condition: Storage) -> bool:
        if condition.kind != "result":
            return self.slots[condition.number].item()
        flag = self.regions.download(condition.number, (), BOOL)
        self._wait(script)
        return flag.item()

    def _wait(self, script: Script) -> None:
        fault = self.regions.download_fault() if script.fault_sites else None
        self.regions.stream.synchronize()
        if fault is not None and fault[0]:
            _, site, index, size = fault.tolist()
            raise script.fault_sites[site].error(index, size)

    def _script(self, segment: Segment) -> Script:
        scripts = self.workspace.scripts[segment]
        key = tuple([self.symbols[size.name] for size in segment.sizes])
        script = scripts.pop(key, None) or Script(
            segment, Sizes(dict(self.symbols)), self.model.code
        )
        scripts[key] = script
        if len(scripts) > (CACHED_ITERATIONS if segment.is_repeated else CACHED_SIZES):
            scripts.popitem(last=False)
        return script

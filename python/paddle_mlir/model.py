"""Compile a model or load a compiled one, and run it."""

import io
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from paddle_mlir.artifact import Artifact
from paddle_mlir.core import ranks
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.output import replacing
from paddle_mlir.core.quotas import usable_cores
from paddle_mlir.formats.contents import Stream, opened
from paddle_mlir.formats.folders import read_tensors
from paddle_mlir.formats.source import PathLike, Source, checked_path
from paddle_mlir.plan.steps import own_calls
from paddle_mlir.runtime.executable import Executable, Run
from paddle_mlir.runtime.interface import Interface
from paddle_mlir.runtime.profile import Event, TimedRun
from paddle_mlir.runtime.reference import ReferenceExecutable, ReferenceRun
from paddle_mlir.runtime.weights import Weights
from paddle_mlir.target.options import Options

if TYPE_CHECKING:
    from paddle_mlir.ir.program import Program
    from paddle_mlir.runtime.gpu import GpuExecutable

MAX_THREADS = 1024


def compile(
    program: "Program | PathLike",
    device: str = "cpu",
    threads: int | None = None,
    cpu: str = "host",
    tf32: bool = False,
) -> "Model":
    """Compile a program, or what `load` finds at a path. The program is not changed.

    It may be at any stage of lowering. `threads` defaults to the usable physical cores.
    `cpu` is "host", or the instructions to keep to: "avx512", "avx2", "sse2" or "neon".
    `device` is "cpu", "gpu", "gpu-emulator", or "reference", which evaluates each primitive in
    NumPy. On a GPU, `tf32` lets float32 products round their operands to 11 bits and use the tensor
    cores.
    """
    options = Options(device, cpu, bool(tf32))
    check_threads(threads)
    if options.gpu:
        from paddle_mlir.runtime.gpu import for_this_gpu

        options = for_this_gpu(options)
    if isinstance(program, str | os.PathLike):
        return Model(Artifact.from_source(Source.read(program), options), threads)
    return Model(Artifact.from_program(program, options), threads)


def load_compiled(path: PathLike, threads: int | None = None) -> "Model":
    """Load what `Model.save` wrote. It holds machine code, so trust it as you would a library."""
    check_threads(threads)
    with opened(checked_path(path)) as file:
        artifact = Artifact.read(file)
    with located(file.name):
        return Model(artifact, threads)


def check_threads(threads: object) -> None:
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise Error(f"threads must be a number from 1 to {MAX_THREADS}, not {threads!r}")


def _unpickle(saved: bytes, threads: int | None) -> "Model":
    return Model(Artifact.read(Stream.of("<pickle>", saved)), threads)


class Model:
    """A compiled program. It takes all input sizes that the program does, without compiling."""

    def __init__(self, artifact: Artifact, threads: int | None) -> None:
        plan = artifact.compiled.plan
        self._artifact, self._threads = replace(artifact, parameters={}), threads
        read = partial(read_tensors, artifact.folder)
        self._executable: Executable | GpuExecutable | ReferenceExecutable
        self._plain: Callable[..., Run] = Run
        self._timed: Callable[..., Run] = TimedRun
        if target := artifact.options.gpu:
            from paddle_mlir.runtime import gpu

            self._executable = gpu.GpuExecutable(artifact.compiled, target, read)
            self._plain, self._timed = gpu.GpuRun, gpu.TimedGpuRun
        elif not artifact.options.has_machine_code:
            self._executable = ReferenceExecutable(artifact.compiled, read)
            self._plain = ReferenceRun
        else:
            self._executable = Executable(artifact.compiled, threads or usable_cores(), read)
        self._interface, self._weights = Interface(plan), Weights(plan, artifact.parameters)
        self._exchanges = any(Effect.COLLECTIVE in call.effects for call in own_calls(plan.main))
        if self._exchanges:
            ranks.expect_exchanges()

    @property
    def inputs(self) -> dict[str, tuple[tuple[int, ...], DType]]:
        """The shape and dtype of each input, by name. As in Paddle, a dynamic size is -1."""
        return {
            name: (tuple(size if isinstance(size, int) else -1 for size in type.shape), type.dtype)
            for name, type in self._interface.inputs.items()
        }

    @property
    def output_names(self) -> list[str]:
        return [each.name for each in self._interface.outputs]

    def parameters(self) -> dict[str, Array]:
        """The current weights by name, in Paddle's own layout. The arrays are read-only."""
        return self._weights.current()

    def run(self, inputs: Mapping[str, ArrayLike]) -> list[Array]:
        """The outputs, in fetch order, for the inputs by name. The caller owns the arrays."""
        return self._interface.results(self._run(inputs, self._plain))

    def profile(self, inputs: Mapping[str, ArrayLike]) -> list[Event]:
        """Run once, and return each launch of a kernel and each host call, with its time."""
        if not self._artifact.options.has_machine_code:
            raise UnsupportedError("the reference device has no kernels to time")
        events: list[Event] = []
        self._run(inputs, partial(self._timed, events))
        return events

    def save(self, path: PathLike) -> None:
        """Write one file for `load_compiled`: the machine code, the program and today's weights."""
        with replacing(checked_path(path)) as file:
            replace(self._artifact, parameters=self.parameters()).write(file)

    def __reduce__(self) -> tuple[Any, ...]:
        replace(self._artifact, parameters=self.parameters()).write(saved := io.BytesIO())
        return _unpickle, (saved.getvalue(), self._threads)

    def _with_own_weights(self) -> "Model":
        """A model that shares all with this one, but for the weights that runs change."""
        twin = object.__new__(Model)
        vars(twin).update(vars(self))
        twin._weights = Weights(self._executable.plan, self.parameters())
        return twin

    def _run(self, inputs: Mapping[str, ArrayLike], start: Callable[..., Run]) -> list[Array]:
        with ranks.failing_together() if self._exchanges else nullcontext():
            return self._weights.step(self._executable.run, self._interface.arrays(inputs), start)

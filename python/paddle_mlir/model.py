"""Compile a model or load a compiled one, and run it."""

import io
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_mlir.artifact import Artifact
from paddle_mlir.core import ranks
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error, located
from paddle_mlir.formats.contents import File
from paddle_mlir.formats.folders import read_tensors
from paddle_mlir.formats.output import replacing
from paddle_mlir.formats.source import PathLike, Source, checked_path
from paddle_mlir.plan.plan import declared_shape
from paddle_mlir.plan.steps import own_calls
from paddle_mlir.runtime import forks
from paddle_mlir.runtime.executable import Executable, Run
from paddle_mlir.runtime.loans import Loans
from paddle_mlir.runtime.memory import aligned_copy
from paddle_mlir.runtime.profile import Event, TimedRun
from paddle_mlir.runtime.quotas import usable_cores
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

    It may be at any stage of lowering. `threads` defaults to the cores that the process may use.
    `cpu` is "host", or the instructions to keep to: "avx512", "avx2", "sse2" or "neon".
    `device` is "cpu", "gpu" or "gpu-emulator". On those two, `tf32` lets float32 products round
    their operands to 11 bits and use the tensor cores.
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
    artifact = Artifact.read(file := File.read(checked_path(path)))
    with located(file.name):
        return Model(artifact, threads)


def check_threads(threads: object) -> None:
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise Error(f"threads must be a number from 1 to {MAX_THREADS}, not {threads!r}")


def as_array(name: str, value: Any) -> Array:
    """A row-major array of an input, with no copy if it can be helped."""
    try:
        # `__array__` also copies from other devices, where DLPack would fail.
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
        return np.asarray(value, order="C")
    except (BufferError, MemoryError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"input {name!r} is not an array in this memory: {error}") from None


def _unpickle(saved: bytes, threads: int | None) -> "Model":
    return Model(Artifact.read(File("<pickle>", memoryview(saved))), threads)


def _read_only(value: ArrayLike) -> Array:
    view = np.asarray(value).view()
    view.flags.writeable = False
    return view


class Model:
    """A compiled program. It takes all input sizes that the program does, without compiling."""

    def __init__(self, artifact: Artifact, threads: int | None) -> None:
        plan, given = artifact.compiled.plan, artifact.parameters
        self._artifact, self._threads = replace(artifact, parameters={}), threads
        read = partial(read_tensors, artifact.folder)
        self._executable: Executable | GpuExecutable
        self._plain: Callable[..., Run] = Run
        self._timed: Callable[..., Run] = TimedRun
        if target := artifact.options.gpu:
            from paddle_mlir.runtime import gpu

            self._executable = gpu.GpuExecutable(artifact.compiled, target, read)
            self._plain, self._timed = gpu.GpuRun, gpu.TimedGpuRun
        else:
            self._executable = Executable(artifact.compiled, threads or usable_cores(), read)
        self._parameters = {name: _read_only(array) for name, array in given.items()}
        self._parameters |= {x: _read_only(aligned_copy(given[x])) for x in plan.variables}
        self._inputs = dict(list(plan.inputs.items())[: len(plan.inputs) - len(plan.variables)])
        self._output_count = len(plan.outputs) - len(plan.updates)
        self._renew_lock()
        forks.in_child(self._renew_lock)
        self._in_place, self._loans = {each.name for each in plan.journals}, Loans()
        self._exchanges = any("ring_id" in call.options for call in own_calls(plan.main))
        ranks.ending.is_awaited |= self._exchanges
        self._sparse = None
        if plan.sparse_inputs or any(each.sparse for each in plan.outputs):
            from paddle_mlir.runtime.sparse_arrays import SparseInterface

            self._sparse = SparseInterface(plan, self._inputs, self._output_count)
            self._inputs = self._sparse.inputs

    def _renew_lock(self) -> None:
        self._updating = threading.RLock()

    @property
    def inputs(self) -> dict[str, tuple[tuple[int, ...], DType]]:
        """The shape and dtype of each input, by name. As in Paddle, a dynamic size is -1."""
        return {
            name: (tuple(size if isinstance(size, int) else -1 for size in type.shape), type.dtype)
            for name, type in self._inputs.items()
        }

    @property
    def output_names(self) -> list[str]:
        plain = self._executable.plan.outputs[: self._output_count]
        return [each.name for each in (self._sparse.outputs.values() if self._sparse else plain)]

    def parameters(self) -> dict[str, Array]:
        """The current weights by name, in Paddle's own layout. The arrays are read-only."""
        with self._updating:
            lent = {x: self._loans.lend(x, _read_only(self._parameters[x])) for x in self._in_place}
            return self._parameters | lent

    def run(self, inputs: Mapping[str, ArrayLike]) -> list[Array]:
        """The outputs, in fetch order, for the inputs by name. The caller owns the arrays."""
        outputs = self._run(inputs, self._plain)
        return self._sparse.join(outputs) if self._sparse else outputs

    def profile(self, inputs: Mapping[str, ArrayLike]) -> list[Event]:
        """Run once, and return each launch of a kernel and each host call, with its time."""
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

    def _run(self, inputs: Mapping[str, ArrayLike], start: Callable[..., Run]) -> list[Array]:
        if not self._exchanges:
            return self._step(inputs, start)
        with ranks.failing_together():
            return self._step(inputs, start)

    def _step(self, inputs: Mapping[str, ArrayLike], start: Callable[..., Run]) -> list[Array]:
        if not isinstance(inputs, Mapping):
            raise Error(f"the inputs must be a dict of arrays by name; {self._expected()}")
        if inputs.keys() != self._inputs.keys():
            faults = [f"there is no input {name!r}" for name in inputs if name not in self._inputs]
            faults += [f"input {name!r} is missing" for name in self._inputs if name not in inputs]
            raise Error(f"{', '.join(faults)}; {self._expected()}")
        if self._sparse:
            arrays = self._sparse.split(inputs, self._array)
        else:
            arrays = [self._array(name, inputs[name]) for name in self._inputs]
        plan = self._executable.plan
        if not (plan.updates or plan.journals):
            return self._executable.run(arrays, start)
        # Runs take turns, and one that fails changes no weight.
        with self._updating:
            for name in self._in_place:
                self._parameters[name] = self._loans.reclaim(name, self._parameters[name])
            arrays += [self._parameters[name] for name in plan.variables]
            results = self._executable.run(arrays, start)
            updated = map(_read_only, results[self._output_count :])
            self._parameters = self._parameters | dict(zip(plan.updates, updated, strict=True))
        return results[: self._output_count]

    def _array(self, name: str, value: ArrayLike) -> Array:
        array = as_array(name, value)
        if array.dtype != (dtype := self._inputs[name].dtype):
            raise Error(f"input {name!r} has the dtype {array.dtype}, but the model takes {dtype}")
        return array if array.flags.aligned else array.copy()

    def _expected(self) -> str:
        listed = (
            f"{name!r} ({type.dtype}{declared_shape(type)})" for name, type in self._inputs.items()
        )
        return f"the model takes {', '.join(listed) or 'no inputs'}"

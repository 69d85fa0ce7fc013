"""Compile a model or load a compiled one, and run it."""

import io
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from paddle_mlir.artifact import Artifact
from paddle_mlir.backends.cpu.code import CpuCode
from paddle_mlir.backends.gpu.code import GpuProgram
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.output import replacing
from paddle_mlir.core.resources import usable_cores
from paddle_mlir.formats.files.folders import read_tensors
from paddle_mlir.formats.files.source import PathLike, Source, checked_path
from paddle_mlir.formats.files.streams import Stream, opened
from paddle_mlir.mpi import ranks
from paddle_mlir.native.abi import MAX_THREADS
from paddle_mlir.plan.signature import fixed_shape
from paddle_mlir.runtime.compiled import Executable
from paddle_mlir.runtime.cpu import CpuExecutable
from paddle_mlir.runtime.interface import Interface
from paddle_mlir.runtime.profile import Event
from paddle_mlir.runtime.weights import Weights
from paddle_mlir.target.options import Options
from paddle_mlir.versions import Versions

if TYPE_CHECKING:
    from paddle_mlir.ir.program import Program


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


def _executable(artifact: Artifact, threads: int | None) -> Executable:
    compiled, read = artifact.compiled, partial(read_tensors, artifact.folder)
    given = compiled.signature, artifact.parameters
    if isinstance(compiled.code, CpuCode):
        return CpuExecutable(
            compiled.code, *given, threads or usable_cores(), artifact.source, read
        )
    if isinstance(compiled.code, GpuProgram):
        from paddle_mlir.runtime.gpu import GpuExecutable

        # The host does little, so it starts no workers unless it is asked to.
        return GpuExecutable(compiled.code, *given, threads or 1, artifact.source, read)
    from paddle_mlir.runtime.reference import ReferenceExecutable

    return ReferenceExecutable(compiled.code, read)


class Model:
    """A compiled program. It takes all input sizes that the program does, without compiling."""

    def __init__(self, artifact: Artifact, threads: int | None) -> None:
        self._artifact, self._threads = replace(artifact, parameters={}), threads
        self._executable = _executable(artifact, threads)
        self._interface = Interface(
            artifact.compiled.signature, getattr(self._executable, "take_input", None)
        )
        self._weights = Weights(artifact.compiled.signature, artifact.parameters)
        self._versions = Versions(
            self._artifact, self._interface, partial(_executable, threads=threads)
        )
        if self._executable.exchanges:
            ranks.expect_exchanges()

    @property
    def inputs(self) -> dict[str, tuple[tuple[int, ...], DType]]:
        """The shape and dtype of each input, by name. As in Paddle, a dynamic size is -1."""
        return {name: (fixed_shape(x), x.dtype) for name, x in self._interface.inputs.items()}

    @property
    def output_names(self) -> list[str]:
        return [each.name for each in self._interface.outputs]

    def parameters(self) -> dict[str, Array]:
        """The current weights by name, in Paddle's own layout. The arrays are read-only."""
        return self._weights.current()

    def run(self, inputs: Mapping[str, ArrayLike], *, keep_on_device: bool = False) -> list[Array]:
        """The outputs, in fetch order, for the inputs by name. The caller owns the arrays.

        A model on a GPU also takes DLPack objects that are there. With `keep_on_device`, its
        outputs are such objects too, which `from_dlpack` shares and `numpy.asarray` copies.
        """
        if keep_on_device and self._artifact.options.gpu and self._interface.has_sparse_outputs:
            raise UnsupportedError(
                "a sparse output cannot stay on the GPU; leave out keep_on_device"
            )
        return self._interface.results(self._run(inputs, None, keep_on_device))

    def profile(self, inputs: Mapping[str, ArrayLike]) -> list[Event]:
        """Run once, and return each launch of a kernel and each host call, with its time."""
        events: list[Event] = []
        self._run(inputs, events)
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
        twin._weights = Weights(self._artifact.compiled.signature, self.parameters())
        return twin

    def _run(
        self,
        inputs: Mapping[str, ArrayLike],
        events: list[Event] | None,
        keep_on_device: bool = False,
    ) -> list[Array]:
        step = partial(self._weights.step, events=events, keep_on_device=keep_on_device)
        if self._executable.exchanges:
            # The other ranks could not go back for a second try.
            with ranks.failing_together():
                return step(self._executable, self._interface.arrays(inputs))
        try:
            return step(self._executable, self._interface.arrays(inputs))
        except Error as error:
            if (outputs := self._versions.run(inputs, str(error), self.parameters, step)) is None:
                raise
            return outputs

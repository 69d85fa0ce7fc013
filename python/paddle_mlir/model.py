"""Compile and run. A model in the cache needs no MLIR, so that is imported only on a miss."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.formats.source import PathLike, Source, checked_path
from paddle_mlir.plan.plan import declared_shape
from paddle_mlir.runtime.cache import Cache
from paddle_mlir.runtime.cores import usable_cores
from paddle_mlir.runtime.executable import Compiled, Executable, Run
from paddle_mlir.runtime.loans import Loans
from paddle_mlir.runtime.profile import Event, TimedRun
from paddle_mlir.target import cpu_named
from paddle_mlir.target.instructions import InstructionSet

if TYPE_CHECKING:
    from paddle_mlir.ir.program import Program

MAX_THREADS = 1024


def compile(
    program: "Program | PathLike",
    device: str = "cpu",
    threads: int | None = None,
    cpu: str = "host",
) -> "Model":
    """Compile a program, or what `load` finds at a path. The program is not changed.

    It may be at any stage of lowering. `threads` defaults to the cores that the process may use.
    `cpu` is "host", or the instructions to keep to: "avx512", "avx2", "sse2" or "neon".
    """
    if device != "cpu":
        raise UnsupportedError(f"the device {device!r} is not supported; use 'cpu'")
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise Error(f"threads must be a number from 1 to {MAX_THREADS}, not {threads!r}")
    InstructionSet.of(cpu_named(cpu)).require_on_host()
    cache = Cache.from_environment()
    if isinstance(program, str | os.PathLike):
        compiled, parameters = _from_source(Source.read(checked_path(program), None), cpu, cache)
    else:
        compiled, parameters = _from_program(program, cpu, cache)
    return Model(Executable(compiled, threads or usable_cores()), parameters)


def _from_source(source: Source, cpu: str, cache: Cache) -> tuple[Compiled, dict[str, Array]]:
    key = _key(source.digest, cpu, cache)
    if compiled := cache.get(key, Compiled):
        return compiled, source.weights(compiled.parameters)
    from paddle_mlir.formats.files import parse

    program = parse(source)
    return _compile(program, cpu, cache, key, source.digest), program.parameters


def _from_program(program: "Program", cpu: str, cache: Cache) -> tuple[Compiled, dict[str, Array]]:
    from paddle_mlir.ir.program import Program
    from paddle_mlir.ir.verifier import verify

    if not isinstance(program, Program):
        raise Error(f"{program!r:.80} is not a path")
    verify(program)  # A script may have edited it.
    key = _key(program.digest, cpu, cache)
    compiled = cache.get(key, Compiled) or _compile(program.copy(), cpu, cache, key, program.digest)
    return compiled, program.parameters


def _key(digest: Callable[[], str], cpu: str, cache: Cache) -> str:
    target = cpu_named(cpu)
    return f"{digest()} {target} {InstructionSet.of(target)}" if cache.folder else ""


def _compile(
    program: "Program", cpu: str, cache: Cache, key: str, digest: Callable[[], str]
) -> Compiled:
    from paddle_mlir.compiler import compile_program, has_extensions

    is_kept = not has_extensions(program)
    compiled = compile_program(program, cpu, cache)
    # The weights may have been written to in the meantime.
    if is_kept and key == _key(digest, cpu, cache):
        cache.put(key, compiled)
    return compiled


def _read_only(value: ArrayLike) -> Array:
    view = np.asarray(value).view()
    view.flags.writeable = False
    return view


class Model:
    """A compiled program. It takes all input sizes that the program does, without compiling."""

    def __init__(self, executable: Executable, parameters: Mapping[str, Array]) -> None:
        plan = executable.plan
        self._executable = executable
        self._parameters = {name: _read_only(array) for name, array in parameters.items()}
        self._parameters |= {name: _read_only(x.copy()) for name, x in plan.variables.items()}
        self._inputs = dict(list(plan.inputs.items())[: len(plan.inputs) - len(plan.variables)])
        self._output_count = len(plan.outputs) - len(plan.updates)
        self._updating = threading.RLock()
        self._in_place, self._loans = {each.name for each in plan.journals}, Loans()
        self._sparse = None
        if plan.sparse_inputs or any(each.sparse for each in plan.outputs):
            from paddle_mlir.runtime.sparse_arrays import SparseInterface

            self._sparse = SparseInterface(plan, self._inputs, self._output_count)
            self._inputs = self._sparse.inputs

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
        outputs = self._run(inputs, Run)
        return self._sparse.join(outputs) if self._sparse else outputs

    def profile(self, inputs: Mapping[str, ArrayLike]) -> list[Event]:
        """Run once, and return each launch of a kernel and each host call, with its time."""
        events: list[Event] = []
        self._run(inputs, partial(TimedRun, events))
        return events

    def _run(self, inputs: Mapping[str, ArrayLike], start: Callable[..., Run]) -> list[Array]:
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
        try:
            array = np.asarray(value, order="C")
        except (TypeError, ValueError) as error:
            raise Error(f"input {name!r} is not an array: {error}") from None
        if array.dtype != (dtype := self._inputs[name].dtype):
            raise Error(f"input {name!r} has the dtype {array.dtype}, but the model takes {dtype}")
        return array if array.flags.aligned else array.copy()

    def _expected(self) -> str:
        listed = (
            f"{name!r} ({type.dtype}{declared_shape(type)})" for name, type in self._inputs.items()
        )
        return f"the model takes {', '.join(listed) or 'no inputs'}"

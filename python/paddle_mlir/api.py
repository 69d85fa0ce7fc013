"""Load, save, compile and run."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from mlir import ir
from numpy.typing import ArrayLike

from paddle_mlir.backends.cpu.kernels import compile_kernel
from paddle_mlir.backends.linalg.module import export_linalg
from paddle_mlir.core.dtypes import Array, DType
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.formats.files import Source, declared_parameters
from paddle_mlir.formats.saving import render, save_program
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.support import check_supported
from paddle_mlir.ir.verifier import verify
from paddle_mlir.passes import Cut, FixShapes, Pass
from paddle_mlir.pipelines import CPU_PIPELINE, PRIM_PIPELINE, run_pass
from paddle_mlir.plan import read_plan
from paddle_mlir.plan.plan import declared_shape
from paddle_mlir.runtime.executable import Executable
from paddle_mlir.runtime.team import default_threads
from paddle_mlir.target import host_cpu

PathLike = str | os.PathLike[str]

MAX_THREADS = 1024


def load(path: PathLike, params: PathLike | None = None) -> Program:
    """Read a model folder, a file of JSON, PIR text or MLIR, or `-` for standard input.

    The weights come from `params`, or else from the `.pdiparams` file of the same name.
    """
    return Source.read(_path(path), None if params is None else _path(params)).parse()


def loads(text: str, params: PathLike | None = None) -> Program:
    """Read a program from a string of JSON, PIR text or MLIR."""
    if not isinstance(text, str) or text.encode(errors="ignore").decode() != text:
        raise Error(f"{text!r:.80} is not text")
    return Source(text, "<text>", "", None if params is None else _path(params)).parse()


def dumps(program: Program, format: str = "mlir", builtin_spelling: bool = False) -> str:
    """A program as "mlir", "pir" or "json". PIR text can have 2024's `builtin.tensor` spelling."""
    verify(program)
    return render(program, format, builtin_spelling)


def save(program: Program, path: PathLike, format: str | None = None) -> None:
    """Write a program, and its weights beside it. A folder gets `inference.json`, for Paddle."""
    verify(program)
    save_program(program, _path(path), format, is_folder=os.fspath(path).endswith(os.sep))


def fix_shapes(program: Program, shapes: Mapping[str, Sequence[int]]) -> Program:
    """A copy whose inputs have these shapes, folded as far as they allow. -1 keeps a size."""
    if not isinstance(shapes, Mapping) or not all(map(np.iterable, shapes.values())):
        raise Error(f"the shapes must be a dict of lists of sizes by name, not {shapes!r:.80}")
    inputs = (f"{name}:{'x'.join(map(str, shape))}" for name, shape in shapes.items())
    return _after(FixShapes(tuple(inputs)), program)


def cut(program: Program, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> Program:
    """The part of a program between named values, with just the weights that it needs."""
    for names in (inputs, outputs):
        if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
            raise Error(f"the inputs and the outputs must be lists of names, not {names!r:.80}")
    part = _after(Cut(tuple(inputs), tuple(outputs), drop_weights=True), program)
    for name in declared_parameters(program).keys() - declared_parameters(part).keys():
        part.parameters.pop(name, None)
    return part


def _after(step: Pass, program: Program) -> Program:
    verify(program)
    run_pass(step, copy := program.copy())
    return copy


def to_linalg(program: Program, weights: str = "embedded") -> ir.Module:
    """A program in upstream dialects only. Its weights are "embedded", "external" or "elided"."""
    verify(program)
    program, (upgrade, *steps) = program.copy(), PRIM_PIPELINE
    upgrade.apply(program)
    check_supported(program)
    for step in steps:
        step.apply(program)
    return export_linalg(program, weights)


def _path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise Error(f"{path!r:.80} is not a path")
    return Path(path)


def compile(
    program: Program | PathLike, device: str = "cpu", threads: int | None = None
) -> "Model":
    """Compile a program, or what `load` finds at a path. The program is not changed.

    It may be at any stage of lowering. `threads` defaults to the cores that the process may use.
    """
    if device != "cpu":
        raise UnsupportedError(f"the device {device!r} is not supported; use 'cpu'")
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise Error(f"threads must be a number from 1 to {MAX_THREADS}, not {threads!r}")
    if isinstance(program, Program):
        verify(program)  # A script may have edited it.
        program = program.copy()
    else:
        program = load(program)
    upgrade, *steps = CPU_PIPELINE
    upgrade.apply(program)
    check_supported(program)
    for step in steps:
        step.apply(program)
    plan, bodies = read_plan(program)
    kernels = {name: compile_kernel(body, host_cpu()) for name, body in bodies.items()}
    return Model(Executable(plan, kernels, threads or default_threads()), program.parameters)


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
        self._updating = threading.Lock()

    @property
    def inputs(self) -> dict[str, tuple[tuple[int, ...], DType]]:
        """The shape and dtype of each input, by name. As in Paddle, a dynamic size is -1."""
        return {
            name: (tuple(size if isinstance(size, int) else -1 for size in type.shape), type.dtype)
            for name, type in self._inputs.items()
        }

    @property
    def output_names(self) -> list[str]:
        return [each.name for each in self._executable.plan.outputs[: self._output_count]]

    def parameters(self) -> dict[str, Array]:
        """The current weights by name, in Paddle's own layout. The arrays are read-only."""
        return dict(self._parameters)

    def run(self, inputs: Mapping[str, ArrayLike]) -> list[Array]:
        """The outputs, in fetch order, for the inputs by name. The caller owns the arrays."""
        if not isinstance(inputs, Mapping):
            raise Error(f"the inputs must be a dict of arrays by name; {self._expected()}")
        if inputs.keys() != self._inputs.keys():
            faults = [f"there is no input {name!r}" for name in inputs if name not in self._inputs]
            faults += [f"input {name!r} is missing" for name in self._inputs if name not in inputs]
            raise Error(f"{', '.join(faults)}; {self._expected()}")
        arrays, plan = (
            [self._array(name, inputs[name]) for name in self._inputs],
            self._executable.plan,
        )
        if not plan.updates:
            return self._executable.run(arrays)
        # Runs take turns, and one that fails changes no weight.
        with self._updating:
            results = self._executable.run(arrays + [self._parameters[x] for x in plan.variables])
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

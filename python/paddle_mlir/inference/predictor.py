"""`paddle.inference.Predictor`, and the handles of its inputs and outputs."""

import enum
import importlib.metadata
import itertools
import math
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from paddle_mlir.artifact import Artifact
from paddle_mlir.core.dtypes import Array, DType, named
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.inference.config import Config
from paddle_mlir.model import Model
from paddle_mlir.runtime.interface import as_array
from paddle_mlir.runtime.profile import Event

if TYPE_CHECKING:
    from paddle_mlir.inference.watching import WatchedOp
    from paddle_mlir.ir.program import Program

Hook: TypeAlias = Callable[[str, str, Any], object]


class DataType(enum.Enum):
    FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 = range(9)


class PlaceType(enum.Enum):
    UNK, CPU, GPU, XPU = range(-1, 3)
    CUSTOM = 4


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return named(dtype.name.lower()).itemsize


def get_version() -> str:
    return f"paddle-mlir {importlib.metadata.version('paddle-mlir')}"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros mean that there is no TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version


class Result(np.ndarray[Any, Any]):
    """What `Predictor.run` returns: an array, which also answers as Paddle's tensors do."""

    name = ""

    def numpy(self) -> Array:
        return np.array(self)

    def cpu(self) -> "Result":
        return self

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A sum or a maximum is a scalar, as it is for a plain array."""
        return array[()] if return_scalar else super().__array_wrap__(array, context, False)


class Tensor:
    """An input or an output of one predictor. It stays valid from run to run."""

    def __init__(self, name: str, shape: Sequence[int] = (), dtype: DType | None = None) -> None:
        self._name, self._shape, self._dtype = name, list(shape), dtype
        self._data: Any = None
        self._lod: list[list[int]] = []

    def reshape(self, shape: Sequence[int]) -> None:
        """As in Paddle, it applies to the data that is held, and new data brings its own shape."""
        self._shape = list(shape)

    def copy_from_cpu(self, data: Array) -> None:
        self._share(self._as_array(data).copy())

    def share_external_data(self, data: Any) -> None:
        """Each run reads what the array or tensor holds by then."""
        self._share(data)

    def copy_to_cpu(self) -> Array:
        return self._held().copy()

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        return DataType[(self._dtype or self._held().dtype).name.upper()]

    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._lod]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        self._lod = [list(level) for level in lod]

    def _share(self, data: Any) -> Any:
        """Return it as an array. That may be a copy, so it is the original that is kept."""
        array = self._as_array(data)
        self._data, self._shape, self._dtype = data, list(array.shape), array.dtype
        return array

    def _as_array(self, data: Any) -> Any:
        is_sparse = hasattr(data, "tocoo")  # One of SciPy's, which a model takes as it is.
        return data if is_sparse else as_array(self._name, data)

    def _held(self) -> Any:
        if self._data is None:
            raise Error(f"{self._name!r} has no data; call copy_from_cpu on each input, then run")
        array = self._as_array(self._data)
        fits = min(self._shape, default=0) >= 0 and math.prod(array.shape) == math.prod(self._shape)
        return array.reshape(self._shape) if fits else array


class Predictor:
    """It holds one caller's tensors, and the buffers that its runs write. Clones share the rest."""

    def __init__(self, config: Config | Model) -> None:
        # It never runs, so each clone starts from the buffers that were saved, as in Paddle.
        self._loaded = config._compile() if isinstance(config, Config) else config
        self._model = self._loaded._with_own_weights()
        self._output_names = self._model.output_names
        self._input_hooks: list[Hook] = []
        self._output_hooks: list[Hook] = []
        self._watched: list[WatchedOp] | None = None
        self._times: Counter[str] | None = None
        if isinstance(config, Config) and config._profiles:
            self._times = Counter()
            weakref.finalize(self, _print_profile, self._times)
        self._inputs = {name: Tensor(name, *type) for name, type in self._model.inputs.items()}
        self._outputs = {name: Tensor(name) for name in self._model.output_names}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._output_names)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, "input", name)

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, "output", name)

    def run(self, inputs: Sequence[Any] | None = None) -> list[Any] | None:
        """Given a list of inputs, it shares them with the handles, and returns the outputs."""
        if inputs is None:
            # As in Paddle, an input that the run never reads needs no data.
            filled = {name: x for name, x in self._inputs.items() if x._data is not None}
            self._run({name: each._held() for name, each in filled.items()})
            return None
        if len(inputs) != len(self._inputs):
            raise Error(f"the model takes {len(self._inputs)} inputs, not {len(inputs)}")
        # As in Paddle, tensors go by name if all have the names of inputs, and else by position.
        names = [str(getattr(each, "name", "")) for each in inputs]
        is_named = set(names) == self._inputs.keys()
        feed = {}
        for name, data in zip(names if is_named else self._inputs, inputs, strict=True):
            feed[name] = self._inputs[name]._share(data)
        outputs = self._run(feed)
        return list(map(_result, self._output_names, outputs))

    def _run(self, feed: Mapping[str, Any]) -> list[Array]:
        has_sequences = any(len(level) > 2 for x in self._inputs.values() for level in x._lod)
        if has_sequences and self._lod_reader:
            raise UnsupportedError(f"{self._lod_reader} would read a LoD, which is not supported")
        events: list[Event] = []
        arrays = self._model._run(feed, None if self._times is None else events)
        everything = self._model._interface.results(arrays)
        for event in events:
            assert self._times is not None
            self._times[", ".join(event.ops) or event.name] += event.duration
        if self._watched is not None:
            named = dict(zip(self._model.output_names, everything, strict=True))
            self._call_hooks(self._watched, self._model.parameters() | named)
        outputs = everything[: len(self._output_names)]
        for name, output in zip(self._output_names, outputs, strict=True):
            self._outputs[name]._share(output)
        return outputs

    @cached_property
    def _lod_reader(self) -> str | None:
        from paddle_mlir.inference.watching import reads_lod

        return reads_lod(self._program())

    def _program(self) -> "Program":
        return replace(self._model._artifact, parameters=self._model.parameters()).parse()

    def _call_hooks(self, watched: list["WatchedOp"], tensors: Mapping[str, Array]) -> None:
        for op in watched:
            for hooks, names in ((self._input_hooks, op.inputs), (self._output_hooks, op.outputs)):
                for hook, name in itertools.product(hooks, names):
                    hook(op.label, name, _result(name, tensors[name]))

    def _watch(self) -> None:
        """Fused ops have no tensors to show, so the model is compiled again to give them all."""
        from paddle_mlir.inference.watching import watch_ops

        if self._watched is None:
            watched = watch_ops(program := self._program())
            artifact = Artifact.from_program(program, self._model._artifact.options)
            self._model, self._watched = Model(artifact, self._model._threads), watched

    def clone(self) -> "Predictor":
        return Predictor(self._loaded)

    def clear_intermediate_tensor(self) -> None:
        """There are none between runs: only an arena, as large as the largest run needed."""

    def try_shrink_memory(self) -> int:
        """How many bytes it freed."""
        return 0

    def register_input_hook(self, hook: Hook) -> None:
        """After each run, it gets each op's label, and the name and value of each operand."""
        self._watch()
        self._input_hooks.append(hook)

    def register_output_hook(self, hook: Hook) -> None:
        """The same for each result."""
        self._watch()
        self._output_hooks.append(hook)


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)


class PredictorPool:
    def __init__(self, config: Config, size: int = 1) -> None:
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(1, size))]

    def retrieve(self, index: int) -> Predictor:
        if not 0 <= index < len(self._predictors):
            raise Error(f"the pool has {len(self._predictors)} predictors, so none at {index}")
        return self._predictors[index]


def _result(name: str, output: Any) -> Any:
    if not isinstance(output, np.ndarray):
        return output  # It is sparse.
    result = output.view(Result)
    result.name = name
    return result


def _print_profile(times: Counter[str]) -> None:
    print("Profiling report: milliseconds in all runs, and the ops of each kernel")
    for ops, nanoseconds in times.most_common():
        print(f"{nanoseconds / 1e6:12.3f}  {ops}")


def _handle(handles: Mapping[str, Tensor], kind: str, name: str) -> Tensor:
    if name not in handles:
        raise Error(f"there is no {kind} {name!r}; the model has {', '.join(map(repr, handles))}")
    return handles[name]

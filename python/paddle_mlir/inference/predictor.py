"""`paddle.inference.Predictor`, and the handles of its inputs and outputs."""

import enum
import importlib.metadata
import math
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from paddle_mlir.core.dtypes import Array, DType, named
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.inference.config import Config
from paddle_mlir.model import Model
from paddle_mlir.runtime.interface import as_array


class DataType(enum.Enum):
    FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 = range(9)


class PlaceType(enum.Enum):
    UNK, CPU, GPU, XPU = range(-1, 3)
    CUSTOM = 4


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return named(dtype.name.lower()).itemsize


def get_version() -> str:
    return f"paddle-mlir {importlib.metadata.version('paddle-mlir')}"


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
        return []

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        if lod:
            raise UnsupportedError("no op that paddle-mlir runs reads a LoD")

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
        self._inputs = {name: Tensor(name, *type) for name, type in self._model.inputs.items()}
        self._outputs = {name: Tensor(name) for name in self._model.output_names}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return self._model.output_names

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, "input", name)

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, "output", name)

    def run(self, inputs: Sequence[Any] | None = None) -> list[Any] | None:
        """Given a list of inputs, it shares them with the handles, and returns the outputs."""
        if inputs is None:
            self._run({name: each._held() for name, each in self._inputs.items()})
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
        return list(map(_result, self._model.output_names, outputs))

    def _run(self, feed: Mapping[str, Any]) -> list[Array]:
        outputs = self._model.run(feed)
        for name, output in zip(self._model.output_names, outputs, strict=True):
            self._outputs[name]._share(output)
        return outputs

    def clone(self) -> "Predictor":
        return Predictor(self._loaded)

    def clear_intermediate_tensor(self) -> None:
        """There are none between runs: only an arena, as large as the largest run needed."""

    def try_shrink_memory(self) -> int:
        """How many bytes it freed."""
        return 0

    def register_output_hook(self, hook: object) -> NoReturn:
        raise UnsupportedError("fused ops have no tensors to show; fetch one with paddle_mlir.cut")

    register_input_hook = register_output_hook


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


def _handle(handles: Mapping[str, Tensor], kind: str, name: str) -> Tensor:
    if name not in handles:
        raise Error(f"there is no {kind} {name!r}; the model has {', '.join(map(repr, handles))}")
    return handles[name]

"""`paddle.inference.Predictor`, and the handles of its inputs and outputs."""

import enum
import importlib.metadata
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


class Tensor:
    """An input or an output of one predictor. It stays valid from run to run."""

    def __init__(self, name: str, shape: Sequence[int] = (), dtype: DType | None = None) -> None:
        self._name, self._shape, self._dtype = name, list(shape), dtype
        self._array: Array | None = None

    def reshape(self, shape: Sequence[int]) -> None:
        """The data that is copied in decides the shape, as it does in Paddle."""
        self._shape = list(shape)

    def copy_from_cpu(self, data: Array) -> None:
        self._hold(as_array(self._name, data).copy())

    def share_external_data(self, data: Any) -> None:
        self._hold(as_array(self._name, data))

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

    def _hold(self, array: Array) -> None:
        self._array, self._shape, self._dtype = array, list(array.shape), array.dtype

    def _held(self) -> Array:
        if self._array is None:
            raise Error(f"{self._name!r} has no data; call copy_from_cpu on each input, then run")
        return self._array


class Predictor:
    """It holds the tensors of one caller. Clones share the compiled model."""

    def __init__(self, config: Config | Model) -> None:
        self._model = config._compile() if isinstance(config, Config) else config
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

    def run(self, inputs: Sequence[Any] | None = None) -> list[Array] | None:
        """Given a list of inputs, it returns the outputs: as NumPy arrays, not Paddle's tensors."""
        if inputs is not None:
            if len(inputs) != len(self._inputs):
                raise Error(f"the model takes {len(self._inputs)} inputs, not {len(inputs)}")
            return self._model.run(dict(zip(self._inputs, inputs, strict=True)))
        outputs = self._model.run({name: each._held() for name, each in self._inputs.items()})
        for name, array in zip(self._model.output_names, outputs, strict=True):
            self._outputs[name]._hold(np.asarray(array))
        return None

    def clone(self) -> "Predictor":
        return Predictor(self._model)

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


def _handle(handles: Mapping[str, Tensor], kind: str, name: str) -> Tensor:
    if name not in handles:
        raise Error(f"there is no {kind} {name!r}; the model has {', '.join(map(repr, handles))}")
    return handles[name]

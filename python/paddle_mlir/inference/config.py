"""`paddle.inference.Config`: the options that apply. `options.py` has the rest."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import NoReturn

from paddle_mlir.artifact import Artifact
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.formats.files.layouts import prefixed_program
from paddle_mlir.formats.files.source import PathLike, Source
from paddle_mlir.formats.files.streams import File
from paddle_mlir.inference.options import DEFAULTS, REFUSED, SETTERS, PrecisionType
from paddle_mlir.model import Model, check_threads, load_compiled
from paddle_mlir.target.options import Options


class PassBuilder:
    """A list of Paddle's passes. It starts empty, and none of them runs, whatever it holds."""

    def __init__(self) -> None:
        self._passes: list[str] = []
        self._analysis_passes: list[str] = []

    def all_passes(self) -> list[str]:
        return list(self._passes)

    def set_passes(self, names: Iterable[str]) -> None:
        self._passes = list(names)

    def append_pass(self, name: str) -> None:
        self._passes.append(name)

    def insert_pass(self, index: int, name: str) -> None:
        self._passes.insert(index, name)

    def delete_pass(self, name: str) -> None:
        self._passes = [each for each in self._passes if each != name]

    def analysis_passes(self) -> list[str]:
        return list(self._analysis_passes)

    def append_analysis_pass(self, name: str) -> None:
        self._analysis_passes.append(name)

    def turn_on_debug(self) -> None:
        """There is nothing to draw."""

    def debug_string(self) -> str:
        return "Passes to apply:\n" + "".join(f"  - {name}\n" for name in self._passes)


class Config:
    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, *model: "PathLike | Config") -> None:
        """It takes nothing, a folder, a folder and a prefix, a program and weights, or a Config."""
        self._folder = self._program = self._params = self._compiled = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._device, self._threads = "cpu", 1
        self._options, self._profiles = dict(DEFAULTS), False
        self._pass_builder, self._folds_constants = PassBuilder(), True
        if len(model) == 1 and isinstance(model[0], Config):
            vars(self).update(copy.deepcopy(vars(model[0])))
        elif model:
            self.set_model(*model)  # type: ignore[arg-type]

    def set_model(self, model: PathLike, params: PathLike | None = None) -> None:
        model, self._buffers, self._compiled = os.fspath(model), None, ""
        if params is None:
            self._folder, self._program, self._params = model, "", ""
        elif os.path.isdir(model):  # noqa: PTH112 (unlike Path's, it never raises)
            prefix = os.path.join(model, params)  # noqa: PTH118 (the getters give Paddle's spelling)
            suffix = found.suffix if (found := prefixed_program(Path(prefix))) else ".json"
            self._program, self._params = f"{prefix}{suffix}", f"{prefix}.pdiparams"
        else:
            self._program, self._params = model, os.fspath(params)

    def set_compiled_model(self, path: PathLike) -> None:
        """Use what `Model.save` wrote. It is machine code, so trust it like a library."""
        self._compiled = os.fspath(path)

    def set_prog_file(self, path: PathLike) -> None:
        self._program = os.fspath(path)

    def set_params_file(self, path: PathLike) -> None:
        self._params = os.fspath(path)

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes, params_size: int
    ) -> None:
        text = program.encode() if isinstance(program, str) else bytes(program[:program_size])
        self._buffers = text, bytes(params[:params_size])

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._program

    def params_file(self) -> str:
        return self._params

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        check_threads(max(threads, 1))
        self._threads = max(threads, 1)

    def cpu_math_library_num_threads(self) -> int:
        return self._threads

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        """A lower precision is only a request; all runs in the precision that was saved."""
        if device_id:
            raise UnsupportedError("choose another GPU than the first with CUDA_VISIBLE_DEVICES")
        self._device = "gpu"

    def disable_gpu(self) -> None:
        self._device = "cpu"

    def use_gpu(self) -> bool:
        return self._device == "gpu"

    def enable_profile(self) -> None:
        """A predictor prints where its time went, when it is dropped or the process ends."""
        self._profiles = True

    def collect_shape_range_info(self, path: str) -> None:
        warnings.warn(f"{path} will not be written, as only TensorRT could use it", stacklevel=2)
        self._options |= {"shape_range_info_collected": True, "shape_range_info_path": path}

    def to_native_config(self) -> SimpleNamespace:
        return SimpleNamespace(
            model_dir=self._folder,
            prog_file=self._program,
            param_file=self._params,
            use_gpu=self.use_gpu(),
            use_xpu=False,
            device=0,
            fraction_of_gpu_memory=0.0,
            specify_input_name=self._options["specify_input_name"],
            cpu_math_library_num_threads=self.cpu_math_library_num_threads,
        )

    def pass_builder(self) -> PassBuilder:
        return self._pass_builder

    def delete_pass(self, name: str) -> None:
        """Only one of Paddle's passes changes results: see `inference/buffers.py`."""
        if name == "constant_folding_pass":
            self._folds_constants = False

    def summary(self) -> str:
        model = "a model in memory" if self._buffers else self._program or self._folder
        return f"paddle-mlir: {model}, on the {self._device} with {self._threads} threads"

    def __getattr__(self, name: str) -> Callable[..., object]:
        known = name.replace("mkldnn", "onednn")
        if known in SETTERS:
            return lambda *given, **named: self._options.update(SETTERS[known](*given, **named))
        if known in DEFAULTS:
            return lambda: self._options[known]
        if known in REFUSED:
            return lambda *given, **named: _refuse(name)
        raise AttributeError(f"Config has no attribute {name!r}", name=name)

    def _compile(self) -> Model:
        if self._compiled:
            return load_compiled(self._compiled, self._threads)
        if self._buffers:
            text, params = (memoryview(each) for each in self._buffers)
            source = Source.of(File("<program buffer>", text), File("<params buffer>", params))
        elif self._program or self._folder:
            source = Source.read(self._program or self._folder, self._params or None)
        else:
            raise Error("the Config names no model; call set_model")
        model = Model(Artifact.from_source(source, Options(self._device)), self._threads)
        if self._folds_constants and (written := model._weights.written):
            # Only now, as other models start without MLIR.
            from paddle_mlir.formats.reading import parse
            from paddle_mlir.inference.buffers import fold_reads

            if fold_reads(program := parse(source), written):
                return Model(Artifact.from_program(program, Options(self._device)), self._threads)
        return model


def _refuse(name: str) -> NoReturn:
    raise UnsupportedError(f"Config.{name} does not apply to paddle-mlir: {REFUSED[name]}")

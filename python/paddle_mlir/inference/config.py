"""`paddle.inference.Config`: the options that apply, those that are harmless, and the rest."""

import copy
import enum
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from paddle_mlir.artifact import Artifact
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.formats.files.layouts import prefixed_program
from paddle_mlir.formats.files.source import PathLike, Source
from paddle_mlir.formats.files.streams import File
from paddle_mlir.model import Model, check_threads, load_compiled
from paddle_mlir.target.options import Options

# They pick Paddle's passes, libraries, logs and caches. A switch is paired with its getter.
_IGNORED = (
    *("set_optimization_level", "switch_ir_debug", "enable_memory_optim"),
    *("enable_new_executor", "enable_cinn", "set_optim_cache_dir", "use_optimized_model"),
    *("set_mkldnn_cache_capacity", "set_onednn_cache_capacity", "set_mkldnn_op", "set_onednn_op"),
    *("disable_mkldnn_fc_passes", "disable_onednn_fc_passes", "exp_enable_use_cutlass"),
    *("disable_onnxruntime", "exp_disable_mixed_precision_ops", "exp_disable_tensorrt_ops"),
    "exp_sparse_conv_using_buffer",
)
_SWITCHES = {
    "switch_ir_optim": "ir_optim",
    "enable_new_ir": "new_ir_enabled",
    "disable_glog_info": "glog_info_disabled",
    "switch_use_feed_fetch_ops": "use_feed_fetch_ops_enabled",
    "switch_specify_input_names": "specify_input_name",
    "enable_onednn": "onednn_enabled",
    "disable_onednn": "onednn_enabled",
}
_NEVER = (
    *("tensorrt_engine_enabled", "onnxruntime_enabled", "openvino_engine_enabled", "use_xpu"),
    *("onednn_int8_enabled", "shape_range_info_collected", "tuned_tensorrt_dynamic_shape"),
)
_REFUSED = {
    "tensorrt|trt|shape_range": "there is no TensorRT; leave the call out",
    "int8|bfloat16|precision": "models run in the precision that they were saved in",
    "xpu|ipu|custom_device": "the devices are CPUs and NVIDIA's GPUs",
    "onnxruntime|_ort_|openvino": "it uses no other engine; leave the call out",
    "enable_profile": "use pd-run --profile",
    "custom_passes": "it has passes of its own; see paddle_mlir.run_pipeline",
    "save_optim_model": "use Model.save",
    "to_native_config": "there is no other kind of Config",
}


class PrecisionType(enum.IntEnum):
    Float32, Int8, Half, Bfloat16 = range(4)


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
        self._switches = {"ir_optim": True, "new_ir_enabled": True, "onednn_enabled": True}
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
        if precision_mode != PrecisionType.Float32:
            _refuse("enable_use_gpu with another precision than Float32")
        if device_id:
            raise UnsupportedError("choose another GPU than the first with CUDA_VISIBLE_DEVICES")
        self._device = "gpu"

    def disable_gpu(self) -> None:
        self._device = "cpu"

    def use_gpu(self) -> bool:
        return self._device == "gpu"

    def gpu_device_id(self) -> int:
        return 0

    def memory_pool_init_size_mb(self) -> int:
        return 0

    def fraction_of_gpu_memory_for_pool(self) -> float:
        return 0.0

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
        known = name if name in _IGNORED else name.replace("mkldnn", "onednn")
        if known in _SWITCHES:
            return lambda x=True: self._switch(_SWITCHES[known], x and known != "disable_onednn")
        if known in (*_SWITCHES.values(), *_NEVER):
            return lambda: self._switches.get(known, False)
        if known in _IGNORED:
            return lambda *arguments, **named: None
        if _cause(name):
            return lambda *arguments, **named: _refuse(name)
        raise AttributeError(f"Config has no attribute {name!r}", name=name)

    def _switch(self, getter: str, value: object) -> None:
        self._switches = self._switches | {getter: bool(value)}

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


def _cause(name: str) -> str | None:
    return next((why for pattern, why in _REFUSED.items() if re.search(pattern, name)), None)


def _refuse(name: str) -> NoReturn:
    raise UnsupportedError(f"Config.{name} does not apply to paddle-mlir: {_cause(name)}")

"""An engine for PaddleX and PaddleOCR 3.7. After `enable()`, their models run on paddle-mlir."""

import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from paddlex.inference import models
from paddlex.inference.models import bindings, engines
from paddlex.inference.models.runners.inference_runner import InferenceRunner

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.resources import usable_cores
from paddle_mlir.formats.files.source import PathLike, Source, checked_path
from paddle_mlir.formats.files.streams import File
from paddle_mlir.model import Model, compile, load_compiled
from paddle_mlir.target import cpu_named

__all__ = ["enable"]

_NAME, _PADDLES = "paddle_mlir", "paddle_static"

# Paddle's settings that tune its own passes and libraries, and change no result.
_IGNORED = (
    *("delete_pass", "enable_cinn", "enable_new_ir", "mkldnn_cache_capacity", "model_name"),
    *("trt_cfg_setting", "trt_use_dynamic_shapes", "trt_collect_shape_range_info"),
    *("trt_discard_cached_shape_range_info", "trt_dynamic_shapes", "trt_shape_range_info_path"),
    *("trt_dynamic_shape_input_data", "trt_allow_rebuild_at_runtime"),
)
_RUN_MODES = (None, "paddle", "paddle_fp32", "mkldnn")


def enable(default: bool = True, compiled: PathLike | None = None, cpu: str = "host") -> None:
    """Offer `engine="paddle_mlir"`. If `default`, it also replaces Paddle's own engine.

    Each model is loaded from the folder `compiled`, and saved there if it is missing. So with that
    folder a service needs no compiler. `cpu` is as for `compile`.
    """
    cpu_named(cpu)
    _Engine.compiled = None if compiled is None else checked_path(compiled).absolute()
    _Engine.cpu = cpu
    for model, offered in bindings.default_registry._registry.items():
        if _PADDLES in offered:
            bindings.register_predictor_binding_map(offered[_PADDLES].predictor, {_NAME: [model]})
    if default:
        engines.InferenceEngine.all()[_PADDLES] = _Engine
        models._get_inference_engine.cache_clear()
    if importlib.util.find_spec("paddleocr"):
        _adapt_paddleocr()


def _adapt_paddleocr() -> None:
    from paddleocr._common_args import SUPPORTED_INFERENCE_ENGINE_LIST as allowed
    from paddleocr._models import base as single_models
    from paddleocr._pipelines import base as pipelines

    if _NAME not in allowed:
        allowed.append(_NAME)
    single_models.prepare_common_init_args = _paddleocr_arguments
    pipelines.prepare_common_init_args = _paddleocr_arguments


def _paddleocr_arguments(model_name: str | None, given: dict[str, Any]) -> dict[str, Any]:
    """What PaddleOCR passes to PaddleX, changed in two ways.

    PaddleOCR makes a default device look like the user's choice, and that default is a GPU if any
    installed package could use one. And it passes `cpu_threads` only to the engines that it knows.
    """
    from paddleocr._common_args import prepare_common_init_args as prepare

    engine, device = given["engine"], given["device"]
    if engine not in (None, "paddle", _PADDLES, _NAME):
        return prepare(model_name, given)
    arguments = prepare(model_name, given | {"device": device or "cpu", "engine": _PADDLES})
    # With no device, each engine picks its own default.
    arguments |= {"device": device, "engine": engine}
    if given["engine_config"] is not None or engine == _NAME:
        return arguments
    ours = paddles = arguments["engine_config"]
    if engines.InferenceEngine.all()[_PADDLES] is not _Engine:
        paddles = prepare(model_name, given | {"engine": _PADDLES})["engine_config"]
    # Where no engine is named, a pipeline's own file may name one for each model.
    config = paddles if engine == _PADDLES else {_PADDLES: paddles, _NAME: ours}
    return arguments | {"engine_config": config}


class _Runner(InferenceRunner):  # type: ignore[misc]
    def __init__(self, model: Model) -> None:
        self._model = model

    def __call__(self, x: Sequence[Array]) -> list[Array]:
        names = sorted(self._model.inputs)  # The order that PaddleX's predictors use.
        if len(x) != len(names):
            raise Error(f"the model takes {len(names)} inputs, not {len(x)}")
        return self._model.run(dict(zip(names, x, strict=True)))

    def close(self) -> None:
        """A model frees its threads and memory when it is dropped."""


def _build_runner(*, model_dir: Path, engine_config: Mapping[str, Any], **_: object) -> _Runner:
    # PaddleOCR asks for 10 threads, however many cores there are.
    threads = min(engine_config.get("cpu_threads") or usable_cores(), usable_cores())
    device = engine_config.get("device_type") or "cpu"
    if _Engine.compiled is None:
        return _Runner(compile(model_dir, device, threads, _Engine.cpu))
    digest = _digest(model_dir)[:16]
    saved = _Engine.compiled / f"{Path(model_dir).name}-{device}-{_Engine.cpu}-{digest}.pdc"
    if not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        compile(model_dir, device, threads, _Engine.cpu).save(saved)
    return _Runner(load_compiled(saved, threads))


def _digest(folder: PathLike) -> str:
    """It keeps a model whose weights have changed from getting the old ones' answers."""
    source = Source.read(folder)
    digest = hashlib.sha256(source.digest().encode())
    if isinstance(source.params, File):
        digest.update(source.params.data)
    else:
        # Only the compiler can tell which of the files are weights.
        files = filter(Path.is_file, Path(folder).rglob("*"))
        for path in sorted(each for each in files if each.suffix != ".pdc"):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


class _Engine(engines.RunnerEngine):  # type: ignore[misc]
    """Defining it registers it."""

    entities = name = _NAME
    compiled: ClassVar[Path | None] = None
    cpu: ClassVar[str] = "host"

    def prepare_config_dict(
        self, raw: dict[str, Any], *, model_name: str | None = None, device: str | None = None
    ) -> dict[str, Any]:
        self._apply_device(raw, device)
        for key in raw.keys() - {*_IGNORED, "cpu_threads", "device_id", "device_type", "run_mode"}:
            raise UnsupportedError(f"the engine {_NAME} has no setting {key!r}")
        if raw.get("run_mode") not in _RUN_MODES:
            raise UnsupportedError(f"the engine {_NAME} has no run_mode {raw['run_mode']!r}")
        if raw.get("device_id"):
            raise UnsupportedError("choose another GPU than the first with CUDA_VISIBLE_DEVICES")
        return raw

    def get_default_runner_builder(self) -> Callable[..., _Runner]:
        return _build_runner

    def validate_runner(self, runner: object) -> None:
        assert isinstance(runner, _Runner)


def _run_command(name: str = "", *arguments: str) -> Any:
    found = importlib.metadata.entry_points(group="console_scripts", name=name)
    if name not in ("paddleocr", "paddlex") or not found:
        return "usage: python -m paddle_mlir.paddlex {paddleocr,paddlex} [ARGUMENT...]"
    enable()
    sys.argv = [name, *arguments]
    return found[name].load()()


if __name__ == "__main__":
    sys.exit(_run_command(*sys.argv[1:]))

"""The options of Paddle's `Config` that cannot change a result here.

They pick Paddle's passes, libraries, precisions, logs and caches. Code that sets them keeps
working, and reads back what it would in Paddle.
"""

import enum
from collections.abc import Callable
from typing import Any, TypeAlias

Changes: TypeAlias = dict[str, object]


class PrecisionType(enum.IntEnum):
    Float32, Int8, Half, Bfloat16 = range(4)


DEFAULTS: Changes = {
    "fraction_of_gpu_memory_for_pool": 0.0,
    "gpu_device_id": 0,
    "ir_optim": True,
    "memory_pool_init_size_mb": 100,
    "onednn_enabled": True,
    "shape_range_info_path": "",
    "tensorrt_optimization_level": 3,
    "tensorrt_precision_mode": PrecisionType.Float32,
    "use_feed_fetch_ops_enabled": False,
    "xpu_device_id": 0,
    **dict.fromkeys(
        (
            *("glog_info_disabled", "new_ir_enabled", "specify_input_name", "onednn_int8_enabled"),
            *("onnxruntime_enabled", "openvino_engine_enabled", "shape_range_info_collected"),
            *("tensorrt_dla_enabled", "tensorrt_dynamic_shape_enabled", "tensorrt_engine_enabled"),
            *("tensorrt_explicit_quantization_enabled", "tensorrt_inspector_enabled", "use_xpu"),
            *("tensorrt_varseqlen_enabled", "trt_allow_build_at_runtime"),
            "tuned_tensorrt_dynamic_shape",
        ),
        False,
    ),
}
"""What each getter gives at first. Paddle also spells `onednn` as `mkldnn`."""


def _switch(getter: str) -> Callable[..., Changes]:
    return lambda x=True: {getter: bool(x)}


def _sets(**changes: object) -> Callable[..., Changes]:
    return lambda *arguments, **named: changes


def _dynamic_shapes(min_input_shape: Any = None, *others: object, **named: object) -> Changes:
    return {"tensorrt_dynamic_shape_enabled": bool(min_input_shape)}


def _tuned_shapes(shape_range_info_path: str = "", allow_build_at_runtime: bool = True) -> Changes:
    return {
        "shape_range_info_path": shape_range_info_path,
        "trt_allow_build_at_runtime": allow_build_at_runtime,
        "tuned_tensorrt_dynamic_shape": True,
    }


_WITHOUT_A_GETTER = (
    *("set_optimization_level", "switch_ir_debug", "enable_memory_optim", "enable_custom_passes"),
    *("enable_new_executor", "enable_cinn", "switch_use_feed_fetch_ops"),
    *("set_optim_cache_dir", "use_optimized_model", "enable_save_optim_model"),
    *("set_onednn_cache_capacity", "set_onednn_op", "disable_onednn_fc_passes"),
    *("enable_onednn_bfloat16", "set_bfloat16_op"),
    *("exp_enable_mixed_precision_ops", "exp_disable_mixed_precision_ops"),
    *("enable_onnxruntime", "disable_onnxruntime", "enable_ort_optimization"),
    *("exp_enable_use_cutlass", "exp_sparse_conv_using_buffer", "exp_disable_tensorrt_ops"),
    *("exp_disable_tensorrt_dynamic_shape_ops", "exp_disable_tensorrt_subgraph"),
    *("exp_specify_tensorrt_subgraph_precision", "mark_trt_engine_outputs"),
    *("set_ipu_config", "set_ipu_custom_info"),
)

SETTERS: dict[str, Callable[..., Changes]] = {
    "switch_ir_optim": _switch("ir_optim"),
    "switch_specify_input_names": _switch("specify_input_name"),
    "enable_new_ir": _switch("new_ir_enabled"),
    "disable_glog_info": _sets(glog_info_disabled=True),
    "enable_onednn": _sets(onednn_enabled=True),
    "disable_onednn": _sets(onednn_enabled=False),
    "enable_onednn_int8": _sets(onednn_int8_enabled=True),
    "enable_openvino_engine": _sets(openvino_engine_enabled=True),
    "enable_tensorrt_dla": _sets(tensorrt_dla_enabled=True),
    "enable_tensorrt_explicit_quantization": _sets(tensorrt_explicit_quantization_enabled=True),
    "enable_tensorrt_inspector": _sets(tensorrt_inspector_enabled=True),
    "enable_tensorrt_varseqlen": _sets(tensorrt_varseqlen_enabled=True),
    "enable_tuned_tensorrt_dynamic_shape": _tuned_shapes,
    "set_trt_dynamic_shape_info": _dynamic_shapes,
    "set_tensorrt_optimization_level": lambda level: {"tensorrt_optimization_level": level},
    **dict.fromkeys(_WITHOUT_A_GETTER, _sets()),
}
"""What each method changes."""

_OTHER_DEVICES = (
    *("enable_xpu", "set_xpu_config", "set_xpu_device_id", "xpu_config"),
    *("enable_ipu", "load_ipu_config", "enable_custom_device"),
)

REFUSED = {
    "enable_tensorrt_engine": "there is no TensorRT; leave the call out",
    "enable_tensorrt_memory_optim": "there is no TensorRT; leave the call out",
    "enable_low_precision_io": "inputs and outputs keep the dtypes that they were saved with",
    **dict.fromkeys(_OTHER_DEVICES, "the devices are CPUs and NVIDIA's GPUs"),
}
"""With the cause of each. Paddle's build for CPUs cannot use these either."""

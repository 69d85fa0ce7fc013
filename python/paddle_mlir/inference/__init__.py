"""The API of `paddle.inference`, so that code written for it runs once its import is changed."""

from paddle_mlir.inference.config import Config
from paddle_mlir.inference.options import PrecisionType
from paddle_mlir.inference.predictor import (
    DataType,
    PlaceType,
    Predictor,
    PredictorPool,
    Tensor,
    create_predictor,
    get_num_bytes_of_data_type,
    get_trt_compile_version,
    get_trt_runtime_version,
    get_version,
)

__all__ = [
    "Config", "DataType", "PlaceType", "PrecisionType", "Predictor", "PredictorPool", "Tensor",
    "create_predictor", "get_num_bytes_of_data_type", "get_trt_compile_version",
    "get_trt_runtime_version", "get_version",
]  # fmt: skip

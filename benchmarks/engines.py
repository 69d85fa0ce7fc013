"""How each engine of `compare.py` reads a model, and the settings that make it fastest.

All compute in float32. Those that can make use of fixed input shapes are told them.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import paddle_mlir

OURS = "paddle-mlir"


@dataclass(frozen=True)
class Job:
    program: Path
    """An `inference.json` or an `inference.pdmodel`, with its weights beside it."""
    inputs: dict
    threads: int
    conversions: Path
    """The folder that keeps this program in other engines' formats."""

    @property
    def files(self):
        return [str(self.program), str(self.program.with_suffix(".pdiparams"))]

    @property
    def onnx(self):
        given = self.program.with_suffix(".onnx")
        return given if given.exists() else self.conversions / "model.onnx"

    @property
    def mnn(self):
        return self.conversions / "model.mnn"


def convert_to_onnx(job, target):
    import paddle2onnx

    paddle2onnx.export(*job.files, str(target), opset_version=17, optimize_tool=None)


def convert_to_mnn(job, target):
    # The `mnnconvert` command reports each use to a server. The module behind it does not.
    import _tools

    flags = ["-f", "ONNX", "--modelFile", str(job.onnx), "--MNNModel", str(target)]
    _tools.mnnconvert(["mnnconvert", *flags])


def with_paddle_mlir(job):
    model = paddle_mlir.compile(job.program, threads=job.threads)
    return lambda: model.run(job.inputs)


def with_paddle(job, use_onednn=False):
    import paddle

    config = paddle.inference.Config(*job.files)
    config.set_cpu_math_library_num_threads(job.threads)
    if use_onednn:
        config.enable_mkldnn()
    else:
        config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    feeds = {name: predictor.get_input_handle(name) for name in job.inputs}
    fetches = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def run():
        for name, handle in feeds.items():
            handle.copy_from_cpu(job.inputs[name])
        predictor.run()
        return [handle.copy_to_cpu() for handle in fetches]

    return run


def with_onednn(job):
    return with_paddle(job, use_onednn=True)


def with_onnxruntime(job):
    import onnx
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = job.threads
    for declared in onnx.load(job.onnx).graph.input:
        dims, shape = declared.type.tensor_type.shape.dim, job.inputs[declared.name].shape
        for dim, size in zip(dims, shape, strict=True):
            if dim.dim_param:
                settings.add_free_dimension_override_by_name(dim.dim_param, size)
    session = onnxruntime.InferenceSession(job.onnx, settings)
    return lambda: session.run(None, job.inputs)


def with_openvino(job):
    sys.modules["openvino_telemetry"] = None  # This turns its telemetry off.
    import openvino

    core = openvino.Core()
    graph = core.read_model(job.program if job.program.suffix == ".pdmodel" else job.onnx)
    graph.reshape({name: list(array.shape) for name, array in job.inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": job.threads,
    }
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda: request.infer(job.inputs, share_inputs=True, share_outputs=True).to_tuple()


def with_mnn(job):
    import MNN
    import onnx

    # At its normal precision it may compute in 16 bits.
    settings = {"backend": 0, "numThread": job.threads, "precision": "high"}
    module = MNN.nn.load_module_from_file(
        str(job.mnn),
        list(job.inputs),
        [output.name for output in onnx.load(job.onnx).graph.output],
        runtime_manager=MNN.nn.create_runtime_manager((settings,)),
        shape_mutable=False,
    )

    def variable(array):
        """MNN has no 64-bit types."""
        if array.dtype.kind == "f":
            array, dtype = array.astype(np.float32, copy=False), MNN.expr.float
        else:
            array, dtype = array.astype(np.int32), MNN.expr.int
        return MNN.expr.const(array, list(array.shape), MNN.expr.NCHW, dtype)

    def run():
        results = module.forward([variable(array) for array in job.inputs.values()])
        return [np.array(MNN.expr.convert(each, MNN.expr.NCHW).read()) for each in results]

    return run


ENGINES = {
    "Paddle": with_paddle,
    "Paddle, oneDNN": with_onednn,
    "ONNX Runtime": with_onnxruntime,
    "OpenVINO": with_openvino,
    "MNN": with_mnn,
    OURS: with_paddle_mlir,
}

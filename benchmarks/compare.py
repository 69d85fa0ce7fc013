"""Time paddle-mlir beside Paddle, ONNX Runtime and OpenVINO, and print a Markdown table.

    pip install ".[benchmark]"
    python benchmarks/compare.py resnet50:1x3x224x224 bert:1x128

Each argument is a model folder and the shape of each of its inputs, with commas between shapes.
All engines compute in float32, each in a fresh process, and their turns are interleaved. A time is
the lowest of the rounds' medians. An engine that fails, or differs from Paddle, gets no time.
"""

import argparse
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import paddle_mlir

SECONDS_PER_TURN = 1.5
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Job:
    folder: Path
    inputs: dict
    onnx: str
    threads: int

    @property
    def files(self):
        return [str(self.folder / f"inference.{suffix}") for suffix in ("json", "pdiparams")]


def with_paddle_mlir(job):
    model = paddle_mlir.compile(job.folder, threads=job.threads)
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
    feeds = [(predictor.get_input_handle(name), array) for name, array in job.inputs.items()]
    fetches = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def run():
        for handle, array in feeds:
            handle.copy_from_cpu(array)
        predictor.run()
        return [handle.copy_to_cpu() for handle in fetches]

    return run


def with_onednn(job):
    return with_paddle(job, use_onednn=True)


def with_onnxruntime(job):
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(job.onnx, settings)
    return lambda: session.run(None, job.inputs)


def with_openvino(job):
    sys.modules["openvino_telemetry"] = None  # This turns its telemetry off.
    import openvino

    graph = openvino.Core().read_model(job.onnx)
    graph.reshape({name: list(array.shape) for name, array in job.inputs.items()})
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": job.threads}
    model = openvino.compile_model(graph, "CPU", settings)
    return lambda: model(job.inputs).to_tuple()


ENGINES = {
    "Paddle": with_paddle,
    "Paddle, oneDNN": with_onednn,
    "ONNX Runtime": with_onnxruntime,
    "OpenVINO": with_openvino,
    "paddle-mlir": with_paddle_mlir,
}


def convert_to_onnx(job):
    import paddle2onnx

    paddle2onnx.export(*job.files, job.onnx, opset_version=17, optimize_tool=None)


def measure(job, engine):
    run = ENGINES[engine](job)
    outputs = list(run())
    repeats = max(5, int(SECONDS_PER_TURN / timeit.timeit(run, number=1)))
    return outputs, 1e3 * statistics.median(timeit.repeat(run, number=1, repeat=repeats))


def _serve(pipe, function, arguments):
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    try:
        pipe.send(function(*arguments))
    finally:
        os._exit(0)  # Paddle sometimes hangs as it exits.


def in_a_fresh_process(function, *arguments):
    """The function's result, or None if it fails."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, function, arguments))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        return None
    finally:
        process.join()


def agrees(got, want):
    pairs = zip(got, want, strict=True)
    return all(
        a.shape == b.shape and abs(a - b).max() <= TOLERANCE * abs(b).max() for a, b in pairs
    )


def random_inputs(folder, shapes):
    declared, rng = paddle_mlir.compile(folder, threads=1).inputs, np.random.default_rng(0)
    inputs = {}
    for (name, (_, dtype)), text in zip(declared.items(), shapes.split(","), strict=True):
        shape = [int(size) for size in text.split("x")]
        values = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(1, 100, shape)
        inputs[name] = values.astype(dtype)
    return inputs


def compare(job, rounds):
    """The time of each engine that works. Paddle goes first, and its outputs are the reference."""
    in_a_fresh_process(convert_to_onnx, job)
    times, reference = {}, None
    for engine in list(ENGINES) * rounds:
        if (result := in_a_fresh_process(measure, job, engine)) is None:
            if reference is None:
                sys.exit(f"Paddle cannot run {job.folder} on these inputs")
            continue
        reference = reference or result[0]
        if agrees(result[0], reference):
            times[engine] = min(result[1], times.get(engine, math.inf))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="FOLDER:SHAPES")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print(f"| Model | Input | {' | '.join(ENGINES)} | Speed-up |")
    print("| --- | --- |" + " ---: |" * (len(ENGINES) + 1))
    gains = []
    for model in args.models:
        name, _, shapes = model.rpartition(":")
        with tempfile.TemporaryDirectory() as scratch:
            job = Job(
                Path(name), random_inputs(name, shapes), f"{scratch}/model.onnx", args.threads
            )
            times = compare(job, args.rounds)
        cells = [f"{times[engine]:.2f}" if engine in times else "fails" for engine in ENGINES]
        ours = times.pop("paddle-mlir", math.nan)
        gains.append(min(times.values()) / ours)
        print(
            f"| {job.folder.name} | {shapes} | {' | '.join(cells)} | {gains[-1]:.2f} |", flush=True
        )
    print(f"\nGeometric mean of the speed-ups: {math.prod(gains) ** (1 / len(gains)):.2f}")


if __name__ == "__main__":
    main()

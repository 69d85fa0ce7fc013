"""Time paddle-mlir beside Paddle, ONNX Runtime and OpenVINO, and print a Markdown table.

    pip install ".[benchmark]"
    python benchmarks/compare.py resnet50:1x3x224x224 bert:1x128 layout:page.npz

Each argument is a model folder, and then a file of inputs or the shape of each input, with commas
between shapes. All engines compute in float32, each in a fresh process, and their turns are
interleaved. A time is the lowest of the rounds' medians; an engine that is far behind after the
first round sits out the others. One that fails, or differs from Paddle, gets no time.
"""

import argparse
import itertools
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

SECONDS_PER_TURN = 1
FAR_BEHIND = 1.6
TOLERANCE = 1e-3
OURS = "paddle-mlir"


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
    OURS: with_paddle_mlir,
}


def convert_to_onnx(job):
    import paddle2onnx

    paddle2onnx.export(*job.files, job.onnx, opset_version=17, optimize_tool=None)


def measure(job, engine):
    run = ENGINES[engine](job)
    outputs = list(run())
    times = []
    while len(times) < 3 or sum(times) < SECONDS_PER_TURN:
        times.append(timeit.timeit(run, number=1))
    return outputs, 1e3 * statistics.median(times)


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
    if got.shape != want.shape:
        return False
    allowed = TOLERANCE * abs(want).max(initial=0)
    if (abs(got - want) <= allowed).all():
        return True
    # A detector's boxes of nearly equal score may change places, or fall on either side of a cut.
    if want.ndim != 2 or want.shape[1] != 6:
        return False
    return (abs(want[:, None] - got) <= allowed).all(2).any(1).mean() >= 0.97


def read_inputs(folder, shapes):
    if shapes.endswith(".npz"):
        return dict(np.load(shapes))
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
    for turn, engine in itertools.product(range(rounds), ENGINES):
        best_peer = min((times[each] for each in times if each != OURS), default=math.inf)
        is_behind = times.get(engine, math.inf) > FAR_BEHIND * best_peer
        if turn and is_behind and engine != OURS:
            continue
        if (result := in_a_fresh_process(measure, job, engine)) is None:
            if reference is None:
                sys.exit(f"Paddle cannot run {job.folder} on these inputs")
            continue
        reference = reference or result[0]
        if len(result[0]) == len(reference) and all(map(agrees, result[0], reference)):
            times[engine] = min(result[1], times.get(engine, math.inf))
    return times


def draw(gains, path):
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    names = sorted(gains, key=gains.get)
    figure, axes = plt.subplots(figsize=(7.5, 1 + 0.28 * len(names)), layout="constrained")
    colours = ["tab:blue" if gains[name] >= 1 else "tab:red" for name in names]
    axes.bar_label(axes.barh(names, [gains[x] for x in names], color=colours), fmt=" %.2f")
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("Speed-up over the fastest other engine")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="FOLDER:INPUTS")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", metavar="FILE.svg")
    args = parser.parse_args()
    print(f"| Model | Input | {' | '.join(ENGINES)} | Speed-up |")
    print("| --- | --- |" + " ---: |" * (len(ENGINES) + 1))
    gains = {}
    for model in args.models:
        name, _, shapes = model.rpartition(":")
        with tempfile.TemporaryDirectory() as scratch:
            job = Job(Path(name), read_inputs(name, shapes), f"{scratch}/model.onnx", args.threads)
            times = compare(job, args.rounds)
        cells = [f"{times[engine]:.2f}" if engine in times else "fails" for engine in ENGINES]
        if (ours := times.pop(OURS, None)) is None:
            sys.exit(f"{OURS} fails on {name}, or differs from Paddle")
        gain = gains[job.folder.name] = min(times.values()) / ours
        sizes = ", ".join("x".join(map(str, each.shape)) for each in job.inputs.values())
        print(f"| {job.folder.name} | {sizes} | {' | '.join(cells)} | {gain:.2f} |", flush=True)
    print(f"\nGeometric mean of the speed-ups: {math.prod(gains.values()) ** (1 / len(gains)):.2f}")
    if args.chart:
        draw(gains, args.chart)


if __name__ == "__main__":
    main()

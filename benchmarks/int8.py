"""Time int8 beside ONNX Runtime's and OpenVINO's, and print a Markdown table.

    python benchmarks/int8.py resnet50:1x3x224x224 bert:1x128

The arguments are as for `compare.py`. Each side quantises the model itself, and calibrates on the
input that is timed. The other engines run what ONNX Runtime's `quantize_static` gives. An error is
the mean distance from Paddle's first output in float32, over that output's mean size.
"""

import argparse
import statistics
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from compare import in_a_fresh_process, jobs_for, measure, read_inputs
from engines import OURS

import paddle_mlir
from paddle_mlir.target import host_cpu


def quantize_onnx(job, target):
    from onnxruntime import quantization

    has_vnni = host_cpu().has("avx512vnni") or host_cpu().has("avxvnni")
    reader = SimpleNamespace(get_next=partial(next, iter([job.inputs]), None))
    quantization.quant_pre_process(job.onnx, target, skip_symbolic_shape=True)
    quantization.quantize_static(
        target,
        target,
        reader,
        per_channel=True,
        reduce_range=not has_vnni,  # Their sums of full 8-bit products would saturate.
        activation_type=quantization.QuantType.QUInt8,
    )


def compare(job, scratch, rounds):
    """The best time of each engine, and its error."""
    program = paddle_mlir.quantize(paddle_mlir.load(job.program), [job.inputs])
    paddle_mlir.save(program, scratch / "inference.json")
    int8 = replace(job, program=scratch / "inference.json", conversions=scratch)
    in_a_fresh_process(quantize_onnx, job, int8.onnx)
    entrants = {
        "ONNX Runtime": (int8, "ONNX Runtime"),
        "OpenVINO": (int8, "OpenVINO"),
        f"{OURS}, float32": (job, OURS),
        OURS: (int8, OURS),
    }
    (want, *_), _ = in_a_fresh_process(measure, job, "Paddle")
    best = dict.fromkeys(entrants)
    for name in [*entrants] * rounds:
        if result := in_a_fresh_process(measure, *entrants[name]):
            (got, *_), time = result
            figures = time, np.abs(got - want).mean() / np.abs(want).mean()
            best[name] = min(figures, best[name] or figures)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="FOLDER:INPUTS")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--conversions", metavar="FOLDER", help="keep converted models there")
    args = parser.parse_args()
    gains = []
    for model in args.models:
        name, _, shapes = model.rpartition(":")
        inputs = read_inputs(Path(name) / "inference.json", shapes)
        with tempfile.TemporaryDirectory() as scratch:
            job, *_ = jobs_for(Path(name), inputs, args.threads, Path(args.conversions or scratch))
            results = compare(job, Path(scratch), args.rounds)
        if not gains:
            print(f"| Model | {' | '.join(results)} | Speed-up |\n| --- |" + " ---: |" * 5)
        cells = ["{:.2f} ({:.1%})".format(*each) if each else "fails" for each in results.values()]
        ours, _ = results.pop(OURS)
        gains.append(min(each[0] for each in results.values() if each) / ours)
        print(f"| {Path(name).name} | {' | '.join(cells)} | {gains[-1]:.2f} |", flush=True)
    print(f"\nThe geometric mean of the speed-ups is {statistics.geometric_mean(gains):.2f}.")


if __name__ == "__main__":
    main()

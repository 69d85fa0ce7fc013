"""Time paddle-mlir beside Paddle, ONNX Runtime, OpenVINO and MNN, and print Markdown tables.

    pip install ".[benchmark]"
    python benchmarks/compare.py resnet50:1x3x224x224 bert:1x128 layout:page.npz

Each argument is a model folder, and then a file of inputs or the shape of each input, with commas
between shapes. If the model is also published in Paddle 2's format, put that `inference.pdmodel`
and its weights in the subfolder `paddle2`. The other engines then try both programs, and the better
time counts. An `inference.onnx` beside a program is used in place of what Paddle2ONNX would make.

Each engine runs in a fresh process, and their turns are interleaved. A time is the lowest of the
rounds' medians; an engine that is far behind after the first round sits out the others. One that
fails, or differs from Paddle, gets no time. The last column is the arithmetic of our products, as
if each were computed directly, over what the cores' FMA units could do in that time.
"""

import argparse
import hashlib
import math
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from engines import ENGINES, OURS, Job, convert_to_mnn, convert_to_onnx
from peak import peak_flops

import paddle_mlir

SECONDS_PER_TURN = 1
FAR_BEHIND = 1.6
TOLERANCE = 1e-3
PRODUCT = "conv_|contract_|winograd_"


def measure(job, engine):
    run = ENGINES[engine](job)
    outputs = [np.array(output) for output in run()]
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


def read_inputs(program, shapes):
    if shapes.endswith(".npz"):
        return dict(np.load(shapes))
    declared, rng = paddle_mlir.compile(program, threads=1).inputs, np.random.default_rng(0)
    inputs = {}
    for (name, (_, dtype)), text in zip(declared.items(), shapes.split(","), strict=True):
        shape = [int(size) for size in text.split("x")]
        values = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(1, 100, shape)
        inputs[name] = values.astype(dtype)
    return inputs


def convert(job):
    """Make the formats that are missing. A converter may crash, so it writes to a draft."""
    job.conversions.mkdir(parents=True, exist_ok=True)
    for converter, target in [(convert_to_onnx, job.onnx), (convert_to_mnn, job.mnn)]:
        if not target.exists():
            draft = target.with_stem("draft")
            in_a_fresh_process(converter, job, draft)
            if not draft.exists() or not draft.stat().st_size:
                return
            draft.rename(target)


def jobs_for(folder, inputs, threads, conversions):
    """One job for each program in the folder. Conversions are kept by the hash of the files."""
    jobs = []
    for program in (folder / "inference.json", folder / "paddle2" / "inference.pdmodel"):
        if program.exists():
            files = sorted(program.parent.glob("inference.*"))
            name = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
            jobs.append(Job(program, inputs, threads, conversions / name))
            convert(jobs[-1])
    return jobs


def compare(jobs, rounds):
    """The best time of each engine, or else the word "fails" or "differs"."""
    failures, times, references = dict.fromkeys(ENGINES, "fails"), {}, {}
    # Paddle goes first on each program, and its outputs are the reference. We read only JSON.
    entrants = [(engine, number) for number in range(len(jobs)) for engine in ENGINES]
    entrants = [(engine, number) for engine, number in entrants if engine != OURS or number == 0]
    for _ in range(rounds):
        for entrant in entrants:
            engine, number = entrant
            if (result := in_a_fresh_process(measure, jobs[number], engine)) is None:
                if number not in references:
                    sys.exit(f"Paddle cannot run {jobs[number].program} on these inputs")
                continue
            outputs, time = result
            reference = references.setdefault(number, outputs)
            if not outputs:  # MNN fails in this way.
                continue
            if len(outputs) == len(reference) and all(map(agrees, outputs, reference)):
                times[entrant] = min(time, times.get(entrant, math.inf))
            else:
                failures[engine] = "differs"
        limit = FAR_BEHIND * min(time for (engine, _), time in times.items() if engine != OURS)
        entrants = [each for each, time in times.items() if each[0] == OURS or time <= limit]
    best = {}
    for (engine, _), time in times.items():
        best[engine] = min(time, best.get(engine, math.inf))
    return failures | best


def product_flops(job):
    events = paddle_mlir.compile(job.program, threads=1).profile(job.inputs)
    return sum(each.operations for each in events if re.search(PRODUCT, each.name))


def draw(gains, shares, path):
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    names = sorted(gains, key=gains.get)
    figure, axes = plt.subplots(figsize=(7.5, 1 + 0.28 * len(names)), layout="constrained")
    colours = ["tab:blue" if gains[name] >= 1 else "tab:red" for name in names]
    bars = axes.barh(names, [gains[x] for x in names], color=colours)
    axes.bar_label(bars, [f" {gains[x]:.2f} ({shares[x]:.0%})" for x in names])
    axes.margins(x=0.15)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("Speed-up over the fastest other engine (and the share of the FMA peak)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def print_table(rows):
    print(f"| Model | Input | {' | '.join(ENGINES)} | Speed-up | Of the peak |")
    print("| --- | --- |" + " ---: |" * (len(ENGINES) + 2))
    print(*rows, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="FOLDER:INPUTS")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", metavar="FILE.svg")
    parser.add_argument("--conversions", metavar="FOLDER", help="keep converted models there")
    args = parser.parse_args()
    rows, rows_beside_paddle_alone, gains, shares = [], [], {}, {}
    for model in args.models:
        name, _, shapes = model.rpartition(":")
        folder = Path(name)
        inputs = read_inputs(folder / "inference.json", shapes)
        with tempfile.TemporaryDirectory() as scratch:
            jobs = jobs_for(folder, inputs, args.threads, Path(args.conversions or scratch))
            results = compare(jobs, args.rounds)
        times = {engine: time for engine, time in results.items() if isinstance(time, float)}
        cells = [f"{times[each]:.2f}" if each in times else results[each] for each in ENGINES]
        if (ours := times.pop(OURS, None)) is None:
            sys.exit(f"{OURS} {results[OURS]} on {name}")
        gain = min(times.values()) / ours
        share = product_flops(jobs[0]) / (ours / 1e3) / peak_flops(args.threads)
        sizes = ", ".join("x".join(map(str, each.shape)) for each in inputs.values())
        row = f"| {folder.name} | {sizes} | {' | '.join(cells)} | {gain:.2f} | {share:.0%} |"
        print(row, file=sys.stderr)  # The tables come at the end, which may be minutes away.
        if all(engine.startswith("Paddle") for engine in times):
            rows_beside_paddle_alone.append(row)
        else:
            rows.append(row)
            gains[folder.name], shares[folder.name] = gain, share
    if rows:
        print_table(rows)
        mean = statistics.geometric_mean(gains.values())
        print(f"\nThe geometric mean of the speed-ups is {mean:.2f}.\n")
    if rows_beside_paddle_alone:
        print("Of the other engines, only Paddle ran these, so they are not in the mean:\n")
        print_table(rows_beside_paddle_alone)
    if args.chart:
        draw(gains, shares, args.chart)


if __name__ == "__main__":
    main()

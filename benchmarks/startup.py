"""Time a fresh process to its first result, and the first run at each new size.

    python benchmarks/startup.py FOLDER

The model must take one image whose sides may be any multiple of 32.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import engines
import numpy as np

SIDES = range(256, 640, 32)


def runner(engine, job):
    if engine != "ONNX Runtime":
        return engines.ENGINES[engine](job)
    import onnxruntime  # Unlike in `engines.py`, the sizes stay dynamic.

    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(job.onnx, settings)
    return lambda: session.run(None, job.inputs)


def job_for(folder, name):
    image = np.zeros((1, 3, 640, 640), np.float32)
    return engines.Job(folder / "inference.json", {name: image}, 2, folder)


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def measure_here(engine, folder, name, launched):
    job = job_for(Path(folder), name)
    run = runner(engine, job)
    run()
    first, ratios = time.time() - float(launched), []
    sizes = [(height, width) for height in SIDES for width in SIDES]
    for height, width in np.random.default_rng(0).permutation(sizes)[:60]:
        job.inputs[name] = np.zeros((1, 3, height, width), np.float32)
        ratios.append(seconds(run) / seconds(run))
    # Unlike getrusage's, this peak is not inherited from the parent.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(json.dumps([f"{first:.2f} s", f"{statistics.median(ratios):.2f}", f"{peak:.0f} MB"]))
    sys.stdout.flush()
    os._exit(0)  # Paddle can hang as it exits.


def measure(engine, folder, name, cache):
    command = [sys.executable, __file__, engine, folder, name, str(time.time())]
    environment = os.environ | {"PADDLE_MLIR_CACHE": str(cache)}
    printed = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)
    return json.loads(printed.splitlines()[-1])


def main(model):
    (name,) = engines.paddle_mlir.compile(model, "reference").inputs
    with tempfile.TemporaryDirectory() as scratch:
        first, copy = (shutil.copytree(model, Path(scratch, each)) for each in ("first", "copy"))
        job, cache = job_for(first, name), Path(scratch, "cache")
        engines.convert_to_onnx(job, job.onnx)
        columns = {
            "Paddle": measure("Paddle", first, name, cache),
            "ONNX Runtime": measure("ONNX Runtime", first, name, cache),
            "paddle-mlir, empty cache": measure(engines.OURS, first, name, cache),
            "paddle-mlir, cached": measure(engines.OURS, copy, name, cache),
        }
    print(f"| | {' | '.join(columns)} |")
    titles = ("Time to the first result", "A new size, over one seen before", "Peak memory")
    for title, *cells in zip(titles, *columns.values(), strict=True):
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        measure_here(*sys.argv[1:])

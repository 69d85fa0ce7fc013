"""Time a training step of an embedding table with a sparse gradient, beside Paddle's executor.

Both run the same program, each in a process of its own, on two threads. Each step has new ids.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import paddle_mlir
from paddle_mlir import pd_op

BATCH, IDS_PER_SAMPLE, WIDTH, THREADS = 256, 16, 32, 2
SMALL, LARGE = 100_000, 10_000_000
STEPS = 500


def training_step(rows: int, optimizer: str) -> paddle_mlir.Program:
    """Fit the sum of each sample's embeddings to a target, by least squares."""
    weights = {"table": np.full((rows, WIDTH), 0.01, np.float32)}
    if optimizer == "adam":
        weights |= {name: np.zeros((rows, WIDTH), np.float32) for name in ("mean", "square")}
        weights |= {"power1": np.float32([0.9]), "power2": np.float32([0.999])}
    with paddle_mlir.build() as program:
        table, *state = (pd_op.get_parameter(name, x.dtype, x.shape) for name, x in weights.items())
        ids = pd_op.data("ids", [BATCH, IDS_PER_SAMPLE], "int64")
        pooled = pd_op.sum(pd_op.embedding(ids, table), [1], keepdim=True)
        error = pd_op.subtract(pooled, pd_op.data("target", [BATCH, 1, WIDTH]))
        loss = pd_op.mean(pd_op.square(error))
        slope = pd_op.expand(pd_op.scale(error, 2 / BATCH), [BATCH, IDS_PER_SAMPLE, WIDTH])
        grad = pd_op.embedding_grad(ids, table, slope, sparse=True)
        rate = pd_op.full([1], 0.01, "float32")
        if optimizer == "adam":
            mean, square, *powers = state
            pd_op.adam_(
                table,
                grad,
                rate,
                mean,
                square,
                beta1_pow=powers[0],
                beta2_pow=powers[1],
                lazy_mode=True,
            )
        else:
            pd_op.sgd_(table, rate, grad)
        pd_op.fetch(loss)
    program.parameters.update(weights)
    return program


def in_paddle(program: paddle_mlir.Program) -> Callable[[dict], list]:
    import paddle

    paddle.enable_static()
    paddle.base.core.set_num_threads(THREADS)
    loaded, place = paddle.static.Program(), paddle.CPUPlace()
    for name, array in program.parameters.items():
        paddle.static.global_scope().var(name).get_tensor().set(array, place)
    program.parameters.clear()
    with tempfile.TemporaryDirectory() as folder:
        paddle_mlir.save(program, file := Path(folder, "step.json"))
        paddle.core.deserialize_pir_program(str(file), loaded)
    fetch = loaded.global_block().ops[-1]
    loss, executor = fetch.operand_source(0), paddle.static.Executor(place)
    loaded.global_block().remove_op(fetch)
    return lambda feed: executor.run(loaded, feed, [loss])


def measure(engine: str, optimizer: str, rows: int) -> dict[str, float]:
    program, rng = training_step(rows, optimizer), np.random.default_rng(0)
    step = (
        in_paddle(program)
        if engine == "paddle"
        else paddle_mlir.compile(program, threads=THREADS).run
    )
    target = rng.standard_normal((BATCH, 1, WIDTH), np.float32)
    feeds = [
        {"ids": x, "target": target}
        for x in rng.integers(rows, size=(STEPS, BATCH, IDS_PER_SAMPLE))
    ]
    step(feeds[0])
    times, cpu = [], time.process_time()
    for feed in feeds:
        start = time.perf_counter()
        (loss,) = step(feed)
        times.append(time.perf_counter() - start)
    cpu = (time.process_time() - cpu) / STEPS
    return {"ms": 1e3 * float(np.median(times)), "cpu_ms": 1e3 * cpu, "loss": float(loss)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--here", nargs=3, help=argparse.SUPPRESS)
    if here := parser.parse_args().here:
        print(json.dumps(measure(here[0], here[1], int(here[2]))), flush=True)
        os._exit(0)  # Paddle sometimes hangs as the interpreter exits.

    def apart(*words: object) -> dict[str, float]:
        command = [sys.executable, "-W", "ignore", __file__, "--here", *map(str, words)]
        # The cache would hash gigabytes of weights.
        environment = os.environ | {"PADDLE_MLIR_CACHE": "off"}
        return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])

    print("| Optimiser | Rows | Paddle, ms | paddle-mlir, ms | Speed-up | CPU time of each, ms |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    growth = []
    for optimizer in ("sgd", "adam"):
        times = []
        for rows in (SMALL, LARGE):
            theirs, ours = (apart(engine, optimizer, rows) for engine in ("paddle", "paddle-mlir"))
            np.testing.assert_allclose(ours["loss"], theirs["loss"], rtol=1e-4)
            times.append(ours["ms"])
            print(
                f"| {optimizer} | {rows:,} | {theirs['ms']:.3f} | {ours['ms']:.3f} | "
                f"{theirs['ms'] / ours['ms']:.1f}x | "
                f"{theirs['cpu_ms']:.3f}, {ours['cpu_ms']:.3f} |",
                flush=True,
            )
        growth.append(f"{times[1] / times[0]:.2f}x with {optimizer}")
    print(f"\nA step on {LARGE:,} rows costs {' and '.join(growth)} of one on {SMALL:,}.")


if __name__ == "__main__":
    main()

"""Time a training step beside Paddle's CPU executor, and print a Markdown table.

    pip install ".[benchmark]"
    python benchmarks/training.py

Paddle exports each step, with its optimiser. Both engines run it from the same weights, each in a
fresh process, and their first losses must agree. A time is the lowest of the rounds' medians.
"""

import argparse
import os
import statistics
import sys
import tempfile
import timeit

import numpy as np
from compare import agrees, in_a_fresh_process

import paddle_mlir

SECONDS_PER_TURN = 1.0
CHECKED_STEPS = 3
BATCH, CLASSES, WORDS = 32, 10, 1000


def cnn(paddle, image):
    nn, layers = paddle.nn, []
    for inputs, outputs in ((3, 32), (32, 64), (64, 128)):
        conv = nn.Conv2D(inputs, outputs, 3, padding=1, bias_attr=False)
        layers += [conv, nn.BatchNorm2D(outputs), nn.ReLU(), nn.MaxPool2D(2)]
    scores = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 4 * 4, CLASSES))(image)
    return scores, paddle.optimizer.Momentum(0.001)


def transformer(paddle, ids):
    nn = paddle.nn
    x = nn.Embedding(WORDS, 128)(ids)
    for _ in range(2):
        x = nn.TransformerEncoderLayer(128, 4, 512, dropout=0, activation="gelu")(x)
    return nn.Linear(128, CLASSES)(x.mean(1)), paddle.optimizer.Adam(1e-4)


RNG = np.random.default_rng(0)
LABEL = RNG.integers(0, CLASSES, (BATCH, 1))
MODELS = {
    cnn: {"x": RNG.standard_normal((BATCH, 3, 32, 32), np.float32), "label": LABEL},
    transformer: {"x": RNG.integers(0, WORDS, (BATCH, 32)), "label": LABEL},
}


def with_paddle(network, folder, threads):
    """It also saves the step."""
    import paddle

    paddle.enable_static()
    paddle.seed(0)
    paddle.base.core.set_num_threads(threads)
    feed, main = MODELS[network], paddle.static.default_main_program()
    x, label = (paddle.static.data(name, each.shape, each.dtype) for name, each in feed.items())
    scores, optimizer = network(paddle, x)
    optimizer.minimize(loss := paddle.nn.functional.cross_entropy(scores, label))
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    saved = main.clone(mapping := paddle.pir.IrMapping())
    with paddle.static.program_guard(saved):
        paddle._pir_ops.fetch(mapping.look_up(loss), "loss", 0)
    paddle.core.serialize_pir_program(saved, f"{folder}/inference.json")
    paddle.static.pir_io.save_vars_pir(folder, saved, filename="inference.pdiparams")
    return lambda: executor.run(main, feed, [loss])[0]


def with_paddle_mlir(network, folder, threads):
    model = paddle_mlir.compile(folder, threads=threads)
    return lambda: model.run(MODELS[network])[0]


def measure(engine, *job):
    step = engine(*job)
    losses = np.array([step() for _ in range(CHECKED_STEPS)])
    repeats = max(5, int(SECONDS_PER_TURN / timeit.timeit(step, number=1)))
    return losses, 1e3 * statistics.median(timeit.repeat(step, number=1, repeat=repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    print("| Model | Paddle | paddle-mlir | Speed-up |\n| --- | ---: | ---: | ---: |")
    for network in MODELS:
        times = {with_paddle: [], with_paddle_mlir: []}
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(args.rounds):
                turns = [
                    in_a_fresh_process(measure, x, network, folder, args.threads) for x in times
                ]
                if None in turns or not agrees(turns[1][0], turns[0][0]):
                    sys.exit(f"{network.__name__}: an engine failed, or the losses differ: {turns}")
                for each, (_, time) in zip(times.values(), turns, strict=True):
                    each.append(time)
        theirs, ours = map(min, times.values())
        print(
            f"| {network.__name__} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()

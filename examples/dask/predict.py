"""Read digits in batches on a Dask cluster: `python predict.py [SCHEDULER_ADDRESS]`.

Without an address, it starts two workers on this machine.
"""

import sys
from pathlib import Path

import numpy as np
from distributed import Client

import paddle_mlir

DIGITS = Path(__file__).parents[1] / "digits"
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 2}


def predict(images, model):
    (scores,) = model.run({"image": images})
    return scores.argmax(1)


def main(address=None):
    images = np.load(DIGITS / "inputs.npz")["image"]
    # Dask already runs a task on each core. If the workers' CPUs differ, add cpu="avx2".
    model = paddle_mlir.compile(DIGITS, threads=1)
    with Client(address) if address else Client(**LOCAL) as client:
        # A model pickles with its weights and machine code, so the workers compile nothing.
        shared = client.scatter(model, broadcast=True)
        batches = client.map(predict, np.array_split(images, 4), model=shared)
        print(*np.concatenate(client.gather(batches)))


if __name__ == "__main__":
    main(*sys.argv[1:])

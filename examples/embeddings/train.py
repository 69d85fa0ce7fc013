"""Learn to predict ratings from embeddings of users and films, with sparse gradients.

Under `mpiexec -n 2`, each rank takes half of every batch, and all end with the same weights.
"""

import argparse

import numpy as np

import paddle_mlir
from paddle_mlir import distributed, pd_op, training

ROWS = {"users": 2000, "films": 500}
WIDTH, TASTES, BATCH = 8, 3, 1024


def training_step():
    rng = np.random.default_rng(0)
    with paddle_mlir.build() as program:
        embeddings = []
        for name, rows in ROWS.items():
            program.parameters[name] = 0.1 * rng.standard_normal((rows, WIDTH), np.float32)
            table = pd_op.get_parameter(name, "float32", [rows, WIDTH])
            ids = pd_op.data(f"{name}_ids", [-1], "int64")
            embeddings.append(pd_op.embedding(ids, table, sparse=True))
        guesses = pd_op.sum(pd_op.multiply(*embeddings), [1])
        errors = pd_op.subtract(guesses, pd_op.data("ratings", [-1]))
        # Each rank has its part of the batch's mean, so the ranks' losses and gradients add up.
        loss = pd_op.scale(pd_op.sum(pd_op.square(errors)), 1 / BATCH)
        grads = {name: pd_op.all_reduce(x) for name, x in training.weight_gradients(loss).items()}
        training.Adam(0.03, lazy_mode=True).apply(program, grads)
        pd_op.fetch(pd_op.all_reduce(loss))
    return program


def batches(count):
    """Made-up ratings, which follow a few hidden tastes."""
    rng = np.random.default_rng(1)
    tastes = [rng.standard_normal((rows, TASTES), np.float32) for rows in ROWS.values()]
    for _ in range(count):
        users, films = (rng.integers(rows, size=BATCH) for rows in ROWS.values())
        ratings = (tastes[0][users] * tastes[1][films]).sum(1)
        yield {"users_ids": users, "films_ids": films, "ratings": ratings}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--save", metavar="OUT.npz", help="write the trained weights")
    args = parser.parse_args()

    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    model = paddle_mlir.compile(training_step(), threads=1)
    for step, batch in enumerate(batches(args.steps), 1):
        (loss,) = model.run({name: x[rank::ranks] for name, x in batch.items()})
        if rank == 0 and (step % 25 == 0 or step in (1, args.steps)):
            bar = "#" * round(10 * float(loss))
            print(f"step {step:4}/{args.steps}  loss {loss:.4f}  {bar}".rstrip(), flush=True)
    if rank == 0 and args.save:
        np.savez(args.save, **model.parameters())


if __name__ == "__main__":
    main()

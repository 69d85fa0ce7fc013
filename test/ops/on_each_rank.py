"""What each rank of `test_collectives.py` runs. NumPy is the oracle."""

import importlib

import ml_dtypes
import numpy as np
from numpy.testing import assert_array_equal, assert_raises_regex

import paddle_mlir
from paddle_mlir import Error, pd_op

RANK, SIZE = paddle_mlir.distributed.get_rank(), paddle_mlir.distributed.get_world_size()
NEXT, PREVIOUS = (RANK + 1) % SIZE, (RANK - 1) % SIZE
EVERY_X = np.float32(np.random.default_rng(0).integers(-4, 5, (SIZE, 5, 3)))


def compiled(function, passes=None):
    with paddle_mlir.build() as program:
        program.parameters["w"] = np.zeros((4, 3), np.float32)
        weight = pd_op.get_parameter("w", "float32", [4, 3])
        for each in function(pd_op.data("x", [-1, 3]), weight):
            pd_op.fetch(each)
    if passes:
        paddle_mlir.run_pipeline(program, passes)
    model = paddle_mlir.compile(program, threads=1)
    return model, lambda x=EVERY_X[RANK]: model.run({"x": x})


def assert_same(got, want):
    for ours, theirs in zip(got, want, strict=True):
        assert_array_equal(ours, theirs, strict=True)


def either_form(x, _):
    return [pd_op.c_allreduce_sum(x, 0, True, False), pd_op.c_concat(x, RANK, SIZE, 0, True, True)]


def reductions(x, _):
    flags, halves = pd_op.cast(x, "bool"), pd_op.cast(x, "bfloat16")
    pairs = [(x, 0), (x, 1), (x, 2), (x, 3), (x, 4), (flags, 5), (flags, 6), (halves, 0)]
    return [*(pd_op.all_reduce(each, 0, kind) for each, kind in pairs), pd_op.broadcast(x, 0, 1)]


def ring(x, _):
    pd_op.send_v2(x, peer=NEXT)
    pd_op.all_reduce(pd_op.full([1], 0, "float32"))  # The tensor waits, unread, across this.
    return [pd_op.recv_v2([-1, 3], "float32", PREVIOUS)]


def sparse_step(x, weight):
    ids = pd_op.reshape(pd_op.cast(x, "int64"), [-1])
    grad = pd_op.embedding_grad(ids, weight, pd_op.exp(pd_op.embedding(ids, weight)), sparse=True)
    pd_op.sgd_(weight, pd_op.full([1], -1, "float32"), pd_op.all_reduce(grad))
    return []


for passes in (None, "pd-op-to-kernel{legacy-ops=c_concat,c_allreduce_sum}"):
    assert_same(compiled(either_form, passes)[1](), [EVERY_X.sum(0), np.hstack(EVERY_X)])

_, reduce = compiled(reductions)
want = [each(EVERY_X, 0) for each in (np.sum, np.max, np.min, np.prod, np.mean, np.any, np.all)]
want += [want[0].astype(ml_dtypes.bfloat16), EVERY_X[1]]
assert_same(reduce(), want)

_, pass_on = compiled(ring)
for rows in (0, 1_000_000):
    got = pass_on(np.full((rows + RANK, 3), RANK, np.float32))
    assert_same(got, [np.full((rows + PREVIOUS, 3), PREVIOUS, np.float32)])

# The caller's own messages and ours never meet, although its recv() takes any tag.
everyone = importlib.import_module("mpi4py.MPI").COMM_WORLD
greeting = everyone.irecv()
assert_same(pass_on(), [EVERY_X[PREVIOUS]])
everyone.send(f"from {RANK}", NEXT, tag=32767)
assert_same(reduce(), want)
assert greeting.wait() == f"from {PREVIOUS}"

# Ranks that disagree all fail, and so do all if one does. Then they can go on.
with assert_raises_regex(Error, r"all_reduce \(sum\) of float32\[\d, 3\], but rank"):
    reduce(EVERY_X[RANK, : RANK + 1])
with assert_raises_regex(Error, "has the dtype float64"):
    pass_on(np.zeros((100_000, 3), np.float32 if RANK else np.float64))
assert_same(pass_on(), [EVERY_X[PREVIOUS]])

model, step = compiled(sparse_step)
with assert_raises_regex(Error, "index 9 is out of range"):
    step(np.float32([[0, 1, 9 if RANK == 1 else 2]]))
assert not model.parameters()["w"].any()
step(np.float32([[0, 3, 3]] * RANK).reshape(-1, 3))
assert_array_equal(model.parameters()["w"][:, 0], np.array([1, 0, 0, 2]) * sum(range(SIZE)))

if RANK:
    with assert_raises_regex(Error, "rank 0 has ended"):
        reduce()
print("passed", flush=True)

import numpy as np
import pytest
from paddle import _C_ops as ops

import paddle_mlir
from oracle import compiled, f32, given, sampled_table, table, typed
from paddle_mlir import pd_op

BATCH, STEPS = (3, 1, 5), (6, 4, 9)


def ids(*shape, low=0, high=4, dtype="int64"):
    return typed(dtype, *shape, low=low, high=high)


def viterbi(*inputs):
    return [each for ends in (True, False) for each in ops.viterbi_decode(*inputs, ends)]


test_op = table(
    viterbi_decode=(
        lambda *inputs: ops.viterbi_decode(*inputs, True),
        f32(BATCH, STEPS, 5),
        f32(5, 5),
        ids(BATCH, low=1, high=5),
    ),
    crf_decoding=(
        lambda x, weights, lengths: ops.crf_decoding(x, weights, None, lengths),
        f32(BATCH, STEPS, 5),
        f32(7, 5),
        ids(BATCH, high=5),
    ),
    ctc_align=(lambda *x: ops.ctc_align(*x, 0, True, 9), ids(BATCH, STEPS), ids(BATCH, 1, high=5)),
    gather_tree=(ops.gather_tree, ids(STEPS, BATCH, 4, high=99), ids(STEPS, BATCH, 4)),
    edit_distance=(
        lambda *inputs: ops.edit_distance(*inputs, True),
        ids(BATCH, STEPS),
        ids(BATCH, 5),
        ids(BATCH, high=5),
        ids(BATCH, low=1, high=6),
    ),
)

test_variant = sampled_table(
    viterbi_decode_of_each_length=(
        viterbi,
        typed("float64", 4, 5, 19),
        typed("float64", 19, 19),
        given([5, 0, 1, 2], "int64"),
    ),
    viterbi_decode_of_one_step=(viterbi, f32(2, 1, 3), f32(3, 3), given([1, 1], "int64")),
    viterbi_decode_takes_the_first_of_a_tie=(
        lambda x, y, lengths: viterbi(x.floor(), y.floor(), lengths),
        f32(9, 7, (4, 3)),
        f32((4, 3), (4, 3)),
        ids(9, low=1, high=8),
    ),
    crf_decoding_with_labels=(
        ops.crf_decoding,
        f32(4, 9, 20),
        f32(22, 20),
        ids(4, 9, high=20),
        given([9, 0, 1, 5], "int64"),
    ),
    ctc_align_without_merging=(
        lambda *x: ops.ctc_align(*x, 2, False, 0),
        ids(3, 20, dtype="int32"),
        given([[20], [0], [7]], "int32"),
    ),
    gather_tree_of_int32=(
        ops.gather_tree,
        ids((1, 3), 2, (3, 17), dtype="int32"),
        ids((1, 3), 2, (3, 17), high=3, dtype="int32"),
    ),
    edit_distance_of_empty_sequences=(
        lambda *inputs: ops.edit_distance(*inputs, False),
        ids(4, 20),
        ids(4, 30),
        given([0, 0, 20, 20], "int64"),
        given([0, 30, 0, 30], "int64"),
    ),
)


def test_sequences_that_are_all_empty_have_empty_paths():
    model = compiled(lambda *x: ops.viterbi_decode(*x, False), f32(1, 2, 3), f32(3, 3), ids(1))
    potentials = np.arange(6, dtype="float32").reshape(1, 2, 3)
    scores, path = model.run({"x0": potentials, "x1": np.eye(3, dtype="f"), "x2": np.array([0])})
    assert (scores.tolist(), path.shape) == ([2], (1, 0))


def test_a_length_past_the_padding_is_an_error():
    model = compiled(viterbi, f32(1, 2, 3), f32(3, 3), ids(1))
    feed = {"x0": np.ones((1, 2, 3), "float32"), "x1": np.ones((3, 3), "float32")}
    with pytest.raises(paddle_mlir.Error, match="longer than the padded sequence"):
        model.run(feed | {"x2": np.array([3])})


def test_sequences_with_a_lod_are_refused():
    with paddle_mlir.build(), pytest.raises(paddle_mlir.UnsupportedError, match="LoD"):
        pd_op.ctc_align(pd_op.data("x", [-1, 1], "int64"))

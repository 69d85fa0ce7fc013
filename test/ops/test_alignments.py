import paddle
from paddle import _C_ops as ops

import paddle_mlir
from oracle import export, f32, given, sampled_table, table, typed
from paddle_mlir import passes

BATCH = (3, 1)


def ids(*shape, low=1, high=4, dtype="int32"):
    return typed(dtype, *shape, low=low, high=high)


def with_gradient(function, *options):
    def run(x, *others):
        x.stop_gradient = False
        loss = function(x, *others, *options)
        return [loss, *paddle.static.gradients([(loss * loss).sum()], [x])]

    return run


test_op = table(
    warpctc=(
        lambda *inputs: ops.warpctc(*inputs, 0, False),
        f32((9, 7), BATCH, 5),
        ids(BATCH, (3, 4)),
        ids(BATCH, low=5, high=8, dtype="int64"),
        ids(BATCH, dtype="int64"),
    ),
    warprnnt=(
        lambda *inputs: ops.warprnnt(*inputs, 0, 0.0),
        f32(BATCH, (5, 3), (4, 5), 6),
        ids(BATCH, (3, 4)),
        ids(BATCH),
        ids(BATCH, low=0),
    ),
)

test_variant = sampled_table(
    ctc_without_labels_or_without_an_alignment=(
        with_gradient(ops.warpctc, 3, True),
        typed("float64", 6, 4, 4),
        given([[0, 0, 1], [1, 1, 1], [2, 9, 9], [9, 9, 9]], "int32"),
        given([6, 4, 1, 3], "int64"),
        given([3, 3, 1, 0], "int64"),
    ),
    ctc_of_large_logits=(
        lambda *inputs: ops.warpctc(*inputs, 0, False),
        typed("float64", 40, 2, 9, low=-50, high=50),
        ids(2, 12, high=9),
        given([40, 31], "int64"),
        given([12, 5], "int64"),
    ),
    transducer_with_fast_emit=(
        with_gradient(ops.warprnnt, 4, 0.25),
        typed("float64", 3, 6, 4, 5),
        ids(3, 3, low=0),
        given([6, 1, 4], "int32"),
        given([3, 2, 0], "int32"),
    ),
)


def test_a_loss_alone_needs_only_the_forward_sweep(tmp_path):
    inputs = f32(9, 2, 5), ids(2, 3), ids(2, dtype="int64"), ids(2, dtype="int64")
    export(lambda *each: ops.warpctc(*each, 0, False), inputs, tmp_path)
    program = paddle_mlir.load(tmp_path)
    passes.OpToKernel().apply(program)
    passes.Decompose().apply(program)
    assert sum(op.name == "scf.while" for op in program.walk()) == 1

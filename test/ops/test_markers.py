import numpy as np
import paddle
import pytest

import paddle_mlir
from oracle import check, check_built, compiled, f32, given
from paddle_mlir import pd_op
from samples import built

X = f32((3, 1), 4)


def checked(level):
    return lambda x: paddle._C_ops.check_numerics(x, "op", "x", level, -1, "")


def test_markers_change_nothing():
    def marked(x):
        return [
            pd_op.print(x, 0, "", 0),
            pd_op.shadow_feed(x, 0),
            *pd_op.shadow_feed_tensors([x, x], 0),
            pd_op.memcpy_d2h(x, 0),
            pd_op.npu_identity(x, -1),
            pd_op.nop_(pd_op.exp(x)),
            pd_op.disable_check_model_nan_inf(pd_op.enable_check_model_nan_inf(x, 0)),
            pd_op.disable_check_model_nan_inf_grad(pd_op.enable_check_model_nan_inf_grad(x), 0),
            pd_op.straight_through_estimator_grad(x),
            pd_op.lod_reset_grad(x, pd_op.sin(x)),
            pd_op.accuracy_check(x, pd_op.scale(x, 1.01), "scale", rtol=0.02),
        ]

    check_built(marked, X)


def test_depend():
    """Paddle runs it only in Paddle 2 programs, where the result is the operand's variable."""
    x = np.float32([1, 2])
    model = paddle_mlir.compile(built(lambda x: pd_op.depend(x, [pd_op.exp(x)]), [x]))
    np.testing.assert_array_equal(*model.run({"x0": x}), x)


def test_check_numerics_counts():
    check(lambda x, y: [*checked(0)(x), *checked(1)(y)], X, given([1, 0, np.nan, np.inf, -2]))


def test_check_numerics_stops_a_run():
    with pytest.raises(paddle_mlir.Error, match="holds NaN or an infinity"):
        compiled(checked(0), f32(2)).run({"x0": np.float32([1, np.nan])})


def test_accuracy_check_stops_a_run():
    x = np.float32([1, 2])
    program = built(lambda x: pd_op.accuracy_check(x, pd_op.abs(x), "abs"), [x])
    with pytest.raises(paddle_mlir.Error, match="the accuracy check of abs failed"):
        paddle_mlir.compile(program, "reference").run({"x0": -x})


def test_lod_reset():
    def reset(x, y):
        results = pd_op.lod_reset(x, y, [0, 3]), pd_op.lod_reset_(pd_op.exp(x), y, [0, 3])
        # Paddle makes no array of a tensor with a LoD, and a stack has none.
        return [pd_op.stack([pd_op.sin(x), *results], 0)]

    check_built(reset, f32(3, 2), given([0, 1, 3], "int32"))

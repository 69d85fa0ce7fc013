from functools import partial

import numpy as np
import paddle
import pytest
from paddle.optimizer import SGD, Adam, AdamW, Momentum

import paddle_mlir
from oracle import f32, weight
from paddle_mlir import pd_op
from training import check_steps

OPTIMIZERS = {
    "sgd": partial(SGD, 0.1),
    "momentum": partial(Momentum, 0.1, 0.8),
    "nesterov": partial(Momentum, 0.1, use_nesterov=True, weight_decay=0.25, rescale_grad=0.5),
    "adam": partial(Adam, 0.1, 0.8, 0.9, 1e-2),
    "amsgrad": partial(Adam, 0.1, 0.8, 0.5, amsgrad=True),
    "adamw": partial(AdamW, 0.1, weight_decay=0.25),
}


@pytest.mark.parametrize("optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_five_steps_match_paddle(optimizer):
    check_steps(lambda x: paddle.matmul(x, weight(19)), optimizer, f32(19))


def test_a_weight_changes_in_a_loop_and_not_in_a_run_that_fails():
    with paddle_mlir.build() as program:
        w, count = pd_op.get_parameter("w", "float32", [3]), pd_op.data("count", [1], "int64")
        grad, rate = pd_op.data("grad", [3]), pd_op.full([1], 0.5, "float32")
        zero = pd_op.full([1], 0, "int64")

        def turn(left):
            pd_op.sgd_(w, rate, grad)
            return pd_op.greater_than(left := pd_op.scale(left, 1, bias=-1), zero), left

        pd_op.while_(pd_op.greater_than(count, zero), [count], turn)
        pd_op.fetch(pd_op.gather(w, count, 0))
    program.parameters["w"] = np.ones(3, np.float32)
    model, grad = paddle_mlir.compile(program), np.float32([0, 1, 2])
    assert model.run({"grad": grad, "count": [2]})[0].tolist() == [-1]
    with pytest.raises(paddle_mlir.Error, match="index 3 is out of range"):
        model.run({"grad": grad, "count": [3]})
    assert model.parameters()["w"].tolist() == [1, 0, -1]
    assert program.parameters["w"].tolist() == [1, 1, 1]

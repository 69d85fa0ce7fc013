from functools import partial

import numpy as np
import paddle
import pytest
from paddle.optimizer import SGD, Adam, AdamW, Momentum

import paddle_mlir
from oracle import check_built, f32, given, weight
from paddle_mlir import pd_op
from training import check_steps

OPTIMIZERS = {
    "sgd": partial(SGD, 0.1),
    "momentum": partial(Momentum, 0.1, 0.8),
    "nesterov": partial(Momentum, 0.1, use_nesterov=True, weight_decay=0.25, rescale_grad=0.5),
    "adam": partial(Adam, 0.1, 0.8, 0.9, 1e-2),
    "amsgrad": partial(Adam, 0.1, 0.8, 0.5, amsgrad=True),
    "adamw": partial(AdamW, 0.1, weight_decay=0.25),
    "adagrad": partial(paddle.optimizer.Adagrad, 0.1, initial_accumulator_value=0.5),
    "adadelta": partial(paddle.optimizer.Adadelta, 0.5, 1e-2, 0.8),
    "adamax": partial(paddle.optimizer.Adamax, 0.1, 0.8, 0.5),
    "rmsprop": partial(paddle.optimizer.RMSProp, 0.1, 0.8, momentum=0.5),
    "centered_rmsprop": partial(paddle.optimizer.RMSProp, 0.1, 0.8, centered=True),
    "lamb": partial(paddle.optimizer.Lamb, 0.1, 0.25, 0.8, 0.9),
    "nadam": partial(paddle.optimizer.NAdam, 0.1, 0.8, 0.9, momentum_decay=0.5),
    "radam": partial(paddle.optimizer.RAdam, 0.1, 0.8, 0.9),
}


@pytest.mark.parametrize("optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_five_steps_match_paddle(optimizer):
    check_steps(lambda x: paddle.matmul(x, weight(19)), optimizer, f32(19))


def test_single_steps_of_asgd_rprop_and_rectified_radam():
    def steps(*inputs):
        def copies(*positions):
            return [pd_op.scale(inputs[at], 1) for at in positions]

        def numbers(*values):
            return pd_op.assign_value([len(values)], "float32", values)

        def late(value):
            return pd_op.full([9], value, "float32")

        rate, grad = numbers(0.1), pd_op.scale(inputs[0], 1, bias=-1)
        (param, *state) = copies(1, 2, 3)
        results = pd_op.asgd_(param, grad, rate, *state, numbers(3))[:3]
        (param, *state) = copies(1, 2, 3)
        bounds = {"learning_rate_range": numbers(0.3, 1.5), "etas": numbers(0.5, 1.2)}
        results += pd_op.rprop_(param, grad, *state, **bounds)[:3]
        (param, *state) = copies(1, 2, 3)
        return results + pd_op.radam_(param, grad, rate, late(0.1), late(0.5), late(9), *state)[:6]

    check_built(steps, *[f32(9, low=0)] * 4)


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


def copies_of(*values):
    return [pd_op.scale(each, 1) for each in values]


def test_single_steps_of_ftrl_and_decayed_adagrad():
    def steps(param, square, linear, grad, rate):
        return [
            *pd_op.ftrl(param, square, linear, grad, rate, 0.5, 0.25),
            *pd_op.ftrl(param, square, linear, grad, rate, 0.1, 0.2, -0.6),
            *pd_op.decayed_adagrad(param, grad, square, rate, 0.8, 0.01),
        ]

    check_built(steps, f32(9), f32(9, low=0), f32(9), f32(9), f32(1, low=0.5))


def test_merged_adam():
    def steps(a, b, rate):
        grads = [pd_op.cos(a), pd_op.cos(b)]
        powers = {f"beta{n}_pow": copies_of(rate, rate) for n in (1, 2)}
        params, means, squares = (copies_of(a, b) for _ in range(3))
        pd_op.merged_adam_(params, grads, [rate, rate], means, squares, **powers)
        # Paddle's executor binds the op's results to the wrong tensors, so read its operands.
        return copies_of(*params, *means, *squares, *powers["beta1_pow"], *powers["beta2_pow"])

    check_built(steps, f32(9, low=0), f32(2, 3, low=0), f32(1, low=0.1, high=0.9))


def test_loss_scaling():
    def step(grads, scale, good, bad):
        grads, found = pd_op.check_finite_and_unscale_(copies_of(*grads), scale)
        unscaled = copies_of(*grads)
        counts = (pd_op.full([1], each, "int32") for each in (good, bad))
        grads, *state = pd_op.update_loss_scaling_(
            *(grads, found, *copies_of(scale), *counts),
            incr_every_n_steps=3,
            decr_every_n_nan_or_inf=2,
            incr_ratio=2,
            decr_ratio=0.25,
        )
        return [*unscaled, found, *grads, *state]

    def steps(x, broken, scale):
        cases = ([x], 2, 1), ([x], 0, 0), ([x, broken, x], 2, 1), ([broken], 1, 0)
        return [each for grads, *counts in cases for each in step(grads, scale, *counts)]

    check_built(steps, f32((5, 2)), given([1, np.inf]), f32(1, low=2, high=9))

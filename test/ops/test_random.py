"""Random numbers differ from Paddle's, so these compare distributions, and what repeats."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import _C_ops

import paddle_mlir
from oracle import check, check_built, compiled, export, f32, given, typed
from paddle_mlir import pd_op
from samples import assert_close, built, compile_text

COUNT = 20_000
X = {"x0": np.ones(COUNT, np.float32)}


def distance(a, b):
    """The statistic of Kolmogorov and Smirnov."""
    a, b = np.sort(a, None), np.sort(b, None)
    both = np.concatenate([a, b])
    return np.abs(
        a.searchsorted(both, "right") / a.size - b.searchsorted(both, "right") / b.size
    ).max()


def dropout(*arguments):
    """With its mask."""
    return _C_ops.dropout(*arguments).get_defining_op().results()


def in_training(folder, function, *inputs):
    """Paddle's run of a function, and a model of it. Saving turns dropout off; this undoes that."""
    run_in_paddle = export(function, inputs, folder)
    text = str(paddle_mlir.load(folder)).replace("is_test = true", "is_test = false")
    return run_in_paddle, compile_text(text)


def draws(x, seed=0):
    shape = paddle.shape(x)
    return [
        paddle.uniform(shape, "float32", -3.0, 5.0, seed),
        paddle.uniform([100, COUNT // 100], "float64", x.min(), x.max() + 2, seed),
        paddle.tensor.random.gaussian(shape, 1.0, 3.0, seed),
        paddle.tensor.random.gaussian([COUNT], -2.0, 0.5, seed, "float64"),
        _C_ops.uniform_inplace_(x + 1, 2.0, 3.0, seed, 0, 0, 1.0),
        _C_ops.gaussian_inplace_(x + 2, 0.0, 2.0, seed),
        *dropout(x + 3, None, 0.3, False, "upscale_in_train", seed, True),
    ]


def unseeded(x):
    return [
        *draws(x),
        paddle.randint(-3, 4, paddle.shape(x)),
        paddle.randint(-(2**31), 2**31 - 1, [COUNT], "int32"),
        dropout(x, None, x[:1] * 0.75, False, "downgrade_in_infer", 5, False)[0],
    ]


def test_distributions_follow_paddle_and_each_run_differs(tmp_path):
    run_in_paddle, model = in_training(tmp_path, unseeded, f32((COUNT,)))
    want = run_in_paddle(X)
    for first, second, theirs in zip(model.run(X), model.run(X), want, strict=True):
        assert (first.shape, first.dtype) == (theirs.shape, theirs.dtype)
        # Chance exceeds either bound less than once in a billion runs.
        assert distance(first, theirs) < 0.035
        for other in (second, np.roll(first, 1)):
            assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.05


def test_a_seed_repeats(tmp_path):
    _, model = in_training(
        tmp_path, lambda x: [*draws(x, 7), *draws(x, 7), *draws(x, -8)], f32(COUNT)
    )
    results, again = model.run(X), model.run(X)
    count = len(results) // 3
    for at in range(count):
        np.testing.assert_array_equal(results[at], again[at])
        np.testing.assert_array_equal(results[at], results[at + count])
        assert (results[at] != results[at + 2 * count]).any()


def test_equal_ops_on_constants_stay_apart():
    model = compiled(lambda x: [x + paddle.rand([8]), x + paddle.rand([8])], f32(8))
    feed = {"x0": np.zeros(8, np.float32)}
    assert len({each.tobytes() for each in model.run(feed) + model.run(feed)}) == 4


def test_dropout_takes_its_seed_from_a_tensor_and_gives_its_mask(tmp_path):
    _, model = in_training(
        tmp_path,
        lambda x, seed: dropout(x, seed, 0.25, False, "upscale_in_train", 0, False),
        typed("float64", 500),
        typed("int32", 1),
    )
    x = np.arange(1.0, 501.0)
    runs = [model.run({"x0": x, "x1": np.int32([seed])}) for seed in (3, 3, 4, 0, 0)]
    for out, mask in runs:
        np.testing.assert_allclose(out, x * mask / 0.75, rtol=1e-15)
    masks = [mask.tobytes() for _, mask in runs]
    assert masks[0] == masks[1] and len(set(masks)) == 4


def test_dropout_of_all_or_nothing(tmp_path):
    def certain(x):
        modes = ("upscale_in_train", "downgrade_in_infer")
        return [
            y for p in (0.0, 1.0) for m in modes for y in dropout(x, None, p, False, m, 0, False)
        ]

    run_in_paddle, model = in_training(tmp_path, certain, f32(COUNT))
    assert_close(model.run(X), run_in_paddle(X))


def test_dropout_in_inference():
    modes = ("upscale_in_train", "downscale_in_infer")
    check(lambda x: [F.dropout(x + 1, 0.3, training=False, mode=m) for m in modes], f32((3, 1), 7))


def test_empty_tensors_and_scalars():
    model = compiled(lambda x: [paddle.randn(paddle.shape(x)), paddle.rand([])], f32((0,), 3))
    empty, scalar = model.run({"x0": np.zeros((0, 3), np.float32)})
    assert empty.shape == (0, 3) and scalar.shape == () and 0 <= scalar < 1


def of_tensors(x):
    return [
        paddle.bernoulli(x * 0.3),
        _C_ops.exponential_(x + 1, 2.0),
        _C_ops.random_(x + 2, -3, 9),
        _C_ops.truncated_gaussian_random(
            [COUNT], 1.0, 2.0, 0, -1.0, 6.0, x.dtype, paddle.CPUPlace()
        ),
        _C_ops.uniform_random_batch_size_like(x, [-1, 1], 0, 0, 2.0, 5.0, 0, 0, 0, 1.0, x.dtype),
        paddle.randperm(COUNT),
        paddle.multinomial(paddle.arange(9.0) % 4 * x[0], COUNT, replacement=True),
    ]


def by_rejection(x):
    def stacked(*values):
        return x[:, None] * paddle.to_tensor(values, "float32")

    return [
        paddle.poisson(stacked(0, 0.4, 9.9, 10, 77, 1e6)),
        paddle.binomial(
            stacked(0, 7, 7, 19, 20, 300, 1e4), stacked(0.5, 1, 0.8, 0.5, 0.5, 0.9, 1e-4)
        ),
        paddle.standard_gamma(stacked(0.1, 1, 2.5, 1e4)),
        _C_ops.dirichlet(stacked(0.5, 1, 7)),
    ]


def choices(x):
    weights = x[:, None] * paddle.to_tensor([0.1, 0, 3, 1, 0.5])
    return [
        paddle.multinomial(weights, 3),
        paddle.multinomial(weights, 1),
        F.gumbel_softmax(weights, 0.7),
        F.gumbel_softmax(weights, hard=True),
    ]


@pytest.mark.parametrize(
    "function", [of_tensors, choices, pytest.param(by_rejection, marks=pytest.mark.sampled)]
)
def test_each_column_follows_paddles_distribution(function, tmp_path):
    want = export(function, [f32((COUNT,))], tmp_path)(X)
    model = paddle_mlir.compile(tmp_path)
    for first, second, theirs in zip(model.run(X), model.run(X), want, strict=True):
        assert (first.shape, first.dtype) == (theirs.shape, theirs.dtype)
        assert (first != second).any()
        for columns in zip(*(each.reshape(COUNT, -1).T for each in (first, theirs)), strict=True):
            assert distance(*columns) < 0.035


def test_draws_that_leave_no_choice():
    def certain(x, labels):
        diagonal = _C_ops.uniform_random_batch_size_like(
            x, [-1, 4], 0, 0, 2.0, 2.0, 0, 2, 4, 7.0, x.dtype
        )
        return [
            diagonal,
            paddle.multinomial((x > 0).astype("float32"), 2).sort(),
            paddle.randperm(70).sort(),
            F.gumbel_softmax(x * 1e4, hard=True, axis=0),
            *F.class_center_sample(labels, 9, 2),
        ]

    check(certain, given([[1, -1, 2], [-1, 3, 1]]), given([7, 2, 7, 4], "int64"))


def test_the_seed_op():
    check_built(lambda x: [x, pd_op.seed(5, False, "", False)], f32(1))
    model = paddle_mlir.compile(built(lambda _: pd_op.seed(0, False, "", False), [X["x0"]]))
    assert len({model.run(X)[0].item() for _ in range(3)}) > 1


def test_class_centers_are_filled_up_with_other_classes():
    model = compiled(lambda labels: F.class_center_sample(labels, 9, 6), typed("int32", 3))
    remapped, centers = model.run({"x0": np.int32([7, 2, 7])})
    assert remapped.tolist() == [1, 0, 1] and centers[:2].tolist() == [2, 7]
    assert len(set(centers)) == 6


def test_rrelu_in_training(tmp_path):
    run_in_paddle, model = in_training(tmp_path, lambda x: F.rrelu(-x, 0.1, 0.4), f32(COUNT))
    assert distance(*model.run(X), *run_in_paddle(X)) < 0.035


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1, 1], "negative or not finite"), ([0, 1, 0], "more samples than a row has")],
)
def test_multinomial_refuses_bad_weights(weights, message):
    model = compiled(lambda x: paddle.multinomial(x, 2), f32(3))
    with pytest.raises(paddle_mlir.Error, match=message):
        model.run({"x0": np.float32(weights)})


@pytest.mark.sampled
def test_rejection_ends_for_any_parameter():
    def draws(x):
        return [paddle.poisson(x), paddle.standard_gamma(x), paddle.binomial(x, x * 0 + 0.3)]

    x = np.float32([np.nan, np.inf, -np.inf, -1, -2 / 3, -0.1, 0, 1e-30, 1e15, 1e30, 3e38])
    assert len(compiled(draws, f32(x.size)).run({"x0": x})) == 3

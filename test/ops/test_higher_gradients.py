"""Second and third derivatives against Paddle's kernels. `gradient_cases` checks their meaning."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import f32, given, sampled_table, table, typed
from paddle_mlir import UnsupportedError, ops, pd_op, training
from raw_ops import raw

X, POSITIVE = f32((3, 1), 5), f32((3, 1), 5, low=0.2)
ATTRIBUTES = {
    "alpha": 0.7,
    "negative_slope": 0.1,
    "y": 2.5,
    "beta": 2.0,
    "threshold": 3.0,
    "axis": -1,
    "transpose_x": False,
    "transpose_y": True,
}


def applied(suffix, *names):
    """Each op on the inputs in turn, as many as it takes."""

    def run(*inputs):
        results = []
        for name in names:
            signature = ops.signatures()[f"pd_op.{name}_{suffix}_grad"]
            operands = [inputs[n % len(inputs)] for n in range(len(signature.operands))]
            options = {key: ATTRIBUTES[key] for key in signature.attributes}
            out = raw(f"{name}_{suffix}_grad", *operands, **options)
            results += out if isinstance(out, list) else [out]
        return results

    return run


def twice(function):
    """The gradients of the squared gradients."""

    def run(*inputs):
        for each in inputs:
            each.stop_gradient = False
        out = function(*inputs)
        first = paddle.static.gradients(out.tanh(), inputs)
        return paddle.static.gradients([each * each for each in first], inputs)

    return run


def movement(x, grad):
    volume = x.reshape([1, 1, 1, -1, 5])
    return [
        raw("clip_double_grad", x, grad, -1.0, 1.0),
        raw("reshape_double_grad", x.T, grad),
        raw("pad_double_grad", grad, 0.0, paddings=[1, 0, 0, 2]),
        raw(
            "pad3d_double_grad",
            *(volume, [1, 2, 0, 0, 0, 1]),
            mode="replicate",
            pad_value=0.0,
            data_format="NCDHW",
        ),
    ]


def batch_norm(x, scale, other):
    mean, variance = x.mean([0, 2, 3]), x.var([0, 2, 3], unbiased=False)
    saved = mean, (variance + 1e-5).rsqrt()
    operands = x, scale, mean, variance, *saved, x.sin(), x.cos(), other, other.sin()
    options = {"momentum": 0.9, "epsilon": 1e-5, "data_format": "NCHW", "is_test": False}
    options["trainable_statistics"] = True  # Saving the program sets is_test.
    return [
        each
        for is_frozen in (False, True)
        for each in raw("batch_norm_double_grad", *operands, use_global_stats=is_frozen, **options)
    ]


def f64(*shape):
    return typed("float64", *shape)


ACTIVATIONS = ("abs", "celu", "cos", "elu", "leaky_relu", "relu", "sigmoid", "sin", "softplus")
ARITHMETIC = ("add", "subtract", "multiply", "log", "pow", "sqrt", "rsqrt", "square")
NORMED = f64(2, 3, 4, 2), f64(3), f64(3)

test_op = table(
    activations=(applied("double", *ACTIVATIONS, "tanh"), X, X, X),
    arithmetic=(applied("double", *ARITHMETIC), POSITIVE, X, X),
    third=(applied("triple", "sin", "cos", "tanh", "sigmoid", "pow", "add"), POSITIVE, X, X, X),
    products=(
        lambda *x: [*applied("double", "matmul")(*x), *applied("triple", "matmul", "multiply")(*x)],
        *[f32(3, 3)] * 4,
    ),
    movement=(movement, X, X),
)

test_variant = sampled_table(
    convolution=(twice(lambda x, w: F.conv2d(x, w, None, 2, 1)), f64(2, 3, 5, 6), f64(2, 3, 2, 3)),
    volume=(twice(F.conv3d), f64(1, 2, 3, 4, 4), f64(2, 2, 2, 2, 3)),
    pooling=(twice(lambda x: F.avg_pool2d(x, 2)), f64((2, 1), 3, 4, 6)),
    instance_norm=(twice(lambda x, w, b: F.instance_norm(x, weight=w, bias=b)), *NORMED),
    batch_norm=(batch_norm, f32(2, 3, 4, 2), f32(3), f32(3)),
    broadcast=(twice(lambda x, y: x * y + x / y - y), f64((3, 1), 4), f64(4)),
    vectors=(twice(paddle.matmul), f64(2, 3, 4), f64(4)),
    gradients_of_zero=(
        applied("double", "log", "pow", "softplus", "elu"),
        *(given([0.5, 1.0]), given([0.0, 0.0]), given([1.0, 2.0])),
    ),
)


def indices(*values):
    return pd_op.assign_value([len(values)], "int64", list(values))


# Paddle has no kernel for these. Each is its forward op, applied to the gradient.
LINEAR = {
    "concat": lambda f, x: f([x, x], 1),
    "stack": lambda f, x: f([x, x], axis=1),
    "expand": lambda f, x: f(x, [2, 3, 4]),
    "tile": lambda f, x: f(x, [2, 1]),
    "squeeze": lambda f, x: f(pd_op.unsqueeze(x, [1]), [1]),
    "unsqueeze": lambda f, x: f(x, [0]),
    "transpose": lambda f, x: f(x, perm=[1, 0]),
    "sum": lambda f, x: f(x, [1], keepdim=False),
    "mean": lambda f, x: f(x, [0], keepdim=True),
    "slice": lambda f, x: f(x, [1], [3], axes=[1], infer_flags=[1], decrease_axis=[]),
    "repeat_interleave": lambda f, x: f(x, repeats=2, axis=0),
    "view_shape": lambda f, x: f(x, dims=[2, 6]),
}
INDEXED = {
    "gather": lambda f, *x: f(*x, 1),
    "index_select": lambda f, *x: f(*x, axis=1),
}


def test_the_second_derivative_of_a_linear_op_is_the_op():
    with paddle_mlir.build() as program:
        x, ids = pd_op.data("x", [3, 4]), indices(2, 0, 2)
        for name, apply in LINEAR.items():
            for each in (name, f"{name}_double_grad"):
                pd_op.fetch(apply(getattr(pd_op, each), x))
        for name, apply in INDEXED.items():
            pd_op.fetch(apply(getattr(pd_op, name), x, ids))
            pd_op.fetch(apply(getattr(pd_op, f"{name}_double_grad"), ids, x))
    feed = {"x": np.arange(12, dtype=np.float32).reshape(3, 4)}
    results = paddle_mlir.compile(program, "reference").run(feed)
    for want, got in zip(results[::2], results[1::2], strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6, strict=True)


def test_each_supported_op_has_its_higher_derivatives():
    endings = ("_double_grad", "_grad_grad", "_triple_grad")
    names = [x for x in ops.signatures() if x.startswith("pd_op.") and x.endswith(endings)]
    forward = {each: each.rsplit("_", 2)[0] for each in names}
    assert all(ops.is_supported(each) == ops.is_supported(forward[each]) for each in names)


def test_a_gradient_that_paddle_cannot_differentiate_is_refused():
    with paddle_mlir.build():
        x = pd_op.data("x", [3])
        first = training.gradients(pd_op.softmax(x), x, x)
        with pytest.raises(UnsupportedError, match=r"pd_op\.softmax_grad: it has no gradient"):
            training.gradients(first, x)

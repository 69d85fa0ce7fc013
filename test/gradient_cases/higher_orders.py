"""Functions whose results are gradients themselves, so that theirs are second or third ones."""

from gradient_cases import IMAGE, M, Positive, V, constant, each
from paddle_mlir import pd_op as op
from paddle_mlir import training

P, IDS = Positive(M), [2, 0, 2]


def gradients_of(function):
    """The results are squared, so that the gradient that each op gets depends on the inputs."""

    def run(*inputs):
        results = function(*inputs)
        results = results if isinstance(results, list) else [results]
        return training.gradients([op.square(each) for each in results], list(inputs))

    return run


def second(cases):
    return {name: (gradients_of(function), *shapes) for name, (function, *shapes) in cases.items()}


def seeded(function, count):
    """The last input is the seed, as a square has no third derivative in Paddle."""

    def first(*inputs):
        return training.gradients(function(*inputs[:count]), list(inputs[:count]), inputs[count])

    def run(*inputs):
        *operands, seed, weight = inputs
        return training.gradients(op.multiply(first(*operands, seed)[0], weight), list(inputs))

    return run


def mask():
    return constant([[1, 0, 0, 1], [0, 1, 1, 1], [1, 1, 0, 1]], "bool")


def batch_norm(is_test):
    def run(x, scale, bias):
        mean, variance = (constant([0.5, 1, 2, 3], "float64") for _ in range(2))
        return op.tanh(op.batch_norm(x, mean, variance, scale, bias, is_test)[0])

    return run, IMAGE, (4,), (4,)


def pool(kind):
    return lambda x: op.pool2d(x, [2, 3], [1, 2], pooling_type=kind), IMAGE


ELEMENTWISE = {
    **each("abs cos elu exp relu sigmoid silu sin softplus square tanh", M),
    **each("acos log rsqrt sqrt", P),
    **each("celu", M, alpha=0.7),
    **each("leaky_relu", M, negative_slope=0.1),
    **each("pow", P, y=2.5),
    **each("add subtract multiply", M, (4,)),
    **each("divide", (4,), P),
    "divisor": (lambda y: op.divide(constant([1, 2, 3, 4], "float64"), y), P),
    "clip": (lambda x: op.clip(x, -1, 1), M),
    "scale": (lambda x: op.scale(x, 2.0, 1.0), M),
    "where": (lambda x, y: op.where(mask(), x, y), M, M),
    "where_of_one": (lambda x: op.where(mask(), op.full([3, 4], 1, "float64"), x), M),
    "masked_fill": (lambda x, y: op.masked_fill(x, mask(), y), M, ()),
}

MOVEMENT = {
    **each("assign tril", M),
    "concat": (lambda x, y: op.concat([x, y], 1), M, (3, 2)),
    "stack": (lambda x, y: op.stack([x, y], 1), M, M),
    "split": (lambda x: list(op.split_with_num(x, 1, 2)), M),
    "expand": (lambda x: op.expand(x, [2, 3, 4]), (3, 1)),
    "tile": (lambda x: op.tile(x, [2, 1]), M),
    "reshape": (lambda x: op.flatten(op.reshape(x, [2, 3, 2]), 0, 1), M),
    "squeeze": (lambda x: op.squeeze(op.unsqueeze(x, [0, 2]), [0]), M),
    "transpose": (lambda x: op.transpose(x, [1, 2, 0]), (2, 3, 4)),
    "slice": (lambda x: op.slice(x, [1], [3], axes=[1], infer_flags=[1], decrease_axis=[]), M),
    "gather": (lambda x: op.gather(x, constant(IDS), 1), M),
    "index_add": (lambda x, y: op.index_add(x, constant(IDS), y, 0), M, M),
    "index_put": (lambda x, y: op.index_put(x, [constant([2, 0])], y, False), M, (2, 4)),
    "put": (lambda x, y: op.put_along_axis(x, constant([[0, 2, 0, 1]]), y, 0, "add"), M, (1, 4)),
    "pad": (lambda x: op.pad(x, 1.5, [1, 0, 0, 2]), M),
    "pad3d": (lambda x: op.pad3d(x, [1, 0, 0, 1, 1, 0], "reflect"), (1, 2, 2, 3, 3)),
    "sum": (lambda x: [op.sum(x, [1]), op.mean(x, [0]), op.cumsum(x, 1)], M),
}

LAYERS = {
    **each("matmul", (2, 3, 4), (5, 4), transpose_y=True),
    **each("bmm", (2, 3, 4), (2, 4, 2)),
    **each("linear_v2", M, (4, 5), V, transpose_weight=False),
    **each("conv2d", IMAGE, (3, 4, 2, 3), strides=[2, 1], paddings=[1, 0]),
    **each("depthwise_conv2d", IMAGE, (4, 1, 3, 3), groups=4),
    "conv2d_transpose": (
        lambda x, w: op.conv2d_transpose(x, w, strides=[2, 1]),
        IMAGE,
        (4, 2, 2, 3),
    ),
    "average": pool("avg"),
    "maximum": pool("max"),
    "instance_norm": (lambda *x: op.tanh(op.instance_norm(*x)), IMAGE, (4,), (4,)),
    "batch_norm": batch_norm(False),
    "frozen_batch_norm": batch_norm(True),
}

THIRD = {
    **{
        name: (seeded(getattr(op, name), 1), M, M, M)
        for name in ("abs", "sin", "cos", "tanh", "sigmoid")
    },
    "pow": (seeded(lambda x: op.pow(x, 2.5), 1), P, M, M),
    "add": (seeded(op.add, 2), (4,), M, M, (4,)),
    "multiply": (seeded(op.multiply, 2), M, (4,), M, M),
    "matmul": (seeded(op.matmul, 2), M, (4, 2), (3, 2), M),
}

CASES = {
    "second_elementwise": second(ELEMENTWISE),
    "second_movement": second(MOVEMENT),
    "second_layers": second(LAYERS),
    "third": THIRD,
}

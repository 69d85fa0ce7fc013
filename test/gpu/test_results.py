"""Kernels with several results, on each device, beside NumPy in float64."""

import numpy as np
import pytest

import paddle_mlir
from gpu.test_schedules import arrays, check, convolve, windows
from paddle_mlir import Error, pd_op
from paddle_mlir.plan.reader import read_plan
from samples import assert_close, built


@pytest.fixture(params=["cpu", "gpu"])
def any_device(request, device):
    return device if request.param == "gpu" else request.param


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def channels_last(function):
    return lambda x, *others: function(x.transpose(0, 3, 1, 2), *others).transpose(0, 2, 3, 1)


# The op that gives the first result, the same in NumPy, and the shapes of its operands.
PRODUCERS = {
    "elementwise": (pd_op.add, np.add, [(13,)]),
    "matmul": (pd_op.matmul, np.matmul, [(13, 37)]),
    "conv": (
        lambda x, w: pd_op.conv2d(x, w, paddings=[1, 1], data_format="NHWC"),
        channels_last(lambda x, w: convolve(x, w, [1, 1], [1, 1])),
        [(20, 13, 3, 3)],
    ),
    "pool": (
        lambda x: pd_op.pool2d(x, [2, 2], [1, 1], [0, 0], data_format="NHWC", pooling_type="max"),
        channels_last(lambda x: windows(x, [2, 2], [1, 1], [0, 0]).max((4, 5))),
        [],
    ),
    "softmax": (pd_op.softmax, softmax, []),
    "sum": (lambda x: pd_op.sum(x, [1], keepdim=True), lambda x: x.sum(1, keepdims=True), []),
    "scan": (lambda x: pd_op.cumsum(x, 3), lambda x: x.cumsum(3), []),
}


def most_results(function, feeds, device):
    program = built(function, *feeds)
    paddle_mlir.run_pipeline(program, "pd-cpu-pipeline" if device == "cpu" else "pd-gpu-pipeline")
    return max(len(each.results) for each in read_plan(program).kernels.values())


@pytest.mark.parametrize("name", PRODUCERS)
def test_each_schedule_stores_several_results(any_device, name):
    producer, in_numpy, others = PRODUCERS[name]

    def layers(*operands):
        first = producer(*operands)
        second = pd_op.relu(first)
        return first, second, pd_op.multiply(first, second)

    def reference(*operands):
        first = in_numpy(*operands)
        return first, np.maximum(first, 0), first * np.maximum(first, 0)

    feeds = [arrays((2, height, 5, 13), *others) for height in (9, 2)]
    assert most_results(layers, feeds, any_device) == 3
    check(any_device, layers, reference, *feeds)


def test_results_may_lie_in_buffers_and_in_joins(any_device):
    def layers(x, w):
        first = pd_op.matmul(x, w)
        second = pd_op.abs(first)
        return (
            pd_op.concat([first, x], 1),
            pd_op.matmul(second, w),
            pd_op.matmul(second, x, False, True),
        )

    def reference(x, w):
        return np.hstack([x @ w, x]), np.abs(x @ w) @ w, np.abs(x @ w) @ x.T

    feeds = [arrays((rows, 24), (24, 24)) for rows in (9, 0, 40)]
    assert most_results(layers, feeds, any_device) == 2
    check(any_device, layers, reference, *feeds)


def written_by_hand(body, returned, count=2):
    tensor = "tensor<3x8xf32>"
    dense = f'!pd_kernel.dense<"cpu", {tensor}>'
    results = ", ".join(f"%y#{n}" for n in range(count))
    return paddle_mlir.loads(f"""
        !t = {tensor}
        func.func @main(%x: {dense}) -> ({", ".join([dense] * count)}) {{
          %y:{count} = "pd_kernel.fused_kernel"(%x)
            {{body = @kernel, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>}}
            : ({dense}) -> ({", ".join([dense] * count)})
          return {results} : {", ".join([dense] * count)}
        }}
        func.func private @kernel(%x: !t) -> ({", ".join(["!t"] * count)}) {{
          {body}
          return {returned} : {", ".join(["!t"] * count)}
        }}""")


SINE = '%sin = "prim.sin"(%x) : (!t) -> !t\n'
COSINE = '%cos = "prim.cos"(%x) : (!t) -> !t\n'


def test_results_need_not_depend_on_each_other(device):
    (x,) = arrays((3, 8))
    for each in ("cpu", "reference", device):
        model = paddle_mlir.compile(written_by_hand(SINE + COSINE, "%sin, %x, %cos", 3), each)
        assert_close(model.run({"arg0": x}), [np.sin(x), x, np.cos(x)])


@pytest.mark.parametrize(
    ("body", "returned", "message"),
    [
        (SINE, "%sin, %sin", "must not return a value twice"),
        (SINE + COSINE, "%cos, %sin", "return the result of the last"),
        (
            SINE + '%m = "prim.materialize"(%sin) : (!t) -> !t\n%y = "prim.cos"(%m) : (!t) -> !t',
            "%m, %y",
            "only its last stage can give results",
        ),
        (
            SINE + '%y = "prim.scan"(%sin) {combiner = "add", axis = 1} : (!t) -> !t',
            "%sin, %y",
            "prim.sin needs its own",
        ),
    ],
    ids=["twice", "order", "earlier-stage", "not-elementwise"],
)
def test_results_that_one_kernel_cannot_give_are_refused(body, returned, message):
    with pytest.raises(Error, match=message):
        paddle_mlir.compile(written_by_hand(body, returned))

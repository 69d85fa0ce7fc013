"""What an op does not offer is refused by name, and sizes that do not suit it are reported."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from oracle import compiled, f32, typed, weight
from paddle_mlir import Error, UnsupportedError, pd_op, pir

ANY = (1,)


def test_all_unsupported_ops_are_listed_at_once():
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [3, 3, 3])
        types = [pir.DenseTensorType("float32", [3, 3, 3])]
        for _ in range(2):
            x = pd_op.batch_fc(x, x, x, result_types=types)
        pd_op.fetch(pd_op.sine_pos_xpu(x, x, result_types=types))
    listing = r"ops: pd_op.batch_fc \(2 times\), pd_op.sine_pos_xpu$"
    with pytest.raises(UnsupportedError, match=listing):
        paddle_mlir.compile(program)


@pytest.mark.parametrize(
    ("function", "inputs", "message"),
    [
        (
            paddle.unsqueeze,
            [f32(2, 2, 2, 2), typed("int64", 4)],
            "pd_op.unsqueeze: 4 axes that are computed at run time can have 1680 values",
        ),
        (lambda x: x.cast("float8_e5m2"), [f32(2)], "pd_op.cast: computing in float8_e5m2"),
        (
            lambda x: F.dropout(x, 0.5, training=False).get_defining_op().result(1),
            [f32(2, 3)],
            "result 'mask'",
        ),
    ],
)
def test_unsupported_uses(function, inputs, message):
    with pytest.raises(UnsupportedError, match=message):
        compiled(function, *inputs)


@pytest.mark.parametrize(
    ("function", "shapes", "message"),
    [
        (paddle.add, [(2, 3), (4, 3)], r"pd_op.add: shapes \[2, 3\] and \[4, 3\] do not broadcast"),
        (paddle.matmul, [(2, 3), (4, 5)], r"cannot multiply float32\[2, 3\] by float32\[4, 5\]"),
        (lambda x, y: paddle.concat([x, y]), [(2, 3), (2, 4)], "cannot join"),
        (lambda x: x.reshape([-1, 4]), [(3, 3)], r"cannot reshape float32\[3, 3\] to \[-1, 4\]"),
        (lambda x: x[:, 5], [(2, 3)], "index 5 is out of range for axis 1 of size 3"),
        (lambda x: x.max(0), [(0, 3)], "an empty axis"),
        (lambda x: x.topk(4), [(2, 3)], "cannot take 4 elements from axis 1"),
        (lambda x: F.pad(x, [3, 0], "reflect"), [(1, 1, 3)], "a padding of 3 does not suit"),
        (
            lambda x: F.max_pool2d(x, 4, 1),
            [(1, 1, 2, 9)],
            "a window of 4 does not fit a padded size of 2",
        ),
    ],
)
def test_sizes_that_do_not_suit(function, shapes, message):
    model = compiled(function, *(f32(*[ANY] * len(shape)) for shape in shapes))
    with pytest.raises(Error, match=f"the model cannot take 'x0' of shape .*{message}"):
        model.run({f"x{n}": np.zeros(shape, np.float32) for n, shape in enumerate(shapes)})


@pytest.mark.parametrize("width", [1, 16])
@pytest.mark.parametrize("index", [10, -1, 2**40])
def test_an_index_out_of_range(index, width):
    model = compiled(lambda ids: F.embedding(ids, weight(10, width)), typed("int64", ANY))
    ids = np.arange(5000) % 10
    good = model.run({"x0": ids})
    with pytest.raises(
        Error, match=f"pd_op.embedding: index {index} is out of range for an axis of size 10"
    ):
        model.run({"x0": np.where(np.arange(5000) == 4321, index, ids)})
    np.testing.assert_array_equal(model.run({"x0": ids}), good)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 7 // (x - 3), "pd_op.floor_divide: integer division by zero"),
        (lambda x: F.one_hot(x, 3), "pd_op.one_hot: a class is not from 0 to 2"),
        (lambda x: weight(2, 3).gather_nd(paddle.stack([x * 0, x], 1)), "out of range for axis 1"),
        (lambda x: paddle.scatter(weight(3), x, x.cast("float32")), "index 3 is out of range"),
    ],
)
def test_an_element_that_does_not_suit(function, message):
    model = compiled(function, typed("int64", ANY))
    for size in (1, 3, 8, 21):
        values = np.arange(size) % 3
        model.run({"x0": values})
        values[-1] = 3
        with pytest.raises(Error, match=message):
            model.run({"x0": values})


def test_a_static_size_of_zero():
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [3, 4])
        pd_op.fetch(pd_op.matmul(x, empty := pd_op.data("y", [4, 0])))
        with pytest.raises(Error, match=r"cannot reshape float32\[4, 0\] to \[0, 0, -1\]"):
            pd_op.reshape(empty, [0, 0, -1])
    feed = {"x": np.ones((3, 4), np.float32), "y": np.ones((4, 0), np.float32)}
    assert paddle_mlir.compile(program).run(feed)[0].shape == (3, 0)

"""Branches, loops, tensor arrays and stacks, as Paddle's own API and dy2static export them."""

import numpy as np
import paddle
import pytest
from paddle.static.nn import cond, while_loop
from paddle.tensor import array_length, array_read, array_write, create_array
from paddle.tensor.manipulation import tensor_array_to_tensor

import paddle_mlir
from oracle import check, compiled, f32, given, run_saved, table, typed, weight
from paddle_mlir import Error
from samples import assert_close

ROWS = (3, 1, 6, 9)
X = f32(ROWS, 4)


def count(value=0):
    return paddle.full([1], value, "int64")


def repeat(times, body, *start):
    def turn(i, *values):
        return [i + 1, *body(i, *values)]

    return while_loop(lambda i, *_: i < times, turn, [count(), *start])[1:]


def rows(x):
    return paddle.shape(x)[:1]


def cut_or_pad(x):
    return cond(
        rows(x) >= 5,
        lambda: x[:5],
        lambda: paddle.concat([x, paddle.zeros([5 - paddle.shape(x)[0], 4])]),
    )


def nested(x):
    def outer(i, y):
        def inner(j, z):
            return [cond((i + j) % 2 == 0, lambda: paddle.tanh(z + x), lambda: z * 0.5 - y)]

        return repeat(i + 1, inner, y)

    return repeat(rows(x), outer, x)


def growing(x):
    def body(_, y, total):
        y = paddle.concat([y, paddle.tanh(y.mean(0, keepdim=True))])
        return [y, total + y.sum()]

    return repeat(rows(x) - 1, body, x + 0, paddle.zeros([]))


def shrinking(x):
    return while_loop(lambda y: rows(y) > 2, lambda y: [y[1:] + y[:-1]], [x + 0])


def rotating(x):
    return repeat(rows(x), lambda _, a, b, c, d: [b, c, a + 1, b], x, x * 2, x * 3, x * 4)


def filling(x):
    def body(i, out, before):
        # The old rows are still needed after the new one is written.
        new = paddle.static.setitem(out, i[0], x[i[0]] + out.sum(0))
        return [new, before + out]

    return repeat(rows(x), body, paddle.zeros_like(x), x * 0)


def with_invariants(x):
    w = weight(4, 4)
    wide = paddle.exp(x)
    return repeat(rows(x) - 1, lambda _, y: [paddle.tanh(y @ w + wide @ w) * (y @ w + 1)], x)


def mutating(x):
    total, last = paddle.zeros([4]), paddle.zeros([1, 4])

    def body(i):
        paddle.assign(total + x[i[0]], total)
        cond(i > 1, lambda: (paddle.assign(x[: i[0]], last), None)[1])
        return []

    (turns,) = repeat(rows(x), lambda i, n: [*body(i), n + 1], count())
    return [each + turns.astype("float32") for each in (total, last)]


def failing_body_that_never_runs(x):
    return repeat(rows(x) - 8, lambda _, y: [y + x[8]], x)


def failing_branch_that_is_not_taken(x):
    return cond(rows(x) == 6, lambda: x.reshape([8, 3]).sum(), lambda: x.max())


def triangle(x):
    (array,) = repeat(
        rows(x), lambda i, array: [array_write(x[: i[0] + 1], i, array)], create_array("float32")
    )
    return [array_read(array, count()), array_read(array, rows(x) - 1), array_length(array)]


def recurrence(x):
    array = array_write(x[0], count())

    def body(i, array):
        return [array_write(array_read(array, i) * 0.5 + x[i[0]], i + 1, array)]

    (array,) = repeat(rows(x), body, array)
    ways = [(0, True), (1, True), (0, False)]
    return [each for way in ways for each in tensor_array_to_tensor(array, *way)]


def switch(x):
    branches = [lambda: x + 1, lambda: x[:1], lambda: x.T @ x]
    return paddle.static.nn.switch_case((rows(x) % 4).astype("int32"), branches)


test_control_flow = table(
    by_data=(lambda x: cond(x.sum() > 0, lambda: [x * 2, x], lambda: [x, x.exp()]), X),
    other_shapes=(lambda x: cond(x.sum() > 0, lambda: x[1:], lambda: x.tile([2, 1])) * 2, X),
    cut_or_pad=(cut_or_pad, X),
    switch=(switch, X),
    nested=(nested, X),
    growing=(growing, X),
    shrinking=(shrinking, X),
    rotating=(rotating, X),
    filling=(filling, X),
    with_invariants=(with_invariants, X),
    mutating=(mutating, X),
    failing_body_that_never_runs=(failing_body_that_never_runs, X),
    failing_branch_that_is_not_taken=(failing_branch_that_is_not_taken, X),
    triangle=(triangle, X),
    recurrence=(recurrence, X),
)


def search(x):
    kept, best = [], x[0]
    for i in range(paddle.shape(x)[0]):
        doubled = x[i] * 2
        if doubled.sum() > 4:
            break
        if doubled.sum() > best.sum():
            best = doubled
        kept.append(best)
    kept.append(x[0])
    return paddle.stack(kept), doubled, kept[-1], kept.pop(0)


def test_python_control_flow_as_dy2static_exports_it(tmp_path):
    paddle.disable_static()
    try:
        spec = [paddle.static.InputSpec([-1, 4], "float32", "x")]
        function = paddle.jit.to_static(search, spec, full_graph=True)
        paddle.jit.save(function, str(tmp_path / "inference"))
    finally:
        paddle.enable_static()
    model, rng = paddle_mlir.compile(tmp_path), np.random.default_rng(0)
    for size in (1, 5, 40):
        feed = {"x": rng.standard_normal((size, 4), np.float32)}
        assert_close(model.run(feed), run_saved(tmp_path, feed))


def test_a_fault_ends_a_loop_that_would_not_end():
    model = compiled(lambda x: repeat(count(1 << 62), lambda i, y: [y + x[i[0]]], x[0]), X)
    with pytest.raises(Error, match="index 3 is out of range for an axis of size 3"):
        model.run({"x0": np.ones((3, 4), np.float32)})


def test_wrong_sizes_in_a_branch_are_reported_when_it_is_taken():
    model = compiled(lambda x: cond(x.sum() > 0, lambda: x.reshape([8, 3]).sum(), x.max), X)
    assert model.run({"x0": -np.ones((3, 4), np.float32)}) == [-1]
    with pytest.raises(Error, match=r"'x0' of shape \[3, 4\]: .*cannot reshape float32\[3, 4\]"):
        model.run({"x0": np.ones((3, 4), np.float32)})


def test_reading_past_the_end_of_an_array():
    model = compiled(lambda x, i: array_read(array_write(x, count()), i), X, typed("int64", 1))
    with pytest.raises(Error, match="array_read: index 1 is out of range for an array of length 1"):
        model.run({"x0": np.ones((3, 4), np.float32), "x1": np.array([1])})


def test_assert():
    def checked(x):
        paddle.static.nn.control_flow.Assert(x.sum() > 0, [x], summarize=2)
        return x * 2

    main = paddle.static.Program()
    with paddle.static.program_guard(main):
        x = paddle.static.data("x", [3])
        paddle._pir_ops.fetch(checked(x), "y", 0)
    model = paddle_mlir.compile(paddle_mlir.loads(str(main)))
    assert_close(model.run({"x": np.ones(3, np.float32)}), [np.full(3, 2, np.float32)])
    with pytest.raises(Error, match=r"pd_op.assert: the condition does not hold; \[-1.0, -1.0\]$"):
        model.run({"x": -np.ones(3, np.float32)})


def test_a_rank_that_grows_in_each_iteration():
    model = compiled(lambda x, n: repeat(n, lambda _, y: [y[None]], x), f32(4), given([2], "int64"))
    for count in (2, 0):
        (result,) = model.run({"x0": np.ones(4, "f"), "x1": [count]})
        assert result.shape == (*[1] * count, 4)


def test_a_gradient_through_a_loop_uses_a_stack():
    """Paddle aborts when it saves this program, so it comes as text."""
    main = paddle.static.Program()
    with paddle.static.program_guard(main):
        x, w = paddle.static.data("x", [-1, 4]), paddle.static.data("w", [4, 4])
        x.stop_gradient = False
        y = repeat(rows(x) % 4, lambda _, z: [paddle.clip(z @ w, -1, 1)], x * 1)
        (gradient,) = paddle.static.gradients(y, x)
        paddle._pir_ops.fetch(gradient, "gradient", 0)
    model, rng = paddle_mlir.compile(paddle_mlir.loads(str(main))), np.random.default_rng(0)
    for size in (1, 3, 4):
        feed = {"x": f32(size, 4).sample(0, rng), "w": f32(4, 4).sample(0, rng) / 3}
        y, inside = feed["x"], []
        for _ in range(size % 4):
            inside.append(abs(y @ feed["w"]) <= 1)
            y = np.clip(y @ feed["w"], -1, 1)
        want = np.ones_like(y)
        for mask in reversed(inside):
            want = (want * mask) @ feed["w"].T
        assert_close(model.run(feed), [want])


def test_a_pylayer_runs_its_forward_block():
    def layer(x):
        inner = paddle.static.nn.static_pylayer(paddle.exp, [x])
        return inner + x, x * 2

    check(lambda x: paddle.static.nn.static_pylayer(layer, [x]), f32((3, 1), 2))


def test_an_array_is_sliced_and_copied():
    def function(x):
        array = create_array("float32", [x, x * 2, x * 3])
        copied = paddle.assign(array[1:3])
        return [array_read(copied, count()), array_length(copied), paddle._C_ops.shape(x)]

    check(function, f32((2, 3), 4))

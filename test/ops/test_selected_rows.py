"""Sparse gradients, against Paddle's executor on the same program, and their updates in place."""

import tracemalloc

import numpy as np
import paddle
import pytest

import paddle_mlir
from oracle import check_built, f32, typed
from paddle_mlir import Error, pd_op, training
from samples import FIXTURES, assert_close, inputs_of

RNG = np.random.default_rng(0)
WIDTH = 5


def program_of(step, rows=9, padding_idx=-1):
    """`step` takes the table, its gradient, the rate, and a function that makes a weight."""
    with paddle_mlir.build() as program:

        def weight(name, value):
            program.parameters[name] = np.float32(value)
            return pd_op.get_parameter(name, "float32", np.shape(value))

        table = weight("table", RNG.standard_normal((rows, WIDTH)))
        ids, later = pd_op.data("ids", [-1, 2], "int64"), pd_op.data("later", [-1], "int64")
        slope = pd_op.sin(pd_op.embedding(ids, table))
        grad = pd_op.embedding_grad(ids, table, slope, padding_idx, sparse=True)
        step(table, grad, pd_op.full([1], 0.25, "float32"), weight)
        pd_op.fetch(pd_op.embedding(later, table))
    return program


def sgd(table, grad, rate, _):
    pd_op.sgd_(table, rate, grad)


def sgd_twice(table, grad, rate, _):
    pd_op.sgd_(table, rate, pd_op.add_n([grad, pd_op.scale(grad, 0.5, 1.0)]))
    pd_op.sgd_(table, rate, pd_op.merge_selected_rows(grad))


def adam(lazy_mode, epsilon=0.1, amsgrad=False):
    def step(table, grad, rate, weight):
        moments = [weight(f"moment{n}", np.zeros(table.type.shape)) for n in range(2 + amsgrad)]
        powers = {f"beta{n}_pow": weight(f"power{n}", [x]) for n, x in ((1, 0.9), (2, 0.999))}
        options = {"epsilon": epsilon, "lazy_mode": lazy_mode, "amsgrad": amsgrad}
        pd_op.adam_(table, grad, rate, *moments, **powers, **options)

    return step


def feed(count=4):
    return {"ids": RNG.integers(9, size=(count, 2)), "later": np.arange(9)}


def assert_same(got, want):
    assert got.keys() == want.keys()
    for name, array in want.items():
        np.testing.assert_array_equal(got[name], array, strict=True)


def copied(parameters):
    return {name: array.copy() for name, array in parameters.items()}


@pytest.mark.parametrize("fixture", ["embedding_grad_sparse_sgd", "selected_rows_add_n"])
def test_a_saved_step_changes_the_table_as_paddle_does(fixture):
    model = paddle_mlir.compile(FIXTURES / fixture)
    model.run(inputs_of(fixture))
    for name, want in np.load(FIXTURES / fixture / "after.npz").items():
        assert_close([model.parameters()[name]], [want])


@pytest.mark.parametrize(
    "step",
    [sgd, sgd_twice, adam(True), adam(True, amsgrad=True), adam(False)],
    ids=["sgd", "sgd-twice", "lazy-adam", "lazy-amsgrad", "adam"],
)
def test_five_steps_follow_paddle(step, tmp_path):
    paddle_mlir.save(program := program_of(step), tmp_path)
    model, executor = paddle_mlir.compile(program), paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(scope := paddle.static.Scope()):
        loaded, _, fetches = paddle.static.load_inference_model(f"{tmp_path}/inference", executor)
        for given in map(feed, (4, 1, 30, 2, 4)):
            assert_close(model.run(given), executor.run(loaded, given, fetches))
        for name, got in model.parameters().items():
            assert_close([got], [np.array(scope.find_var(name).get_tensor())])


def test_the_sparse_gradient_is_the_dense_one():
    with paddle_mlir.build() as program:
        ids, slope = pd_op.data("ids", [-1], "int32"), pd_op.data("slope", [-1, WIDTH])
        table = pd_op.data("table", [-1, WIDTH])
        rows, dense = (pd_op.embedding_grad(ids, table, slope, 2, each) for each in (True, False))
        for each in (rows, pd_op.add_n([table, rows]), dense):
            pd_op.fetch(each)
    given = {"slope": np.ones((4, WIDTH), np.float32), "table": np.ones((4, WIDTH), np.float32)}
    sparse, total, want = paddle_mlir.compile(program).run(given | {"ids": np.int32([3, 2, 3, 0])})
    assert want[:, 0].tolist() == [1, 0, 0, 2]
    assert_close([sparse.toarray(), total - 1], [want, want])


@pytest.fixture(scope="module", params=[sgd_twice, adam(True)], ids=["sgd", "adam"])
def large(request):
    program = program_of(request.param, rows=100_000)
    return program, paddle_mlir.compile(program)


@pytest.mark.cpu_only
def test_a_step_does_not_copy_the_table(large):
    program, model = large
    model.run(feed())
    assert model.parameters()["table"].any()  # Nothing holds the array after this.
    tracemalloc.start()
    model.run(feed())
    model.run(feed(0))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < program.parameters["table"].nbytes / 10


@pytest.mark.parametrize(("name", "bad"), [("ids", -1), ("ids", 100_000), ("later", 100_000)])
def test_a_step_that_fails_changes_nothing(large, name, bad):
    _, model = large
    before, given = copied(model.parameters()), feed()
    given[name].flat[3] = bad
    with pytest.raises(Error, match="out of range"):
        model.run(given)
    assert_same(model.parameters(), before)


def test_arrays_that_others_hold_do_not_change(large):
    program, model = large
    given, before = copied(program.parameters), copied(model.parameters())
    first_rows = model.parameters()["table"][:9]
    model.run(feed())
    np.testing.assert_array_equal(first_rows, before["table"][:9])
    assert not first_rows.flags.writeable
    assert (model.parameters()["table"] != before["table"]).any()
    assert_same(program.parameters, given)


def test_an_interrupt_after_the_update_puts_the_rows_back():
    def interrupt(_):
        raise KeyboardInterrupt

    def step(table, grad, rate, weight):
        sgd(table, grad, rate, weight)
        pd_op.py_func(interrupt, [rate], lambda x: x)

    model = paddle_mlir.compile(program := program_of(step))
    with pytest.raises(KeyboardInterrupt):
        model.run(feed())
    assert_same(model.parameters(), program.parameters)


def test_a_table_that_is_still_needed_is_not_overwritten():
    def step(table, grad, rate, weight):
        pd_op.fetch(pd_op.assign(table))
        sgd(table, grad, rate, weight)

    old, new = paddle_mlir.compile(program := program_of(step)).run(feed())
    np.testing.assert_array_equal(old, program.parameters["table"])
    assert (new != old).any()


def minimizing(optimizer, sparse, is_tied=False):
    with paddle_mlir.build() as program:
        program.parameters["table"] = np.arange(45, dtype=np.float32).reshape(9, WIDTH)
        table = pd_op.get_parameter("table", "float32", [9, WIDTH])
        ids = pd_op.data("ids", [-1], "int64")
        first, second = (pd_op.embedding(ids, table, padding, sparse) for padding in (-1, 2))
        loss = pd_op.sum(pd_op.multiply(first, second))
        optimizer.minimize(program, pd_op.add(loss, pd_op.sum(table)) if is_tied else loss)
    return program


@pytest.mark.parametrize("optimizer", [training.SGD(0.25), training.Momentum(0.25)])
def test_a_sparse_embedding_gets_a_sparse_gradient(optimizer):
    program = minimizing(optimizer, sparse=True)
    assert str(program).count("embedding_sparse_grad") == 2
    assert "embedding_grad" not in str(program)
    (model := paddle_mlir.compile(program)).run({"ids": [3, 2, 0, 3]})
    kept = np.float32([0.5, 1, 1, 0, 1, 1, 1, 1, 1])[:, None]
    assert_close([model.parameters()["table"]], [kept * program.parameters["table"]])


@pytest.mark.parametrize(("sparse", "is_tied"), [(False, False), (True, True)])
def test_other_tables_get_a_dense_gradient(sparse, is_tied):
    assert "sparse_grad" not in str(minimizing(training.SGD(0.25), sparse, is_tied))


def test_the_twins_of_dense_ops():
    def twins(ids, table, factor):
        grad = pd_op.embedding_grad(ids, table, pd_op.embedding(ids, table), -1, sparse=True)
        results = [
            pd_op.sqrt_sr(grad),
            pd_op.square_sr(grad),
            pd_op.multiply_sr(grad, factor),
            pd_op.clip_by_norm_sr(grad, 0.5),
        ]
        values = map(pd_op.get_tensor_from_selected_rows, results)
        state = [pd_op.scale(table, each) for each in (1, 0.5, 2)]
        powers = [pd_op.full([1], each, "float32") for each in (0.9, 0.99)]
        step = pd_op.lamb_sr_(state[0], grad, factor, *state[1:], *powers, weight_decay=0.25)
        return [*values, *step[:5], pd_op.shape_sr(grad), pd_op.shape64_sr(grad)]

    check_built(twins, typed("int64", (7, 2), low=0, high=4), f32(4, WIDTH, low=0), f32(1))

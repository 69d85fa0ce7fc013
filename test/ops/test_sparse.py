"""Paddle's CPU kernels are the oracle, and NumPy where it has none, as for the products."""

import numpy as np
import paddle
import pytest
import scipy.sparse
from paddle import _C_ops

import op_coverage
import paddle_mlir
from oracle import check, f32, given, typed
from paddle_mlir import Error, pd_op
from samples import FIXTURES, assert_close, inputs_of

RNG = np.random.default_rng(0)


def built(function, **inputs):
    """Each input is the arguments of `pd_op.data` after its name."""
    with paddle_mlir.build() as program:
        for each in function(*(pd_op.data(name, *rest) for name, rest in inputs.items())):
            pd_op.fetch(each)
    return paddle_mlir.compile(program, threads=2)


def mostly_zero(*shape):
    return np.float32(RNG.standard_normal(shape) * (RNG.random(shape) < 0.4))


def dense(arrays):
    return [x.toarray() if scipy.sparse.issparse(x) else x for x in arrays]


def parts(*tensors):
    return [get(x) for x in tensors for get in (_C_ops.sparse_indices, _C_ops.sparse_values)]


def test_repeated_places_follow_paddle():
    def function(indices, values):
        x = _C_ops.sparse_sparse_coo_tensor(values, indices, [3, 4, 2])
        merged = _C_ops.sparse_coalesce(x)
        return [*parts(_C_ops.sparse_relu(x), merged), *map(_C_ops.sparse_to_dense, (x, merged))]

    check(function, given([[2, 0, 2, 1, 0], [3, 1, 3, 0, 0]], "int32"), f32(5, 2))


def test_binary_ops_and_softmax_follow_paddle():
    def function(x, y):
        a, b = (_C_ops.sparse_to_sparse_coo(paddle.floor(each), 3) for each in (x, y))
        binary = (_C_ops.sparse_subtract(a, b), _C_ops.sparse_multiply(a, b))
        return parts(*binary, _C_ops.sparse_softmax(a, -1), _C_ops.sparse_softmax(a, 1))

    check(function, *[f32((3, 1), 4, 5, low=-1.2, high=1.5)] * 2)


def test_dense_axes_follow_paddle():
    def function(x):
        a = _C_ops.sparse_to_sparse_coo(x.cast("float64"), 1)
        scaled = _C_ops.sparse_scale(_C_ops.sparse_pow(a, 2.0), 3.0, 1.0, False)
        biased = _C_ops.sparse_add(a, x[0].cast("float64"))
        return parts(_C_ops.sparse_leaky_relu(a, 0.25), scaled, _C_ops.sparse_softmax(a, 1), biased)

    check(function, typed("int32", 9, 2, low=-0.5, high=1.5))


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_the_ops_on_values_follow_paddle(layout):
    """Paddle cannot put most of these in a program, so it runs them eagerly."""
    names = "abs asin asinh atan atanh expm1 log1p relu6 sin sinh sqrt square tan tanh isnan"

    def results(call, x, y, a, b):
        on_values = [
            *(call(name, a) for name in names.split()),
            call("scale", a, 3.0, 2.0, True),
            call("cast", a, "int32", "float64"),
            call("divide_scalar", a, 4.0),
            call("leaky_relu", b, 0.25),
            call("pow", a, 3.0),
            call("full_like", a, 2.0, "float32"),
            call("mask_as", y, a),
        ]
        return [
            *on_values,
            call("multiply", a, b),
            call("subtract", a, b),
            call("transpose", a, [1, 0]),
        ]

    def ours(name, *arguments):
        layouts = [layout] * (2 if name in ("multiply", "subtract") else 1)
        return getattr(pd_op, "_".join([name, *layouts, "sp"]))(*arguments)

    def paddles(name, *arguments):
        given = (getattr(paddle, x) if isinstance(x, str) else x for x in arguments)
        return getattr(_C_ops, f"sparse_{name}")(*given)

    feed = {"x": np.abs(np.tanh(mostly_zero(5, 4))), "y": mostly_zero(5, 4)}
    with paddle_mlir.build() as program:
        x, y = (pd_op.data(name, [5, 4]) for name in feed)
        a, b = (pd_op.coo_to_csr_sp(pd_op.dense_to_coo_sp(each, 2)) for each in (x, y))
        if layout == "coo":
            a, b = (pd_op.csr_to_coo_sp(each, 2) for each in (a, b))
        for each in results(ours, x, y, a, b):
            pd_op.fetch(getattr(pd_op, f"{layout}_to_dense_sp")(each))
    with paddle.base.dygraph.guard():
        x, y = map(paddle.to_tensor, feed.values())
        a, b = (each.to_sparse_coo(2).to_sparse_csr() for each in (x, y))
        if layout == "coo":
            a, b = (each.to_sparse_coo(2) for each in (a, b))
        want = [each.to_dense().numpy() for each in results(paddles, x, y, a, b)]
    assert_close(paddle_mlir.compile(program).run(feed), want)
    op_coverage.record(str(program))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_unary_ops_are_accurate(dtype):
    names = ["acos", "acosh", "asin", "asinh", "atan", "atanh", "expm1", "log1p", "sinh", "tan"]
    functions = [getattr(pd_op, f"{name}_coo_sp") for name in names]
    model = built(
        lambda x: [pd_op.values_coo_sp(each(x)) for each in functions], x=([-1], dtype, "coo")
    )
    sizes = np.r_[np.geomspace(1e-20, 80, 200), 1 - 1e-6, 1, 1 + 1e-6, 1e30, np.inf, np.nan]
    x = np.r_[sizes, -sizes].astype(dtype)
    for name, got in zip(names, model.run({"x": x}), strict=True):
        with np.errstate(all="ignore"):
            want = getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
        np.testing.assert_allclose(got, want, rtol=8 * np.finfo(dtype).eps, err_msg=name)


@pytest.fixture(scope="module")
def products():
    def function(a, b, x, vector):
        product = pd_op.matmul_csr_dense_sp(a, x)
        return [
            pd_op.addmm_coo_dense_sp(product, b, x, beta=2, alpha=3),
            pd_op.mv_csr_sp(a, vector),
            pd_op.masked_matmul_sp(product, pd_op.transpose(x, [1, 0]), a),
            pd_op.transpose_csr_sp(pd_op.add_csr_csr_sp(a, pd_op.coo_to_csr_sp(b)), [1, 0]),
            pd_op.csr_to_coo_sp(a, 2),
        ]

    csr, coo = ([-1, -1], "float32", "csr"), ([-1, -1], "float32", "coo")
    return built(function, a=csr, b=coo, x=([-1, 19],), vector=([-1],))


def operands(a, b):
    x = np.float32(RNG.standard_normal((a.shape[1], 19)))
    return {"a": a, "b": b, "x": x, "vector": x[:, 0]}


@pytest.mark.parametrize("shape", [(7, 5), (1, 1), (40, 33), (0, 3)])
@pytest.mark.parametrize("share", [1, 0])
def test_products_take_and_give_scipy_arrays(products, shape, share):
    a, b = mostly_zero(*shape) * share, mostly_zero(*shape) * share
    feed = operands(scipy.sparse.csr_array(a), scipy.sparse.csc_matrix(b))
    got, x = products.run(feed), feed["x"]
    want = [2 * a @ x + 3 * b @ x, a @ x[:, 0], a @ x @ x.T * (a != 0), (a + b).T, a]
    assert_close(dense(got), want)
    assert [each.format for each in got[2:]] == ["csr", "csr", "coo"]
    assert len(products.output_names) == 5
    assert products.inputs["a"] == ((-1, -1), np.float32)


def test_repeated_entries_of_an_input_add_up(products):
    a = scipy.sparse.coo_array((np.float32([1, 2, 4]), ([1, 0, 1], [2, 0, 2])), (2, 3))
    assert products.run(operands(a, a.toarray()))[-1].data.tolist() == [2, 5]
    assert a.nnz == 3


def test_memory_does_not_grow_with_the_shape():
    def function(a):
        return [pd_op.softmax_coo_sp(pd_op.add_coo_coo_sp(a, pd_op.transpose_coo_sp(a, [1, 0])))]

    size = 10**9
    a = scipy.sparse.coo_array((np.float32([1, 1]), ([5, 5], [7, size - 1])), (size, size))
    (got,) = built(function, a=([-1, -1], "float32", "coo")).run({"a": a})
    assert (got.shape, got.data.tolist()) == (a.shape, [0.5, 0.5, 1, 1])
    assert got.row.tolist() == [5, 5, 7, size - 1]


def test_batches_and_half_precision():
    def function(x, y):
        a = pd_op.dense_to_csr_sp(x)
        sparse = [
            pd_op.cast_csr_sp(pd_op.square_csr_sp(a), value_dtype="float32"),
            pd_op.cast_coo_sp(pd_op.dense_to_coo_sp(x, 1), value_dtype="float32"),
        ]
        return [pd_op.matmul_csr_dense_sp(a, y), *sparse]

    x, y = np.float16(mostly_zero(2, 3, 4)), np.float16(mostly_zero(2, 4, 5))
    model = built(function, x=(x.shape, "float16"), y=(y.shape, "float16"))
    assert_close(dense(model.run({"x": x, "y": y})), [x @ y, np.float32(x * x), np.float32(x)])


@pytest.mark.parametrize("place", [(0, 4), (3, 0), (1, -1)])
def test_an_index_out_of_range_is_an_error(place):
    feed = inputs_of("sparse_coo")
    feed["indices"][:, 2] = place
    with pytest.raises(Error, match=r"sparse_coo_tensor.*out of range for axis"):
        paddle_mlir.compile(FIXTURES / "sparse_coo").run(feed)


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [("indices", 3, "index 3 is out of range for axis 1"), ("indptr", 9, "not a well-formed")],
)
def test_a_malformed_input_is_an_error(products, part, value, message):
    a = scipy.sparse.eye_array(3, dtype=np.float32, format="csr")
    getattr(a, part)[1] = value
    with pytest.raises(Error, match=f"input 'a'.*{message}"):
        products.run(operands(a, a))


def test_an_operand_of_another_format_is_refused():
    with pytest.raises(Error, match="it must be a dense tensor"):
        built(lambda a: [pd_op.relu(a)], a=([2, 2], "float32", "csr"))
    with pytest.raises(Error, match="it must be a COO tensor"):
        built(lambda a: [pd_op.indices_sp(a)], a=([2, 2], "float32", "csr"))

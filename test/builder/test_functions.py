import inspect
import typing

import numpy as np
import pytest
from mlir import ir

import paddle_mlir
from oracle import run_saved
from paddle_mlir import Error, PaddleOp, UnsupportedError, ops, pd_op, pir
from paddle_mlir.builder.stub import stub_text
from paddle_mlir.ir.paddle.result_types import Inference
from samples import FIXTURES, ROOT, assert_close

RNG = np.random.default_rng(0)


def type_of(value):
    return pir.format_type(pir.Type.from_mlir(value.type))


def test_every_op_has_a_typed_function():
    names = [name for name in dir(pd_op) if not name.startswith("_")]
    assert len(names) >= 1608
    for function in (getattr(pd_op, name) for name in names):
        assert typing.get_type_hints(function).keys() == {
            *inspect.signature(function).parameters,
            "return",
        }


def test_the_stub_is_up_to_date():
    is_current = (ROOT / "python" / "paddle_mlir" / "pd_op.pyi").read_text() == stub_text()
    assert is_current, "run: python -m paddle_mlir.builder.stub > python/paddle_mlir/pd_op.pyi"


@pytest.mark.parametrize("fixture", ["transformer_layer", "combine_split_concat", "while_grad"])
def test_inferred_types_are_those_that_paddle_declared(fixture):
    program = paddle_mlir.load(FIXTURES / fixture)
    everything = [op for op in map(PaddleOp.of, program.walk()) if op and op.name not in ops.FEEDS]
    with program.context:
        got = [
            Inference().result_types(op.signature, op.operands, op.attributes)[0]
            for op in everything
        ]
    assert got == [pir.Type.from_mlir(op.results[0].type) for op in everything]


def test_ops_without_a_definition_follow_their_signatures_rule():
    with paddle_mlir.build():
        x, y = pd_op.data("x", [-1, 1, 3]), pd_op.data("y", [4, 3], "float32")
        assert type_of(pd_op.sync_calc_stream(x)) == "tensor<-1x1x3xf32>"
        assert type_of(pd_op.sequence_softmax_grad(x, y, y)) == type_of(x)
        grads = pd_op.correlation_grad(x, y, x, 0, 1, 0, 1, 1, 1)
        assert [*map(type_of, grads)] == [type_of(x), type_of(y)]
        sparse = pd_op.relu_coo_sp(pd_op.dense_to_coo_sp(y, 2))
        assert type_of(sparse) == "pd_op.sparsecootensor<4x3xf32>"
        assert type_of(pd_op.coo_to_dense_sp(sparse)) == "tensor<4x3xf32>"
        with pytest.raises(UnsupportedError, match=r"pd_op\.batch_fc: .*give result_types"):
            pd_op.batch_fc(y, y, y)
        given = pd_op.batch_fc(y, y, y, result_types=[pir.DenseTensorType("float32", [16, 9])])
        assert type_of(given) == "tensor<16x9xf32>"


def test_a_built_program_gives_the_same_here_and_in_paddle(tmp_path):
    with paddle_mlir.build() as program:

        def weight(name, *shape):
            program.parameters[name] = RNG.uniform(0.5, 1, shape).astype(np.float32)
            return pd_op.get_parameter(name, np.float32, shape)

        x = pd_op.conv2d(pd_op.data("x", [-1, 3, 6, 6]), weight("w", 4, 3, 3, 3), paddings=[1, 1])
        x = pd_op.batch_norm(x, *(weight(name, 4) for name in "abcd"))[0]
        x = pd_op.pool2d(x, [2, 2], [2, 2], pooling_type="max")
        batch = pd_op.slice(pd_op.shape64(x), [0], [1], [0])
        x = pd_op.layer_norm(pd_op.reshape(x, [batch, 36]))
        assert type_of(x) == "tensor<-1x36xf32>"
        left, right = pd_op.split(x, [10, -1], axis=1)
        x = pd_op.dropout(pd_op.concat([right, left], 1), p=0.25, is_test=True)
        pd_op.fetch(pd_op.softmax(pd_op.scale(x, 0.1, bias=1)), "y")
        pd_op.fetch(pd_op.sum(x, [1]))
    feed = {"x": RNG.standard_normal((5, 3, 6, 6), np.float32)}
    paddle_mlir.save(program, tmp_path)
    model = paddle_mlir.compile(program)
    assert model.output_names == ["y", "fetch_name_1"]
    assert_close(model.run(feed)[:1], run_saved(tmp_path, feed)[:1])


def test_built_control_flow_runs_in_paddle(tmp_path):
    with paddle_mlir.build() as program:
        x, limit = pd_op.data("x", [1]), pd_op.full([1], 20)

        def body(value):
            is_small = pd_op.less_than(value, pd_op.full([1], 5))
            (new,) = pd_op.if_(
                is_small, lambda: [pd_op.scale(value, 3)], lambda: [pd_op.add(value, x)]
            )
            return pd_op.less_than(new, limit), new

        pd_op.fetch(*pd_op.while_(pd_op.less_than(x, limit), [pd_op.assign(x)], body))
    paddle_mlir.save(program, tmp_path)
    assert run_saved(tmp_path, {"x": np.float32([4])})[0].tolist() == [20]


def test_a_parameter_that_is_set_is_kept_for_the_next_run():
    with paddle_mlir.build() as program:
        ids, grad = pd_op.data("ids", [-1], "int64"), pd_op.data("grad", [-1, 2])
        table = pd_op.get_parameter("table", "float32", [3, 2])
        step = pd_op.embedding_grad(ids, table, grad, padding_idx=0)
        pd_op.set_parameter(pd_op.subtract(table, step), "table")
        pd_op.set_parameter(step, "last_step")
        pd_op.fetch(table)
        pd_op.fetch(pd_op.get_parameter("table", "float32", [3, 2]))
    program.parameters["table"] = np.zeros((3, 2), np.float32)
    model = paddle_mlir.compile(program)
    assert list(model.inputs) == ["ids", "grad"]
    feed = {"ids": np.array([2, 0, 2, 1]), "grad": np.ones((4, 2), np.float32)}
    columns = [[each[:, 0].tolist() for each in model.run(feed)] for _ in range(2)]
    assert columns == [[[0, 0, 0], [0, -1, -2]], [[0, -1, -2], [0, -2, -4]]]
    with pytest.raises(Error, match="index 7 is out of range"):
        model.run(feed | {"ids": np.array([1, 1, 1, 7])})
    assert model.parameters()["table"][:, 0].tolist() == [0, -2, -4]
    assert model.parameters()["last_step"][:, 0].tolist() == [0, 1, 2]
    assert not program.parameters["table"].any()


def test_a_parameter_keeps_its_type():
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.get_parameter("w", "float32", [2]))
        pd_op.set_parameter(pd_op.data("x", [3]), "w")
    with pytest.raises(Error, match=r"'w' is tensor<2xf32>, and cannot be set to tensor<3xf32>"):
        paddle_mlir.compile(program)


def test_the_variants_of_embedding_grad():
    with paddle_mlir.build() as program:
        ids, grad = pd_op.data("ids", [5], "int64"), pd_op.data("grad", [5, 4])
        table = pd_op.get_parameter("table", "float32", [8, 4])
        assert type_of(pd_op.embedding_grad(ids, table, grad)) == "tensor<8x4xf32>"
        rows = pd_op.embedding_grad(ids, table, grad, sparse=True)
        assert type_of(rows) == "pd_op.selectedrows<8x4xf32>"
        with pytest.raises(NotImplementedError, match="unimplemented: the weight must be dense"):
            pd_op.embedding_grad(ids, rows, grad)
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel")
    text = paddle_mlir.dumps(program, "pir")
    assert '"embedding_grad(phi_kernel)"' in text
    assert '"embedding_sparse_grad(phi_kernel)"' in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: pd_op.matmul(x, x), r"pd_op\.matmul: .*\[2, 3\]"),
        (lambda x: pd_op.softmax(x, axis=2), "axis 2 is out of range"),
        (lambda x: pd_op.softmax(x, axis="1"), "attribute 'axis' must be i32"),
        (lambda x: pd_op.softmax(x, axes=1), "unexpected keyword argument 'axes'"),
        (lambda x: pd_op.add(x, 1), "operand 'y': expected a value of the program, not 1"),
        (lambda x: pd_op.cast(x, "half-ish"), "attribute 'dtype': unknown dtype"),
        (lambda x: pd_op.while_(x, [x], lambda y: [y]), "must yield 2 values, not 1"),
    ],
)
def test_bad_arguments(call, message):
    with paddle_mlir.build(), pytest.raises(Error, match=message):
        call(pd_op.data("x", [2, 3]))


def test_a_value_stays_in_its_program():
    with paddle_mlir.build() as first:
        x = pd_op.data("x", [2])
    with pytest.raises(Error, match=r"inside `with paddle_mlir\.build"):
        pd_op.relu(x)
    with paddle_mlir.build(), pytest.raises(Error, match="belongs to another program"):
        pd_op.relu(x)
    with paddle_mlir.build(first), ir.Location.name("/net/act/"):
        assert PaddleOp.defining(pd_op.relu(x)).layer == "/net/act/"

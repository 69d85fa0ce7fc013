"""What we write, against what Paddle saved and what it does with ours."""

import json

import numpy as np
import paddle
import pytest

import paddle_mlir
from oracle import export, f32, run_saved
from paddle_mlir import Error, UnsupportedError
from samples import FIXTURES, assert_close, expected_of, inputs_of, pir_lines

SAVED = sorted(
    x.parent.name for x in FIXTURES.glob("*/inference.json") if "_v" not in x.parent.name
)


def canonical(text):
    """Only the order of attributes is free."""

    def sort(node):
        lists = {key: node[key] for key in ("A", "OA") if key in node and node["#"] != "p"}
        return node | {key: sorted(items, key=lambda x: x["N"]) for key, items in lists.items()}

    return json.loads(text.replace('"NaN"', '"NAN"'), object_hook=sort)


def through_mlir(program):
    return paddle_mlir.dumps(paddle_mlir.loads(str(program)), "json")


@pytest.mark.parametrize("fixture", SAVED)
def test_json_comes_back_through_mlir(fixture):
    file = FIXTURES / fixture / "inference.json"
    assert canonical(through_mlir(paddle_mlir.load(file))) == canonical(file.read_text())


@pytest.mark.parametrize("version", [1, 2, 3])
def test_older_versions_are_patched_as_paddle_patches_them(version, tmp_path):
    file, paddles = (
        FIXTURES / f"patched_attributes_v{version}" / "inference.json",
        tmp_path / "p.json",
    )
    paddle.core.deserialize_pir_program(str(file), program := paddle.static.Program())
    paddle.core.serialize_pir_program(program, str(paddles))
    assert canonical(through_mlir(paddle_mlir.load(file))) == canonical(paddles.read_text())


@pytest.mark.parametrize("fixture", ["transformer_layer", "parameter_dtypes", "special_attributes"])
@pytest.mark.parametrize("pipeline", ["", "pd-fold-constants"])
def test_paddle_runs_what_we_save(fixture, pipeline, tmp_path):
    program = paddle_mlir.load(FIXTURES / fixture)
    paddle_mlir.run_pipeline(program, pipeline)
    paddle_mlir.save(program, tmp_path / "new")
    assert_close(run_saved(tmp_path / "new", inputs_of(fixture)), expected_of(fixture))
    for weights in (FIXTURES / fixture).glob("*.pdiparams"):
        assert (tmp_path / "new" / weights.name).read_bytes() == weights.read_bytes()


def test_paddle_runs_a_program_that_came_from_text(tmp_path):
    folder = FIXTURES / "conv_bn_relu_pool"
    program = paddle_mlir.load(folder / "program.pir", folder / "inference.pdiparams")
    paddle_mlir.run_pipeline(program, "pd-fold-conv-bn")
    paddle_mlir.save(program, tmp_path)
    assert_close(run_saved(tmp_path, inputs_of(folder.name)), expected_of(folder.name))


def test_paddle_runs_hand_written_mlir(tmp_path):
    text = """func.func @main(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
      %y = "pd_op.softmax"(%x) {axis = -1} : (tensor<?x2xf32>) -> tensor<?x2xf32>
      return %y : tensor<?x2xf32>
    }"""
    paddle_mlir.save(paddle_mlir.loads(text), tmp_path)
    (y,) = run_saved(tmp_path, {"arg0": np.zeros((3, 2), np.float32)})
    assert y.tolist() == [[0.5, 0.5]] * 3


def nested(x):
    def body(turn, value):
        grown = paddle.concat([value, x])
        return turn + 1, paddle.static.nn.cond(turn < 1, lambda: grown * 2, lambda: grown)

    start = [paddle.zeros([1], "int64"), paddle.static.nn.static_pylayer(paddle.exp, [x])]
    paddle.static.nn.control_flow.Assert(x.sum() < 100, [x])
    return paddle.static.nn.while_loop(lambda turn, _: turn < 3, body, start)[1]


@pytest.mark.parametrize("pipeline", ["", "canonicalize,cse,pd-dce"])
def test_nested_control_flow_with_a_value_that_grows(pipeline, tmp_path):
    feed = {"x0": np.float32([1, 2])}
    want = export(nested, [f32(2)], tmp_path / "old")(feed)
    program = paddle_mlir.load(tmp_path / "old")
    saved = (tmp_path / "old" / "inference.json").read_text()
    assert canonical(through_mlir(program)) == canonical(saved)
    text = paddle_mlir.dumps(program, "pir")
    assert pir_lines(paddle_mlir.dumps(paddle_mlir.loads(text), "pir")) == pir_lines(text)
    paddle_mlir.run_pipeline(program, pipeline)
    paddle_mlir.save(program, tmp_path / "new")
    assert_close(run_saved(tmp_path / "new", feed), want)


def test_a_program_that_is_not_trainable_stays_so(tmp_path):
    file = tmp_path / "p.json"
    program = paddle.static.Program()
    paddle.core.deserialize_pir_program(str(FIXTURES / "train_step" / "inference.json"), program)
    paddle.core.serialize_pir_program(program, str(file), trainable=False)
    assert canonical(through_mlir(paddle_mlir.load(file))) == canonical(file.read_text())


def test_what_is_of_another_dialect_survives():
    text = (FIXTURES / "custom_op" / "inference.json").read_text()
    text = text.replace("3.shift", "4.reshard").replace("0.a_f32", "4.a_mesh")
    text = text.replace("0.t_dtensor", "4.t_dist_dtensor", 1)
    assert canonical(through_mlir(paddle_mlir.loads(text))) == canonical(text)


@pytest.mark.parametrize(
    ("name", "format"), [("a/b.v2/", None), ("a", "pir"), ("a/b.mlir", None), ("b.txt", "json")]
)
def test_what_is_saved_loads_from_the_same_path(name, format, tmp_path):
    program = paddle_mlir.load(FIXTURES / "conv_bn_relu_pool")
    paddle_mlir.save(program, f"{tmp_path}/{name}", format)
    again = paddle_mlir.load(tmp_path / name)
    assert again.parameters.keys() == program.parameters.keys()
    assert paddle_mlir.dumps(again, "pir") == paddle_mlir.dumps(program, "pir")


def test_a_model_is_saved_over_itself(tmp_path):
    paddle_mlir.save(paddle_mlir.load(FIXTURES / "conv_bn_relu_pool"), tmp_path)
    program = paddle_mlir.load(tmp_path)
    doubled = program.parameters["conv2d_0.w_0"] = 2 * program.parameters["conv2d_0.w_0"]
    paddle_mlir.save(program, tmp_path)
    np.testing.assert_array_equal(paddle_mlir.load(tmp_path).parameters["conv2d_0.w_0"], doubled)


def test_a_save_that_fails_leaves_the_files_whole(tmp_path):
    program = paddle_mlir.load(FIXTURES / "conv_bn_relu_pool")
    paddle_mlir.save(program, tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    program.parameters["conv2d_0.w_0"] = np.zeros(3)
    with pytest.raises(Error, match=r"'conv2d_0.w_0' are float64\[3\], not float32\[4, 3, 3, 3\]"):
        paddle_mlir.save(program, tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("pipeline", "format", "message"),
    [
        ("pd-op-to-kernel", "json", "write JSON before pd-op-to-kernel"),
        ("pd-cpu-pipeline", "pir", "hold what comes before pd-decompose"),
    ],
)
def test_what_paddles_formats_cannot_hold(pipeline, format, message):
    program = paddle_mlir.load(FIXTURES / "matmul_add_tanh")
    paddle_mlir.run_pipeline(program, pipeline)
    with pytest.raises(UnsupportedError, match=message):
        paddle_mlir.dumps(program, format)

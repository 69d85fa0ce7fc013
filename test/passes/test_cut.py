"""The parts of a program that is cut compute what the whole does."""

import re

import numpy as np
import pytest

import paddle_mlir
from oracle import run_saved
from samples import FIXTURES, assert_close, expected_of, inputs_of

CONV = "conv_bn_relu_pool"


@pytest.mark.parametrize("name", ["/Sequential/ReLU/", "Sequential/BatchNorm2D", "%10"])
def test_two_halves_run_in_paddle_and_here(name, tmp_path):
    program = paddle_mlir.load(FIXTURES / CONV)
    head, tail = paddle_mlir.cut(program, outputs=[name]), paddle_mlir.cut(program, inputs=[name])
    assert sorted([*head.parameters, *tail.parameters]) == sorted(program.parameters)
    paddle_mlir.save(head, tmp_path / "head")
    paddle_mlir.save(tail, tmp_path / "tail")
    (middle,) = run_saved(tmp_path / "head", inputs_of(CONV))
    assert middle.shape == (2, 4, 8, 8)
    assert_close(run_saved(tmp_path / "tail", {name: middle}), expected_of(CONV))
    assert_close(paddle_mlir.compile(tail).run({name: middle}), expected_of(CONV))


def test_an_output_is_taken_before_it_is_overwritten():
    program, feed = paddle_mlir.load(FIXTURES / "inplace_ops"), inputs_of("inplace_ops")
    model = paddle_mlir.compile(paddle_mlir.cut(program, outputs=["fetch_name_0", "%2"]))
    assert model.output_names == ["fetch_name_0", "%2"]
    assert_close(model.run(feed), [*expected_of("inplace_ops"), feed["x"] * feed["y"]])


def test_a_loop_stays_for_the_array_that_it_fills():
    program = paddle_mlir.load(FIXTURES / "while_tensor_array")
    feed = {"x": np.ones((2, 3), np.float32), "steps": np.array([3])}
    whole = paddle_mlir.compile(program)
    part = paddle_mlir.compile(paddle_mlir.cut(program, outputs=whole.output_names[1:2]))
    assert_close(part.run(feed), whole.run(feed)[1:2])


@pytest.mark.parametrize("fixture", ["while_grad", "combine_split_concat", "if_else"])
def test_numbers_are_those_of_pir_text(fixture):
    program = paddle_mlir.load(FIXTURES / fixture)
    text = paddle_mlir.dumps(program, "pir")
    number, op = re.findall(r'(?m)^    \((%\d+).*?\) = "(pd_op\.(?!fetch)\w+)"', text)[-1]
    part = paddle_mlir.dumps(paddle_mlir.cut(program, outputs=[number]), "pir")
    (fetched,) = re.findall(r'"pd_op.fetch" \((%\d+)\)', part)
    assert re.search(rf'\({fetched}\b.*\) = "{op}"', part)


@pytest.mark.parametrize(
    ("fixture", "inputs", "message"),
    [
        (CONV, ["/Sequential/Conv"], "no value or layer is named '/Sequential/Conv'"),
        (CONV, ["%17", "/Sequential/ReLU/"], "are the same value"),
        (CONV, "%17", "must be lists of names"),
        ("if_else", ["%8"], "%8 is inside a branch or a loop"),
    ],
)
def test_bad_names_are_refused(fixture, inputs, message):
    with pytest.raises(paddle_mlir.Error, match=message):
        paddle_mlir.cut(paddle_mlir.load(FIXTURES / fixture), inputs)

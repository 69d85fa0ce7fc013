import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, PaddleOp, pattern, pd_op, rewrite_greedily


def program_of(*functions):
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [2])
        for function in functions:
            x = function(x)
        pd_op.fetch(x)
    return program


def names(program):
    return [op.name.removeprefix("pd_op.") for op in map(PaddleOp.of, program.walk()) if op]


@pattern("pd_op.relu", "pd_op.abs")
def of_relu(op):
    inner = PaddleOp.defining(op["x"])
    return op["x"] if inner and inner.name == "pd_op.relu" else None


def test_patterns_apply_until_none_matches():
    program = program_of(pd_op.relu, pd_op.abs, pd_op.relu, pd_op.abs)
    rewrite_greedily(program, [of_relu])
    assert names(program) == ["data", "relu", "fetch"]


def test_patterns_reach_into_blocks():
    def branch(x):
        return pd_op.if_(pd_op.equal(x, x), lambda: [pd_op.abs(x)], lambda: [x])[0]

    program = program_of(pd_op.relu, branch)
    rewrite_greedily(program, [of_relu])
    assert "abs" not in names(program)


def test_a_replacement_may_use_the_op():
    @pattern("pd_op.exp")
    def cap(op):
        users = [PaddleOp.of(use.owner).name for use in op["out"].uses]
        return None if users == ["pd_op.clip"] else pd_op.clip(op["out"], 0, 2)

    program = program_of(pd_op.exp)
    rewrite_greedily(program, [cap])
    assert paddle_mlir.compile(program).run({"x": np.float32([0, 9])})[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda op: pd_op.relu(op["x"]), "still match after 10 rounds"),
        (lambda op: [], r"pd_op\.relu: the pattern gave 0 values for its 1 results"),
    ],
)
def test_a_faulty_pattern(rewrite, message):
    with pytest.raises(Error, match=message):
        rewrite_greedily(program_of(pd_op.relu), [pattern("pd_op.relu")(rewrite)])


def test_a_misspelt_name():
    with pytest.raises(Error, match=r"Paddle has no op 'pd_op\.rulu'"):
        pattern("pd_op.rulu")


def test_a_pattern_reads_a_value_as_it_was_before_a_write():
    @pattern("pd_op.flip")
    def flip_twice(op):
        inner = PaddleOp.defining(op["x"])
        return inner["x"] if inner and inner.name == "pd_op.flip" else None

    def flips_around_a_write(x):
        flipped = pd_op.flip(x, [0])
        pd_op.relu_(x)
        return pd_op.flip(flipped, [0])

    program = program_of(flips_around_a_write)
    rewrite_greedily(program, [flip_twice])
    assert "flip" not in names(program)
    assert paddle_mlir.compile(program).run({"x": np.float32([-1, 2])})[0].tolist() == [-1, 2]


def test_the_name_of_an_in_place_op_matches_its_pure_form():
    program = program_of(pd_op.relu_)
    rewrite_greedily(program, [pattern("pd_op.relu_")(lambda op: pd_op.abs(op["x"]))])
    assert names(program) == ["data", "abs", "fetch"]

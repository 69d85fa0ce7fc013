"""Lowered IR is what runs: an edit changes the result, and an unsound edit is refused."""

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error
from paddle_mlir.pipelines import CPU_PIPELINE
from samples import FIXTURES, assert_close, compile_text, expected_of, inputs_of, lowered

NAMES = [step.name for step in CPU_PIPELINE]


def run(fixture, text):
    params = FIXTURES / fixture / "inference.pdiparams"
    return compile_text(text, params if params.exists() else None).run(inputs_of(fixture))


@pytest.mark.parametrize(
    "fixture", ["conv_bn_relu_pool", "transformer_layer", "if_else", "while_tensor_array"]
)
def test_every_stage_runs_from_its_text(fixture):
    program, earlier = paddle_mlir.load(FIXTURES / fixture), None
    for name in NAMES:
        paddle_mlir.run_pipeline(program, name)
        if (text := str(program)) != earlier:
            assert_close(run(fixture, text), expected_of(fixture))
        earlier = text


@pytest.mark.parametrize(
    ("skipped", "fixture"),
    [
        ("pd-fold-conv-bn", "conv_bn_relu_pool"),
        ("pd-channels-last", "conv_bn_relu_pool"),
        ("pd-hoist-invariants", "while_tensor_array"),
        ("pd-pack-weights", "conv_bn_relu_pool"),
        ("pd-journal-rows", "embedding_grad_sparse_sgd"),
        ("pd-hoist-initializers", "conv_bn_relu_pool"),
    ],
)
def test_an_optimisation_can_be_left_out(skipped, fixture):
    others = ",".join(name for name in NAMES if name != skipped)
    text = lowered(fixture, others)
    assert text != lowered(fixture, "pd-cpu-pipeline")
    # `compile` runs the whole pipeline again, which must not make up for the pass.
    assert text == lowered(fixture, f"{others},pd-cpu-pipeline")
    assert_close(run(fixture, text), expected_of(fixture))


def test_a_program_runs_with_no_optimisation():
    fixture, needed = "transformer_layer", "pd-op-to-kernel,pd-decompose,pd-fuse,pd-plan-memory"
    text = lowered(fixture, needed)
    assert text == lowered(fixture, f"{needed},pd-cpu-pipeline")
    assert_close(run(fixture, text), expected_of(fixture))


@pytest.mark.parametrize("fixture", ["conv_bn_relu_pool", "if_else", "while_tensor_array"])
def test_the_pipeline_leaves_its_own_output_alone(fixture):
    assert lowered(fixture, "pd-cpu-pipeline,pd-cpu-pipeline") == lowered(
        fixture, "pd-cpu-pipeline"
    )


@pytest.mark.parametrize("pipeline", ["pd-op-to-kernel", "pd-cpu-pipeline"])
def test_changing_tanh_to_exp_changes_the_result(pipeline):
    text = lowered("matmul_add_tanh", pipeline).replace('tanh"', 'exp"')
    x = inputs_of("matmul_add_tanh")["x"]
    assert_close(run("matmul_add_tanh", text), [np.exp(2 * x @ x)])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('sizes = ["s0"]', "sizes = []", "no input has the size s0"),
        ('sizes = ["s0"]', 'sizes = ["s0", "s1"]', "no result has the size s1"),
        ('"list_length"', '"system"', "no function is registered as 'system'"),
        ('"list_length"', '"new_list"', "its operands and options do not suit new_list"),
        ("axis = 0 : i64, stacks = true", "axis = 1 : i64, stacks = true", "the program needs"),
    ],
)
def test_unsound_edits_of_host_calls_are_refused(old, new, message):
    text = lowered("while_tensor_array", "pd-cpu-pipeline")
    assert old in text
    with pytest.raises(Error, match=rf"<text>:\d+:\d+: .*{message}"):
        run("while_tensor_array", text.replace(old, new))


@pytest.mark.parametrize(
    ("pipeline", "old", "new", "message"),
    [
        ("pd-op-to-kernel", '"pd_op.relu"', '"pd_op.exp"', "its kernel_name is 'exp', not 'relu'"),
        ("pd-op-to-kernel", '"CPU", "NCHW"', '"GPU", "NCHW"', "a memcpy_h2d is missing"),
        ("pd-op-to-kernel", '"CPU", "NCHW"', '"XPU", "NCHW"', "XPU it must be on xpu"),
        ("pd-cpu-pipeline", "buffer = 1", "buffer = 0", "buffer 0 still holds a value"),
        (
            "pd-cpu-pipeline",
            '["i0", "i3", "i1", "i2"]',
            '["i0", "i3", "i1+1", "i2"]',
            "index 8 is out",
        ),
        (
            "pd-cpu-pipeline",
            '["i0", "i3", "i1", "i2"]',
            '["i0", "i3", "i1", "s7"]',
            "no input has the size s7",
        ),
        (
            "pd-cpu-pipeline",
            "strides = [2, 2]",
            "strides = [1, 1]",
            r"its result is float32\[.*7, 7, 4\]",
        ),
        (
            "pd-cpu-pipeline",
            "body = @conv_0",
            "body = @weight_0",
            "types differ from those of @weight_0",
        ),
    ],
)
def test_unsound_edits_are_refused(pipeline, old, new, message):
    text = lowered("conv_bn_relu_pool", pipeline)
    assert old in text
    with pytest.raises(Error, match=rf"<text>:\d+:\d+: .*{message}"):
        run("conv_bn_relu_pool", text.replace(old, new))

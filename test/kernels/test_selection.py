"""Our lowering against the text that Paddle printed for its own."""

import re

import numpy as np
import pytest

import paddle_mlir
from oracle import run_saved
from paddle_mlir import ops, pd_op, pir
from paddle_mlir.builder.arguments import attribute_value
from paddle_mlir.ir.paddle.stale_types import repair_types
from samples import FIXTURES, assert_close, expected_of, inputs_of, pir_lines

PIPELINES = {"kernel": "pd-op-to-kernel", "kernel_inplace": "pd-op-to-kernel,pd-inplace"}
DUMPS = [dump for stem in PIPELINES for dump in sorted(FIXTURES.glob(f"*/{stem}.pir"))]


def lowered(source, pipeline):
    program = paddle_mlir.load(source)
    paddle_mlir.run_pipeline(program, pipeline)
    return program


def to_six_digits(text):
    """Paddle rounds numbers as it prints them, and we do not."""
    number = r"(?<=[:,\[)])-?\d+(\.\d+)?(e[-+]\d+)?(?=[,\]}])"
    return re.sub(number, lambda match: f"{float(match[0]):g}", text)


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_lowering_prints_what_paddle_prints(dump):
    saved = dump.with_name("inference.json")
    program = lowered(
        saved if saved.exists() else dump.with_name("program.pir"), PIPELINES[dump.stem]
    )
    printed = to_six_digits(paddle_mlir.dumps(program, "pir"))
    assert pir_lines(printed) == pir_lines(to_six_digits(dump.read_text()))
    text = str(program)
    paddle_mlir.run_pipeline(program, PIPELINES[dump.stem])
    assert str(program) == text


def test_onednn_ops_get_onednn_kernels():
    program = lowered(FIXTURES / "onednn" / "program_onednn.pir", "pd-op-to-kernel")
    want = (FIXTURES / "onednn" / "kernel_onednn.pir").read_text()
    assert pir_lines(paddle_mlir.dumps(program, "pir")) == pir_lines(want)


@pytest.mark.parametrize("fixture", ["transformer_layer", "conv_bn_relu_pool", "inplace_ops"])
def test_in_place_kernels_give_the_same_results(fixture):
    model = paddle_mlir.compile(lowered(FIXTURES / fixture, "pd-kernel-pipeline"))
    assert_close(model.run(inputs_of(fixture)), expected_of(fixture))


def test_a_shape_is_still_read_after_its_tensor_is_reshaped_in_place():
    with paddle_mlir.build() as program:
        x = pd_op.exp(pd_op.data("x", [2, 3]))
        pd_op.fetch(pd_op.reshape(x, [6]))
        pd_op.fetch(pd_op.shape64(x))
    paddle_mlir.run_pipeline(program, "pd-kernel-pipeline")
    assert "pd_op.reshape_" in str(program)
    _, shape = paddle_mlir.compile(program).run({"x": np.ones((2, 3), np.float32)})
    assert shape.tolist() == [2, 3]


def test_mixed_operands_are_cast_as_paddle_casts_them(tmp_path):
    with paddle_mlir.build() as program:
        x, y = pd_op.data("x", [3], "float32"), pd_op.data("y", [3], "int64")
        result = pir.DenseTensorType("bool", [3])
        pd_op.fetch(pd_op.less_than(x, y, result_types=[result]))
    paddle_mlir.save(program, tmp_path)
    feed = {"x": np.float32([-0.5, 1.5, 0]), "y": np.int64([0, 2, 0])}
    assert_close(paddle_mlir.compile(program).run(feed), run_saved(tmp_path, feed))


def test_a_model_that_was_saved_on_a_gpu_runs():
    folder = FIXTURES / "matmul_add_tanh"
    text = (folder / "inference.json").read_text().replace('[0,0,""]', '[2,0,""]')
    model = paddle_mlir.compile(paddle_mlir.loads(text))
    assert_close(model.run(inputs_of(folder.name)), expected_of(folder.name))


SAMPLES = {"bool": True, "str": "a", "dtype": "float32", "place": None, "intarray": [2]}


@pytest.mark.parametrize("place", ["cpu", "gpu"])
def test_every_op_is_read_verified_and_lowered(place):
    tensor = pir.DenseTensorType("float32", [2])
    signatures = [each for name, each in ops.signatures().items() if name.startswith("pd_op.")]
    with paddle_mlir.build() as program:
        x = pd_op.get_parameter("x", "float32", [2])
        for signature in signatures:
            named = {}
            for name, kind in signature.attributes.items():
                sample = SAMPLES.get(kind.removesuffix("[]"), 1)
                named[name] = attribute_value([sample] if kind.endswith("[]") else sample, kind)
            operands, results = [x] * len(signature.operands), [tensor] * len(signature.results)
            pir.create_op(signature.name, operands, results, named)
    # These types suit few of the ops. A file of Paddle's may be like that, and must still be read.
    repair_types(program.main())
    for format in ("json", "pir", "mlir"):
        program = paddle_mlir.loads(paddle_mlir.dumps(program, format))
    assert "pir.opaque" not in str(program)
    paddle_mlir.run_pipeline(program, f"pd-op-to-kernel{{place={place}}}")
    again = paddle_mlir.loads(paddle_mlir.dumps(program, "pir"))
    kernels = {op.name for op in map(paddle_mlir.PaddleOp.of, again.walk()) if op and op.is_kernel}
    # A feed is dropped where a data op has its name.
    assert kernels == {each.name for each in signatures} - {"pd_op.feed"}

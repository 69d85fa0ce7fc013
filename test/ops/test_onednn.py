"""Programs in oneDNN's dialects give what their unfused equals give in Paddle."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from ml_dtypes import bfloat16

import paddle_mlir
from oracle import check_built, export, f32, weight
from paddle_mlir import Error, UnsupportedError, pd_op
from samples import FIXTURES, assert_close, compile_text, expected_of, inputs_of

FIXTURE = FIXTURES / "onednn"


def with_weights(text):
    """Paddle keeps what it folded in memory only. These are the values in `program.pir`."""
    program, weights = paddle_mlir.loads(text), paddle_mlir.load(FIXTURE).parameters
    axis, window, bias = (each.split('"')[0] for each in text.split("constant_folding@")[1:])
    folded = {
        axis: np.int32([1]),
        window: np.int64([2, 2]),
        bias: weights["conv2d_0.b_0"].reshape(1, 4, 1, 1),
    }
    program.parameters = weights | {f"constant_folding@{name}": x for name, x in folded.items()}
    return program


@pytest.mark.parametrize("name", ["program_onednn.pir", "kernel_onednn.pir"])
def test_the_text_that_paddle_prints(name):
    model = paddle_mlir.compile(with_weights((FIXTURE / name).read_text()))
    assert_close(model.run(inputs_of("onednn")), expected_of("onednn"))


def test_a_folded_constant_needs_its_value():
    text = (FIXTURE / "program_onednn.pir").read_text()
    with pytest.raises(Error, match=r"no value for 'constant_folding@.*program.parameters"):
        compile_text(text)
    program = with_weights(text)
    program.parameters = {name: x.astype("float32") for name, x in program.parameters.items()}
    with pytest.raises(Error, match=r"is float32\[1\], not int32\[1\]"):
        paddle_mlir.compile(program)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('mkldnn_data_type:"float32"', 'mkldnn_data_type:"int8"', "mkldnn_data_type is 'int8'"),
        ("scale_in:1,", "scale_in:0.5,", "fused_conv2d: scale_in is 0.5, but quantised"),
        ("scale_weights:[1]", "scale_weights:[1,2]", "scale_weights is"),
        ("use_quantizer:false", "use_quantizer:true", "pool2d: use_quantizer is True"),
    ],
)
def test_refusals(old, new, message):
    text = (FIXTURE / "program_onednn.pir").read_text().replace(old, new)
    with pytest.raises(UnsupportedError, match=message):
        paddle_mlir.compile(with_weights(text))


ACTIVATIONS = [
    *(F.relu, F.relu6, F.sigmoid, F.tanh, F.gelu, F.swish, F.hardswish, F.hardsigmoid, paddle.abs),
    *(lambda x: F.gelu(x, True), lambda x: F.leaky_relu(x, 0.3), lambda x: x.clip(-0.5, 1)),
]


def convolutions(x):
    def conv(**options):
        return F.conv2d(x, weight(4, 4, 3, 3), weight(4), **options)

    statistics = weight(4), weight(4, low=0.5), weight(4, high=3), weight(4, low=-4)
    return [
        F.relu(conv(padding=1) + x.cos()),
        F.hardswish(conv(stride=2, dilation=2)),
        F.relu6(F.conv2d(x, weight(4, 1, 3, 3), weight(4), groups=4)),
        F.conv2d_transpose(x, weight(9, 3, 2, 2), stride=2, data_format="NHWC") + weight(3),
        F.relu(F.batch_norm(x.sin(), *statistics)),
    ]


def volumes(x):
    return F.relu(F.conv3d(x, weight(4, 2, 2, 3, 3), weight(4), padding=1))


def products(x, y):
    def heads(each):
        return each.reshape([0, 0, 2, 4]).transpose([0, 2, 1, 3])

    scores = paddle.matmul(heads(x), heads(y), transpose_y=True)
    return [
        F.gelu(F.linear(x, weight(8, 6), weight(6))),
        F.relu(F.linear(y, weight(8, 3), weight(3))),
        paddle.matmul(F.softmax(scores), heads(y.sin())).transpose([0, 2, 1, 3]).reshape([0, 0, 8]),
        F.tanh(paddle.matmul(x.cos(), y, transpose_y=True) + weight(2, 5, 5)),
        paddle.matmul(x, y, transpose_x=True).scale(0.25),
    ]


def elementwise(x, y):
    return [
        *(function((x * 4).sin() * weight(8, high=9) + y) for function in ACTIVATIONS),
        *(F.sigmoid(x - y), F.tanh(x * y), (x + y).scale(3), (x * y).unsqueeze([0, 3])),
        F.tanh(F.softplus(x, beta=2)),
        x.transpose([1, 0, 2]).reshape([5, -1]),
        y.transpose([1, 0]).unsqueeze([1]),
        x.sum(1, keepdim=True).squeeze([1]).transpose([1, 0]),
    ]


@pytest.mark.parametrize(
    ("function", "inputs", "fused"),
    [
        (convolutions, [f32(2, 4, 7, 9)], ["fused_conv2d", "conv2d_transpose_bias"]),
        (volumes, [f32(2, 2, 3, 4, 5)], ["fused_conv3d"]),
        (products, [f32(2, 5, 8)] * 2, ["fc", "fused_matmul"]),
        (
            elementwise,
            [f32(2, 5, 8), f32(5, 8)],
            ["fused_elementwise_add", "fused_elementwise_mul", "fused_softplus", "fused_transpose"],
        ),
    ],
)
def test_what_paddle_fuses(function, inputs, fused, tmp_path):
    run_unfused = export(function, inputs, tmp_path)
    program = optimized(tmp_path)
    assert [name for name in fused if f'"onednn_op.{name}"' not in str(program)] == []
    rng = np.random.default_rng(0)
    feed = {f"x{n}": x.sample(0, rng) for n, x in enumerate(inputs)}
    assert_close(paddle_mlir.compile(program).run(feed), run_unfused(feed))


def test_padded_weights():
    check_built(lambda x, w: [pd_op.fc(x, w, padding_weights=True)], f32(3, 128), f32(132, 132))


def test_bfloat16_with_float32_weights():
    text = """
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(cpu),shape:[2,4]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"w",place:Place(cpu),shape:[4,3]} : () -> tensor<4x3xf32>
    (%2) = "onednn_op.quantize" (%0) {bfloat16:true,is_negative_input:true,output_format:"NCHW",scale:1,shift:0} : (tensor<2x4xf32>) -> tensor<2x4xbf16>
    (%3) = "onednn_op.matmul" (%2, %1) {force_fp32_output:false,mkldnn_data_type:"bfloat16",onednn_data_type:"",transpose_x:false,transpose_y:false} : (tensor<2x4xbf16>, tensor<4x3xf32>) -> tensor<2x3xbf16>
    (%4) = "onednn_op.dequantize" (%3) {scale:1,shift:0} : (tensor<2x3xbf16>) -> tensor<2x3xf32>
    () = "builtin.shadow_output" (%4) {output_name:"out"} : (tensor<2x3xf32>) ->
    """  # noqa: E501
    rng = np.random.default_rng(0)
    x, w = rng.random((2, 4), np.float32), rng.random((4, 3), np.float32)
    exact = x.astype(bfloat16).astype(np.float32) @ w
    for forced, want in (("false", exact.astype(bfloat16).astype(np.float32)), ("true", exact)):
        model = compile_text(text.replace("output:false", f"output:{forced}"))
        assert_close(model.run({"x": x, "w": w}), [want])


def optimized(folder):
    config = paddle.inference.Config(
        *(str(folder / f"inference.{x}") for x in ("json", "pdiparams"))
    )
    config.enable_onednn()
    config.enable_save_optim_model(True)
    config.disable_glog_info()
    paddle.inference.create_predictor(config)
    return paddle_mlir.load(folder / "_optimized.json")

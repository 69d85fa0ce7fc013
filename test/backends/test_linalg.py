"""Other compilers get Paddle's answers from what `to_linalg` gives."""

import re
import tempfile

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from mlir import ir

import paddle_mlir
from oracle import export, f32, given, typed, weight
from other_compilers import by_iree, by_upstream
from paddle_mlir import pd_op
from paddle_mlir.backends.linalg.module import argument_names
from paddle_mlir.builder.functions import create_op
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.ir.lowered.kernel_ops import KernelBody
from paddle_mlir.ir.lowered.prim_ops import PRIMITIVES
from paddle_mlir.ir.program import entry_block, walk
from paddle_mlir.pipelines import prim_pipeline
from paddle_mlir.prims.elementwise import FUNCTIONS
from samples import FIXTURES, assert_close, built, expected_of, inputs_of

NAN = float("nan")


def exported(function, *inputs):
    """The program, and a function that runs it in Paddle."""
    with tempfile.TemporaryDirectory() as folder:
        run_in_paddle = export(function, inputs, folder)
        return paddle_mlir.load(folder), run_in_paddle


def check(compiler, function, *inputs):
    program, run_in_paddle = exported(function, *inputs)
    run = compiler(module := paddle_mlir.to_linalg(program))
    rng = np.random.default_rng(0)
    for turn in range(3):
        feed = {f"x{n}": x.sample(turn, rng) for n, x in enumerate(inputs)}
        got = run(*(feed[name] for name in argument_names(module)))
        assert_close(got, run_in_paddle(feed))
    return str(module)


def images(x):
    return [
        F.conv2d(x, weight(5, 4, 3, 2), weight(5), stride=2, padding=[1, 0, 2, 1], dilation=(1, 2)),
        F.conv2d(x, weight(6, 2, 3, 3), stride=2, padding="SAME", groups=2),
        F.conv2d(x, weight(4, 1, 3, 3), padding=1, groups=4),
        F.conv2d(x, weight(8, 1, 2, 2), groups=4),
        F.conv2d_transpose(x, weight(4, 3, 3, 3), stride=2, padding=1),
        F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
        F.avg_pool2d(x, 3, 2, 1),
        F.adaptive_avg_pool2d(x, (3, 2)),
        F.interpolate(x, scale_factor=1.7, mode="bilinear"),
        F.pad(x, [1, 2, 2, 1], mode="reflect"),
        F.softmax(F.conv2d(x, weight(3, 4, 1, 1)), axis=1),
    ]


def products(x, y):
    return [
        x @ weight(6, 70),
        paddle.matmul(x, y, transpose_y=True),
        x @ weight(6),
        F.softmax(x * 50),
        F.log_softmax(x, axis=1),
        F.layer_norm(x, [6], weight(6), weight(6, low=0.5)),
    ]


def views(x, y):
    return [
        x + y,
        x.reshape([-1, 2, 3]),
        x.transpose([2, 0, 1]).flatten(),
        x[:, 1:, ::2],
        x[:, ::-1],
        x[0, 0, :1].reshape([]),
        paddle.tile(x, [2, 1, 2]),
        paddle.concat([x, x[:, :1], x * 2], axis=1),
        paddle.roll(x, 2, axis=1),
        paddle.arange(paddle.shape(x)[1]),
        paddle.shape(x),
    ]


def floats(x, y):
    functions = (
        paddle.abs,
        paddle.floor,
        paddle.exp,
        paddle.sin,
        paddle.cos,
        paddle.tanh,
        paddle.erf,
        paddle.round,
        paddle.expm1,
        paddle.asinh,
    )
    return [
        *(function(x) for function in functions),
        *(x - y, x / y, x % y, y**x, -x, paddle.sqrt(y), paddle.log(y), paddle.clip(x, -1, 1)),
        paddle.where(x < y, F.sigmoid(x), y),
        paddle.stack([x == y, x <= y, x.astype("bool")]).astype("int32"),
        x.astype("int32"),
        x.astype("float16").astype("float32"),
        x.astype("bfloat16").astype("float32"),
    ]


def integers(x, y, bytes):
    return [
        *(
            x // y,
            x % y,
            x & y,
            x | y,
            paddle.maximum(x, y),
            paddle.any(x > y, axis=1).astype("int32"),
        ),
        *(paddle.prod(y, axis=0), paddle.min(x), bytes.astype("float32")),
    ]


def indexing(x, ids):
    rows = paddle.gather(x, ids)
    return [
        rows,
        F.embedding(ids, weight(3, 30)),
        paddle.scatter(x, ids, rows, overwrite=False),
        paddle.scatter(x, ids, paddle.cumsum(rows, axis=0)),
        paddle.cumsum(x, axis=1),
        paddle.logcumsumexp(x, axis=0),
        paddle.argmax(x, axis=1),
    ]


def sorting(x, ties):
    return [
        *paddle.topk(x, 2, axis=1),
        paddle.argsort(x, axis=0),
        *(paddle.argsort(ties, descending=flag, stable=True) for flag in (False, True)),
    ]


def control(x, counts):
    mixer = weight(3, 3)

    def grow(turn, rows):
        return turn + 1, paddle.concat([rows, paddle.tanh(rows[-1:] @ mixer)])

    start = [paddle.zeros([], "int64"), x]
    return [
        paddle.static.nn.cond(x.sum() > 0, lambda: x[:1] * 2, lambda: paddle.exp(x)),
        paddle.static.nn.while_loop(lambda turn, _: turn < counts[0], grow, start)[1],
        paddle.tile(x, counts),
    ]


CASES = {
    control: [f32((2, 1, 5), 3), typed("int64", 2, low=1, high=4)],
    images: [f32((1, 2, 3), 4, (7, 5, 12), (6, 9, 4))],
    products: [f32((2, 1, 3), 2, (5, 1, 4), 6), f32((2, 4, 1), 1, (3, 2, 1), 6)],
    views: [f32((2, 1, 3), (4, 3, 2), 6), f32((2, 5, 1), (1, 3, 2), 1)],
    floats: [f32(3, (5, 1, 9)), f32(3, 1, low=0.5)],
    integers: [
        typed("int64", 3, (5, 1, 2), low=-9, high=9),
        typed("int64", 3, (5, 1, 2), low=1, high=5),
        typed("uint8", 9, low=0, high=256),
    ],
    indexing: [f32((3, 4, 7), (2, 5, 1)), typed("int64", (6, 1, 2), low=0, high=3)],
    sorting: [f32((1, 5, 16), (2, 37, 8)), given([2, NAN, 0, 2, -1, NAN, 0])],
}

NAMED_OPS = {
    images: {
        *("conv_2d_nhwc_hwcf", "conv_2d_nhwgc_gfhwc", "pooling_nhwc_max", "pooling_nhwc_sum"),
        *("depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm", "softmax"),
    },
    products: {"matmul", "batch_matmul", "softmax"},
}


@pytest.mark.parametrize("function", CASES)
def test_upstream_passes_match_paddle(function):
    text = check(by_upstream, function, *CASES[function])
    assert set(re.findall(r"linalg\.(\w+)", text)) >= NAMED_OPS.get(function, set())


def test_the_cases_cover_every_primitive():
    found = set()
    for function, inputs in CASES.items():
        program, _ = exported(function, *inputs)
        for step in prim_pipeline():
            step.apply(program)
        found |= {op.name.removeprefix("prim.") for op in program.walk()}
    # Only the CPU's passes give these. The test of windows below has the first.
    of_passes = {"materialize", "winograd", "integer_conv", "integer_contract"}
    # Only upstream's ops give these, and test/upstream exports them.
    of_integers = {"bitcast", "bitwise_xor", "shift_left", "shift_right", "popcount"}
    of_floats = {"fma", "atan2", "log2", "log10", "cbrt", "erfc"}
    assert {*PRIMITIVES, *FUNCTIONS} - found == of_passes | of_integers | of_floats


@pytest.mark.parametrize("compiler", [by_upstream, by_iree])
@pytest.mark.parametrize("fixture", ["conv_bn_relu_pool", "transformer_layer"])
def test_a_cnn_and_a_transformer_match_paddle(fixture, compiler):
    run = compiler(paddle_mlir.to_linalg(paddle_mlir.load(FIXTURES / fixture)))
    assert_close(run(*inputs_of(fixture).values()), expected_of(fixture))


def test_iree_takes_bools_and_reports_failed_assertions():
    program, run_in_paddle = exported(
        lambda x, y, mask, ids: [paddle.gather(paddle.where(mask, x + y, x), ids) > 0],
        *(f32((0,)), f32((0,)), typed("bool", 1), typed("int64", 2)),
    )
    run = by_iree(paddle_mlir.to_linalg(program))
    x, y, mask = np.float32([1, -2, 3]), np.float32([-2]), np.array([True])
    for ids in np.array([[0, 2], [2, 1]]):
        assert_close(run(x, y, mask, ids), run_in_paddle({"x0": x, "x1": y, "x2": mask, "x3": ids}))
    with pytest.raises(RuntimeError, match="do not broadcast"):
        run(x, x[:2], mask, ids)
    with pytest.raises(RuntimeError, match="an index is out of range"):
        run(x, y, mask, ids + 1)


def test_named_ops_have_their_layers_as_locations():
    def located(fixture):
        module = paddle_mlir.to_linalg(paddle_mlir.load(FIXTURES / fixture), "elided")
        return {
            (op.operation.name, str(op.location))
            for op in walk(entry_block(module.body.operations[0]))
        }

    assert located("conv_bn_relu_pool") >= {
        ("linalg.conv_2d_nhwc_hwcf", 'loc("/Sequential/Conv2D/")'),
        ("linalg.pooling_nhwc_max", 'loc("/Sequential/MaxPool2D/")'),
    }
    attention = {name for name, at in located("transformer_layer") if "MultiHeadAttention" in at}
    assert attention >= {"linalg.matmul", "linalg.batch_matmul", "linalg.softmax"}


def test_external_weights_are_arguments_in_paddles_layout():
    program = paddle_mlir.load(FIXTURES / "conv_bn_relu_pool")
    module = paddle_mlir.to_linalg(program, "external")
    assert argument_names(module) == ["image", *sorted(program.parameters)]
    given = inputs_of("conv_bn_relu_pool") | program.parameters
    got = by_upstream(module)(*map(given.get, argument_names(module)))
    assert_close(got, expected_of("conv_bn_relu_pool"))


def test_only_embedding_needs_the_weights():
    program = paddle_mlir.loads(str(paddle_mlir.load(FIXTURES / "conv_bn_relu_pool")))
    assert "dense_resource<__elided__> : tensor<3x3x3x4xf32>" in str(
        paddle_mlir.to_linalg(program, "elided")
    )
    with pytest.raises(paddle_mlir.Error, match="there are no weights for 'conv2d"):
        paddle_mlir.to_linalg(program)
    with pytest.raises(paddle_mlir.Error, match="weights must be 'embedded' or"):
        paddle_mlir.to_linalg(program, "inline")


def test_a_weight_that_is_set_is_an_argument_and_a_result():
    with paddle_mlir.build() as program:
        total = pd_op.add(pd_op.get_parameter("total", "float32", [2]), pd_op.data("x", [2]))
        pd_op.set_parameter(total, "total")
        pd_op.fetch(pd_op.square(total))
    module = paddle_mlir.to_linalg(program)
    assert argument_names(module) == ["x", "total"]
    assert_close(by_upstream(module)(*np.float32([[1, 2], [3, 4]])), np.float32([[16, 36], [4, 6]]))


TAIL = """
func.func private @custom_op.tail(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %rest = arith.subi %size, %c1 : index
  %tail = tensor.extract_slice %x[1] [%rest] [1] : tensor<?xf32> to tensor<?xf32>
  %empty = tensor.empty(%rest) : tensor<?xf32>
  %copy = linalg.copy ins(%tail : tensor<?xf32>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %copy : tensor<?xf32>
}
"""


def test_a_host_function_is_declared_for_the_user_to_define():
    paddle_mlir.register_op("tail", lambda x: paddle_mlir.TensorType((-1,), x.dtype))(
        lambda x: x[1:]
    )
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [-1])
        for _ in range(2):
            (x,) = create_op("custom_op.tail", [x], [x.type])
        pd_op.fetch(pd_op.square(x))
    text, count = re.subn(
        r"func.func private @custom_op.tail\(.*", TAIL, str(paddle_mlir.to_linalg(program))
    )
    assert count == 1
    run = by_upstream(ir.Module.parse(text, ir.Context()))
    assert_close(run(np.float32([1, 2, 3, 4])), [np.float32([9, 16])])


@pytest.mark.parametrize("combiner", ["maximum", "multiply"])
def test_windows_that_no_op_gives_match_their_evaluators(combiner):
    """One spatial axis, groups on it, a crop, and a combiner that linalg has no name for."""
    geometry = "window = [2], strides = [2], dilations = [2], before = [-1], after = [1]"
    x, w, y, out = (f"tensor<{n}xf32>" for n in ("2x14x4", "2x2x6", "2x6x6", "2x2x6"))
    program = paddle_mlir.loads(f"""
        func.func @main(%x: {x}, %w: {w}) -> {out} {{
          %0 = "prim.conv"(%x, %w) {{{geometry}, groups = 2}} : ({x}, {w}) -> {y}
          %1 = "prim.reduce_window"(%0) {{{geometry}, combiner = "{combiner}"}} : ({y}) -> {out}
          %2 = "prim.materialize"(%1) : ({out}) -> {out}
          return %2 : {out}
        }}""")
    function, rng = KernelBody.read(program.main()).plain(), np.random.default_rng(0)
    inputs = [rng.standard_normal(shape, np.float32) for shape in ((2, 14, 4), (2, 2, 6))]
    want = function.evaluate(inputs, Sizes({}))
    assert_close(by_upstream(paddle_mlir.to_linalg(program))(*inputs), want)


def declarations(module):
    functions = (op for op in module.body.operations if "paddle.callee" in op.attributes)
    return {op.attributes["paddle.callee"].value: op for op in functions}


def test_kept_ops_are_calls_that_another_back_end_defines():
    folder = FIXTURES / "transformer_layer"
    module = paddle_mlir.to_linalg(paddle_mlir.load(folder), keep_ops=["gelu"])
    assert "math.erf" not in str(module)
    declared = declarations(module)["pd_op.gelu"]
    (type,) = declared.type.inputs
    text = re.sub(r"func.func private @pd_op.gelu.*", "", str(module))
    definition = f"""func.func private @pd_op.gelu(%x: {type}) -> {type} {{
      %y = "pd_op.gelu"(%x) {{approximate = false}} : ({type}) -> {type}
      return %y : {type}
    }}"""
    text = text.replace("module {", "module {" + definition, 1)
    (x,) = inputs_of("transformer_layer").values()
    got = paddle_mlir.compile(paddle_mlir.loads(text)).run({"arg0": x})
    assert_close(got, expected_of("transformer_layer"))


def test_an_op_is_kept_whatever_its_definition_does():
    def layers(x):
        unknown = pd_op.lgamma(pd_op.concat(pd_op.split_with_num(pd_op.relu_(x), num=2, axis=1), 0))
        return pd_op.nonzero(unknown)

    program = built(layers, *([np.zeros((n, 4), np.float32)] for n in (1, 2)))
    kept = ["relu_", "split_with_num", "concat", "lgamma", "nonzero"]
    found = declarations(paddle_mlir.to_linalg(program, keep_ops=kept))
    half = "tensor<?x2xf32>"
    assert {name: str(op.type) for name, op in found.items()} == {
        "pd_op.relu": "(tensor<?x4xf32>) -> tensor<?x4xf32>",
        "pd_op.split_with_num": f"(tensor<?x4xf32>, tensor<1xi64>) -> ({half}, {half})",
        "pd_op.concat": "(tensor<?x2xf32>, tensor<?x2xf32>, tensor<1xi64>) -> tensor<?x2xf32>",
        "pd_op.lgamma": "(tensor<?x2xf32>) -> tensor<?x2xf32>",
        "pd_op.nonzero": "(tensor<?x2xf32>) -> tensor<?x2xi64>",
    }


def test_a_kept_batch_norm_is_not_folded():
    program = paddle_mlir.load(FIXTURES / "conv_bn_relu_pool")
    assert "pd_op.batch_norm" in declarations(
        paddle_mlir.to_linalg(program, keep_ops=["batch_norm"])
    )
    with pytest.raises(paddle_mlir.Error, match="Paddle has no op 'gleu'"):
        paddle_mlir.to_linalg(program, keep_ops=["gleu"])

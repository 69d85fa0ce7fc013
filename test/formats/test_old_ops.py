"""The old forms of ops give what Paddle's predictor gives, here and once converted to JSON."""

import platform
from dataclasses import dataclass, field

import numpy as np
import pytest

import paddle_mlir
import paddle_old_ops
from old_programs import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Typed,
    constant,
    longs,
    op,
    predictor,
    write,
)
from samples import ROOT, assert_close


def floats(*shape, low=-2.0):
    return np.random.default_rng(shape).uniform(low, 2, shape).astype("float32")


IMAGE, MATRIX, IDS = floats(2, 3, 4, 5), floats(3, 4), np.array([[1], [0], [3]])
BOXES = np.array([[[0, 0, 4, 4], [1, 1, 4, 4], [6, 6, 9, 9]]], "float32")
SCORES = np.array([[[0.1, 0.2, 0.3], [0.9, 0.8, 0.7]]], "float32")
NMS = {"score_threshold": 0.5, "nms_top_k": 9, "keep_top_k": 9, "normalized": False}
SCALE = np.array([1.5], "float32")


@dataclass(frozen=True)
class Case:
    ops: list
    feeds: list = field(default_factory=lambda: [{"x": IMAGE}])
    weights: dict = field(default_factory=dict)
    declared: dict = field(default_factory=dict)
    expected: object = None
    """A function of the inputs, for what Paddle 3.3.1 no longer runs."""


def branch(condition, *ops, outputs=""):
    text = f"conditional_block Cond={condition} Input=x -> Out={outputs} Scope=scope_{condition}"
    return op(text, sub_block=list(ops), is_scalar_condition=True)


def loop(carried, *ops):
    """It runs for each row `i` of `x`."""
    step = [op("increment X=i -> Out=i", step=1.0), op("less_than X=i Y=n -> Out=go")]
    return [
        op("shape Input=x -> Out=sizes"),
        op("slice Input=sizes -> Out=rows", axes=[0], starts=[0], ends=[1]),
        op("cast X=rows -> Out=n", in_dtype=INT32, out_dtype=INT64),
        constant("i", 0, dtype=INT64),
        op("less_than X=i Y=n -> Out=go"),
        op(
            f"while Condition=go X=x,i,n,{carried} -> Out=i,go,{carried} StepScopes=scopes",
            sub_block=[*ops, *step],
            is_test=True,
        ),
    ]


ROW = [
    op("scale X=i -> Out=next", bias=1.0),
    op(
        "slice Input=x StartsTensorList=i EndsTensorList=next -> Out=row",
        axes=[0],
        starts=[-1],
        ends=[-1],
        infer_flags=[-1],
        decrease_axis=[0],
    ),
]
IS_POSITIVE = [
    op("reduce_sum X=x -> Out=total", reduce_all=True),
    constant("zero", 0, dtype=FLOAT32),
    op("greater_than X=total Y=zero -> Out=yes"),
]
MASK = op("cast X=yes -> Out=mask", in_dtype=BOOL, out_dtype=INT32)
BOTH_SIGNS = [{"x": np.abs(MATRIX)}, {"x": -np.abs(floats(5, 4))}]
BATCH_NORM = (
    "batch_norm X=x Scale=a Bias=a Mean=m Variance=v "
    "-> Y=out MeanOut=m VarianceOut=v SavedMean=s SavedVariance=t ReserveSpace=r"
)
STATISTICS = {"a": floats(3), "m": floats(3) / 2, "v": floats(3, low=1)}

CASES = {
    "missing_attributes": Case(
        [
            op("conv2d Input=x Filter=w -> Output=a", data_format="AnyLayout"),
            op("pool2d X=a -> Out=b", ksize=[2, 2], pooling_type="avg"),
            op("leaky_relu X=b -> Out=c"),
            op("hard_sigmoid X=c -> Out=d"),
            op("dropout X=d -> Out=e Mask=mask", is_test=True),
            op("softmax X=e -> Out=out"),
            op("arg_max X=e -> Out=out_index", axis=Typed("LONG", "l", 1)),
        ],
        weights={"w": floats(4, 3, 2, 2), "unused": floats(2)},
    ),
    "axis": Case(
        [
            op("elementwise_add X=x Y=w -> Out=a", axis=1),
            op("reduce_mean X=x -> Out=mean", dim=[2, 3]),
            op("elementwise_mul X=a Y=mean -> Out=out", axis=0),
            op("elementwise_sub X=w Y=x -> Out=out_reversed", axis=1),
            op("less_than X=x Y=a -> Out=out_less", axis=-1),
            op("reduce_max X=x -> Out=out_all", dim=[1], reduce_all=True),
            op("reduce_any X=out_less -> Out=out_any", dim=[1], reduce_all=True, keep_dim=True),
        ],
        [{"x": IMAGE, "unused": IDS}],
        {"w": floats(3)},
        declared={"out_all": ("float32", [1])},
    ),
    "products": Case(
        [
            op("mul X=x Y=w -> Out=out", x_num_col_dims=2),
            op("mul X=x Y=cube -> Out=out_cube", x_num_col_dims=2, y_num_col_dims=2),
            op("matmul X=x Y=x -> Out=out_alpha", transpose_Y=True, alpha=0.25),
            op("matmul X=v Y=v -> Out=out_dot"),
        ],
        weights={"w": floats(20, 3), "cube": floats(4, 5, 2, 3), "v": floats(4)},
    ),
    "first_versions": Case(
        [
            op("reshape X=x -> Out=a", shape=[0, -1, 5]),
            op("transpose X=a -> Out=b", axis=[0, 2, 1]),
            op("expand X=b -> Out=c", expand_times=[1, 2, 1]),
            op("top_k X=a -> Out=out_top Indices=out_where", k=2),
            op("flatten2 X=c -> Out=out XShape=shape", axis=2),
            op("flatten2 X=c -> Out=out_row XShape=shape", axis=0),
            op("unique X=numbers -> Out=out_unique Index=out_places", dtype=INT32),
            op("softmax X=w -> Out=chances"),
            op("cross_entropy X=chances Label=labels -> Y=out_loss"),
            op("lookup_table Ids=ids W=w -> Out=out_words", padding_idx=Typed("LONG", "l", 0)),
        ],
        [{"x": IMAGE, "ids": IDS, "numbers": np.array([3, 1, 3, 2])}],
        {"w": floats(4, 2), "labels": np.array([[1], [0], [1], [1]])},
    ),
    "first_interpolations": Case(
        [
            op("bilinear_interp X=x -> Out=out", scale=1.7, align_corners=False, align_mode=0),
            op("nearest_interp X=x -> Out=out_near", scale=1.7, interp_method="nearest"),
            op("bilinear_interp X=x -> Out=out_fixed", out_h=3, out_w=7, scale=0.0),
            constant("size", 6, [2]),
            op("bilinear_interp X=x OutSize=size -> Out=out_sized", align_corners=False),
        ]
    ),
    "tensors_for_attributes": Case(
        [
            op("shape Input=x -> Out=sizes"),
            op("slice Input=sizes -> Out=n", axes=[0], starts=[0], ends=[1], decrease_axis=[0]),
            constant("rest", -1),
            constant("two", 2),
            op("reshape2 X=x ShapeTensor=n,rest -> Out=a XShape=s", shape=[-1, -1]),
            op("fill_constant ShapeTensorList=two,n -> Out=out_full", value=1.5, dtype=FLOAT32),
            op("fill_constant ShapeTensor=sizes ValueTensor=two -> Out=out_same", dtype=INT32),
            op(
                "split X=a SectionsTensorList=two,rest -> Out=out_a,out_b",
                axis=1,
                sections=[-1, -1],
            ),
            op("split X=x AxisTensor=two -> Out=out_c,out_d", num=2),
            op("top_k_v2 X=a K=two -> Out=out_top Indices=where"),
            op("tile X=a repeat_times_tensor=n,two -> Out=out_tiles", repeat_times=[-1, -1]),
            op("cumsum X=x -> Out=out_sums", axis=Typed("VAR", "var_name", "two")),
            op("pow X=x FactorTensor=w -> Out=out_square"),
            op("scale X=x ScaleTensor=w -> Out=out_scaled", bias=1.0),
        ],
        weights={"w": np.array([2], "float32")},
    ),
    "constants": Case(
        [
            constant("out_exact", 2**40 + 1, dtype=INT64),
            constant("out_tenth", 0.1, dtype=FLOAT64),
            constant("out_infinite", "-inf", dtype=FLOAT32),
            op("assign_value -> Out=out_list", shape=[2], dtype=INT32, int32_values=[3, 4]),
            op("fill_constant_batch_size_like Input=x -> Out=out", shape=[3, -1], output_dim_idx=1),
            constant("one", 1),
            constant("nine", 9),
            op("range Start=one End=nine Step=one -> Out=out_range"),
            op("tril_triu X=x -> Out=out_lower", lower=True, diagonal=1),
        ]
    ),
    "assigned_twice": Case(
        [
            op("assign X=x -> Out=out_before"),
            op("relu X=x -> Out=x"),
            op(
                "set_value Input=x -> Out=x",
                axes=longs(1),
                starts=longs(1),
                ends=longs(2),
                steps=longs(1),
                shape=longs(1),
                fp32_values=[7.0],
                dtype=FLOAT32,
            ),
            op("sum X=x,x,out_before -> Out=out"),
            op(
                "strided_slice Input=x -> Out=out_cut",
                axes=[1, 3],
                starts=[1, 0],
                ends=[2, 5],
                strides=[1, 2],
                infer_flags=[1, 1],
                decrease_axis=[1],
            ),
        ]
    ),
    "stored_statistics": Case([op(BATCH_NORM, is_test=True)], weights=STATISTICS),
    "quantised": Case(
        [
            op(
                "fake_quantize_dequantize_moving_average_abs_max X=x InScale=s -> Out=a OutScale=s",
                is_test=True,
            ),
            op("fake_channel_wise_quantize_dequantize_abs_max X=w -> Out=b OutScale=scales"),
            op("conv2d Input=a Filter=b -> Output=c"),
            op("moving_average_abs_max_scale X=c -> Out=out OutScale=seen", is_test=True),
        ],
        weights={"s": SCALE, "seen": SCALE, "w": floats(4, 3, 1, 1), "scales": floats(4)},
        declared={"scales": ("float32", [1])},
    ),
    "first_nms": Case(
        [op("multiclass_nms BBoxes=boxes Scores=scores -> Out=out", **NMS)],
        [{"boxes": BOXES, "scores": SCORES}, {"boxes": BOXES, "scores": SCORES / 9}],
    ),
    "if_else": Case(
        [
            *IS_POSITIVE,
            branch("yes", op("concat X=x,x -> Out=a"), outputs="a"),
            op("logical_not X=yes -> Out=no"),
            branch("no", op("tanh X=x -> Out=b"), outputs="b"),
            MASK,
            op("select_input X=b,a Mask=mask -> Out=out"),
        ],
        BOTH_SIGNS,
    ),
    "lone_branch": Case(
        [
            *IS_POSITIVE,
            op("exp X=x -> Out=out"),
            branch("yes", op("scale X=out -> Out=out", scale=3.0), outputs="out"),
            MASK,
            op("select_input X=x,out Mask=mask -> Out=out_chosen"),
            op("assign X=x -> Out=out_0"),
            op("assign X=x -> Out=out_1"),
            op("select_output X=out Mask=mask -> Out=out_0,out_1"),
        ],
        BOTH_SIGNS,
    ),
    "unset_variables": Case(
        [
            constant("undefined", 1.77113e27, dtype=FLOAT64),
            constant("out_last", 0, [], FLOAT32),
            *loop(
                "undefined,out_last",
                *ROW,
                op("assign X=row -> Out=undefined"),
                op("relu X=x -> Out=out_last"),
            ),
            op("tanh X=undefined -> Out=out"),
        ],
        BOTH_SIGNS,
        declared={"out_last": ("float32", [-1, 4])},
    ),
    "sum_from_zero": Case(
        [
            constant("out", 0, [], FLOAT32),
            *loop("out", op("elementwise_add X=out Y=x -> Out=a"), op("assign X=a -> Out=out")),
        ],
        BOTH_SIGNS,
        declared={"out": ("float32", [-1, 4])},
    ),
    "growing": Case(
        [
            constant("out", 1, [2], FLOAT32),
            *loop(
                "out", *ROW, op("concat X=out,row -> Out=longer"), op("assign X=longer -> Out=out")
            ),
        ],
        BOTH_SIGNS,
    ),
    "arrays": Case(
        [
            *loop("array", *ROW, op("write_to_array X=row I=i -> Out=array")),
            op("assign X=array -> Out=array_copy"),
            op("tensor_array_to_tensor X=array_copy -> Out=out OutIndex=at", use_stack=True),
            op("lod_array_length X=array -> Out=out_length"),
            constant("one", 1, dtype=INT64),
            op("read_from_array X=array I=one -> Out=out_second"),
            op(
                "slice Input=array -> Out=out_third",
                axes=[0],
                starts=[2],
                ends=[3],
                decrease_axis=[0],
            ),
            op("slice Input=array -> Out=array_part", axes=[0], starts=[1], ends=[3]),
            op("tensor_array_to_tensor X=array_part -> Out=out_part OutIndex=at"),
        ],
        BOTH_SIGNS,
    ),
    "removed_shapes": Case(
        [
            op("unsqueeze X=x -> Out=a", axes=[1]),
            op("squeeze X=a -> Out=b", axes=[1]),
            op("flatten X=b -> Out=c", axis=3),
            op("concat X=c,c -> Out=target", axis=1),
            op("expand_as X=c target_tensor=target -> Out=out"),
            op("one_hot X=ids -> Out=out_hot", depth=4),
            op("isfinite X=x -> Out=out_is"),
        ],
        [{"x": IMAGE, "ids": IDS}],
        expected=lambda x, ids: [
            np.tile(x.reshape(-1, 5), 2),
            np.eye(4, dtype="float32")[ids[:, 0]],
            np.array([True]),
        ],
    ),
    "pad2d": Case(
        [
            op("pad2d X=x -> Out=out", paddings=[1, 0, 2, 3], mode="edge"),
            op("assign_value -> Out=sides", shape=[4], dtype=INT32, int32_values=[0, 1, 2, 0]),
            op("pad2d X=x Paddings=sides -> Out=out_last", pad_value=2.0, data_format="NHWC"),
        ],
        expected=lambda x: [
            np.pad(x, [(0, 0), (0, 0), (1, 0), (2, 3)], "edge"),
            np.pad(x, [(0, 0), (0, 1), (2, 0), (0, 0)], constant_values=2),
        ],
    ),
    "meanings_that_paddle_lost": Case(
        [
            op("strided_slice Input=x -> Out=out", axes=[3], starts=[99], ends=[-1], strides=[-1]),
            op("elementwise_add X=x Y=w -> Out=out_overhang", axis=2),
            op("reduce_max X=x -> Out=number", reduce_all=True),
            constant("one", 1, dtype=FLOAT32),
            op("concat X=number,one -> Out=out_pair"),
        ],
        weights={"w": floats(4, 1, 1)},
        declared={"number": ("float32", [1])},
        expected=lambda x: [x[..., ::-1], x + floats(4, 1, 1)[0:, 0], np.float32([x.max(), 1])],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_old_ops_run_and_convert(name, tmp_path):
    case = CASES[name]
    file = write(tmp_path, case.ops, case.feeds[0], case.weights, case.declared)
    oracle = (lambda feed: case.expected(**feed)) if case.expected else predictor(file)
    program = paddle_mlir.load(file)
    assert "pir.unverified" not in str(program)
    paddle_mlir.save(program, tmp_path / "new")
    model, converted = paddle_mlir.compile(program), predictor(tmp_path / "new" / "inference.json")
    for feed in case.feeds:
        assert_close(model.run(feed), oracle(feed))
        assert_close(converted(feed), oracle(feed))


def test_linear_quantisation(tmp_path):
    """Paddle 3.3.1 runs `dequantize_linear` rightly only in an old program."""
    ops = [
        op("quantize_linear X=x Scale=s ZeroPoint=z -> Y=a OutScale=s", quant_axis=-1),
        op("dequantize_linear X=a Scale=s ZeroPoint=z -> Y=b", quant_axis=-1),
        op("dequantize_linear X=w Scale=scales ZeroPoint=z -> Y=c", quant_axis=1),
        op("matmul_v2 X=b Y=c -> Out=out"),
    ]
    weights = {"s": SCALE, "z": 0 * SCALE, "w": np.int8(floats(4, 2) * 60), "scales": floats(2)}
    file = write(tmp_path, ops, {"x": MATRIX}, weights, {"w": ("float32", [4, 2])})
    assert_close(paddle_mlir.compile(file).run({"x": MATRIX}), predictor(file)({"x": MATRIX}))


def test_a_weight_that_is_assigned_changes_for_the_next_run(tmp_path):
    ops = [op(BATCH_NORM), op("elementwise_add X=m Y=v -> Out=out_moved")]
    file = write(tmp_path, ops, {"x": IMAGE}, STATISTICS)
    model, oracle = paddle_mlir.compile(file), predictor(file)
    for _ in range(2):
        assert_close(model.run({"x": IMAGE}), oracle({"x": IMAGE}))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it calls into Paddle's x86-64 wheel")
def test_the_name_table_is_what_paddles_wheel_reports():
    is_current = (ROOT / "dialects" / "old_ops.tsv").read_text() == paddle_old_ops.table()
    assert is_current, "run: python tools/paddle_old_ops.py"

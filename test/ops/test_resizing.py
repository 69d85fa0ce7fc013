import paddle
import paddle.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from oracle import check, f32, sampled_table, table, typed, weight
from samples import compile_text

X = f32((1, 2), 9, (5, 12), (11, 4))


def resize(**options):
    return lambda x: F.interpolate(x, **options)


test_op = table(
    doubles=(resize(scale_factor=2), X),
    triples=(resize(scale_factor=3), X),
    fractions=(resize(scale_factor=[1.5, 0.5]), X),
    inexact_scale=(resize(scale_factor=[0.7, 2.3]), f32(1, 3, (10, 20, 30, 7), (30, 10, 50, 100))),
    to_a_size=(resize(size=[7, 13]), X),
    to_one_pixel=(resize(size=[1, 1]), X),
    channels_last=(resize(scale_factor=4, data_format="NHWC"), X),
    to_the_size_of_another=(
        lambda x, y: F.interpolate(x, paddle.shape(y)[2:]) + y,
        X,
        f32(1, 9, (9, 20), (30, 4)),
    ),
    to_a_list_of_sizes=(lambda x: F.interpolate(x, [paddle.shape(x)[3], 6]), X),
    between_convolutions=(
        lambda x: F.conv2d(
            F.interpolate(F.conv2d(x, weight(16, 9, 1, 1)), size=[8, 9]), weight(4, 16, 3, 3)
        ),
        X,
    ),
    a_scale_that_may_change_no_size=(
        lambda x: [
            F.interpolate(x, None, 1.1, mode) for mode in ("nearest", "bilinear", "bicubic")
        ],
        f32(1, 2, (5, 12, 5), (6, 4, 30)),
    ),
    volumes=(
        lambda x: [
            F.interpolate(x, [3, 7, 4], data_format="NCDHW"),
            F.interpolate(x, scale_factor=[2, 0.5, 1.7], data_format="NDHWC"),
        ],
        f32(1, 2, (4, 9), 5, (3, 6)),
    ),
    bilinear_integers=(
        resize(scale_factor=2, mode="bilinear"),
        typed("uint8", 1, 2, (4, 9), 5, low=0, high=255),
    ),
    bilinear=(resize(scale_factor=2, mode="bilinear"), X),
    bilinear_by_fractions=(resize(scale_factor=[1.5, 0.7], mode="bilinear"), X),
    bilinear_with_corners=(resize(size=[7, 1], mode="bilinear", align_corners=True), X),
    bilinear_from_the_edge=(
        resize(size=[13, 3], mode="bilinear", align_mode=1, data_format="NHWC"),
        X,
    ),
    bilinear_to_one_pixel=(resize(size=[1, 1], mode="bilinear"), X),
    bicubic=(resize(size=[13, 3], mode="bicubic"), X),
    bicubic_with_corners=(resize(scale_factor=2.5, mode="bicubic", align_corners=True), X),
    bicubic_to_one_pixel=(resize(size=[1, 4], mode="bicubic"), X),
    float64=(
        lambda x: [
            F.interpolate(x, [5, 19], mode=mode, align_corners=corners)
            for mode in ("bilinear", "bicubic")
            for corners in (True, False)
        ],
        typed("float64", 1, 2, (4, 9), 7),
    ),
    linear_float64=(
        resize(size=[17], mode="linear", data_format="NCW"),
        typed("float64", 1, 1, 40),
    ),
    linear=(resize(size=[17], mode="linear", data_format="NCW"), f32(2, 3, (5, 40))),
    linear_channels_last=(
        resize(scale_factor=2, mode="linear", data_format="NWC"),
        f32(2, (5, 40), 3),
    ),
)


def test_nearest_on_lines():
    """Paddle has it only for images and volumes."""
    text = """
    (%0) = "pd_op.data" () {dtype:int64,name:"x",place:Place(cpu),shape:[1,1,3]} : () -> tensor<1x1x3xi64>
    (%1) = "pd_op.nearest_interp" (%0, <<NULL VALUE>>, <<NULL VALUE>>, <<NULL VALUE>>) {align_corners:false,align_mode:1,data_format:"NCHW",interp_method:"nearest",out_d:-1,out_h:-1,out_w:7,scale:[]} : (tensor<1x1x3xi64>, <<NULL TYPE>>, <<NULL TYPE>>, <<NULL TYPE>>) -> tensor<1x1x7xi64>
    () = "builtin.shadow_output" (%1) {output_name:"out"} : (tensor<1x1x7xi64>) ->
    """  # noqa: E501
    (out,) = compile_text(text).run({"x": [[[4, 5, 6]]]})
    assert out.tolist() == [[[4, 4, 4, 5, 5, 6, 6]]]


@given(st.lists(st.integers(1, 40), min_size=4, max_size=4), st.booleans(), st.booleans())
def test_random_sizes(sizes, align_corners, is_dynamic):
    old = [(size, size + 3) if is_dynamic else size for size in sizes[:2]]
    options = ["NCHW", -1, *sizes[2:], [], "nearest", align_corners, 1]
    check(lambda x: paddle._C_ops.nearest_interp(x, None, None, None, *options), f32(1, 2, *old))


@given(st.integers(3, 40), st.integers(3, 40))
def test_random_scales(down, across):
    check(resize(scale_factor=[down / 10, across / 10]), f32(1, 2, (10, 45, 90), (20, 30, 7)))


def antialiased(x):
    settings = {"size": [3, 20]}, {"size": [7, 1], "align_corners": True}, {"scale_factor": 0.45}
    modes = "bilinear", "bicubic"
    return [
        F.interpolate(x, mode=mode, antialias=True, **each) for mode in modes for each in settings
    ]


test_antialias = table(shrunk=(resize(size=[3, 7], mode="bilinear", antialias=True), X))

test_variant = sampled_table(
    antialias=(antialiased, X),
    antialias_float64=(antialiased, typed("float64", 1, 2, 17, 9)),
    antialias_bytes=(
        lambda x: [
            F.interpolate(x, [5, 7], mode=mode, antialias=True) for mode in ("bilinear", "bicubic")
        ],
        typed("uint8", 1, 2, 17, 9, low=0, high=256),
    ),
    antialias_channels_last=(
        resize(size=[3, 7], mode="bicubic", antialias=True, data_format="NHWC"),
        X,
    ),
    line_to_one_cell=(resize(size=[1], mode="linear", data_format="NCW"), f32(2, 3, (7, 4, 1))),
    line_of_bytes=(
        lambda x: [
            F.interpolate(x, [size], mode="linear", data_format="NCW", **options)
            for size in (4, 23)
            for options in ({}, {"align_corners": True}, {"align_mode": 1})
        ],
        typed("uint8", 2, 3, (9, 14), low=0, high=256),
    ),
)

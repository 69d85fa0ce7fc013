import numpy as np
import paddle
import paddle.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from paddle._C_ops import pool2d

from oracle import check, compiled, f32, sampled_table, table, typed

X = f32((1, 2), 19, (9, 14), (23, 7))

test_op = table(
    maximum=(lambda x: F.max_pool2d(x, 3, 2, 1), X),
    average=(lambda x: [F.avg_pool2d(x, 3, 2, 1, exclusive=each) for each in (True, False)], X),
    same_padding=(lambda x: [pool(x, 3, 2, "SAME") for pool in (F.max_pool2d, F.avg_pool2d)], X),
    with_index=(
        lambda x: [
            *F.max_pool2d(x.floor(), [3, 2], [2, 1], [1, 0], return_mask=True),
            *F.max_pool2d(x, 3, 2, return_mask=True, ceil_mode=True),
            *F.adaptive_max_pool2d(x, [4, 3], return_mask=True),
        ],
        X,
    ),
    wide_window=(lambda x: F.max_pool2d(x, 13, 1, 6), X),
    overhanging_window=(
        lambda x: [pool(x, 3) for pool in (F.max_pool2d, F.avg_pool2d)],
        f32(1, 3, 2, 7),
    ),
    channels_last=(lambda x: F.avg_pool2d(x, 2, data_format="NHWC"), X),
    float64=(lambda x: F.avg_pool2d(x, 2), typed("float64", 1, 5, 6, 7)),
    global_average=(lambda x: F.adaptive_avg_pool2d(x, 1), X),
    adaptive=(lambda x: [F.adaptive_avg_pool2d(x, size) for size in [(3, 5), (1, 4), (11, 1)]], X),
    adaptive_and_even=(lambda x: F.adaptive_avg_pool2d(x, (2, 3)), f32(2, 8, 6, 12)),
    adaptive_to_the_size_of_another=(
        lambda x, y: F.adaptive_avg_pool2d(x, [paddle.shape(y)[0], paddle.shape(y)[1]]),
        X,
        f32((3, 4), (5, 1)),
    ),
    adaptive_ignores_padding=(
        lambda x: [
            paddle._C_ops.pool2d(
                x, [3, 2], [1, 2], [1, 1], False, True, "NCHW", kind, whole, True, "SAME"
            )
            for kind in ("max", "avg")
            for whole in (False, True)
        ],
        f32(1, 2, 5, 7),
    ),
    squeeze_and_excite=(lambda x: x * F.sigmoid(F.adaptive_avg_pool2d(x, 1)), X),
)


@given(st.data(), st.sampled_from(["max", "avg"]), st.booleans(), st.booleans(), st.booleans())
def test_random_windows(cpu, data, kind, ceil_mode, exclusive, is_dynamic):
    def pair(low, high):
        return [data.draw(st.integers(low, high)) for _ in range(2)]

    window, strides, channels = pair(1, 5), pair(1, 4), data.draw(st.integers(1, 35))
    paddings = [data.draw(st.integers(0, size // 2)) for size in window for _ in range(2)]
    sizes = [(n, n + 5) if is_dynamic else n for n in pair(5, 30)]
    check(
        lambda x: pool2d(
            x,
            window,
            strides,
            paddings,
            ceil_mode,
            exclusive,
            "NCHW",
            kind,
            False,
            False,
            "EXPLICIT",
        ),
        f32(2, channels, *sizes),
    )


def test_flags_that_the_python_api_never_sets():
    def pool(x, kind, size, is_global):
        return pool2d(
            x, size, [1, 1], [0, 0], False, True, "NCHW", kind, is_global, not is_global, "EXPLICIT"
        )

    check(
        lambda x: [
            pool(x, "max", [2, 2], True),
            pool(x, "avg", [2, 2], True),
            pool(x, "max", [4, 3], False),
        ],
        X,
    )


def fractional(x):
    pool = F.fractional_max_pool2d if x.ndim == 4 else F.fractional_max_pool3d
    settings = (3, None, 0.3), (4, 2, 0.85), (1, 3, 0.5), (5, None, 0.99)
    return [out for each in settings for out in pool(x.floor(), *each, return_mask=True)]


test_other_op = table(
    lp=(lambda x: F.lp_pool2d(x, 2, 3, 2, 1, ceil_mode=True), X),
    unpooled=(
        lambda x: F.max_unpool2d(*F.max_pool2d(x, 3, 2, 1, return_mask=True), 3, 2, 1),
        f32((1, 2), 3, 7, 9),
    ),
    fractional=(
        lambda x, y: [
            F.fractional_max_pool2d(x, 4, None, 0.3),
            F.fractional_max_pool3d(y, 2, 2, 0.7),
        ],
        X,
        f32(1, 2, 5, 4, 7),
    ),
)

test_variant = sampled_table(
    lp_norms=(
        lambda x: [F.lp_pool2d(x, p, 2, data_format="NHWC") for p in (1, 3, -2, 0.5, np.inf)],
        X,
    ),
    fractional_images=(fractional, f32(2, 3, (9, 14, 6, 25, 37), (23, 7, 5, 10, 6))),
    fractional_volumes=(fractional, typed("float64", 1, 2, (9, 5), 7, (6, 11))),
    unpooled_integers=(
        lambda x, places: F.max_unpool2d(x, places, 2, output_size=[5, 7]),
        typed("int64", 2, 2, 2, 3, high=99),
        typed("int64", 2, 2, 2, 3, low=0, high=35),
    ),
    empty_image=(
        lambda x: [
            F.max_pool2d(x, 2, 2, 1),
            F.avg_pool2d(x, 2, 2, 1),
            F.lp_pool2d(x, 2, 2, 2, 1),
            F.adaptive_avg_pool2d(x, 2),
            *F.adaptive_max_pool2d(x, 2, return_mask=True),
        ],
        f32(1, 2, 0, 4),
    ),
)


def test_fractional_windows_are_drawn_in_each_run():
    model = compiled(lambda x: F.fractional_max_pool2d(x, 7), f32(1, 1, 25, 25))
    image = np.arange(625, dtype=np.float32).reshape(1, 1, 25, 25)
    assert len({model.run({"x0": image})[0].tobytes() for _ in range(30)}) > 1

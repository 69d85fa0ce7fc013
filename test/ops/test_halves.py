"""float16 and bfloat16. Paddle's CPU has few kernels for them, so most cases are checked against
its float32 kernels, on rounded inputs and with rounded results."""

import ml_dtypes
import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from fences import fenced
from oracle import check, compiled, export, f32, typed, weight
from samples import assert_close, compile_text

HALVES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
each_half = pytest.mark.parametrize("name", HALVES)


def assert_same_bits(got, want):
    """Any NaN will do for another."""
    assert got.dtype == want.dtype
    is_nan = np.isnan(want.astype(np.float32))
    np.testing.assert_array_equal(np.isnan(got.astype(np.float32)), is_nan)
    assert got[~is_nan].tobytes() == want[~is_nan].tobytes()


@each_half
@np.errstate(all="ignore")
def test_casts_of_every_value_and_every_tie(name):
    every = np.arange(2**16, dtype=np.uint16).view(HALVES[name])
    wide = every.astype(np.float32)
    middles = wide[:-1] + (wide[1:] - wide[:-1]) / 2
    beside = [np.nextafter(middles, np.float32(limit)) for limit in (-np.inf, np.inf)]
    noise = np.random.default_rng(0).integers(2**32, size=9999, dtype=np.uint32).view(np.float32)
    floats = np.concatenate([wide, middles, *beside, noise, np.float32([65519.99, 65520, 3.4e38])])
    model = compiled(lambda x, y: [x.cast("float32"), y.cast(name)], typed(name, (1,)), f32((1,)))
    widened, rounded = model.run({"x0": fenced(every), "x1": fenced(floats)})
    assert_same_bits(widened, wide)
    assert_same_bits(rounded, floats.astype(HALVES[name]))


def test_casts_to_and_from_other_types_match_paddle():
    def casts(x, count):
        others = [x.cast(each) for each in ("bool", "uint8", "int32", "int64", "float64")]
        brain = [each.cast("bfloat16").cast("float16") for each in (x, count)]
        return [*others, *brain, count.cast("float16"), (count > 0).cast("float16")]

    inputs = typed("float16", (5, 37), low=0, high=200), typed("int64", 9, low=-5000, high=5000)
    check(casts, *inputs, tolerance=1e-9)


def test_paddles_own_float16_kernels():
    def moves(x, ids):
        table = weight(5, 19, dtype="float16")
        joined = paddle.concat([F.embedding(ids, table), x, paddle.full([1, 19], 0.1, "float16")])
        return [joined, joined.T[::2], x < 0.5, x.sum(0), paddle.tile(x, [1, 2])]

    check(moves, typed("float16", (3, 1), 19), typed("int64", 4, low=0, high=5))


def computations(x, w):
    """One op each, so that each result is rounded once."""
    return [
        *(x + w[0, 0, 0, 0], x * x, x.scale(0.375, 0.1), x.exp(), F.gelu(x), x.clip(-0.25, 0.75)),
        *(F.softmax(x), x.mean([0, 2]), x.cumsum(2), x.argmax(1), x.sort(-1), x.isnan()),
        *(paddle.matmul(x, x, transpose_y=True), F.conv2d(x, w), F.max_pool2d(x, 2)),
        *(F.avg_pool2d(x, 2), F.interpolate(x, [4, 7], mode="bilinear"), F.layer_norm(x, 9)),
        *(F.group_norm(x, 1), paddle.where(x > 0, x, x.flip(0)), x.triu(), F.pad(x, [1, 0, 0, 2])),
        paddle.linalg.det(w),
    ]


@each_half
def test_an_op_computes_in_float32_and_rounds_once(name, tmp_path):
    inputs, half = [f32((2,), 3, 5, 9), f32(4, 3, 2, 2)], HALVES[name]
    run_in_paddle = export(computations, inputs, tmp_path)
    # Paddle will not build an op that it has no kernel for.
    text = paddle_mlir.dumps(paddle_mlir.load(tmp_path), "pir").replace("float32", name)
    model = compile_text(text.replace("f32>", name.replace("float", "f") + ">"))
    rng = np.random.default_rng(0)
    feed = {f"x{n}": x.sample(0, rng).astype(half) for n, x in enumerate(inputs)}
    want = run_in_paddle({key: array.astype(np.float32) for key, array in feed.items()})
    got = model.run({key: fenced(array) for key, array in feed.items()})
    for ours, theirs in zip(got, want, strict=True):
        if theirs.dtype != np.float32:
            np.testing.assert_array_equal(ours, theirs, strict=True)
            continue
        assert ours.dtype == half
        half_a_place = float(ml_dtypes.finfo(half).eps) / 2
        np.testing.assert_allclose(ours.astype(np.float32), theirs, half_a_place, atol=1e-5)


@each_half
def test_normalisation_keeps_float32_weights_and_statistics(name, tmp_path):
    def normalise(x):
        gain = weight(9, low=0.5)
        stored = F.batch_norm(x, weight(9), gain, gain, weight(9, high=2))
        return [stored, *F.layer_norm(x, 9, gain).get_defining_op().results()]

    run_in_paddle = export(normalise, [f32(4, 9)], tmp_path)
    text = paddle_mlir.dumps(paddle_mlir.load(tmp_path), "pir").replace(
        "dtype:float32", f"dtype:{name}"
    )
    text = text.replace("4x9xf32", "4x9x" + name.replace("float", "f"))
    x = np.random.default_rng(0).normal(size=(4, 9)).astype(HALVES[name])
    got = compile_text(text, tmp_path / "inference.pdiparams").run({"x0": x})
    want = run_in_paddle({"x0": x.astype(np.float32)})
    assert [each.dtype.name for each in got] == [name, name, "float32", "float32"]
    assert_close([each.astype(np.float32) for each in got[:2]], want[:2], 2**-8)
    assert_close(got[2:], want[2:])


@each_half
def test_a_table_is_not_widened_to_look_rows_up(name):
    inputs = typed("int64", 2), typed(name, 3, 1)
    model = compiled(lambda ids, table: F.embedding(ids, table).reshape([-1]), *inputs)
    # A round trip through float32 would lose the payload of a NaN.
    table = np.uint16([[0x7FFF], [0xFFF1], [1]]).view(HALVES[name])
    (rows,) = model.run({"x0": np.array([1, 0]), "x1": table})
    assert rows.view(np.uint16).tolist() == [0xFFF1, 0x7FFF]

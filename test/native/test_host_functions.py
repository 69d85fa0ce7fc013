"""The native host functions agree with those in NumPy, on inputs past Paddle's tables."""

import ml_dtypes
import numpy as np
import paddle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_mlir
from fences import fenced_buffers
from oracle import compiled, typed
from paddle_mlir import Error, pd_op
from paddle_mlir.core.effects import Effect
from paddle_mlir.native.functions import NATIVE_FUNCTIONS
from paddle_mlir.prims.host import HOST_FUNCTIONS
from samples import assert_close

pytestmark = pytest.mark.cpu_only


def both(function, *types):
    """It gives a function that checks the native code against the reference device."""
    with paddle_mlir.build() as program:
        inputs = [pd_op.data(f"x{n}", shape, dtype) for n, (dtype, shape) in enumerate(types)]
        results = function(*inputs)
        for each in results:
            pd_op.fetch(each)
    with fenced_buffers():
        native = paddle_mlir.compile(program)
    reference = paddle_mlir.compile(program, "reference")

    def check(*arrays):
        feed = {f"x{n}": array for n, array in enumerate(arrays)}
        assert_close(native.run(feed), reference.run(feed))

    return check


def test_only_these_host_functions_need_python():
    in_python = {
        name
        for name, function in HOST_FUNCTIONS.items()
        if name not in NATIVE_FUNCTIONS
        and not function.effects({}) & (Effect.COLLECTIVE | Effect.FOREIGN | Effect.READS_FILE)
    }
    factorisations = (
        "cholesky_factors determinants eigenvalues eigenvectors hermitian_eigenvalues "
        "hermitian_eigenvectors inverses least_squares log_determinants lu_factors qr_factors "
        "singular_values singular_vectors solutions substitutions"
    )
    assert in_python == {*factorisations.split(), "legacy_kernel"}
    assert NATIVE_FUNCTIONS.keys() <= HOST_FUNCTIONS.keys()


def test_ffts_of_all_kinds_of_lengths():
    def transforms(x):
        half = pd_op.fft_r2c(x, [1], "ortho", True, True)
        inverse = pd_op.fft_c2c(
            pd_op.fft_r2c(x, [1], "backward", True, False), [0, 1], "forward", False
        )
        return (
            pd_op.as_real(half),
            pd_op.as_real(inverse),
            pd_op.fft_c2r(half, [1], "backward", False, 74),
        )

    check, rng = both(transforms, ("float64", [-1, -1, -1])), np.random.default_rng(0)
    # Primes on both sides of the largest factor, their multiples, and audio's usual windows.
    for length in (*range(1, 13), 31, 37, 74, 97, 31 * 29, 400, 512, 1009, 9001):
        check(rng.standard_normal((1 + length % 3, length, 1 + length % 19)))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint8"])
def test_unique(dtype):
    def distinct(x):
        return [
            each for axis in ([], [1]) for each in pd_op.unique(x, True, True, True, axis, "int64")
        ]

    check, rng = both(distinct, (dtype, [-1, -1, 2])), np.random.default_rng(0)
    for shape in ((1, 1, 2), (2, 300, 2), (3, 7, 2)):
        check(rng.integers(-2, 2, shape).astype(dtype))


def test_unique_tells_nans_apart_and_zeros_not():
    check = both(lambda x: pd_op.unique(x, True, True, True, [], "int64"), ("float32", [-1]))
    check(np.float32([np.nan, 0, -np.inf, -0.0, np.nan, np.inf, 1]))
    check(np.float32([]))


@pytest.fixture(scope="module")
def suppression():
    def detect(boxes, scores):
        names = [
            "score_threshold",
            "nms_top_k",
            "keep_top_k",
            "nms_threshold",
            "normalized",
            "nms_eta",
        ]
        found = []
        for rule in ((0.2, -1, 5, 0.1, True, 1.0), (0.0, 7, 40, 0.7, False, 0.8)):
            found += pd_op.multiclass_nms3(boxes, scores, **dict(zip(names, rule, strict=True)))
        found += pd_op.matrix_nms(boxes, scores, 0.2, 20, 9, 0.1, False, 2.0, 1, True)
        return [*found, pd_op.nms(pd_op.reshape(boxes, [-1, 4]), 0.3)]

    return both(detect, ("float32", [-1, -1, 4]), ("float32", [-1, -1, -1]))


@settings(max_examples=60)
@given(st.integers(0, 3), st.integers(0, 4), st.integers(0, 200), st.integers(1, 40))
def test_suppression_with_ties_and_crowds(suppression, images, classes, count, spread):
    rng = np.random.default_rng([images, classes, count, spread])
    corners = rng.integers(0, spread, (images, count, 2))
    boxes = np.concatenate([corners, corners + rng.integers(-1, 9, corners.shape)], -1)
    suppression(np.float32(boxes), np.float32(rng.integers(0, 9, (images, classes, count)) / 8))


@pytest.mark.parametrize("corners", [4, 8])
def test_suppression_of_polygons(corners):
    def detect(polygons, scores):
        rule = {"score_threshold": 0.1, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.2}
        return list(pd_op.multiclass_nms3(polygons, scores, **rule))

    compare = both(detect, ("float32", [2, -1, 2 * corners]), ("float32", [2, 3, -1]))
    rng = np.random.default_rng(corners)
    angles = np.sort(rng.uniform(0, 2 * np.pi, (2, 150, corners)))
    spokes = np.stack([np.cos(angles), np.sin(angles)], -1) * rng.uniform(1, 4, (*angles.shape, 1))
    polygons = (spokes + rng.uniform(0, 20, (2, 150, 1, 2))).reshape(2, 150, -1)
    compare(np.float32(polygons), rng.random((2, 3, 150), np.float32))


def calling(callee, operands, results, options=""):
    """Lowered IR as a person might have edited it."""
    arguments = ", ".join(f"%x{n}: {type}" for n, type in enumerate(operands))
    names = ", ".join(f"%x{n}" for n in range(len(operands)))

    def segments(types):
        return f"array<i32: {', '.join(str(int(n < len(types))) for n in range(8))}>"

    return paddle_mlir.loads(f"""
    func.func @main({arguments}) -> ({", ".join(results)}) {{
      %y:{len(results)} = "pd_kernel.host_call"({names}) {{callee = "{callee}", sizes = [],
          options = {{{options}}}, operandSegmentSizes = {segments(operands)},
          resultSegmentSizes = {segments(results)}}}
        : ({", ".join(operands)}) -> ({", ".join(results)})
      return {", ".join(f"%y#{n}" for n in range(len(results)))} : {", ".join(results)}
    }}""")


def dense(text):
    return f'!pd_kernel.dense<"cpu", tensor<{text}>>'


@pytest.mark.parametrize(
    ("callee", "operands", "options", "message"),
    [
        ("suppress_in_order", ["3x2xf32"], "threshold = 0.5", "do not suit suppress_in_order$"),
        ("suppress_in_order", ["3x4xi32"], "threshold = 0.5", "must hold float32 or float64"),
        ("suppress_in_order", ["3x4xf32"], "", r"takes the options \['threshold'\], not \[\]"),
        ("suppress_in_order", ["3x4xf32"], 'threshold = "x"', "'threshold' cannot be 'x'"),
        ("suppress_in_order", ["3x4xf32"], "threshold = 0.5", r"is int64\[3\], but .* int64\[2\]"),
        ("find_unique", ["3xf32"], "axis = 4", "do not suit find_unique$"),
        ("find_unique", ["3xf32"], "axis = 0", "it gave 3 results, not 1"),
        ("list_length", ["3xf32"], "", "operand 0 must be a list"),
        ("random_key", ["1xi32", "1xi32"], "", "it takes 1 operands, not 2"),
        ("fft", ["3xf32"], 'axes = [1], norm = "ortho", forward = true', "do not suit fft$"),
    ],
)
def test_a_call_that_was_edited_is_refused(callee, operands, options, message):
    with pytest.raises(Error, match=message):
        model = paddle_mlir.compile(
            calling(callee, list(map(dense, operands)), [dense("2xi64")], options)
        )
        model.run({name: np.zeros(shape, dtype) for name, (shape, dtype) in model.inputs.items()})


def test_a_seed_gives_the_key_that_numpy_does():
    model = paddle_mlir.compile(calling("random_key", [dense("i32")], [dense("1xui64")]))
    for seed in (1, 2026, -5, 2**31 - 1):
        want = np.random.SeedSequence(seed % 2**32).generate_state(1, np.uint64)
        assert model.run({"arg0": np.int32(seed)}) == [want]


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "bfloat16", "float64"])
def test_an_array_is_filled_in_its_own_dtype(dtype):
    numbers = (0, 1, -2.5, 0.1, 2049, 2051, 65519, 1e-7) if "float" in dtype else (0, 1, -2.5)

    def filled(x):
        array = paddle.tensor.create_array(dtype, [x])
        first = paddle.zeros([1], "int64")
        arrays = (paddle._pir_ops.create_array_like(array, each) for each in numbers)
        return [paddle.tensor.array_read(each, first) for each in arrays]

    x = np.ones(3, getattr(ml_dtypes, dtype, dtype))
    got = compiled(filled, typed(dtype, 3)).run({"x0": x})
    assert [each.tobytes() for each in got] == [
        np.full_like(x, np.float32(n)).tobytes() for n in numbers
    ]

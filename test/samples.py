"""Inputs for tests: the programs that Paddle saved in `fixtures`."""

import re
from pathlib import Path

import numpy as np

import paddle_mlir
from paddle_mlir import pd_op

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "test" / "fixtures"
OLD_MODELS = sorted(x.parent for x in (ROOT / "test" / "old_models").glob("*/inference.pdmodel"))


def inputs_of(fixture):
    return dict(np.load(FIXTURES / fixture / "inputs_0.npz"))


def expected_of(fixture):
    return list(np.load(FIXTURES / fixture / "expected_0.npz").values())


def assert_close(got, want, tolerance=None):
    """Each float agrees to a share of its own magnitude plus a typical one; all else exactly."""
    assert len(got) == len(want)
    for ours, theirs in zip(got, want, strict=True):
        if theirs.dtype.kind not in "fc":
            np.testing.assert_array_equal(ours, theirs, strict=True)
            continue
        share = tolerance or {2: 1e-3, 4: 2e-5, 8: 1e-12}[theirs.real.dtype.itemsize]
        slack = share * typical_magnitude(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=share, atol=slack, strict=True)


def typical_magnitude(array):
    """An element that is small because terms cancelled has the error of a typical one.

    That is the median, so a few large elements do not excuse the rest. Most elements may be mere
    rounding noise, though, so it is at least a hundredth of the largest.
    """
    magnitudes = np.abs(array.astype(np.complex128))
    magnitudes = magnitudes[(magnitudes > 0) & (magnitudes < np.float32(1e30))]
    return max(np.median(magnitudes), magnitudes.max() / 100) if magnitudes.size else 0


def built(function, *feeds):
    """A program that takes lists of arrays like these. A size in which they differ is dynamic."""
    with paddle_mlir.build() as program:
        inputs = []
        for number, arrays in enumerate(zip(*feeds, strict=True)):
            sizes = zip(*(each.shape for each in arrays), strict=True)
            shape = [each[0] if len(set(each)) == 1 else -1 for each in sizes]
            inputs.append(pd_op.data(f"x{number}", shape, arrays[0].dtype))
        results = function(*inputs)
        for number, result in enumerate(results if isinstance(results, tuple) else [results]):
            pd_op.fetch(result, f"y{number}")
    return program


def feed_of(arrays):
    return {f"x{number}": array for number, array in enumerate(arrays)}


def compile_text(text, params=None):
    return paddle_mlir.compile(paddle_mlir.loads(text, params))


def pir_lines(text):
    """PIR text without what differs from run to run, or is only layout."""
    text = re.sub(r"\[id:\d+\]|origin_id:\d+,?", "", text)
    return ["".join(line.split()).replace(",}", "}") for line in text.strip().splitlines()]


def lowered(fixture, pipeline):
    """The text of a fixture after some passes."""
    program = paddle_mlir.load(FIXTURES / fixture)
    paddle_mlir.run_pipeline(program, pipeline)
    return str(program)


def fused_text(program):
    """The text of a copy of a program, after the CPU's pipeline."""
    paddle_mlir.run_pipeline(copy := program.copy(), "pd-cpu-pipeline")
    return str(copy)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)

"""What each release wrote still opens, and gives Paddle's results. Never edit or remove a sample.

`add_release.py` adds the samples of a release.
"""

import pickle
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir.target.cpu import host_architecture

HERE = Path(__file__).parent
PROGRAMS = sorted(x for suffix in ("json", "pir", "mlir") for x in HERE.glob(f"*/*/*.{suffix}"))
COMPILED = sorted(x for suffix in ("pdc", "pickle") for x in HERE.glob(f"*/*/*.{suffix}"))

# Their machine code must never run: that of 0.1.0 gives wrong results for some inputs.
OUTDATED_RELEASES = {"0.1.0"}


def name(file):
    return "-".join(file.relative_to(HERE).parts)


def check(model, folder):
    """A training step has the outputs of several runs in a row."""
    inputs, want = dict(np.load(folder / "inputs.npz")), np.load(folder / "outputs.npz").values()
    got = [x for _ in range(len(want) // len(model.output_names)) for x in model.run(inputs)]
    for ours, paddles in zip(got, want, strict=True):
        np.testing.assert_allclose(ours, paddles, rtol=2e-5, atol=2e-6, strict=True)


@pytest.mark.parametrize("file", PROGRAMS, ids=name)
def test_a_program(file):
    params = next(file.parent.glob("*.pdiparams"), None)
    check(paddle_mlir.compile(paddle_mlir.load(file, params)), file.parent)


def test_the_program_in_a_compiled_model():
    check(paddle_mlir.compile(COMPILED[0]), COMPILED[0].parent)


@pytest.mark.skipif(host_architecture() != "x86_64", reason="the samples are compiled for SSE2")
@pytest.mark.filterwarnings("error:.*compiled again")
@pytest.mark.parametrize("file", COMPILED, ids=name)
def test_a_compiled_model(file):
    is_outdated = file.parents[1].name in OUTDATED_RELEASES
    with pytest.warns(UserWarning, match="compiled again") if is_outdated else nullcontext():
        is_pickle = file.suffix == ".pickle"
        model = pickle.loads(file.read_bytes()) if is_pickle else paddle_mlir.load_compiled(file)
    check(model, file.parent)

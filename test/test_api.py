import re
import subprocess
import sys

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error
from samples import FIXTURES, ROOT, assert_close, compile_text, expected_of, inputs_of

# The two that need a Python function run in ops/test_extensions.py.
RUNNABLE = sorted(
    {file.parent.name for file in FIXTURES.glob("*/expected_0.npz")} - {"custom_op", "py_func"}
)


@pytest.fixture(scope="module")
def model():
    return paddle_mlir.compile(FIXTURES / "conv_bn_relu_pool")


def test_the_public_names():
    """The manual lists them all, and no others."""
    page = (ROOT / "docs" / "usage.md").read_text()
    table = page[page.index("| Name") : page.index("Inputs must")]
    listed = {
        name for row in table.splitlines() for name in re.findall(r"`(\w+)", row.split(" | ")[0])
    }
    assert listed == set(paddle_mlir.__all__)
    page = (ROOT / "docs" / "scripting.md").read_text()
    assert [name for name in paddle_mlir.pir.__all__ if f"`{name}" not in page] == []


@pytest.mark.parametrize("fixture", RUNNABLE)
def test_saved_programs_give_paddles_results(fixture):
    got = paddle_mlir.compile(FIXTURES / fixture).run(inputs_of(fixture))
    assert_close(got, expected_of(fixture))


def test_compiling_leaves_the_program_alone():
    program = paddle_mlir.load(FIXTURES / "conv_bn_relu_pool")
    before = str(program)
    model = paddle_mlir.compile(program)
    assert str(program) == before
    assert_close(model.run(inputs_of("conv_bn_relu_pool")), expected_of("conv_bn_relu_pool"))


def test_names_and_parameters(model):
    assert model.inputs == {"image": ((-1, 3, 8, 8), np.float32)}
    assert model.output_names == ["fetch_name_0"]
    assert model.parameters()["conv2d_0.w_0"].shape == (4, 3, 3, 3)


IMAGE = np.zeros((1, 3, 8, 8), np.float32)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (
            {"x": IMAGE},
            r"no input 'x', input 'image' is missing; "
            r"the model takes 'image' \(float32\[\?, 3, 8, 8\]\)",
        ),
        ({"image": IMAGE, "x": IMAGE}, "there is no input 'x'"),
        ([IMAGE], "must be a dict"),
        (
            {"image": IMAGE.astype(float)},
            "'image' has the dtype float64, but the model takes float32",
        ),
        (
            {"image": IMAGE[0]},
            r"'image' has the shape \[3, 8, 8\], but the model takes \[\?, 3, 8, 8\]",
        ),
        ({"image": IMAGE[:, :2]}, r"'image' has the shape \[1, 2, 8, 8\]"),
        ({"image": [[1], [1, 2]]}, "'image' is not an array"),
    ],
)
def test_bad_inputs(model, inputs, message):
    with pytest.raises(Error, match=message):
        model.run(inputs)


@pytest.mark.parametrize(
    ("options", "message"), [({"device": "tpu"}, "'tpu'"), ({"threads": 0}, "threads must")]
)
def test_bad_options(options, message):
    with pytest.raises(Error, match=message):
        paddle_mlir.compile(FIXTURES / "matmul_add_tanh", **options)


@pytest.mark.parametrize("path", [None, "a\0b"])
def test_bad_paths(path):
    with pytest.raises(Error, match="is not a path"):
        paddle_mlir.compile(path)


@pytest.mark.parametrize("name", ["exp", "assign"])
@pytest.mark.parametrize("size", [10**7, 10**10])
def test_a_tensor_that_no_memory_holds(name, size):
    text = f"""
        func.func @main() -> tensor<1xf32> {{
          %a = "pd_op.full"() {{shape = [{size}, {size}], value = 1.0,
            dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"cpu">}} : () -> tensor<1xf32>
          %b = "pd_op.{name}"(%a) : (tensor<1xf32>) -> tensor<1xf32>
          return %b : tensor<1xf32>
        }}"""
    with pytest.raises(Error, match="not enough memory"):
        compile_text(text).run({})


def test_the_example_reads_its_digits_with_no_paddle():
    script = (
        "import runpy, sys; sys.modules['paddle'] = None; "
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    command = [sys.executable, "-c", script, ROOT / "examples" / "digits" / "read.py"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    read, written = (
        next(line for line in printed.splitlines() if line.startswith(word)).split()[1:]
        for word in ("read", "written")
    )
    assert read == written
    assert len(read) == 8


def test_batches_run_on_a_dask_cluster():
    digits = ROOT / "examples" / "digits"
    script = ROOT / "examples" / "dask" / "predict.py"
    printed = subprocess.check_output([sys.executable, script], text=True, timeout=300)
    (scores,) = paddle_mlir.compile(digits).run(dict(np.load(digits / "inputs.npz")))
    assert list(map(int, printed.split())) == scores.argmax(1).tolist()


@pytest.mark.parametrize("module", ["paddle_mlir", "paddle_mlir_tools.run"])
def test_an_unsupported_platform_is_named(module):
    script = f"import platform; platform.system = lambda: 'Windows'; import {module}"
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert re.search(r"does not run on Windows .*Linux on x86-64 .*WSL 2\n$", failure.stderr)
    assert ("Traceback" in failure.stderr) == (module == "paddle_mlir")

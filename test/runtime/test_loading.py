"""Loading machine code, with LLVM and without it."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import pd_op
from paddle_mlir.backends.cpu import elf, orc
from samples import FIXTURES, assert_close, built, expected_of, inputs_of

NO_COMPILER = """
import sys
sys.modules.update(mlir=None, llvm=None, tqdm=None)
import numpy as np, paddle_mlir
from paddle_mlir import inference

x = np.float32([[0, 2], [3, 0]])
print(*(each.tolist() for each in paddle_mlir.load_compiled(sys.argv[1]).run({"x0": x})))
(config := inference.Config()).set_compiled_model(sys.argv[1])
print(inference.create_predictor(config).run([x])[0].tolist())
print("LLVM" in open("/proc/self/maps").read())
for name in ("compile", "load"):
    try:
        getattr(paddle_mlir, name)(sys.argv[1])
    except ImportError as error:
        print("without --no-deps" in str(error))
"""


def test_a_saved_model_runs_with_no_compiler(tmp_path):
    def layers(x):
        return pd_op.nonzero(x), pd_op.elementwise_pow(x, x)

    program = built(layers, [np.zeros((2, 2), np.float32)])
    paddle_mlir.compile(program, "cpu").save(tmp_path / "m.pdc")
    command = [sys.executable, "-c", NO_COMPILER, tmp_path / "m.pdc"]
    assert subprocess.check_output(command, text=True).splitlines() == [
        "[[0, 1], [1, 0]] [[1.0, 4.0], [27.0, 1.0]]",
        "[[0, 1], [1, 0]]",
        *("False", "True", "True"),
    ]


@pytest.mark.cpu_only
def test_the_linker_of_macos_runs_the_same_code(monkeypatch):
    monkeypatch.setattr(elf, "Image", orc.Image)
    name = "conv_bn_relu_pool"
    assert_close(paddle_mlir.compile(FIXTURES / name).run(inputs_of(name)), expected_of(name))


def test_a_symbol_that_the_system_lacks_is_named():
    support = paddle_mlir.compile(
        FIXTURES / "matmul_add_tanh", "cpu"
    )._artifact.compiled.code.support
    with pytest.raises(paddle_mlir.UnsupportedError, match="needs sched_yikes"):
        elf.Image([support.replace(b"sched_yield", b"sched_yikes")])


@pytest.mark.cpu_only
def test_a_kernel_that_gets_no_scratch_memory_reports_it(monkeypatch):
    no_memory = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(lambda _: None)
    stand_in, imported, load = (
        ctypes.cast(no_memory, ctypes.c_void_p).value,
        elf._imported,
        elf._Object,
    )
    # Only the kernels get the stand-in.
    renamed = lambda x: load(x if b"runs.run_model" in x else x.replace(b"malloc", b"no_mem"))  # noqa: E731
    monkeypatch.setattr(elf, "_Object", renamed)
    monkeypatch.setattr(elf, "_imported", lambda x: stand_in if x == "no_mem" else imported(x))
    with paddle_mlir.build() as program:
        filter = pd_op.get_parameter("w", "float32", [32, 32, 3, 3])
        pd_op.fetch(pd_op.conv2d(pd_op.data("x", [1, 32, 26, 26]), filter))
    program.parameters["w"] = np.ones((32, 32, 3, 3), np.float32)
    model = paddle_mlir.compile(program, threads=1)
    with pytest.raises(paddle_mlir.Error, match="not enough memory for its tiles"):
        model.run({"x": np.ones((1, 32, 26, 26), np.float32)})

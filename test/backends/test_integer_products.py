"""Products of narrow integers, against NumPy's."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from mlir.dialects import llvm

import paddle_mlir
from fences import fenced
from paddle_mlir import pd_op, target
from paddle_mlir.backends.cpu import dot_instructions
from paddle_mlir.backends.cpu.kernels import generate
from paddle_mlir.backends.cpu.objects import lower, set_target
from paddle_mlir.core.libllvm import library_file
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.target.cpu import CPUS
from samples import assert_close

pytestmark = pytest.mark.cpu_only


def quantised(case, rng):
    """A layer whose scales are all 1, its inputs and its exact result. Levels reach both ends."""
    depth, columns, window, is_signed, largest = case
    w = rng.integers(-largest - 1, largest + 1, (columns, depth, window, window))
    w[0], w[-1] = largest, -largest - 1
    x = rng.integers(-128, 128, (2, 7, 9, depth))
    x[0, :3], x[1, :3] = 127, -128
    with paddle_mlir.build() as program:
        image = pd_op.data("x", [-1, 7, -1, depth])
        options = {"scale": pd_op.full([1], 127, "float32"), "quant_axis": -1}
        options["zero_point"] = pd_op.full([1], 0, "float32")
        levels = pd_op.quantize_linear(image if is_signed else pd_op.relu(image), **options)[0]
        left = pd_op.dequantize_linear(levels, **options)[0]
        if window == 1:
            right = pd_op.get_parameter("w", "float32", [depth, columns])
            pd_op.fetch(pd_op.matmul(left, right))
        else:
            right = pd_op.get_parameter("w", "float32", w.shape)
            pd_op.fetch(pd_op.conv2d(left, right, paddings=[1, 1], data_format="NHWC"))
    program.parameters["w"] = (w[:, :, 0, 0].T if window == 1 else w).astype(np.float32)
    margins = [(0, 0), *[(window // 2,) * 2] * 2, (0, 0)]
    padded = np.pad(x if is_signed else np.maximum(x, 0), margins)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (window, window), (1, 2))
    return program, x.astype(np.float32), np.einsum("nhwcij,ocij->nhwo", patches, w)


def lowered(program, cpu="host"):
    steps = f"pd-op-to-kernel,pd-decompose,pd-channels-last,pd-integer-products{{always cpu={cpu}}}"
    paddle_mlir.run_pipeline(program, steps)
    assert "prim.integer_" in str(program)
    return program


# The depth, the columns, the window, whether the input is signed, and the largest weight.
CASES = [
    (64, 32, 1, False, 127),
    (515, 40, 1, True, 63),
    (130, 19, 1, True, 127),
    (3, 2, 1, True, 63),
    (20, 24, 3, False, 127),
    (33, 17, 3, True, 63),
]


def check(case, lowered_for="host", device="cpu"):
    program, x, want = quantised(case, np.random.default_rng(case))
    model = paddle_mlir.compile(lowered(program, lowered_for), device)
    # Each sum is rounded once, to float32.
    np.testing.assert_array_equal(*model.run({"x": fenced(x)}), want.astype(np.float32))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_no_sum_saturates(case):
    check(case)


@pytest.mark.parametrize("case", CASES[1::2], ids=str)
@pytest.mark.parametrize("name", ["avx2", "avx512-vnni", "neon-dot"])
def test_each_encoding_means_the_same_on_any_cpu(case, name):
    check(case, name)
    check(case, name, "reference")


@pytest.mark.parametrize("case", CASES[1::3] + CASES[5:], ids=str)
@pytest.mark.parametrize("name", ["avx512-vnni", "neon-dot"])
def test_the_tiles_of_other_instructions(case, name, monkeypatch):
    """Plain arithmetic stands in for the instructions, which this machine may lack."""
    other = CPUS[name]
    host = replace(target.host_cpu(), vector_bytes=other.vector_bytes, registers=other.registers)
    monkeypatch.setattr(target.cpu, "host_cpu", lambda: host)
    monkeypatch.setattr(type(host), "has", lambda _, flag: flag in other.flags)
    monkeypatch.setattr(dot_instructions, "_INTRINSICS", {})
    check(case)


@pytest.mark.parametrize(
    ("name", "case", "instruction"),
    [
        ("sse2", CASES[0], r"pmaddwd\s.*xmm"),
        ("avx2", CASES[0], r"vpmaddubsw\s.*ymm"),
        ("avx2", CASES[2], r"vpmaddwd\s.*ymm"),
        ("avx512", CASES[1], r"vpmaddubsw\s.*zmm"),
        ("avx2-vnni", CASES[2], r"vpdpbusd\s.*ymm"),
        ("avx512-vnni", CASES[2], r"vpdpbusd\s.*zmm"),
        ("avx512-vnni", CASES[5], r"vpdpwssd\s.*zmm"),
        ("neon-dot", CASES[5], r"sdot\s+v\d+\.4s"),
    ],
)
def test_each_cpu_gets_its_instruction(name, case, instruction):
    program, cpu = lowered(quantised(case, np.random.default_rng(0))[0], name), CPUS[name]
    paddle_mlir.run_pipeline(program, f"pd-cpu-pipeline{{cpu={name}}}")
    (body,) = (x for x in read_plan(program).kernels.values() if "integer" in x.name)
    module, _ = generate(body, cpu, program.context)
    lower(module)
    set_target((x for x in module.body if isinstance(x, llvm.LLVMFuncOp)), cpu)
    command = [library_file().parents[1] / "bin" / "llc", f"--mtriple={cpu.architecture}-linux-gnu"]
    text = llvm.translate_module_to_llvmir(module.operation)
    assert re.search(instruction, subprocess.check_output(command, input=text, text=True))


def test_cached_code_holds_only_for_its_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("PADDLE_MLIR_CACHE", str(tmp_path))
    program, x, want = quantised((256, 64, 1, False, 127), np.random.default_rng(0))
    assert_close(paddle_mlir.compile(program).run({"x": x}), [want.astype(np.float32)])
    program.parameters["w"] = program.parameters["w"] / 3
    assert_close(paddle_mlir.compile(program).run({"x": x}), [(want / 3).astype(np.float32)])

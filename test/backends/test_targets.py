"""Code for a named CPU: it keeps to that CPU's instructions, and its tiles stay in registers."""

import ctypes
import re
import subprocess
from dataclasses import replace

import paddle.nn.functional as F
import pytest
from mlir.dialects import llvm

import paddle_mlir
from oracle import export, f32, weight
from paddle_mlir.backends.cpu import elf
from paddle_mlir.backends.cpu.kernels import generate
from paddle_mlir.backends.cpu.objects import KERNEL_PASSES, emit, lower
from paddle_mlir.core.libllvm import library_file
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.target import instructions
from paddle_mlir.target.cpu import CPUS, host_cpu
from paddle_mlir.target.instructions import InstructionSet
from samples import FIXTURES, assert_close, expected_of, inputs_of

ANY = (1,)
TOOLS = library_file().parents[1] / "bin"

# A multiplication of whole vectors, and a vector that goes to or comes from the stack.
PATTERNS = {
    "avx512": (r"vfmadd\w+ps.*%zmm", r"64-byte (Folded )?(Spill|Reload)"),
    "avx2": (r"vfmadd\w+ps.*%ymm", r"32-byte (Folded )?(Spill|Reload)"),
    "neon": (r"fmla\s+v\d+\.4s", r"\bq\d+, .*(Spill|Reload)"),
}


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    def layers(x):
        x = F.relu(F.conv2d(x, weight(64, 64, 3, 3), padding=1, data_format="NHWC"))
        return x @ weight(64, 192)

    export(layers, [f32(ANY, ANY, ANY, 64)], folder := tmp_path_factory.mktemp("products"))
    return folder


def assembly(folder, name):
    program, cpu = paddle_mlir.load(folder), CPUS[name]
    paddle_mlir.run_pipeline(program, f"pd-cpu-pipeline{{cpu={name}}}")
    return [
        llc(generate(body, cpu, program.context)[0], cpu)
        for body in read_plan(program).kernels.values()
    ]


def llc(module, cpu):
    """Only llc's text says which loads and stores are spills."""
    lower(module)
    text = llvm.translate_module_to_llvmir(module.operation)
    for tool, *flags in (("opt", "-S"), ("llc", "--relocation-model=pic")):
        flags += ["-O2", f"--mtriple={cpu.architecture}-linux-gnu", f"--mcpu={cpu.model}"]
        text = subprocess.check_output([TOOLS / tool, *flags], input=text, text=True)
    return text


def inner_loops(text):
    """The blocks that jump to their own start."""
    blocks = re.findall(r"^(\.?LBB\w+):(.*?)(?=^\.?LBB|\Z)", text, re.MULTILINE | re.DOTALL)
    ends = (re.match(rf".*{re.escape(label)}\b", body, re.DOTALL) for label, body in blocks)
    return [each[0] for each in ends if each]


def spills(folder, name):
    multiply, spill = PATTERNS[name]
    loops = [x for text in assembly(folder, name) for x in inner_loops(text)]
    tiles = [loop for loop in loops if len(re.findall(multiply, loop)) >= 8]
    assert len(tiles) >= 2
    return [line for loop in tiles for line in loop.splitlines() if re.search(spill, line)]


@pytest.mark.parametrize("name", PATTERNS)
def test_products_do_not_spill(products, name):
    assert spills(products, name) == []


@pytest.mark.parametrize("name", PATTERNS)
def test_tiles_of_twice_the_size_do(products, name, monkeypatch):
    monkeypatch.setitem(CPUS, name, replace(CPUS[name], vector_bytes=2 * CPUS[name].vector_bytes))
    assert spills(products, name)


@pytest.mark.skipif(host_cpu().architecture != "x86_64", reason="the engine makes native code")
@pytest.mark.parametrize(
    ("name", "wanted", "foreign"),
    [
        ("sse2", "mulps", r"\tv|%[yz]mm"),
        ("avx2", "vfmadd.*%ymm", "%zmm"),
        ("avx512", "%zmm", "\tmulps"),
    ],
)
def test_object_code_keeps_to_its_instructions(products, name, wanted, foreign, tmp_path):
    program, cpu = paddle_mlir.load(products), CPUS[name]
    paddle_mlir.run_pipeline(program, f"pd-cpu-pipeline{{cpu={name}}}")
    for body in read_plan(program).kernels.values():
        module, _ = generate(body, cpu, program.context)
        (tmp_path / "kernel.o").write_bytes(emit(module, cpu, KERNEL_PASSES))
        text = subprocess.check_output(
            [TOOLS / "llvm-objdump", "-d", tmp_path / "kernel.o"], text=True
        )
        assert re.search(wanted, text)
        assert not re.search(foreign, text)


@pytest.mark.parametrize("name", CPUS)
@pytest.mark.parametrize("fixture", ["conv_bn_relu_pool", "transformer_layer"])
def test_a_named_cpu_runs_or_is_refused(name, fixture):
    cpu, host = CPUS[name], host_cpu()
    if cpu.architecture == host.architecture and all(map(host.has, cpu.flags)):
        model = paddle_mlir.compile(FIXTURES / fixture, cpu=name)
        assert_close(model.run(inputs_of(fixture)), expected_of(fixture))
    else:
        with pytest.raises(paddle_mlir.UnsupportedError, match="this CPU cannot run code for"):
            paddle_mlir.compile(FIXTURES / fixture, cpu=name)


def test_a_refusal_names_the_missing_instructions(monkeypatch):
    avx2 = InstructionSet.of(CPUS["avx2"])
    older = replace(avx2, flags=tuple(x for x in avx2.flags if x not in ("avx2", "fma")))
    monkeypatch.setattr(instructions, "_host", lambda: older)
    with pytest.raises(paddle_mlir.UnsupportedError, match=r"x86-64-v3: it lacks avx2, fma;"):
        paddle_mlir.compile(FIXTURES / "matmul_add_tanh", cpu="avx2")
    with pytest.raises(paddle_mlir.Error, match=r"must be one of host, avx512, .* not 'z80'"):
        paddle_mlir.compile(FIXTURES / "matmul_add_tanh", cpu="z80")


def test_a_global_offset_table_of_aarch64_is_linked(tmp_path):
    """LLVM reaches a function of another object this way. The code is read here, and not run."""
    (tmp_path / "a.s").write_text(
        ".globl f\n.skip 8192\nf: adrp x0, :got:free\nldr x0, [x0, :got_lo12:free]\n"
    )
    assembler = library_file().parents[1] / "bin" / "llvm-mc"
    command = [assembler, "--triple=aarch64-linux-gnu", "--filetype=obj", tmp_path / "a.s"]
    image = elf.Image([subprocess.check_output(command)])
    adrp, ldr = (ctypes.c_uint32 * 2).from_address(start := image.lookup("f"))
    pages = (adrp >> 5 & 0x7FFFF) << 2 | adrp >> 29 & 3
    entry = (start >> 12) + pages << 12 | (ldr >> 10 & 0xFFF) * 8
    free = ctypes.cast(ctypes.CDLL(None).free, ctypes.c_void_p)
    assert ctypes.c_void_p.from_address(entry).value == free.value

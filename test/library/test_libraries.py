"""What pd-compile writes, as C programs use it."""

import ctypes as c
import json
import os
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, UnsupportedError, pd_op
from paddle_mlir.backends.cpu.standalone import Target
from paddle_mlir.core.libllvm import library_file
from paddle_mlir.library import header_text, write_library
from paddle_mlir.target.features import host_architecture
from paddle_mlir.target.platforms import platform_named
from samples import FIXTURES, ROOT, assert_close, expected_of, inputs_of

pytestmark = pytest.mark.cpu_only

HERE, BIN = Path(__file__).parent, Path(sys.executable).parent
DLPACK = runpy.run_path(ROOT / "examples" / "engine" / "run.py")
DLTensor, DLManagedTensor, lend, take = (
    DLPACK[name] for name in ("DLTensor", "DLManagedTensor", "lend", "take")
)
X = (np.arange(2 * 32 * 30 * 30) * 7 % 23 / np.float32(23)).astype("f").reshape(2, 32, 30, 30)


def detector():
    """It has packed weights, Winograd's scratch, a fault, libm, a sort and a size from data."""
    with paddle_mlir.build() as program:
        x, row = pd_op.data("x", [-1, 32, -1, -1]), pd_op.data("row", [1], "int64")
        features = pd_op.conv2d(x, pd_op.get_parameter("w", "float32", [32, 32, 3, 3]))
        picked = pd_op.mean(pd_op.gather(features, row, 0), [0, 2, 3])
        boxes = pd_op.cumsum(pd_op.reshape(pd_op.elementwise_pow(picked, picked), [8, 4]), 1)
        for each in (features, boxes, pd_op.nms(boxes, 0.7)):
            pd_op.fetch(each)
    program.parameters["w"] = np.random.default_rng(0).random((32, 32, 3, 3), np.float32) / 100
    return program


def build(program, path, triple="host", cpu=None, prefix="pd"):
    write_library(program, path, Target.named(triple, cpu, prefix))
    return path


def compile_c(*arguments, cwd):
    command = [sys.executable, "-m", "ziglang", "cc", "-Wall", "-Wextra", "-Werror", "-O2"]
    # With a relative path, Zig's cache would take another test's header for this one.
    subprocess.run([*command, f"-I{cwd}", *arguments], cwd=cwd, check=True)


class Library:
    def __init__(self, path, threads=2):
        self.c, self.model = c.CDLL(str(path)), c.c_void_p()
        self.c.pd_describe.restype = self.c.pd_last_error.restype = c.c_char_p
        self.interface = json.loads(self.c.pd_describe())
        assert self.c.pd_create(threads, c.byref(self.model)) == 0

    def run_tensors(self, *tensors):
        described = self.interface["outputs"]
        outputs = (c.POINTER(DLManagedTensor) * len(described))()
        if status := self.c.pd_run(self.model, (DLTensor * len(tensors))(*tensors), outputs):
            assert not any(outputs)
            raise ValueError(f"{status} {self.c.pd_last_error().decode()}")
        return [take(x.contents, y["dtype"]) for x, y in zip(outputs, described, strict=True)]

    def run(self, feed):
        return self.run_tensors(*(lend(feed[each["name"]]) for each in self.interface["inputs"]))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return build(detector(), tmp_path_factory.mktemp("shared") / "libmodel.so")


@pytest.fixture(scope="module")
def reference():
    return paddle_mlir.compile(detector(), "reference")


def check_printed(printed, reference):
    """What caller.c prints."""
    lines = printed.splitlines()
    assert len(lines) == 4
    assert lines[:2] == lines[2:]
    assert lines[0].startswith("1 <")
    assert lines[0].endswith("index 2 is out of range for an axis of size 2")
    outputs = reference.run({"x": X, "row": np.int64([1])})
    want = [n for x in outputs for n in (x.size, x.ravel() @ (np.arange(x.size) % 7 + 1.0))]
    np.testing.assert_allclose(list(map(float, lines[1].split())), want, rtol=1e-5)


def test_a_shared_library(shared, reference):
    library, rng = Library(shared), np.random.default_rng(0)
    assert library.interface["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": [-1, 32, -1, -1]},
        {"name": "row", "dtype": "int64", "shape": [1]},
    ]
    shapes = [(1, 32, 3, 3), (3, 32, 40, 17), (2, 32, 9, 50)]
    feeds = [{"x": rng.random(shape, np.float32), "row": np.int64([0])} for shape in shapes]
    alone = list(map(library.run, feeds))
    for got, feed in zip(alone, feeds, strict=True):
        assert_close(got, reference.run(feed))
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_equal(list(pool.map(library.run, feeds * 20)), alone * 20)

    # Strides, an offset and a misaligned address all give the same.
    x, row = feeds[1]["x"], lend(feeds[1]["row"])
    channels_last = np.frombuffer(b"..." + x.transpose(0, 2, 3, 1).tobytes(), np.uint8)
    strided = lend(x)
    strided.data, strided.byte_offset = channels_last.ctypes.data, 3
    strided.strides = (c.c_int64 * 4)(40 * 17 * 32, 1, 17 * 32, 32)
    np.testing.assert_equal(library.run_tensors(strided, row), alone[1])

    def refusal(shape=x.shape, **changes):
        tensor = lend(x)
        tensor.shape, tensor.ndim = (c.c_int64 * len(shape))(*shape), len(shape)
        for name, value in changes.items():
            setattr(tensor, name, value)
        with pytest.raises(ValueError) as caught:
            library.run_tensors(tensor, row)
        return str(caught.value)

    narrow = feeds[0] | {"row": feeds[0]["row"].astype("int32")}
    np.testing.assert_equal(library.run(narrow), alone[0])
    takes = "but the model takes"
    assert refusal((3, 32)) == f"1 input 'x' has the shape [3, 32], {takes} [?, 32, ?, ?]"
    assert refusal(bits=64) == f"1 input 'x' has the dtype float64, {takes} float32"
    assert "[-1, 32, 5, 5]" in refusal((-1, 32, 5, 5))
    assert "which no memory can hold" in refusal((1 << 40, 32, 1 << 20, 1 << 20))
    assert refusal((1 << 20, 32, 1 << 10, 1 << 10)).startswith("2 there is not enough memory")
    assert "cannot take 'x' of shape [1, 32, 1, 9], 'row' of shape [1]" in refusal((1, 32, 1, 9))
    assert "device type 2" in refusal(device_type=2)
    assert "has the rank -1" in refusal(ndim=-1)
    assert "has no data" in refusal(data=None)
    with ThreadPoolExecutor(1) as another_thread:
        assert another_thread.submit(library.c.pd_last_error).result() == b""
    assert library.c.pd_run(library.model, None, None) == 1
    assert library.c.pd_create(-1, c.byref(c.c_void_p())) == 1
    assert b"threads must be a number from 0 to 1024, not -1" in library.c.pd_last_error()
    np.testing.assert_equal(library.run(feeds[0]), alone[0])
    library.c.pd_destroy(library.model)

    tools = library_file().parents[1] / "bin"
    needed = subprocess.check_output([tools / "llvm-readelf", "--needed-libs", shared], text=True)
    assert set(needed.split()[2:-1]) <= {"libc.so.6", "libm.so.6", "libpthread.so.0"}


def test_the_command_compiles_a_loop_with_a_tensor_array(tmp_path):
    name = "while_tensor_array"
    for output in ("libmodel.so", "model.pdc"):
        subprocess.run([BIN / "pd-compile", FIXTURES / name, "-o", tmp_path / output], check=True)
    assert {each.name for each in tmp_path.iterdir()} == {"libmodel.so", "libmodel.h", "model.pdc"}
    assert str(FIXTURES).encode() not in (tmp_path / "libmodel.so").read_bytes()
    for model in (
        Library(tmp_path / "libmodel.so"),
        paddle_mlir.load_compiled(tmp_path / "model.pdc"),
    ):
        assert_close(model.run(inputs_of(name)), expected_of(name))


def test_two_static_libraries_link_into_one_program_that_checks_its_cpu(tmp_path, reference):
    build(detector(), tmp_path / "libone.a", prefix="one")
    build(paddle_mlir.load(ROOT / "examples" / "digits"), tmp_path / "libdigits.a", prefix="digits")
    example = (ROOT / "examples" / "c" / "read_digit.c").read_text()
    (tmp_path / "both.c").write_text(
        f'#include "libone.h"\n#define main read_digit\n{example}\n#undef main\n'
        f"#define main call\n{(HERE / 'caller.c').read_text()}\n#undef main\n"
        "int main(void) { return call() || read_digit(); }\n"
    )
    compile_c("both.c", "libone.a", "libdigits.a", "-mcpu=baseline", "-o", "both", cwd=tmp_path)
    lines = subprocess.check_output([tmp_path / "both"], text=True).splitlines()
    check_printed("\n".join(lines[:4]), reference)
    assert lines[-1].startswith("This is a 3,")
    if host_architecture() == "x86_64":
        command = [emulator("x86_64"), "-cpu", "Nehalem", tmp_path / "both"]
        printed = subprocess.run(command, capture_output=True, text=True).stdout
        assert printed.startswith("3 this CPU cannot run the library: it lacks avx")


def emulator(architecture):
    found = shutil.which(f"qemu-{architecture}-static") or shutil.which(f"qemu-{architecture}")
    return found or pytest.skip("it needs qemu-user-static")


def test_linux_on_aarch64(tmp_path, reference):
    if not (root := Path("/usr/aarch64-linux-gnu")).exists():
        pytest.skip("it needs libc6-arm64-cross")
    build(detector(), tmp_path / "libone.so", "aarch64-linux-gnu", prefix="one")
    flags = ["-target", "aarch64-linux-gnu", "-L.", "-lone", "-Wl,-rpath,$ORIGIN"]
    compile_c(HERE / "caller.c", *flags, "-o", "caller", cwd=tmp_path)
    command = [emulator("aarch64"), "-cpu", "cortex-a53", "-L", root, tmp_path / "caller"]
    check_printed(subprocess.check_output(command, text=True), reference)


def test_int8_with_the_dot_products_of_aarch64(tmp_path):
    if not (root := Path("/usr/aarch64-linux-gnu")).exists():
        pytest.skip("it needs libc6-arm64-cross")
    feed = {"x": X, "row": np.array([1])}
    with paddle_mlir.build() as program:
        x, _ = pd_op.data("x", [-1, 32, -1, -1]), pd_op.data("row", [1], "int64")
        filter = pd_op.get_parameter("w", "float32", [72, 32, 2, 2])
        pd_op.fetch(pd_op.conv2d(pd_op.scale(x, bias=-0.3), filter, paddings=[1, 1]))
    program.parameters["w"] = np.random.default_rng(0).random((72, 32, 2, 2), np.float32) - 0.3
    program = paddle_mlir.quantize(program, [feed], cpu="neon-dot")
    (want,) = paddle_mlir.compile(program, "reference").run(feed)
    build(program.copy(), tmp_path / "libone.so", "aarch64-linux-gnu", "neon-dot", prefix="one")
    objdump = library_file().parents[1] / "bin" / "llvm-objdump"
    assert "sdot" in subprocess.check_output([objdump, "-d", tmp_path / "libone.so"], text=True)
    flags = ["-target", "aarch64-linux-gnu", "-L.", "-lone", "-Wl,-rpath,$ORIGIN"]
    compile_c(HERE / "caller.c", *flags, "-o", "caller", cwd=tmp_path)

    def printed(cpu):
        command = [emulator("aarch64"), "-cpu", cpu, "-L", root, tmp_path / "caller"]
        return subprocess.check_output(command, text=True)

    count, total = printed("cortex-a76").split()[:2]
    weighted = want.ravel() @ (np.arange(want.size) % 7 + 1.0)
    assert (int(count), float(total)) == (want.size, pytest.approx(weighted, rel=1e-5))
    assert "dotprod" in printed("cortex-a53")


@pytest.mark.skipif(not shutil.which("wine"), reason="it needs wine")
def test_windows(tmp_path, reference):
    build(detector(), tmp_path / "libone.dll", "x86_64-windows-gnu", prefix="one")
    (imports,) = tmp_path.glob("*.lib")
    compile_c(
        HERE / "caller.c", "-target", "x86_64-windows-gnu", imports, "-o", "c.exe", cwd=tmp_path
    )
    environment = os.environ | {"WINEPREFIX": str(tmp_path / "wine"), "WINEDEBUG": "-all"}
    printed = subprocess.check_output(["wine", "c.exe"], cwd=tmp_path, env=environment, text=True)
    check_printed(printed, reference)


@pytest.mark.parametrize(
    ("triple", "name", "kind"),
    [
        ("arm64-apple-macos", "m.dylib", "Mach-O arm64"),
        ("x86_64-pc-windows-msvc", "m.a", "COFF-x86-64"),
    ],
)
def test_other_systems_get_their_own_format(tmp_path, triple, name, kind):
    path = build(paddle_mlir.load(FIXTURES / "matmul_add_tanh"), tmp_path / name, triple)
    tools = library_file().parents[1] / "bin"
    assert f"Format: {kind}" in subprocess.check_output([tools / "llvm-readobj", path], text=True)
    assert "pd_run" in subprocess.check_output([tools / "llvm-nm", "-g", path], text=True)


def test_what_needs_python_is_refused_by_its_op(tmp_path):
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.inverse(pd_op.data("x", [2, 2])))
    with pytest.raises(UnsupportedError, match=r"pd_op\.inverse runs in Python"):
        build(program, tmp_path / "m.a")
    with pytest.raises(UnsupportedError, match="a run changes the weight"):
        build(paddle_mlir.load(FIXTURES / "embedding_grad_sparse_sgd"), tmp_path / "m.a")
    assert not list(tmp_path.iterdir())


def test_a_header_of_the_users_own_is_kept(tmp_path):
    (tmp_path / "ocr.h").write_text("int mine;")
    with pytest.raises(Error, match=r"ocr\.h: .* pd-compile did not write the file"):
        build(detector(), tmp_path / "ocr.a")
    assert (tmp_path / "ocr.h").read_text() == "int mine;"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.dll", {}, r"must end in \.so for a shared library"),
        ("m.a", {"triple": "x86_64-linux-musl"}, "'x86_64-linux-musl' is not supported; use host"),
        ("m.a", {"triple": "aarch64-linux-gnu", "cpu": "avx2"}, "the CPU avx2 is x86_64, but"),
        ("m.a", {"prefix": "a; b"}, "the prefix must be a C name"),
    ],
)
def test_wrong_options(tmp_path, name, options, message):
    with pytest.raises(Error, match=message):
        build(detector(), tmp_path / name, **options)


def test_each_tool_chains_spelling_of_a_triple_is_known():
    names = "aarch64-unknown-linux-gnu x86_64-w64-mingw32 aarch64-macos arm64-apple-darwin23.1.0"
    systems = [platform_named(each).system for each in names.split()]
    assert systems == ["Linux", "Windows", "Darwin", "Darwin"]


def test_names_stay_text_in_the_header(tmp_path):
    entry = {"name": '*/ "\n#error ${prefix} 图\\', "dtype": "float32", "shape": [1]}
    (tmp_path / "m.h").write_text(header_text({"inputs": [entry], "outputs": [entry]}, "pd"))
    (tmp_path / "m.c").write_text('#include "m.h"\nint count = PD_INPUT_COUNT;\n')
    compile_c("-c", "m.c", cwd=tmp_path)

"""Input that is past a limit is refused at once, and a name in a model stays text."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, pd_op
from paddle_mlir.core import limits
from paddle_mlir.formats.files import archives, streams
from paddle_mlir_tools import timing
from samples import FIXTURES, ROOT

DEEP = 100_000
LAUGHS = "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60))
CHAIN = "".join(f"!t{n + 1} = tuple<!t{n}>\n" for n in range(1000))
SUM = " * ".join(f"(s{n} + 1)" for n in range(40))


def module(attribute, aliases=""):
    return f"{aliases}module attributes {{a.b = {attribute}}} {{}}"


def feed(shape):
    return f'(%0) = "pd_op.data" () {{}} : () -> tensor<{shape}xf32>'


def branches(depth):
    opening = '() = "pd_op.if" (%0) {} -> {\n'
    return feed(1) + "\n" + opening * depth + "} else {\n}\n" * depth


PAST_THE_LIMITS = {
    "json brackets": ('{"a":' + "[" * DEEP, "the limit is 256 levels"),
    "pir brackets": ('() = "a.b" () {a:' + "[" * DEEP, ":1: .*the limit is 256 levels"),
    "mlir brackets": (module("[" * DEEP), ":1: .*the limit is 256 levels"),
    "mlir regions": ("module {\n" * DEEP, ":257: .*the limit is 256 levels"),
    "hidden by comparisons": (module("[affine_set<(d0): (d0 > = 0)>," * DEEP), "256 levels"),
    "hidden by a comment": (module("// \r" + "[" * DEEP + "\n"), "256 levels"),
    "deep aliases": (module("!t1000", "!t0 = f32\n" + CHAIN), "256 levels"),
    "growing aliases": (module("#a60", "#a0 = 1\n" + LAUGHS), "aliases stand for too much text"),
    "affine": (module(f"affine_map<(d0) -> ({'-' * 10 * DEEP}d0)>"), "MLIR crashes on this text"),
    "no op": ('"pir." // A comment.\n() : () -> ()', "MLIR crashes on this text"),
    "only a dialect": ('module { "arith"() : () -> () }', "MLIR crashes on this text"),
    "a stray dot": ('%0 = "pir.null"() : () -> !pd_kernel.dense<"cpu", tensor<f32>> .', ":1:65: "),
    "a wide integer": (module(f"{2**100} : i128"), ":1: MLIR crashes on this text"),
    "an odd array": (module("array<i664: 3>"), ":1: MLIR crashes on this text"),
    "complex elements": (module("dense<(1., 2.)> : tensor<complex<f32>>"), ":1: MLIR crashes"),
    "blocks": (branches(33), "the limit is 32 levels"),
    "rank": (feed("x".join("1" * 33)), "the rank 33; the limit is 32"),
    "elements": (feed(f"{2**20}x{2**20 + 1}"), r"the limit is 2\^40 elements"),
    "sizes": (
        f'func.func @main(%x: tensor<?xf32, ["{SUM}"]>) {{ return }}',
        "is not an expression in sizes",
    ),
}


@pytest.mark.parametrize(("text", "message"), PAST_THE_LIMITS.values(), ids=PAST_THE_LIMITS)
def test_text_past_a_limit(text, message):
    with pytest.raises(Error, match=f"<text>.*{message}"):
        paddle_mlir.compile(paddle_mlir.loads(text))


@pytest.mark.parametrize("text", [branches(32), feed("x".join("1" * 32)), feed(2**40)])
def test_text_at_a_limit(text):
    assert str(paddle_mlir.loads(printed := str(paddle_mlir.loads(text)))) == printed


@pytest.mark.parametrize(
    ("name", "size"),
    [("inference.json", limits.MAX_PROGRAM_BYTES), ("inference.pdiparams", limits.MAX_FILE_BYTES)],
)
def test_a_file_that_is_too_large(tmp_path, name, size):
    (tmp_path / "inference.json").write_text("{}")
    with (tmp_path / name).open("wb") as file:
        file.truncate(size + 1)
    with pytest.raises(Error, match=f"{name}: it is larger than the limit"):
        paddle_mlir.load(tmp_path)


def test_what_never_ends_or_expands_without_end(tmp_path, monkeypatch):
    for module in (streams, archives):
        monkeypatch.setattr(module, "MAX_PROGRAM_BYTES", 1 << 20)
    zeros = bytes(1 << 21)
    for codec in (gzip, bz2, lzma):
        (tmp_path / f"m.tar.{codec.__name__}").write_bytes(codec.compress(zeros))
    with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inference.json", zeros)
    for path in ("/dev/zero", *tmp_path.iterdir()):
        with pytest.raises(Error, match="larger than the limit of 1 MiB"):
            paddle_mlir.load(path)


def test_a_tar_that_leads_back_to_its_start(tmp_path):
    first, second = tarfile.TarInfo("a"), tarfile.TarInfo("b")
    second.size = -512
    (file := tmp_path / "m.tar").write_bytes(first.tobuf() + second.tobuf(tarfile.GNU_FORMAT))
    with pytest.raises(Error, match="download it again"):
        paddle_mlir.load(file)


def test_too_many_results():
    with paddle_mlir.build(), pytest.raises(Error, match="2147483647 results; the limit is 4,096"):
        pd_op.split_with_num(pd_op.data("x", [-1]), 0, num=2**31 - 1)


@pytest.mark.parametrize(
    ("size", "padding", "adaptive", "message"),
    [
        (2**31 - 1, "EXPLICIT", True, "too many to check|not enough memory"),
        (2**63 - 1, "SAME", False, "the limit on windows"),
    ],
)
def test_a_pool_of_a_huge_size(size, padding, adaptive, message):
    options = {"strides": [1, 1], "paddings": [0, 0], "pooling_type": "avg", "adaptive": adaptive}
    options |= {"ceil_mode": False, "exclusive": True, "global_pooling": False}
    options |= {"data_format": "NCHW", "padding_algorithm": padding}
    with pytest.raises(Error, match=message):
        with paddle_mlir.build() as program:
            pd_op.fetch(pd_op.pool2d(pd_op.data("x", [1, 1, -1, -1]), [size, 1], **options))
        paddle_mlir.compile(program).run({"x": np.zeros((1, 1, 3, 3), np.float32)})


def test_an_element_far_into_a_large_tensor():
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [2**29 + 1], "uint8")
        pd_op.fetch(
            pd_op.slice(x, [2**29], [2**29 + 1], axes=[0], infer_flags=[1], decrease_axis=[])
        )
    (x := np.zeros(2**29 + 1, np.uint8))[-1] = 7  # The other pages are never touched.
    assert paddle_mlir.compile(program).run({"x": x}) == [7]


def test_the_manual_states_the_limits():
    page = (ROOT / "docs" / "formats.md").read_text()
    stated = [f"{limits.MAX_PROGRAM_BYTES >> 20} MiB", f"{limits.MAX_FILE_BYTES >> 30} GiB"]
    stated += [limits.MAX_BLOCK_DEPTH, limits.MAX_BRACKET_DEPTH, limits.MAX_RANK]
    stated += [f"{limits.MAX_FILES:,}", f"{limits.MAX_RESULTS:,}", f"{limits.MAX_WINDOW:,}"]
    stated += [f"2^{limits.MAX_ELEMENTS.bit_length() - 1}"]
    assert [each for each in stated if f"| {each} |" not in page] == []


NAMES = ['a"} : () -> ()\n(%9) = "x.y" () {b:"', "../../x\\", "\r\t// ü\x1b", 'a",b:"c']


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("format", ["mlir", "pir", "json"])
def test_a_name_stays_text(name, format):
    text = (FIXTURES / "matmul_add_tanh" / "inference.json").read_text()
    text = text.replace('"D":"x"', f'"D":{json.dumps(name)}')
    program = paddle_mlir.loads(text)
    again = paddle_mlir.loads(paddle_mlir.dumps(program, format))
    assert [op.name for op in again.walk()] == [op.name for op in program.walk()]
    assert name in paddle_mlir.compile(again).inputs


@pytest.mark.parametrize("name", NAMES)
def test_a_layers_name_stays_text(name):
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.exp(pd_op.data("x", [2])))
    for op in program.walk():
        op.location = type(op.location).name(name, context=program.context)
    for format in ("mlir", "pir", "json"):
        program = paddle_mlir.loads(paddle_mlir.dumps(program, format))
    events = paddle_mlir.compile(program).profile({"x": np.zeros(2, np.float32)})
    assert events[0].layers == (name,)
    assert json.dumps(name) in json.dumps(json.load(io.StringIO(timing.chrome_trace(events))))

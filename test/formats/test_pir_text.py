import re
import textwrap

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, pd_op, pir
from samples import FIXTURES, assert_close, expected_of, inputs_of, pir_lines

TEXTS = sorted(FIXTURES.glob("*/*.pir"))
LOOP = (FIXTURES / "while_grad" / "kernel.pir").read_text()


def name(path):
    return f"{path.parent.name}-{path.stem}"


@pytest.mark.parametrize("file", TEXTS, ids=name)
def test_text_comes_back_through_mlir_and_the_builtin_spelling(file):
    program = paddle_mlir.loads(str(paddle_mlir.load(file)))
    program = paddle_mlir.loads(paddle_mlir.dumps(program, "pir", builtin_spelling=True))
    assert pir_lines(paddle_mlir.dumps(program, "pir")) == pir_lines(file.read_text())


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*/inference.json")), ids=name)
def test_a_saved_program_prints_as_paddle_prints_it(file):
    printed = file.parent.with_name(file.parent.name.partition("_v")[0]) / "program.pir"
    # Paddle prints nothing of a CSR type.
    text = paddle_mlir.dumps(paddle_mlir.load(file), "pir")
    text = text.replace("pd_op.sparsecsrtensor<3x4xf32>", "pd_op.")
    # It also rounds floats to six digits.
    text = re.sub(r"(?<=[:,\[])-?\d+\.\d+(e[-+]\d+)?", lambda x: f"{float(x[0]):g}", text)
    ours, paddles = (
        [line.partition("(%")[0] if "_v" in file.parent.name else line for line in pir_lines(each)]
        for each in (text, printed.read_text())
    )
    assert ours == paddles


@pytest.mark.parametrize("stem", ["program", "kernel", "kernel_inplace"])
def test_text_runs(stem):
    folder = FIXTURES / "transformer_layer"
    program = paddle_mlir.load(folder / f"{stem}.pir", folder / "inference.pdiparams")
    assert_close(paddle_mlir.compile(program).run(inputs_of(folder.name)), expected_of(folder.name))


@pytest.mark.parametrize(
    "pasted",
    [
        textwrap.indent(LOOP, "\t  ").encode(),
        LOOP.replace("\n", "\r\n").encode("utf-8-sig"),
        LOOP.replace("\n", "\r\n").encode("utf-16"),
        LOOP.strip()[1:-1].encode(),
        f"\n\nIR after lowering = {LOOP}".encode(),
    ],
    ids=["indented", "crlf_and_bom", "utf16", "no_braces", "heading"],
)
def test_text_from_a_log_reads_the_same(pasted, tmp_path):
    (file := tmp_path / "log.txt").write_bytes(pasted)
    assert str(paddle_mlir.load(file)) == str(paddle_mlir.loads(LOOP))


def test_the_signature_gives_numbers_their_kinds():
    text = """(%0) = "pd_op.full" () {dtype:int64,place:Place(cpu),shape:[1],value:0.1,more:2,
      big:5000000000} : () -> tensor<1xi64>"""
    mlir = str(paddle_mlir.loads(text))
    for part in ("value = 1.000000e-01 : f64", "int_array<[1]>", "2 : i32", "5000000000 : i64"):
        assert part in mlir


RANDOM = np.random.default_rng(0)
DOUBLES = [0.1, 1e-5, 1234567.0, 16777217.5, 2.0**53 + 2, 1e22, 5e-324, 1.7e308, -0.0, -np.inf]
DOUBLES += (RANDOM.standard_normal(40) * 10.0 ** RANDOM.integers(-40, 40, 40)).tolist()
FLOATS = [0.1, 1 / 3, 16777216, 1e-45, 3.4028235e38, -0.0, *RANDOM.standard_normal(40)]
FLOATS = [pir.Float32(np.float32(each)) for each in FLOATS]
INTEGERS = [1_000_000, 1234567, 2**53 + 1, -(2**63)]


def numbers_in(program):
    """In hexadecimal, which tells the zeros apart."""

    def bits(value):
        if isinstance(value, tuple):
            return list(map(bits, value))
        if isinstance(value, complex):
            return bits((value.real, value.imag))
        return float(value).hex() if float(value) == value else value

    names = ("value", "values", "bias", "extra")
    named = (op.attributes[x] for op in program.walk() for x in names if x in op.attributes)
    return [bits(pir.from_attribute(each)) for each in named]


@pytest.mark.parametrize("builtin_spelling", [False, True])
@pytest.mark.parametrize("pipeline", ["", "pd-op-to-kernel"])
def test_numbers_read_back_exactly(pipeline, builtin_spelling):
    complexes = [complex(0.1, -1234567), pir.Complex64(complex(FLOATS[1], -0.0))]
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [1])
        for number in (*DOUBLES[:10], *FLOATS[:6], *INTEGERS, *complexes):
            pd_op.full([1], 0, "complex128").owner.attributes["value"] = pir.to_attribute(number)
        for number in FLOATS[:6]:
            pd_op.scale(x, 2.0, bias=number)
        pd_op.assign_value([len(DOUBLES)], "float64", DOUBLES)
        extra = (*DOUBLES, *FLOATS, *INTEGERS, *complexes)
        pir.create_op("custom_op.unknown", [x], [x.type], {"extra": extra})
    paddle_mlir.run_pipeline(program, pipeline)
    again = paddle_mlir.loads(paddle_mlir.dumps(program, "pir", builtin_spelling))
    assert len(numbers_in(program)) > 30
    assert numbers_in(again) == numbers_in(program)


def test_keyword_arguments_and_other_dialects_survive():
    text = r"""{
        ^kw:
            %kwarg_x {stop_gradient:true}
        (%0) = "cinn_op.group" () {} -> pd_dist.tensor<4xf32, mesh_shape:[2]> {
            (%1) = "a.b" (%kwarg_x)
              {dist:{mesh:{shape:[2]},operand(0):{x:"}"}},path:"C:\",q:"\"a\",b:"}
              : (tensor<4xf32>) -> pd_dist.tensor<4xf32, mesh_shape:[2]>
            () = "cf.yield" (%1) {} : (pd_dist.tensor<4xf32, mesh_shape:[2]>) ->
        }
    }"""
    program = paddle_mlir.loads(str(paddle_mlir.loads(text)))
    assert 'path = "C:\\\\"' in str(program)
    assert "".join(pir_lines(paddle_mlir.dumps(program, "pir"))) == "".join(pir_lines(text))


@pytest.mark.parametrize(
    ("text", "type"),
    [
        ("b", pir.ElementType("bool")),
        ("tensor<-1x3xc64>", pir.DenseTensorType("complex64", [-1, 3])),
        ("vec[]", pir.VectorType([])),
        ("vec[u8,<<NULL TYPE>>]", pir.VectorType([pir.ElementType("uint8"), pir.NullType()])),
        ("pd_op.selectedrows<8x4xf32>", pir.SelectedRowsType("float32", [8, 4])),
        ("pd_op.tensor_array<f16>", pir.DenseTensorArrayType("float16")),
        ("pd_op.sparsecootensor<3xf64>", pir.SparseCooTensorType("float64", [3])),
        ("cf.inlet", pir.StackType("inlet")),
        ("gpu_pinned_tensor<i8>", pir.DenseTensorType("int8", []).placed(pir.Place("gpu_pinned"))),
        (
            "cpu_sparse_csr_tensor_type<f32>",
            pir.AllocatedSparseCsrTensorType("cpu", pir.SparseCsrTensorType("float32", [])),
        ),
    ],
)
def test_one_type(text, type):
    assert pir.parse_type(text) == type
    assert pir.format_type(type) == text


@pytest.mark.parametrize(
    ("today", "typed", "value"),
    [
        ("-3", "(Int32)-3", pir.Int32(-3)),
        ("5000000000", "(Int64)5000000000", 5_000_000_000),
        ("1e-05", "(Float)1e-05", pir.Float32(1e-5)),
        ("1e+300", "(Double)1e+300", 1e300),
        ("real:1 imag:-2", "(Complex128)real:1 imag:-2", 1 - 2j),
        ("0x7f00", "(Pointer)0x7f00", pir.Pointer(0x7F00)),
        ("Undefined", "(pd_op.DataType)Undefined", pir.DataType(None)),
        ("Place(gpu:1)", "(pd_op.Place)Place(gpu:1)", pir.Place("gpu", 1)),
        ("Place(:0)", "(pd_op.Place)Place(:0)", pir.Place("")),
        ("NHWC", "(pd_op.DataLayout)NHWC", pir.DataLayout("NHWC")),
        (r'["\\"","a\n"]', r'["\\"","a\n"]', ('\\"', r"a\n")),
        ("tensor<f32>", "builtin.tensor<f32>", pir.DenseTensorType("float32", [])),
        (*["<backend:GPU|layout:NCHW|dtype:int8>"] * 2, pir.KernelKey("GPU", "NCHW", "int8")),
    ],
)
def test_one_attribute(today, typed, value):
    for text in (today, typed):
        assert (type(read := pir.parse_attribute(text)), read) == (type(value), value)
    assert (pir.format_attribute(value), pir.format_attribute(value, True)) == (today, typed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1,2", "1:5: expected ',' or ']', but the text ends"),
        ("(Int32)1.5", "1:1: invalid literal"),
        ("(pd_op.Place)NCHW", "1:1: NCHW is no pd_op.Place"),
        ('\n "abc', "2:2: this string is not closed"),
        ("1 2", "1:3: expected the end of the text"),
        ("tensor<2xf33>", "1:1: unknown element type 'f33'"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_attribute(text, message):
    with pytest.raises(Error, match=message):
        pir.parse_attribute(text)

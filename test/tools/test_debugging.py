"""What all commands share, and those that compare results. They run in this process."""

import io
import sys

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import pd_op
from paddle_mlir_tools import diff, opt, run, translate
from samples import FIXTURES, ROOT, built, expected_of

SPLIT = FIXTURES / "combine_split_concat"

DIALECT = """
irdl.dialect @toy {
  irdl.operation @double {
    %t = irdl.base "!builtin.tensor"
    irdl.operands(x: %t)
    irdl.results(y: %t)
  }
}
"""
ANY_OF = '%b = irdl.base "!builtin.tuple" %t = irdl.any_of(%a, %b) irdl.operands'
TOY_PROGRAM = """
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "toy.double"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
"""
LOWERING = """
from paddle_mlir import Pass, pd_op
from mlir import ir

class LowerToy(Pass):
    name = "lower-toy"

    def apply(self, program):
        for op in [op for op in program.walk() if op.name == "toy.double"]:
            with ir.InsertionPoint(op):
                op.result.replace_all_uses_with(pd_op.add(*op.operands, *op.operands))
            op.erase()
"""


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Gives the exit status, and all that was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(tool, *arguments):
        monkeypatch.setattr(sys, "argv", ["tool", *map(str, arguments)])
        try:
            tool.main()
            status = 0
        except SystemExit as exit:
            status = exit.code
        return status, "".join(capsys.readouterr())

    return call


def test_expected_results_pair_by_name_or_by_order(command):
    def check(*arrays, flags=(), **named):
        np.savez("want.npz", *arrays, **named)
        files = ["--inputs", SPLIT / "inputs_0.npz", "--expect", "want.npz"]
        return command(run, SPLIT, "--device=reference", *files, *flags)

    a, b, c = expected_of(SPLIT.name)
    assert check(a, b, c)[0] == 0
    assert check(fetch_name_2=c, fetch_name_0=a)[0] == 0
    off = b.copy()
    off.flat[1] += 0.25
    status, said = check(a, off, c)
    assert status == 1
    assert "'fetch_name_1' differs from want.npz: the largest error is 0.25, at [" in said
    assert check(a, off, c, flags=["--tolerance=1"])[0] == 0
    off.flat[1] = np.nan
    assert check(a, off, c, flags=["--tolerance=1"])[0] == 1
    assert "expected float64" in check(a, b.astype(float), c)[1]
    assert "it holds 'arr_0', 'arr_1', but the outputs are" in check(a, b)[1]
    assert "but the outputs are" in check(fetch_name_1=b, x=a, y=c)[1]


def test_pd_diff_names_the_op(command):
    x = np.ones(3, np.float32)
    for name, middle in (("new.mlir", pd_op.tanh), ("old.mlir", pd_op.sigmoid)):
        paddle_mlir.save(built(lambda x, f=middle: pd_op.exp(f(pd_op.abs(x))), [x]), name)
    status, said = command(diff, "new.mlir", "old.mlir", "--device=reference")
    assert status == 1
    assert "new.mlir:5:10: pd_op.tanh: the largest error is" in said
    status, said = command(diff, "new.mlir")
    assert status == 0
    assert "the outputs agree on cpu and reference" in said


def test_a_dialect_of_the_users_goes_through_every_command(command, tmp_path):
    for name, text in {"toy.irdl": DIALECT, "toy.mlir": TOY_PROGRAM, "toy.py": LOWERING}.items():
        (tmp_path / name).write_text(text)
    assert command(opt, "toy.mlir", "--irdl-file=toy.irdl", "--emit-bytecode", "-o", "b")[0] == 0
    assert (tmp_path / "b").read_bytes().startswith(b"ML\xefR")
    flags = ["--irdl-file=toy.irdl", "--load-pass-plugin=toy.py", "--pass-pipeline=lower-toy"]
    assert "pd_op.add" in command(translate, "b", *flags, "--to=mlir")[1]
    np.save("x.npy", np.float32([1, 2]))
    np.save("y.npy", np.float32([2, 4]))
    assert command(run, "b", *flags, "--inputs=x.npy", "--expect=y.npy")[0] == 0
    (tmp_path / "bad.mlir").write_text(TOY_PROGRAM.replace("tensor<2xf32>", "f32"))
    assert "bad.mlir:3:8: error" in command(opt, "bad.mlir", "--irdl-file=toy.irdl")[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DIALECT.replace("@toy", "@pd_op"), "the dialect 'pd_op' is defined already"),
        (DIALECT.replace("@toy", "@arith"), "the dialect 'arith' is defined already"),
        (DIALECT.replace('base "!builtin.tensor"', 'c_pred "true"'), "cannot load"),
        (DIALECT.replace("%t = ", "%a = ").replace("    irdl.operands", ANY_OF), "cannot load"),
        (TOY_PROGRAM.replace("toy.double", "math.absf"), "it must hold irdl.dialect ops"),
    ],
)
def test_a_bad_dialect_is_refused(text, message, tmp_path):
    (tmp_path / "toy.irdl").write_text(text)
    with pytest.raises(paddle_mlir.Error, match=f"toy.irdl: .*{message}"):
        paddle_mlir.load(SPLIT, irdl_files=[tmp_path / "toy.irdl"])


def bytecode_of(program):
    program.module.operation.write_bytecode(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize("pipeline", ["", "pd-cpu-pipeline"])
def test_bytecode_reads_back_as_the_same_program(pipeline, tmp_path):
    program = paddle_mlir.load(ROOT / "examples" / "digits")
    paddle_mlir.run_pipeline(program, pipeline)
    (tmp_path / "inference.mlirbc").write_bytes(bytecode_of(program))
    assert str(paddle_mlir.load(tmp_path)) == str(program)


def test_damaged_bytecode_is_refused_or_read(tmp_path):
    data, rng, refused = bytecode_of(paddle_mlir.load(SPLIT)), np.random.default_rng(0), 0
    for _ in range(15):
        damaged = bytearray(data)
        damaged[rng.integers(4, len(data))] = rng.integers(256)
        (tmp_path / "m.mlirbc").write_bytes(damaged[: rng.choice([len(data), len(data) // 2])])
        try:
            paddle_mlir.load(tmp_path / "m.mlirbc")
        except paddle_mlir.Error as error:
            # A faulty op is reported where it first came from, as its location says.
            assert "m.mlirbc" in str(error) or "inference.json" in str(error)
            refused += 1
    assert refused > 5


def test_a_long_lowered_program_has_aliases_and_reads_back():
    def chain(x):
        for _ in range(120):
            x = pd_op.tanh(x)
        return x

    program = built(chain, [np.ones((2, 3), np.float32)], [np.ones((4, 3), np.float32)])
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel")
    text = str(program)
    assert '!cpu_Nx3xf32 = !pd_kernel.dense<"cpu", tensor<?x3xf32>>' in text
    assert "kernel_key = #CPU_NCHW_f32" in text
    assert paddle_mlir.loads(text).text(aliases=False) == program.text(aliases=False)

"""The files of Paddle 1 and 2: how they are found, read, saved and refused."""

import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import paddle
import pytest

import paddle_mlir
from old_programs import Typed, constant, op, predictor, program_of, weight_bytes, write
from paddle_mlir import Error, UnsupportedError, inference
from samples import OLD_MODELS, assert_close

HEAD = next(each for each in OLD_MODELS if each.name == "head")
X = {"x": np.float32([[1, 2], [3, 4]])}
WEIGHTS = {"w": np.float32([[1, 0, 2], [0, 1, 3]]), "B": np.float32([1, 2, 3]), "unused": X["x"]}
LINEAR = [op("mul X=x Y=w -> Out=a"), op("elementwise_add X=a Y=B -> Out=out")]
Y = [X["x"] @ WEIGHTS["w"] + WEIGHTS["B"]]


def feeds_of(folder):
    for number in range(3):
        expected = np.load(folder / f"expected_{number}.npz")
        yield dict(np.load(folder / f"inputs_{number}.npz")), list(expected.values())


@pytest.mark.parametrize("folder", OLD_MODELS, ids=lambda folder: folder.name)
def test_what_paddle_2_exported_runs_and_converts(folder, tmp_path):
    program = paddle_mlir.load(folder)
    paddle_mlir.save(program, tmp_path)
    model, converted = paddle_mlir.compile(program), predictor(tmp_path / "inference.json")
    for inputs, expected in feeds_of(folder):
        assert_close(model.run(inputs), expected)
        assert_close(converted(inputs), expected)


def test_the_ops_and_their_types_are_those_of_paddles_translation():
    def outline(text):
        ops = re.findall(r'"(\w+\.\w+)".* -> (\S+?),?(?: |$)', text, re.MULTILINE)
        # Paddle puts a weight before its first use, and reads it from no other op.
        return [each for each in ops if each[0] != "builtin.parameter"]

    desc = paddle.base.core.ProgramDesc((HEAD / "inference.pdmodel").read_bytes())
    ours = paddle_mlir.dumps(paddle_mlir.load(HEAD), "pir")
    assert outline(ours) == outline(str(paddle.pir.translate_to_pir(desc)))


LAYOUTS = {
    "paddle_2": ("inference.pdmodel", "inference.pdiparams"),
    "toolkit": ("model.pdmodel", "model.pdiparams"),
    "paddle_1": ("__model__", "__params__"),
    "paddle_1_toolkit": ("model", "params"),
    "one_file_each": ("__model__", None),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_found_in_folders_and_archives(layout, tmp_path):
    (folder := tmp_path / "unpacked" / "m").mkdir(parents=True)
    program, params = LAYOUTS[layout]
    (folder / program).write_bytes(program_of(LINEAR, X, WEIGHTS).SerializeToString())
    (folder / "config.json").write_text("{}")
    files = {params: WEIGHTS} if params else {name: {name: x} for name, x in WEIGHTS.items()}
    for name, weights in files.items():
        (folder / name).write_bytes(weight_bytes(weights))
    archives = [shutil.make_archive(tmp_path / "m", x, folder.parent) for x in ("gztar", "zip")]
    for path in (folder, folder / program, (folder / program).with_suffix(""), *archives):
        assert paddle_mlir.load(path).parameters.keys() == WEIGHTS.keys()
    configs = [inference.Config(str(folder))]
    if params:
        configs.append(inference.Config(str(folder / program), str(folder / params)))
    if "." in program:
        configs.append(inference.Config(str(folder), program.partition(".")[0]))
    for config in configs:
        created = inference.create_predictor(config)
        created.get_input_handle("x").copy_from_cpu(X["x"])
        created.run()
        assert_close([created.get_output_handle("out").copy_to_cpu()], Y)


def test_a_file_is_told_by_its_start_and_json_comes_first(tmp_path):
    file = write(tmp_path, LINEAR, X, WEIGHTS)
    paddle_mlir.save(paddle_mlir.load(file), tmp_path)
    assert paddle_mlir.load(tmp_path).source.endswith("inference.json")
    file.rename(tmp_path / "inference.bin")
    (tmp_path / "inference.json").rename(file)
    for path in (file, tmp_path / "inference.bin"):
        assert_close(paddle_mlir.compile(path, "reference").run(X), Y)


def test_inputs_are_in_the_order_of_their_columns(tmp_path):
    file = write(tmp_path, [op("elementwise_sub X=z Y=x -> Out=out")], {"z": X["x"], **X})
    assert list(paddle_mlir.compile(file, "reference").inputs) == ["z", "x"]


def test_a_saved_or_cached_model_needs_neither_mlir_nor_protobuf(tmp_path):
    file = write(tmp_path, LINEAR, X, WEIGHTS)
    (model := paddle_mlir.compile(file)).save(saved := tmp_path / "m.pdc")
    script = (
        "import sys, numpy, paddle_mlir as p\n"
        "models = p.compile(sys.argv[1]), p.load_compiled(sys.argv[2])\n"
        "print([m.run({'x': numpy.ones((1, 2), 'f')})[0].tolist() for m in models])\n"
        "print({'mlir', 'google.protobuf'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, file, saved], text=True)
    assert printed.splitlines() == [str([[[2.0, 3.0, 8.0]]] * 2), "set()"]
    for again in (paddle_mlir.compile(saved, "reference"), pickle.loads(pickle.dumps(model))):
        assert_close(again.run(X), Y)


def test_the_commands_read_it(tmp_path):
    def command(name, *arguments, **options):
        script = f"from paddle_mlir_tools.{name} import main; main()"
        return subprocess.check_output([sys.executable, "-c", script, *arguments], **options)

    file = write(tmp_path, LINEAR, X, WEIGHTS)
    assert b"pd_op.matmul" in command("opt", "-", "--split-input-file", input=file.read_bytes())
    command("translate", file, "--to", "json", "-o", tmp_path / "new")
    assert_close(predictor(tmp_path / "new" / "inference.json")(X), Y)


def test_the_file_of_weights_decides_their_types_unless_most_differ(tmp_path):
    file = write(tmp_path, LINEAR, X, WEIGHTS, declared={"w": ("float64", [2, 9])})
    assert_close(paddle_mlir.compile(file, "reference").run(X), Y)
    write(tmp_path, LINEAR, X, WEIGHTS, declared={"w": ("float32", [9]), "B": ("float32", [9])})
    with pytest.raises(Error, match=r"pdiparams: parameter 'B': .* belong to another model"):
        paddle_mlir.load(file)


def nested(depth, kind="conditional_block Cond=go"):
    ops = [op("concat X=a,x -> Out=a")]
    for _ in range(depth):
        ops = [
            constant("a", 1, [1, 2], 5),
            op(f"{kind} ->", sub_block=ops, is_scalar_condition=True),
        ]
    return [constant("go", 1, dtype=0), *ops, op("relu X=a -> Out=out")]


def with_block(index):
    return [op("while Condition=x -> Out=out", sub_block_index=Typed("BLOCK", "block_idx", index))]


REFUSED = {
    "unknown_ops": (
        [op("made_up X=x -> Out=a"), op("while ->", sub_block=[op("other -> Out=out")] * 2)],
        r"this Paddle 2 program has unsupported ops: made_up, other \(2 times\)$",
    ),
    "no_outputs": ([op("relu X=x -> Out=a")], "the program has no outputs"),
    "unassigned": ([op("relu X=a -> Out=out")], "op 1: relu: it reads the variable 'a', which no"),
    "no_operand": ([op("relu -> Out=out")], "op 1: relu: operand 'x': it is missing"),
    "no_attribute": ([op("cast X=x -> Out=out")], "op 1: cast: attribute 'out_dtype' is missing"),
    "wrong_kind": (
        [op("softmax X=x -> Out=out", axis="1")],
        "op 1: softmax: attribute 'axis' must",
    ),
    "unread_input": ([op("relu X=x Bias=x -> Out=out")], "op 1: relu: its input 'Bias' is not"),
    "own_block": (with_block(0), "block 0 belongs to another op, or holds this one"),
    "no_such_block": (with_block(-1), "the program has no block -1"),
    "deep_branches": (nested(33), "it is nested too deeply; the limit is 32"),
    "deep_loops": (nested(30, "while Condition=go"), "its loops are nested too deeply"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused_is_named(name, tmp_path):
    ops, message = REFUSED[name]
    program = program_of(ops, X)
    for attribute in (x for each in program.blocks[0].ops for x in each.attrs):
        attribute.name = attribute.name.removesuffix("_index")
    (file := tmp_path / "old.pdmodel").write_bytes(program.SerializeToString())
    kind = UnsupportedError if name in ("unknown_ops", "unread_input") else Error
    with pytest.raises(kind, match=f"old.pdmodel: {message}"):
        paddle_mlir.load(file)


def test_limits_hold_before_anything_is_built(tmp_path):
    file = write(tmp_path, LINEAR, X, declared={"a": ("float32", [1] * 33)})
    with pytest.raises(Error, match="variable 'a': a tensor has the rank 33"):
        paddle_mlir.load(file)
    # One block of a million ops that are empty.
    file.write_bytes(b"\n\x80\x80\x80\x01" + b"\x22\x00" * (1 << 20))
    with pytest.raises(Error, match="op 0 has no name"):
        paddle_mlir.load(file)

"""A randomly damaged file runs or raises an Error. Nothing else escapes, and nothing crashes."""

import contextlib
import functools
import json
import random
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_mlir
from samples import FIXTURES, fenced, inputs_of, lowered

FIXTURE_NAMES = ["conv_bn_relu_pool", "combine_split_concat", "transformer_layer", "inplace_ops"]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    -7,
    2**31,
    2**63,
    10**30,
    0.5,
    "",
    "x",
    "NHWC",
    [],
    {},
    [[]],
]

more = settings(max_examples=settings().max_examples * 3)
text_of = functools.cache(lowered)


def survives(fixture, path, params=None):
    with contextlib.suppress(paddle_mlir.Error):
        model = paddle_mlir.compile(paddle_mlir.load(path, params))
        model.run({name: fenced(array) for name, array in inputs_of(fixture).items()})
    return True


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def mutated(text, rng):
    document = json.loads(text)
    everywhere = list(slots(document))
    numbers = [(node, key) for node, key in everywhere if type(node[key]) is int]
    (node, key), (other, other_key) = (rng.choice(rng.choice([everywhere, numbers])) for _ in "12")
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = rng.choice([rng.choice(ODD_VALUES), json.loads(json.dumps(other[other_key]))])
    return json.dumps(document)


@more
@given(st.integers(0, 2**32))
def test_json(tmp_path, seed):
    rng = random.Random(seed)
    fixture = rng.choice(FIXTURE_NAMES)
    shutil.rmtree(tmp_path)
    file = shutil.copytree(FIXTURES / fixture, tmp_path) / "inference.json"
    file.write_text(mutated(file.read_text(), rng))
    assert survives(fixture, file)


def is_read_and_written(text):
    """Whatever reads must also print and read again, in each format that can hold it."""
    try:
        program = paddle_mlir.loads(text)
    except paddle_mlir.Error:
        return False
    paddle_mlir.loads(str(program))
    for pipeline in ("pd-upgrade", "pd-op-to-kernel{place=gpu},pd-inplace,pd-dce"):
        with contextlib.suppress(paddle_mlir.Error):
            paddle_mlir.run_pipeline(program, pipeline)
            paddle_mlir.dumps(program, "pir")
            paddle_mlir.dumps(program, "json")
    return True


@more
@given(st.integers(0, 2**32))
def test_pir_text(seed):
    rng = random.Random(seed)
    text = rng.choice(sorted(FIXTURES.glob("*/*.pir"))).read_text()
    assert is_read_and_written(text)
    pattern = rng.choice(
        [r'"[^"]*"', r"%\w+", r"-?\d+", r"\w+<[^<>]*>", r"\w+:[^,]*", r"\W", r".+\n"]
    )
    found = list(re.finditer(pattern, text))
    old, new = rng.choice(found), rng.choice([rng.choice(found)[0], "", "9" * 30])
    is_read_and_written(text[: old.start()] + new + text[old.end() :])


@more
@given(st.integers(0, 2**32))
def test_json_of_any_kind(seed):
    rng = random.Random(seed)
    text = rng.choice(sorted(FIXTURES.glob("*/*.json"))).read_text()
    assert is_read_and_written(text)
    is_read_and_written(mutated(text, rng))


@more
@given(st.integers(0, 2**32))
def test_pdiparams(tmp_path, seed):
    rng, folder = random.Random(seed), FIXTURES / "conv_bn_relu_pool"
    data = bytearray((folder / "inference.pdiparams").read_bytes())
    start = rng.randrange(240)
    data[start : start + rng.choice([0, 1, 1, 1, 9])] = rng.randbytes(rng.choice([0, 1, 1, 1, 9]))
    (file := tmp_path / f"{seed}.pdiparams").write_bytes(data)
    assert survives(folder.name, folder, file)


@more
@pytest.mark.parametrize(
    "pipeline", ["pd-op-to-kernel", "pd-op-to-kernel,pd-decompose", "pd-cpu-pipeline"]
)
@given(seed=st.integers(0, 2**32))
def test_mlir(tmp_path, pipeline, seed):
    rng = random.Random(seed)
    fixture = rng.choice(FIXTURE_NAMES)
    text = text_of(fixture, pipeline)
    # Swapping like for like mostly still parses, and so gets further.
    pattern = rng.choice(
        [r'"[^"]*"', r"%\w+", r"(?<=[ \[])-?\d+", r"(?<== )\[[^][]*\]", r"tensor<[^<>]*>", r"@\w+"]
    )
    found = list(re.finditer(pattern, text))
    old, new = rng.choice(found), rng.choice(found)[0]
    edited = (
        text.replace(old[0], new)
        if rng.random() < 0.3
        else text[: old.start()] + new + text[old.end() :]
    )
    (file := tmp_path / "model.mlir").write_text(edited)
    params = FIXTURES / fixture / "inference.pdiparams"
    assert survives(fixture, file, params if params.exists() else None)

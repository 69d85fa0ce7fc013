"""One wrong type or attribute anywhere in valid IR is refused, and Paddle's stale types are not."""

import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlir import ir

import paddle_mlir
from paddle_mlir import Error, PaddleOp, pd_op
from paddle_mlir.ir.paddle.types import DenseTensorType, Type
from samples import FIXTURES, lowered

MODELS = ["conv_bn_relu_pool", "transformer_layer", "combine_split_concat", "inplace_ops"]
STAGES = ["", "pd-op-to-kernel", "pd-op-to-kernel{place=gpu}"]
text_of = cache(lowered)


def with_first_result(op, **changes):
    type = Type.from_mlir(op.results[0].type)
    place, dense = getattr(type, "place", None), type.unplaced()
    changed = DenseTensorType(changes.get("dtype", dense.dtype), changes.get("dims", dense.dims))
    op.results[0].set_type((changed.placed(place) if place else changed).to_mlir())


def first_result(op):
    return Type.from_mlir(op.results[0].type).unplaced()


def wrong_dtype(op, rng):
    others = [x for x in ("float32", "float64", "int32", "bool") if x != first_result(op).dtype]
    with_first_result(op, dtype=rng.choice(others))


def wrong_rank(op, rng):
    with_first_result(op, dims=[*first_result(op).dims, rng.choice([1, 7])])


def wrong_size(op, rng):
    dims = list(first_result(op).dims)
    if not (static := [axis for axis, size in enumerate(dims) if size >= 0]):
        return wrong_rank(op, rng)
    dims[rng.choice(static)] += rng.randint(1, 3)
    return with_first_result(op, dims=dims)


def wrong_attribute(op, rng):
    if not op.signature.attributes:
        return wrong_dtype(op, rng)
    name = rng.choice(sorted(op.signature.attributes))
    is_text = isinstance(op.operation.attributes[name], ir.StringAttr)
    op.operation.attributes[name] = ir.Attribute.parse("2.5 : f32" if is_text else '"text"')
    return None


def no_tensor(op, rng):
    op.results[0].set_type(ir.Type.parse(rng.choice(["memref<2xf32>", "f32", "tensor<*xf32>"])))


@given(st.integers(0, 2**32))
@settings(max_examples=10 * settings().max_examples)
def test_one_fault_is_refused(seed):
    rng = random.Random(seed)
    program = paddle_mlir.loads(text_of(rng.choice(MODELS), rng.choice(STAGES)))
    candidates = [
        op
        for op in map(PaddleOp.of, program.walk())
        if op and op.results and isinstance(first_result(op), DenseTensorType)
    ]
    mutate = rng.choice([wrong_dtype, wrong_rank, wrong_size, wrong_attribute, no_tensor])
    with program.context:
        mutate(rng.choice(candidates), rng)
    with pytest.raises(Error):
        paddle_mlir.verify(program)
    with pytest.raises(Error, match=r"<text>:\d+:\d+: "):
        paddle_mlir.loads(program.module.operation.get_asm(print_generic_op_form=True))


def stale_program(format):
    """The tanh is declared to give seven elements, where it gives two."""
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.abs(pd_op.tanh(pd_op.data("x", [2]))))
    text = paddle_mlir.dumps(program, format)
    old, new = ("tensor<2xf32>", "tensor<7xf32>")
    lines = text.splitlines(keepends=True)
    at = next(number for number, line in enumerate(lines) if "pd_op.tanh" in line)
    lines[at] = new.join(lines[at].rsplit(old, 1))
    lines[at + 1] = lines[at + 1].replace(old, new, 1)
    return "".join(lines)


def check_runs(program):
    (got,) = paddle_mlir.compile(program, "reference").run({"x": np.float32([-1, 2])})
    np.testing.assert_allclose(got, np.abs(np.tanh([-1, 2])), 1e-6)


def test_a_stale_type_of_paddle_is_repaired_and_restored():
    program = paddle_mlir.loads(text := stale_program("pir"))
    check_runs(program)
    assert "-> tensor<7xf32>" not in str(program)
    assert paddle_mlir.dumps(paddle_mlir.loads(str(program)), "pir") == text


def test_only_the_first_version_of_our_text_is_repaired():
    text = stale_program("mlir")
    with pytest.raises(Error, match="'out' is tensor<7xf32>, but must be tensor<2xf32>"):
        paddle_mlir.loads(text)
    check_runs(paddle_mlir.loads(text.replace("format_version = 2", "format_version = 1")))


@pytest.mark.parametrize("folder", sorted(x.parent for x in FIXTURES.glob("*/inference.json")))
def test_what_paddle_saved_needs_no_excuse(folder):
    assert "pir.unverified" not in str(paddle_mlir.load(folder))

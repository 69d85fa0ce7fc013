"""The work of compiling grows in proportion to a chain of crops or views, and results hold."""

import re

import numpy as np
import pytest

import paddle_mlir
from other_compilers import by_upstream
from paddle_mlir import pd_op
from paddle_mlir.backends.cpu.kernels import generate
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.target import cpu_named
from samples import fused_text

OPEN_END = 2**31 - 1


def cut(x, start, end, step=1):
    return pd_op.strided_slice(x, [start], [end], [step], [-1])


def chain(block, length, shape):
    with paddle_mlir.build() as program:
        x = pd_op.data("x", shape)
        for _ in range(length):
            x = block(x)
        pd_op.fetch(x)
    return program


def repeated(block, length, x):
    for _ in range(length):
        x = block(x)
    return x


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def residual_block(x):
    filters = pd_op.full([1, 1, 1, 3], 0.25, "float32")
    return pd_op.add(cut(x, 1, -1), pd_op.conv2d(x, filters))


def test_guards_keep_the_sizes_of_residual_crops_plain():
    text = fused_text(chain(residual_block, 12, [1, 1, 1, -1]))
    assert '"max(0, s0-24)"' in text
    assert "broadcast(" not in text
    assert "define_size" not in text


def strided_block(x):
    return pd_op.concat([cut(x, 1, OPEN_END, 2), cut(x, -2, -OPEN_END, -3), cut(x, -7, -1, 5)], 0)


def strided_in_numpy(x):
    return np.concatenate([x[1::2], x[-2::-3], x[-7:-1:5]])


def test_sizes_that_do_not_simplify_keep_the_ir_in_proportion():
    short, long = (fused_text(chain(strided_block, length, [-1])) for length in (6, 18))
    assert len(long) < 4 * len(short)


@pytest.mark.parametrize("route", ["cpu", "gpu-emulator", "linalg", "text"])
def test_defined_sizes_get_their_values(route):
    program = chain(strided_block, 4, [-1])
    text = fused_text(program)
    assert "prim.define_size" in text
    if route == "linalg":
        run = by_upstream(paddle_mlir.to_linalg(program))
    else:
        source, device = (paddle_mlir.loads(text), "cpu") if route == "text" else (program, route)
        model = paddle_mlir.compile(source, device=device)

        def run(x):
            return model.run({"x": x})

    for size in (40, 1, 2, 5, 40):
        assert run(ramp(size))[0].tolist() == repeated(strided_in_numpy, 4, ramp(size)).tolist()


def test_merged_divisions_stay_within_64_bits():
    text = fused_text(chain(lambda x: cut(x, 0, 2**63 - 1, 1000), 12, [-1]))
    assert max(map(int, re.findall(r"//(\d+)", text))) < 2**63


def rotated(x):
    return pd_op.reshape(pd_op.transpose(x, [2, 0, 1]), [4, 6, 10])


def tiled(x):
    return cut(pd_op.tile(pd_op.repeat_interleave(x, 3, 2), [1, 1, 2]), 7, 57, 5)


VIEWS = {
    "rotated": (rotated, lambda x: x.transpose(2, 0, 1).reshape(4, 6, 10)),
    "negated": (
        lambda x: pd_op.scale(rotated(x), -1.0),
        lambda x: -x.transpose(2, 0, 1).reshape(4, 6, 10),
    ),
    "tiled": (tiled, lambda x: np.tile(x.repeat(3, 2), 2)[..., 7:57:5]),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_chain_of_views_is_cut_into_small_kernels(name):
    block, in_numpy = VIEWS[name]
    program, x = chain(block, 40, [4, 6, 10]), ramp(4, 6, 10)
    fused = paddle_mlir.loads(fused_text(program))
    kernels = read_plan(fused).kernels
    for kernel in kernels.values():
        assert str(generate(kernel, cpu_named("host"), fused.context)[0]).count("\n") < 10_000
    (got,) = paddle_mlir.compile(program).run({"x": x})
    np.testing.assert_array_equal(got, repeated(in_numpy, 40, x))


def test_the_linalg_export_of_a_chain_of_views_is_in_proportion():
    short, long = (str(paddle_mlir.to_linalg(chain(rotated, n, [4, 6, 10]))) for n in (25, 250))
    assert len(long) < 11 * len(short)

"""Slices and concatenations that copy nothing."""

import random
import re

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_mlir
from oracle import check, compiled, export, f32, weight
from paddle_mlir import Error, pd_op
from samples import assert_close, built, compile_text, fused_text

IMAGE = f32((1, 2), 16, (9, 14), (12, 8))


def layer(x, outputs, size=1, groups=1):
    filter = weight(outputs, x.shape[1] // groups, size, size) / (size * x.shape[1] ** 0.5)
    return F.relu(F.conv2d(x, filter, padding=size // 2, groups=groups))


def dense_block(x):
    x = layer(x, 16)
    for size in (1, 3, 1):
        x = paddle.concat([x, layer(x, 8, size)], 1)
    return layer(x, 8)


def split_block(x):
    first, second = paddle.split(layer(x, 32), 2, 1)
    third = layer(second, 16, 3, groups=16)
    return layer(paddle.concat([layer(first, 8, 3), third, F.max_pool2d(third, 3, 1, 1)], 1), 8)


def padded_block(x):
    return layer(F.pad(layer(x, 8), [1, 2, 0, 3]), 8, 3, groups=8)


@pytest.mark.cpu_only
@pytest.mark.parametrize("block", [dense_block, split_block, padded_block])
def test_only_the_input_is_copied(block):
    check(block, IMAGE)
    events = compiled(block, IMAGE).profile({"x0": IMAGE.sample(0, np.random.default_rng(0))})
    names = [each.name for each in events]
    assert all(re.search("conv|winograd|reduce_window", name) for name in names[1:]), names


def take_part(x, rng):
    axis = rng.choice([1, 1, 2, 3])
    if axis == 1:
        return x[:, rng.randrange(x.shape[1] // 2 + 1) :]
    return rng.choice([paddle.flip(x, axis), x[:, :, 1:], x[:, :, :, ::2]])


@settings(max_examples=max(settings().max_examples // 2, 1))
@given(st.integers(0, 2**32))
def test_random_joins_and_slices(cpu, seed):
    rng = random.Random(f"{seed} {cpu.vector_bytes}")

    def network(x):
        values = [x, layer(x, 8)]
        for _ in range(rng.randint(2, 5)):
            x = rng.choice(values)
            if rng.random() < 0.5:
                values.append(paddle.concat([values[-1], *rng.choices(values, k=2)], 1))
            else:
                groups = rng.choice([1, x.shape[1]])
                outputs = x.shape[1] if groups > 1 else rng.choice([8, 9, 24])
                values.append(layer(x, outputs, rng.choice([1, 3]), groups))
        ends = [layer(take_part(each, rng), 3) for each in rng.choices(values, k=2)]
        return [*ends, values[-1] * 1.0, rng.choice(values).flatten(1).sum(1)]

    check(network, IMAGE, tolerance=1e-4)


def test_a_loop_carries_a_join():
    def rotate(x):
        filters = weight(8, 8, 1, 1), weight(8, 8, 3, 3)

        def step(count, x):
            halves = F.conv2d(x[:, 8:], filters[0]), F.conv2d(x[:, :8], filters[1], padding=1)
            return count + 1, paddle.concat([F.relu(each) for each in halves], 1)

        start = [paddle.zeros([1], "int64"), x]
        return paddle.static.nn.while_loop(lambda count, _: count < 3, step, start)[1]

    check(rotate, f32(1, 16, 6, 7))


@pytest.mark.parametrize("device", ["reference", "gpu-emulator"])
@pytest.mark.parametrize("block", [dense_block, split_block])
def test_other_devices_take_strides(block, device, tmp_path):
    run_in_paddle = export(block, [IMAGE], tmp_path)
    program = paddle_mlir.load(tmp_path)
    place = "{place=gpu}" if device == "gpu-emulator" else ""
    paddle_mlir.run_pipeline(
        program, f"pd-op-to-kernel{place},pd-decompose,pd-channels-last,pd-fuse{{strides}}"
    )
    assert "pd_kernel.join" in str(program)
    feed = {"x0": IMAGE.sample(1, np.random.default_rng(0))}
    assert_close(paddle_mlir.compile(program, device).run(feed), run_in_paddle(feed))


@pytest.fixture
def joined():
    def function(x):
        both = pd_op.concat([pd_op.matmul(x, x), pd_op.matmul(x, x, transpose_x=True)], 1)
        return pd_op.exp(both), both

    return fused_text(built(function, [np.ones((8, 8), np.float32)]))


def test_a_piece_cannot_be_joined_twice(joined):
    edited = re.sub(r'join"\((%\w+), %\w+\)', r'join"(\1, \1)', joined)
    with pytest.raises(Error, match="can be joined only once"):
        compile_text(edited)


def test_only_kernels_can_read_a_piece(joined):
    (piece,) = re.findall(r'join"\((%\w+)', joined)
    type = '!pd_kernel.dense<"cpu", tensor<8x8xf32>>'
    edited = re.sub(r"return\n", f"return {piece} : {type}\n", joined, count=1)
    with pytest.raises(Error, match="only kernels and slices can read"):
        compile_text(edited.replace("@main()", f"@main() -> {type}"))

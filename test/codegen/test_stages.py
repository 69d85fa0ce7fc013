"""Kernels of several stages, on a cache so small that small images need them."""

import random
from dataclasses import replace

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_mlir
from fences import fenced
from native_state import arenas_of
from oracle import export, f32, weight
from paddle_mlir import Error, pd_op, target
from samples import assert_close, built, compile_text, feed_of, fused_text

pytestmark = pytest.mark.cpu_only


@pytest.fixture
def small_cache(cpu, monkeypatch):
    chosen = replace(cpu, l1_bytes=2 << 10, l2_bytes=16 << 10)
    monkeypatch.setattr(target.cpu, "host_cpu", lambda: chosen)
    return chosen


def pointwise(x, rng):
    outputs = rng.choice([8, 11, 16, 24])
    return F.hardswish(F.conv2d(x, weight(outputs, x.shape[1], 1, 1) / 2, weight(outputs)))


def depthwise(x, rng):
    size, channels = rng.choice([2, 3, 5]), x.shape[1]
    padding = [rng.randint(0, size - 1) for _ in range(4)]
    steps = {"stride": rng.choice([1, 1, 2, 3]), "dilation": rng.choice([1, 1, 2])}
    filter = weight(channels, 1, size, size) / size
    return F.relu(F.conv2d(x, filter, padding=padding, groups=channels, **steps))


def dense(x, rng):
    size = rng.choice([1, 2])
    filter = weight(12, x.shape[1], size, size) / 4
    return F.conv2d(x, filter, stride=rng.choice([1, 2]), padding=rng.randint(0, 1))


def excite(x, rng):
    return x * F.sigmoid(x.mean([2, 3], keepdim=True))


LAYERS = [
    *(pointwise, pointwise, depthwise, depthwise, dense, excite),
    lambda x, rng: F.max_pool2d(x, 3, 2, 1),
    lambda x, rng: F.softmax(x, 1),
    lambda x, rng: paddle.concat([x, -x], 1) * 0.5,
]


@settings(max_examples=max(settings().max_examples // 2, 1))
@given(st.integers(0, 2**32))
def test_chains_of_layers_match_paddle_on_any_number_of_threads(small_cache, tmp_path, seed):
    rng = random.Random(f"{seed} {small_cache.vector_bytes}")
    sizes = [(1, 2), rng.choice([3, 8, 13]), (110, 131), (rng.randint(100, 109), 113)]
    image = f32(*(x[0] if isinstance(x, tuple) and rng.random() < 0.4 else x for x in sizes))

    def network(x):
        x = depthwise(pointwise(x, rng), rng)
        return rng.choice(LAYERS)(rng.choice(LAYERS[:2] + LAYERS[5:])(x, rng), rng)

    run_in_paddle = export(network, [image], tmp_path)
    models = [paddle_mlir.compile(tmp_path, threads=count) for count in (1, 2, 3)]
    for turn in range(2):
        feed = {"x0": fenced(image.sample(turn, np.random.default_rng(seed)), at_start=turn)}
        first, *others = (each.run(feed) for each in models)
        assert_close(first, run_in_paddle({"x0": feed["x0"].copy()}), 1e-4)
        for each in others:
            np.testing.assert_array_equal(each[0], first[0])
    assert any(event.name.count("_") > 1 for event in models[0].profile(feed))


def attend(q, k, v, mask=0, is_causal=False):
    """In NumPy, on `[batch, tokens, heads, size]`."""
    k, v = (x.repeat(q.shape[2] // x.shape[2], axis=2).astype(float) for x in (k, v))
    scores = np.einsum("bqhd,bkhd->bhqk", q.astype(float), k) / np.sqrt(q.shape[-1]) + mask
    if is_causal:
        scores = np.where(np.tri(q.shape[1], dtype=bool), scores, -np.inf)
    return np.einsum("bhqk,bkhd->bqhd", scipy.special.softmax(scores, -1), v).astype(q.dtype)


def from_matmuls(q, k, v, mask):
    q, k, v = (pd_op.transpose(each, [0, 2, 1, 3]) for each in (q, k, v))
    scores = pd_op.add(pd_op.scale(pd_op.matmul(q, k, transpose_y=True), 24**-0.5), mask)
    return pd_op.transpose(pd_op.matmul(pd_op.softmax(scores), v), [0, 2, 1, 3])


def flash(q, k, v, mask=None, **options):
    return pd_op.flash_attn(q, k, v, attn_mask=mask, **options)[0]


def tokens(batch, queries, keys, shared=4, dtype=np.float32):
    rng = np.random.default_rng(queries)
    shapes = [(queries, 4, 24), (keys, shared, 24), (keys, shared, 24)]
    mask = np.where(rng.random((batch, 1, 1, keys)) < 0.2, -1e4, 0).astype(dtype)
    return [*(rng.standard_normal((batch, *each)).astype(dtype) for each in shapes), mask]


@pytest.mark.parametrize("attention", [from_matmuls, flash])
def test_attention_never_stores_its_scores(attention, cpu):
    feeds = [tokens(2, 101, 37), tokens(1, 1, 5), tokens(1, 1000, 1001)]
    feeds = [[q, k, mask] for q, k, _, mask in feeds]
    program = built(lambda q, k, mask: attention(q, k, pd_op.scale(k, 2), mask), *feeds)
    model = paddle_mlir.compile(program)
    # The mask has sizes of its own, so it may even be wider than the batch of the others.
    for q, k, mask in [[*feeds[1][:2], feeds[0][2][..., :5]], *feeds]:
        if attention is from_matmuls or len(mask) == len(q):
            assert_close(model.run(feed_of([q, k, mask])), [attend(q, k, 2 * k, mask)])
    names = [event.name for event in model.profile(feed_of([q, k, mask]))]
    assert sum("contract" in name for name in names) == 1
    assert max(arenas_of(model)) < 1000 * 1001 * 4


@pytest.mark.parametrize(("shared", "dtype"), [(4, np.float32), (2, np.float32), (1, np.float16)])
def test_causal_flash_attention_with_shared_heads(shared, dtype):
    feeds = [tokens(2, length, length, shared, dtype)[:3] for length in (50, 7)]
    model = paddle_mlir.compile(built(lambda *x: flash(*x, causal=True), *feeds))
    for arrays in feeds:
        assert_close(model.run(feed_of(arrays)), [attend(*arrays, is_causal=True)])
    with pytest.raises(Error, match="causal attention needs as many tokens"):
        model.run(feed_of(tokens(2, 3, 5, shared, dtype)[:3]))


def test_a_layer_norm_follows_its_residual_in_one_kernel():
    rng = np.random.default_rng(0)
    w = rng.standard_normal((32, 32), np.float32)

    def block(x):
        total = pd_op.add(pd_op.matmul(x, pd_op.get_parameter("w", "float32", w.shape)), x)
        return pd_op.layer_norm(total, None, None, begin_norm_axis=2)

    x = rng.standard_normal((1, 20_001, 32), np.float32)
    (program := built(block, [x])).parameters["w"] = w
    total = x.astype(float) @ w + x
    want = (total - total.mean(2, keepdims=True)) / np.sqrt(total.var(2, keepdims=True) + 1e-5)
    model = paddle_mlir.compile(program)
    assert_close(model.run({"x0": x}), [want.astype(np.float32)])
    assert [event.name for event in model.profile({"x0": x})] == ["contract_reduce_0"]


def test_stages_that_do_not_share_their_rows_are_refused():
    arrays = tokens(1, 8, 8)
    text = fused_text(built(from_matmuls, arrays))
    assert text.count("axes = [3]") == 2
    edited = text.replace("axes = [3]", "axes = [2]").replace("1x4x8x1x", "1x4x1x8x")
    with pytest.raises(Error, match="cannot be one kernel"):
        compile_text(edited.replace('[0, "i1", "i2", 0]', '[0, "i1", 0, "i3"]'))

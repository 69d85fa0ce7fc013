"""Random graphs of ops, so that layout, fusion and every schedule meet in ways nobody planned."""

import random

import paddle
import paddle.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle import check, f32, weight


def any_axis(rng):
    return rng.randrange(4)


def channels_of(x):
    return x.shape[1] if x.shape[1] > 0 else None


def convolve(x, _, rng):
    if (channels := channels_of(x)) is None:
        return x
    size, groups = rng.choice([1, 3]), rng.choice([1, channels])
    outputs = channels if groups > 1 or rng.random() < 0.5 else rng.randint(1, 20)
    filter = weight(outputs, channels // groups, size, size, low=-0.3, high=0.3)
    return F.conv2d(x, filter, weight(outputs), rng.choice([1, 1, 2]), size // 2, groups=groups)


def project(x, _, rng):
    return x @ weight(x.shape[3], rng.randint(1, 20), low=-0.3, high=0.3) if x.shape[3] > 0 else x


def attend(x, _, rng):
    return F.softmax(paddle.matmul(x, x, transpose_y=True) * 0.1) @ x


def combine(x, earlier, rng):
    """With a tensor of the same shape from earlier on, which makes the graph branch."""
    return rng.choice([paddle.add, paddle.maximum, paddle.subtract])(x, paddle.tanh(earlier))


def normalize(x, _, rng):
    axes = rng.sample(range(4), rng.randint(1, 3))
    return x - rng.choice([paddle.mean, paddle.max])(x, axes, keepdim=True) * 0.5


def reduce(x, _, rng):
    return rng.choice([paddle.mean, paddle.max])(x, any_axis(rng), keepdim=True)


def merge_axes(x, _, rng):
    axis = rng.randrange(3)
    return x.flatten(axis, axis + 1).unsqueeze(any_axis(rng))


def reshuffle(x, _, rng):
    return x.transpose(rng.sample(range(4), 4))


def join(x, earlier, rng):
    return paddle.concat([x, F.relu(earlier)], any_axis(rng))


def cut(x, _, rng):
    return paddle.slice(
        x, [any_axis(rng)], [rng.choice([0, -2, -5])], [rng.choice([2**31 - 1, 99])]
    )


def bias(x, _, rng):
    shape = [size if size > 0 and rng.random() < 0.5 else 1 for size in x.shape]
    return x * weight(*shape[rng.randrange(4) :])


KEEP_THE_SHAPE = [
    attend,
    bias,
    combine,
    normalize,
    lambda x, _, rng: rng.choice([F.relu, F.hardswish, F.sigmoid, F.gelu])(x),
    lambda x, _, rng: F.softmax(x, any_axis(rng)) + x,
    lambda x, _, rng: x.cumsum(any_axis(rng)) * 0.2,
    lambda x, _, rng: F.avg_pool2d(x, 3, 1, 1),
]
CHANGE_THE_SHAPE = [
    convolve,
    convolve,
    cut,
    join,
    merge_axes,
    project,
    reduce,
    reshuffle,
    reshuffle,
    lambda x, _, rng: F.interpolate(x, scale_factor=2),
    lambda x, _, rng: x.tile([rng.choice([1, 1, 2]) for _ in range(4)]),
]


@settings(max_examples=settings().max_examples * 3 // 2)
@given(st.integers(0, 2**32))
def test_random_programs(cpu, seed):
    # Each kind of CPU gets the same seeds, but programs of its own.
    rng = random.Random(f"{seed} {cpu.vector_bytes}")
    shape = [rng.randint(1, limit) for limit in (2, 20, 9, 20)]
    shape = [(size, rng.randint(1, 9)) if rng.random() < 0.4 else size for size in shape]

    def program(x):
        same_shape, outputs = [x], []
        for _ in range(rng.randint(2, 7)):
            step = rng.choice(KEEP_THE_SHAPE + CHANGE_THE_SHAPE)
            x = step(x, rng.choice(same_shape), rng)
            same_shape = [*same_shape, x] if step in KEEP_THE_SHAPE else [x]
            if rng.random() < 0.1:
                outputs.append(x * 1.0)
        return [*outputs, paddle.assign(x)]

    check(program, f32(*shape), tolerance=2e-4)


def test_a_long_chain():
    def chain(x):
        x = x @ weight(9, 9)
        for _ in range(400):
            x = paddle.abs(x - 0.25)
        return x

    check(chain, f32(3, 9))

"""Export a function with Paddle, then run it there and here."""

import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import paddle
import pytest

import paddle_mlir
from fences import fenced
from samples import assert_close, built, feed_of

paddle.enable_static()

EMULATED_ONE_IN = 20


@dataclass(frozen=True)
class Input:
    """A size given as a tuple is dynamic, and takes those values in turn."""

    shape: tuple
    dtype: str = "float32"
    low: float = -2
    high: float = 2
    values: object = None

    @property
    def declared(self):
        return [-1 if isinstance(size, tuple) else size for size in self.shape]

    def sample(self, turn, rng):
        if self.values is not None:
            return np.array(self.values, self.dtype).reshape(self.shape)
        shape = [size[turn % len(size)] if isinstance(size, tuple) else size for size in self.shape]
        values = rng.uniform(self.low, self.high, shape)
        if "complex" in self.dtype:
            return np.array(values + 1j * rng.uniform(self.low, self.high, shape), self.dtype)
        return np.array(values if "float" in self.dtype else np.floor(values), self.dtype)


def f32(*shape, **options):
    return Input(shape, **options)


def typed(dtype, *shape, **options):
    return Input(shape, dtype, **options)


def given(values, dtype="float32"):
    return Input(np.shape(values), dtype, values=values)


def weight(*shape, dtype="float32", low=-1.0, high=1.0):
    values = np.random.default_rng(shape).uniform(low, high, shape).astype(dtype)
    initializer = paddle.nn.initializer.Assign(values)
    return paddle.create_parameter(list(shape), dtype, default_initializer=initializer)


def export(function, inputs, folder):
    """Save the model, and return a function that runs it in Paddle."""
    main, startup, scope = paddle.static.Program(), paddle.static.Program(), paddle.static.Scope()
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(scope):
        feeds = [paddle.static.data(f"x{n}", x.declared, x.dtype) for n, x in enumerate(inputs)]
        fetches = function(*feeds)
        fetches = list(fetches) if isinstance(fetches, list | tuple) else [fetches]
        executor.run(startup)
        paddle.static.save_inference_model(
            str(Path(folder) / "inference"), feeds, fetches, executor, program=main
        )
    return lambda feed: executor.run(main, feed, fetches, scope=scope)


def compiled(function, *inputs):
    with tempfile.TemporaryDirectory() as folder:
        export(function, inputs, folder)
        return paddle_mlir.compile(folder, threads=2)


def feeds_of(inputs):
    """Seeded values, at each of the inputs' sizes."""
    rng = np.random.default_rng(0)
    turns = max((len(n) for x in inputs for n in x.shape if isinstance(n, tuple)), default=1)
    return [feed_of([x.sample(turn, rng) for x in inputs]) for turn in range(turns)]


def check(function, *inputs, tolerance=None, emulates=False):
    """Compile once, and compare with Paddle at each of the inputs' sizes."""
    with tempfile.TemporaryDirectory() as folder:
        run_in_paddle = export(function, inputs, folder)
        model = paddle_mlir.compile(folder, threads=2)
        emulated = emulates and paddle_mlir.compile(folder, device="gpu-emulator")
    for feed in feeds_of(inputs):
        want = run_in_paddle({name: array.copy() for name, array in feed.items()})
        for at_start in (False, True):
            got = model.run({name: fenced(feed[name], at_start) for name in model.inputs})
            assert_close(got, want, tolerance)
        if emulated:
            assert_close(emulated.run({name: feed[name] for name in model.inputs}), want, tolerance)


def table(**cases):
    """One test for a table whose rows are `name=(function, *inputs)`.

    A sample of the rows also runs on the GPU emulator. `--device` takes all of them there.
    """

    @pytest.mark.parametrize("name", cases)
    def test(name):
        check(*cases[name], emulates=zlib.crc32(name.encode()) % EMULATED_ONE_IN == 0)

    return test


def sampled_table(**cases):
    """The same for variants of attributes, layouts and dtypes. CI runs a seeded sample of them."""

    @pytest.mark.sampled
    @pytest.mark.parametrize("name", cases)
    def test(name):
        check(*cases[name])

    return test


def run_saved(folder, feed):
    """Load a model folder into Paddle, and run it there."""
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, _, fetches = paddle.static.load_inference_model(f"{folder}/inference", executor)
        return executor.run(program, feed, fetches)


def built_for(function, inputs):
    """The program of a function of `pd_op`, and three lists of arrays that it takes."""
    rng = np.random.default_rng(0)
    feeds = [[x.sample(turn, rng) for x in inputs] for turn in range(3)]
    return built(lambda *values: tuple(function(*values)), *feeds), feeds


def check_built(function, *inputs, tolerance=None, for_paddle=lambda feed: feed):
    """Like `check`, for a function of `pd_op`: an op that Paddle's API lacks or exports changed.

    `for_paddle` may add a LoD to Paddle's feed.
    """
    program, feeds = built_for(function, inputs)
    model = paddle_mlir.compile(program)
    with tempfile.TemporaryDirectory() as folder:
        paddle_mlir.save(program, folder)
        for arrays in feeds:
            want = run_saved(folder, for_paddle(feed_of([each.copy() for each in arrays])))
            assert_close(model.run(feed_of(arrays)), want, tolerance)

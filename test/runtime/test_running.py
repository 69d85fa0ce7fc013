import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import paddle_mlir
from native_state import arenas_of, pool_of
from oracle import compiled, export, f32, weight
from paddle_mlir import pd_op
from paddle_mlir.backends.cpu import objects
from paddle_mlir.native.support.runs import RUNS_PER_REVIEW
from samples import ROOT, assert_close

ANY = (1,)


def network(x):
    x = F.relu(F.conv2d(x, weight(24, 3, 3, 3), stride=2, padding=1))
    x = F.conv2d(x, weight(24, 1, 3, 3), padding=1, groups=24)
    x = F.interpolate(x * F.sigmoid(F.adaptive_avg_pool2d(x, 1)), scale_factor=2)
    return F.softmax(F.conv2d(x, weight(5, 24, 1, 1)), 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("network")


@pytest.fixture(scope="module")
def cases(folder):
    run = export(network, [f32(ANY, 3, ANY, ANY)], folder)
    rng = np.random.default_rng(0)
    shapes = [(rng.integers(1, 4), 3, *rng.integers(1, 90, 2)) for _ in range(40)]
    feeds = [{"x0": rng.standard_normal(shape, np.float32)} for shape in shapes]
    return [(feed, run(feed)) for feed in feeds]


@pytest.fixture(scope="module")
def model(folder, cases):
    return paddle_mlir.compile(folder, threads=2)


def test_new_sizes_cause_no_compilation(folder, cases, monkeypatch):
    compilations = []
    lower = objects.lower
    monkeypatch.setattr(objects, "lower", lambda *given: compilations.append(1) or lower(*given))
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    model = paddle_mlir.compile(folder, threads=2)
    assert compilations
    compilations.clear()
    for feed, want in cases:
        assert_close(model.run(feed), want)
    assert not compilations


def python_calls(action):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        action()
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.cpu_only
def test_python_does_no_more_for_a_new_size_than_for_a_known_one(model):
    feeds = [{"x0": np.zeros((1, 3, size, size), np.float32)} for size in (91, 91, 92)]
    _, known, new = (python_calls(lambda x=feed: model.run(x)) for feed in feeds)
    assert known == new


@pytest.mark.cpu_only
def test_python_does_nothing_in_a_loop_that_grows_a_value():
    with paddle_mlir.build() as program:
        x, limit = pd_op.data("x", [-1]), pd_op.data("limit", [1])

        def body(x):
            longer = pd_op.concat([x, pd_op.sum(x, [0], keepdim=True)], 0)
            return pd_op.less_than(pd_op.max(longer, [0], keepdim=True), limit), longer

        pd_op.fetch(*pd_op.while_(pd_op.less_than(pd_op.full([1], 0), limit), [x], body))
    model, ones = paddle_mlir.compile(program), np.ones(1, np.float32)
    assert model.run({"x": ones, "limit": 8 * ones})[0].tolist() == [1, 1, 2, 4, 8]
    few, many = (
        python_calls(lambda x=limit: model.run({"x": ones, "limit": x * ones}))
        for limit in (8, 1e9)
    )
    assert few == many


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_results_do_not_depend_on_the_threads(model, folder, cases, threads):
    other = paddle_mlir.compile(folder, threads=threads)
    for feed, _ in cases:
        np.testing.assert_array_equal(other.run(feed), model.run(feed))


def test_eight_threads_share_a_model(model, cases):
    def serve(seed, calls):
        for number in np.random.default_rng(seed).integers(len(cases), size=calls):
            assert np.array_equal(model.run(cases[number][0])[0], alone[number])

    alone = [model.run(feed)[0] for feed, _ in cases]
    assert_close(alone, [want for _, (want,) in cases])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(serve, range(8), [100] * 8))
    assert len(arenas_of(model)) <= 8  # One arena for each call that overlapped.


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def test_memory_stays_level(model, cases):
    def held_after(rounds):
        for feed, _ in cases * rounds:
            model.run(feed)
        gc.collect()
        return resident_bytes()

    before, after = held_after(3), held_after(20)
    # The outputs alone add up to 60 MB.
    assert after - before < 10e6


def test_threads_compile_at_once_and_others_use_their_models(folder, cases):
    def compile_another(number):
        program = paddle_mlir.load(folder)
        program.source += str(number)  # So that it is not in the cache.
        return paddle_mlir.compile(program)

    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(compile_another, range(3)))
    for model, (feed, want) in zip(models, cases, strict=False):
        assert_close(model.run(feed), want)


def test_an_empty_batch(model):
    (got,) = model.run({"x0": np.zeros((0, 3, 8, 6), np.float32)})
    assert got.shape == (0, 5, 8, 6)


def test_inputs_may_be_strided_or_read_only(model, cases):
    feed, want = cases[0]
    x = np.asfortranarray(feed["x0"])
    x.flags.writeable = False
    assert_close(model.run({"x0": x}), want)


class DLPackOnly:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_inputs_may_come_through_dlpack(model, cases):
    feed, want = cases[0]
    assert_close(model.run({"x0": DLPackOnly(feed["x0"][..., ::-1].copy()[..., ::-1])}), want)


def test_outputs_share_memory_with_nothing():
    def aliases(x):
        y = x + 1
        return [paddle.assign(x), y, y.reshape([-1]), paddle.assign(weight(2, 2))]

    model, x = compiled(aliases, f32(2, 2)), np.ones((2, 2), np.float32)
    first = model.run({"x0": x})
    want = [each.copy() for each in first]
    for number, array in enumerate(first):
        array[...] = number + 10
    assert [np.unique(array).item() for array in (x, *first)] == [1, 10, 11, 12, 13]
    assert_close(model.run({"x0": x}), want)


@pytest.mark.cpu_only
@pytest.mark.parametrize("is_waiting", [False, True])
def test_workers_end_with_their_last_model(folder, cases, is_waiting):
    holder = [paddle_mlir.compile(folder, threads=5) for _ in range(2)]
    assert pool_of(holder[0]).started == 5
    assert holder[0]._executable._pool is holder[1]._executable._pool
    # On busy cores a worker's wait can last for seconds. With a leader, it lasts for ever.
    pool_of(holder[0]).leader = is_waiting
    pool = weakref.ref(holder[0]._executable._pool)
    (dropping := threading.Thread(target=holder.clear, daemon=True)).start()
    dropping.join(60)
    assert not dropping.is_alive()  # It has joined the workers.
    assert pool() is None


@pytest.mark.cpu_only
def test_the_memory_of_one_huge_input_is_given_back(model):
    def arena_after(size, runs):
        for _ in range(runs):
            model.run({"x0": np.zeros((1, 3, size, size), np.float32)})
        return sum(arenas_of(model))

    small = arena_after(16, 2 * RUNS_PER_REVIEW + 1)
    huge = arena_after(256, 1)
    assert huge > 50 * small
    assert arena_after(256, 2 * RUNS_PER_REVIEW) == huge
    assert arena_after(16, 2 * RUNS_PER_REVIEW + 1) <= small


@pytest.mark.cpu_only
def test_a_trained_model_needs_few_kernels_and_little_memory():
    """A change that loses a fusion, or a shared buffer, shows here."""
    model = paddle_mlir.compile(ROOT / "examples" / "digits")
    events = model.profile({"image": np.zeros((100, 1, 8, 8), np.float32)})
    assert len(events) <= 9
    assert sum(arenas_of(model)) <= 1_228_864

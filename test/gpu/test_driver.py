"""The runtime on a mock of NVIDIA's driver, which keeps a log and can fail in any call."""

import ctypes.util
import gc
import os
import pickle
import sys
import threading
from collections import Counter, defaultdict
from functools import cache

import cuda.bindings
import numpy as np
import pytest
from cuda.bindings import driver as api

import paddle_mlir
from foreign_tensors import Foreign
from paddle_mlir import Error, UnsupportedError
from paddle_mlir.backends.gpu.code import FAULT_WORDS
from paddle_mlir.runtime import gpu
from samples import FIXTURES, inputs_of

MODEL, FEED = FIXTURES / "matmul_add_tanh", inputs_of("matmul_add_tanh")
MAKERS = ("cuMemAlloc", "cuModuleLoadData", "cuStreamCreate", "cuStreamEndCapture")
MAKERS += ("cuGraphInstantiate", "cuEventCreate", "cuMemAllocHost")
CONTEXT, SHARED_BYTES = 77, 64 << 10
NEED_NO_CONTEXT = ("cuDriverGetVersion", "cuInit", "cuDevice", "cuCtxPush")


class MockDriver:
    """It copies memory, but runs no kernel. Its enums and structures are the real ones."""

    def __init__(self):
        self.version, self.capability, self.failures = 13000, (9, 0), {}
        self.calls, self.live, self.images, self.uploaded = Counter(), {}, [], 0
        self.contexts, self.shared_limits, self.downloaded = defaultdict(list), set(), 0

    def __getattr__(self, name):
        def call(*arguments):
            self.calls[name] += 1
            if status := self.failures.get(name):
                return getattr(api.CUresult, f"CUDA_ERROR_{status}"), None
            if not name.startswith(NEED_NO_CONTEXT) and self.stack[-1:] != [CONTEXT]:
                return api.CUresult.CUDA_ERROR_INVALID_CONTEXT, None
            return api.CUresult.CUDA_SUCCESS, self._result(name, *arguments)

        return call if name.startswith("cu") else getattr(api, name)

    @property
    def stack(self):
        """The contexts of this thread."""
        return self.contexts[threading.get_ident()]

    def _result(self, name, *arguments):
        if name == "cuDeviceGetAttribute":
            facts = (*self.capability, 100, SHARED_BYTES)
            return facts[("MAJOR", "MINOR", "COUNT", "OPTIN").index(arguments[0].name[-5:])]
        if name == "cuDevicePrimaryCtxRetain":
            return CONTEXT
        if name == "cuCtxPushCurrent":
            self.stack.append(arguments[0])
        if name == "cuCtxPopCurrent":
            self.stack.pop()
        if name == "cuEventElapsedTime" and self.version < 12080:
            raise RuntimeError('Function "cuEventElapsedTime" not found')
        if name == "cuFuncSetAttribute":
            self.shared_limits.add(arguments[2])
        if name == "cuModuleLoadData":
            self.images.append(arguments[0])
        if name.startswith("cuMemcpy"):
            ctypes.memmove(*arguments[:3])
        if name == "cuMemcpyHtoDAsync":
            self.uploaded += arguments[2]
        if name == "cuMemcpyDtoHAsync":
            self.downloaded += arguments[2]
        if name in MAKERS:
            block = ctypes.create_string_buffer(arguments[0] if "Alloc" in name else 1)
            self.live[ctypes.addressof(block)] = block
            return ctypes.addressof(block)
        if any(word in name for word in ("Free", "Destroy", "Unload")):
            del self.live[arguments[0]]
        return self.version if name == "cuDriverGetVersion" else 1


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(cuda.bindings, "driver", mock := MockDriver())
    monkeypatch.setattr(gpu, "open_driver", cache(gpu.open_driver.__wrapped__))
    yield mock
    mock.failures.clear()
    gc.collect()


def use(runs=2):
    model = paddle_mlir.compile(FIXTURES / "combine_split_concat", "gpu")
    for _ in range(runs):
        model.run(inputs_of("combine_split_concat"))
    return model


def test_a_steady_run_is_one_graph_between_its_copies(driver):
    model, feed = use(), inputs_of("combine_split_concat")
    driver.calls, driver.uploaded = Counter(), 0
    outputs = model.run(feed)
    assert driver.uploaded == sum(each.nbytes for each in feed.values())
    assert driver.calls == {
        "cuCtxPushCurrent": 1,
        "cuCtxPopCurrent": 1,
        "cuMemcpyHtoDAsync": len(feed),
        "cuGraphLaunch": 1,
        "cuMemcpyDtoHAsync": len(outputs),
        "cuStreamSynchronize": 1,
    }


def test_a_steady_training_step_moves_no_weight_and_allocates_nothing(driver):
    model = paddle_mlir.compile(FIXTURES / "train_step", "gpu")
    feed = {name: np.zeros(*type) for name, type in model.inputs.items()}
    for _ in range(3):
        model.run(feed)
    driver.calls, driver.uploaded, driver.downloaded = Counter(), 0, 0
    outputs = model.run(feed)
    assert driver.uploaded == sum(each.nbytes for each in feed.values())
    # The labels are indices, so the record of faults comes back too.
    assert driver.downloaded == sum(each.nbytes for each in outputs) + 8 * FAULT_WORDS
    assert (driver.calls["cuGraphLaunch"], driver.calls["cuStreamSynchronize"]) == (1, 1)
    assert not any(driver.calls[name] for name in MAKERS)


def test_tensors_that_are_on_the_gpu_never_cross_to_the_host(driver):
    model, feed = use(), inputs_of("combine_split_concat")
    given = {name: Foreign(array, (2, 0)) for name, array in feed.items()}
    driver.calls, driver.uploaded, driver.downloaded = Counter(), 0, 0
    outputs = model.run(given, keep_on_device=True)
    assert (driver.uploaded, driver.downloaded, driver.calls["cuGraphLaunch"]) == (0, 0, 1)
    assert driver.calls["cuMemcpyDtoDAsync"] == len(feed) + len(outputs)
    # Each producer is told of a stream, which the run then waits for.
    assert [each.stream for each in given.values()] == [1] * len(feed)
    assert driver.calls["cuStreamSynchronize"] == len(feed) + 1
    assert outputs[0].__dlpack_device__() == (2, 0)


def test_an_output_lives_as_long_as_its_capsule(driver):
    model = use()
    output = model.run(inputs_of("combine_split_concat"), keep_on_device=True)[0]
    address, capsule = output.address, output.__dlpack__()
    del model, output
    gc.collect()
    assert list(driver.live) == [address]
    del capsule
    gc.collect()
    assert not driver.live


def test_a_model_gives_back_all_that_it_took(driver):
    model = use()
    model.profile(inputs_of("combine_split_concat"))
    assert all(driver.calls[name] for name in MAKERS)
    del model
    gc.collect()
    assert not driver.live


def test_the_threads_own_context_is_left_current(driver):
    driver.stack.append(other := CONTEXT + 1)
    model = use()
    assert driver.stack == [other]
    del model
    gc.collect()
    assert not driver.live
    assert [stack for stack in driver.contexts.values() if stack] == [[other]]


def test_kernels_may_use_the_shared_memory_that_the_device_has(driver):
    use()
    assert driver.shared_limits == {SHARED_BYTES}


def test_a_driver_that_runs_models_but_cannot_time_them(driver):
    driver.version = 12040
    model = use()
    with pytest.raises(UnsupportedError, match=r"too old to time kernels: it is for CUDA 12\.4"):
        model.profile(inputs_of("combine_split_concat"))


def test_every_result_is_checked(driver):
    model = use()
    for name in [name for name in driver.calls if "Destroy" not in name]:
        gpu.open_driver.cache_clear()
        gc.collect()
        driver.failures[name] = "UNKNOWN"
        with pytest.raises(Error, match=f"driver failed in {name}: CUDA_ERROR_UNKNOWN") as caught:
            use()
        driver.failures.clear()
        del caught
    assert model.run(inputs_of("combine_split_concat"))


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"version": 11080}, "driver is too old: it is for CUDA 11.8, not 12.3 or later"),
        ({"capability": (7, 0)}, "this GPU is sm_70; it must be sm_75 or later"),
        ({"failures": {"cuInit": "NO_DEVICE"}}, "needs a GPU, and NVIDIA's driver sees none"),
        ({"failures": {"cuMemAlloc": "OUT_OF_MEMORY"}}, r"not enough GPU memory for \d+ more"),
    ],
)
def test_errors_name_their_cause(driver, facts, message):
    vars(driver).update(facts)
    with pytest.raises(Error, match=message):
        paddle_mlir.compile(MODEL, "gpu")


def test_a_run_that_lacks_memory_leaves_the_model_usable(driver):
    model = paddle_mlir.compile(MODEL, "gpu")
    driver.failures["cuMemAlloc"] = "OUT_OF_MEMORY"
    with pytest.raises(Error, match="not enough GPU memory"):
        model.run(FEED)
    driver.failures.clear()
    assert isinstance(model.run(FEED)[0], np.ndarray)


def test_with_no_bindings(driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(UnsupportedError, match=r"install paddle-mlir\[gpu\]"):
        paddle_mlir.compile(MODEL, "gpu")


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="there is a driver")
def test_with_no_driver():
    with pytest.raises(UnsupportedError, match=r"libcuda\.so\.1 was not found"):
        paddle_mlir.compile(MODEL, "gpu")


def test_code_is_for_the_gpu_at_hand_and_later_ones(driver):
    saved = {}
    for capability, architecture in {(7, 5): b"sm_75", (8, 6): b"sm_80", (10, 0): b"sm_90"}.items():
        gpu.open_driver.cache_clear()
        driver.capability = capability
        (model := paddle_mlir.compile(MODEL, "gpu")).run(FEED)
        assert b".target " + architecture in driver.images[-1]
        saved[architecture] = pickle.dumps(model)
    for older in (b"sm_75", b"sm_80"):
        pickle.loads(saved[older]).run(FEED)
    gpu.open_driver.cache_clear()
    driver.capability = (8, 0)
    with pytest.raises(UnsupportedError, match="compiled for sm_90, and this GPU takes sm_80"):
        pickle.loads(saved[b"sm_90"])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_child_of_a_fork_is_refused_and_leaves_the_driver_alone(driver):
    (model := paddle_mlir.compile(MODEL, "gpu")).run(FEED)
    if (child := os.fork()) == 0:
        try:
            driver.calls.clear()
            for action in (lambda: model.run(FEED), use):
                with pytest.raises(Error, match=r"after a fork.*'spawn'"):
                    action()
            model = None
            gc.collect()
            os._exit(len(driver.calls))
        finally:
            os._exit(99)
    assert os.waitpid(child, 0)[1] == 0
    assert model.run(FEED)

"""The runtime on a mock of NVIDIA's driver, which keeps a log and can fail in any call."""

import ctypes.util
import gc
import os
import pickle
import sys
from collections import Counter
from functools import cache

import cuda.bindings
import numpy as np
import pytest
from cuda.bindings import driver as api

import paddle_mlir
from paddle_mlir import Error, UnsupportedError
from paddle_mlir.runtime import gpu
from samples import FIXTURES, inputs_of

MODEL, FEED = FIXTURES / "matmul_add_tanh", inputs_of("matmul_add_tanh")
MAKERS = ("cuMemAlloc", "cuModuleLoadData", "cuStreamCreate", "cuStreamEndCapture")
MAKERS += ("cuGraphInstantiate", "cuEventCreate", "cuMemAllocHost")


class MockDriver:
    """It runs no kernel. Its enums and structures are the real ones."""

    def __init__(self):
        self.version, self.capability, self.failures = 13000, (9, 0), {}
        self.calls, self.live, self.images, self.uploaded = Counter(), {}, [], 0

    def __getattr__(self, name):
        def call(*arguments):
            self.calls[name] += 1
            if status := self.failures.get(name):
                return getattr(api.CUresult, f"CUDA_ERROR_{status}"), None
            return api.CUresult.CUDA_SUCCESS, self._result(name, *arguments)

        return call if name.startswith("cu") else getattr(api, name)

    def _result(self, name, *arguments):
        if name == "cuDeviceGetAttribute":
            facts = dict(zip(("MAJOR", "MINOR", "COUNT"), (*self.capability, 100), strict=True))
            return facts[arguments[0].name[-5:]]
        if name == "cuModuleLoadData":
            self.images.append(arguments[0])
        if name == "cuMemcpyHtoDAsync":
            self.uploaded += arguments[2]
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
        "cuCtxSetCurrent": 1,
        "cuMemcpyHtoDAsync": len(feed),
        "cuGraphLaunch": 1,
        "cuMemcpyDtoHAsync": len(outputs),
        "cuStreamSynchronize": 1,
    }


def test_a_model_gives_back_all_that_it_took(driver):
    model = use()
    model.profile(inputs_of("combine_split_concat"))
    assert all(driver.calls[name] for name in MAKERS)
    del model
    gc.collect()
    assert not driver.live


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
        ({"capability": (7, 5)}, "this GPU is sm_75; it must be sm_80 or later"),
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
    for capability, architecture in {(8, 6): b"sm_80", (10, 0): b"sm_90"}.items():
        gpu.open_driver.cache_clear()
        driver.capability = capability
        (model := paddle_mlir.compile(MODEL, "gpu")).run(FEED)
        assert b".target " + architecture in driver.images[-1]
        saved[architecture] = pickle.dumps(model)
    pickle.loads(saved[b"sm_80"]).run(FEED)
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

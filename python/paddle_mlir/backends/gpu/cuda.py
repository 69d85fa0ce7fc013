"""NVIDIA's driver, through `cuda-bindings`. Every result is checked."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from paddle_mlir.backends.gpu.driver import Call, Memory
from paddle_mlir.core.errors import Error, UnsupportedError

# The first whose graphs let kernels overlap, as the driver counts: CUDA 12.3.
MIN_VERSION = 12030

_OVERLAP = "CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION"


class _Handle:
    """Something of the driver's, which is released with this object."""

    def __init__(self, driver: "Cuda", value: Any, release: str) -> None:
        self.value = value
        weakref.finalize(self, driver.release, release, value).atexit = False


class Cuda:
    """The first GPU that CUDA_VISIBLE_DEVICES leaves."""

    dlpack_device = 2, 0  # kDLCUDA
    # DLPack and the driver both give this number to the legacy default stream.
    dlpack_stream: int | None = 1

    def __init__(self) -> None:
        try:
            from cuda.bindings import driver
        except ImportError:
            raise UnsupportedError(
                "the device 'gpu' needs cuda-bindings; install paddle-mlir[gpu]"
            ) from None
        self.api: Any = driver
        try:
            self._version = self.call("cuDriverGetVersion")
        except RuntimeError:  # This is how the bindings say that there is no library.
            raise UnsupportedError(
                "the device 'gpu' needs NVIDIA's driver, and libcuda.so.1 was not found"
            ) from None
        if self._version < MIN_VERSION:
            raise UnsupportedError(f"NVIDIA's driver is too old: {self.age}, not 12.3 or later")
        self.call("cuInit", 0)
        device = self.call("cuDeviceGet", 0)
        major, minor, self.multiprocessors, self._max_shared_bytes = (
            self.call(
                "cuDeviceGetAttribute",
                getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"),
                device,
            )
            for name in (
                "COMPUTE_CAPABILITY_MAJOR",
                "COMPUTE_CAPABILITY_MINOR",
                "MULTIPROCESSOR_COUNT",
                "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
            )
        )
        if (major, minor) < (7, 5):
            raise UnsupportedError(f"this GPU is sm_{major}{minor}; it must be sm_75 or later")
        self.architecture = {7: "sm_75", 8: "sm_80"}.get(major, "sm_90")
        self._context = self.call("cuDevicePrimaryCtxRetain", device)

    @property
    def age(self) -> str:
        return f"it is for CUDA {self._version // 1000}.{self._version % 1000 // 10}"

    def call(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self.api, name)(*arguments)
        if status == self.api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            amount = f" for {arguments[0]} more bytes" if "Alloc" in name else ""
            raise Error(f"there is not enough {'host' if 'Host' in name else 'GPU'} memory{amount}")
        if status == self.api.CUresult.CUDA_ERROR_NO_DEVICE:
            raise UnsupportedError("the device 'gpu' needs a GPU, and NVIDIA's driver sees none")
        if status:
            raise Error(f"NVIDIA's driver failed in {name}: {status.name}")
        return results[0] if results else None

    def release(self, name: str, value: Any) -> None:
        if self._context is not None:
            with self.current():
                self.call(name, value)

    def after_fork(self) -> None:
        self._context = None

    @contextmanager
    def current(self) -> Iterator[None]:
        """CUDA's runtime follows the thread's context, so other libraries must get theirs back."""
        if self._context is None:
            raise Error(
                "NVIDIA's driver does not work after a fork of a process that has used it; "
                "start processes with the method 'spawn', or use the GPU only in the children"
            )
        self.call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self.call("cuCtxPopCurrent")

    def await_dlpack_stream(self) -> None:
        self.call("cuStreamSynchronize", self.dlpack_stream)

    def allocate(self, size: int) -> Memory:
        handle = _Handle(self, self.call("cuMemAlloc", size), "cuMemFree")
        return Memory(int(handle.value), size, handle)

    def allocate_pinned(self, size: int) -> Memory:
        handle = _Handle(self, self.call("cuMemAllocHost", size), "cuMemFreeHost")
        return Memory(int(handle.value), size, handle)

    def load(self, images: Sequence[tuple[str, bytes]]) -> list[Any]:
        """The driver compiles PTX here, and keeps a cache of its own."""
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self._load, images))

    def _load(self, entry: tuple[str, bytes]) -> tuple[Any, _Handle]:
        symbol, ptx = entry
        limit = self.api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        with self.current():
            module = _Handle(self, self.call("cuModuleLoadData", ptx + b"\0"), "cuModuleUnload")
            function = self.call("cuModuleGetFunction", module.value, symbol.encode())
            self.call("cuFuncSetAttribute", function, limit, self._max_shared_bytes)
        return function, module

    def stream(self) -> "CudaStream":
        return CudaStream(self)


class CudaStream:
    def __init__(self, driver: Cuda) -> None:
        self._driver, self._call, self._api = driver, driver.call, driver.api
        self._stream = self._call("cuStreamCreate", self._api.CUstream_flags.CU_STREAM_NON_BLOCKING)
        self._handle = _Handle(driver, self._stream, "cuStreamDestroy")
        self._configs = self._config(starts_early=False), self._config(starts_early=True)

    def _config(self, starts_early: bool) -> Any:
        config, overlap = self._api.CUlaunchConfig(), self._api.CUlaunchAttribute()
        config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1
        overlap.id = getattr(self._api.CUlaunchAttributeID, _OVERLAP)
        overlap.value.programmaticStreamSerializationAllowed = 1
        config.hStream, config.attrs, config.numAttrs = self._stream, [overlap], int(starts_early)
        return config

    def upload(self, target: int, source: int, size: int) -> None:
        self._call("cuMemcpyHtoDAsync", target, source, size, self._stream)

    def download(self, target: int, source: int, size: int) -> None:
        self._call("cuMemcpyDtoHAsync", target, source, size, self._stream)

    def copy(self, target: int, source: int, size: int) -> None:
        self._call("cuMemcpyDtoDAsync", target, source, size, self._stream)

    def launch(self, call: Call) -> None:
        config = self._configs[call.starts_early]
        config.gridDimX, config.blockDimX = call.blocks, call.threads
        config.sharedMemBytes = call.shared_bytes
        self._call("cuLaunchKernelEx", config, call.function[0], call.pointers.ctypes.data, 0)

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        call, stream = self._call, self._stream
        mode = self._api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        call("cuStreamBeginCapture", stream, mode)
        try:
            enqueue()
        finally:
            graph = _Handle(self._driver, call("cuStreamEndCapture", stream), "cuGraphDestroy")
        ready = call("cuGraphInstantiate", graph.value, 0)
        handle = _Handle(self._driver, ready, "cuGraphExecDestroy")
        return lambda: call("cuGraphLaunch", handle.value, stream)

    def time(self, enqueue: Callable[[], None]) -> int:
        call, stream = self._call, self._stream
        start, end = (
            _Handle(self._driver, call("cuEventCreate", 0), "cuEventDestroy") for _ in "ab"
        )
        call("cuEventRecord", start.value, stream)
        enqueue()
        call("cuEventRecord", end.value, stream)
        self.synchronize()
        try:
            return round(1e6 * call("cuEventElapsedTime", start.value, end.value))
        except RuntimeError:
            # cuda-bindings 13 asks for the form of this function that came with CUDA 12.8.
            raise UnsupportedError(
                f"NVIDIA's driver is too old to time kernels: {self._driver.age}; "
                "install one for 12.8 or later, or cuda-bindings 12.9"
            ) from None

    def synchronize(self) -> None:
        self._call("cuStreamSynchronize", self._stream)

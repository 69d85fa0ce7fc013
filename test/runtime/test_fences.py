"""With `PADDLE_MLIR_FENCES`, all that a kernel reads or writes, but the inputs, touches a fence."""

import ctypes
import os

import numpy as np
import pytest

import paddle_mlir
from fences import fenced
from paddle_mlir.backends.cpu.native import NativeCode
from paddle_mlir.plan.reader import read_plan
from samples import FIXTURES, assert_close, expected_of, inputs_of

pytestmark = pytest.mark.cpu_only


def is_readable(pointer):
    """The system reports a bad address to `write` as an error, where a load would crash."""
    reader, writer = os.pipe()
    written = ctypes.CDLL(None).write(writer, ctypes.c_void_p(int(pointer)), ctypes.c_size_t(1))
    os.close(reader)
    os.close(writer)
    return written == 1


def touches(fence, start, size):
    outside = start - 1 if fence == "start" else start + size
    return is_readable(start) and is_readable(start + size - 1) and not is_readable(outside)


@pytest.mark.parametrize("fence", ["start", "end"])
@pytest.mark.parametrize("count", [1, 1024, 5000])
def test_a_copy_touches_its_fence(fence, count):
    copy = fenced(np.arange(count, dtype=np.int32), fence == "start")
    np.testing.assert_array_equal(copy, np.arange(count))
    assert touches(fence, copy.ctypes.data, copy.nbytes)


@pytest.mark.parametrize("fence", ["start", "end"])
def test_each_tenant_of_the_arena_touches_a_fence(fence, monkeypatch):
    name, seen, look_up = "transformer_layer", [], NativeCode.__missing__
    program = paddle_mlir.fix_shapes(
        paddle_mlir.load(FIXTURES / name), {key: x.shape for key, x in inputs_of(name).items()}
    )
    paddle_mlir.run_pipeline(program, "pd-cpu-pipeline")
    lowered, Launch = read_plan(program), ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 8)
    (segment,) = lowered.plan.main.steps

    @Launch
    def spy(*given):
        launch = segment.block.steps[given[1]]
        words = (ctypes.c_uint64 * given[4]).from_address(given[3])
        kernel = lowered.kernels[launch.kernel]
        tensors = zip(launch.storages, words[1:], strict=False)
        for (storage, start), variable in zip(
            tensors, [*kernel.arguments, *kernel.results], strict=True
        ):
            size = variable.type.size * variable.type.dtype.itemsize
            if storage.kind != "given":
                seen.append((storage, size, touches(fence, start, size)))
        Launch(real[0])(*given)

    def with_spy(code, symbol):
        if symbol != "steps.launch":
            return look_up(code, symbol)
        real.append(look_up(code, symbol))
        return ctypes.cast(spy, ctypes.c_void_p).value

    real = []
    monkeypatch.setattr(NativeCode, "__missing__", with_spy)
    monkeypatch.setenv("PADDLE_MLIR_FENCES", fence)
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    assert_close(paddle_mlir.compile(program).run(inputs_of(name)), expected_of(name))
    assert all(does_touch for *_, does_touch in seen)
    assert {storage.kind for storage, *_ in seen} == {"buffer", "result", "weight"}
    assert len({each[:2] for each in seen}) > len({each[0] for each in seen})  # Some are shared.


def test_an_unknown_setting_is_refused(monkeypatch):
    monkeypatch.setenv("PADDLE_MLIR_FENCES", "1")
    with pytest.raises(paddle_mlir.Error, match="must be start, end or off, not '1'"):
        paddle_mlir.compile(FIXTURES / "matmul_add_tanh")

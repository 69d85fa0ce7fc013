"""With `PADDLE_MLIR_FENCES`, all that a kernel reads or writes, but the inputs, touches a fence."""

import ctypes
import os

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir.backends.cpu.driver import HEADER_WORDS
from paddle_mlir.runtime.executable import Run
from paddle_mlir.runtime.fences import PAGE, Fence
from paddle_mlir.runtime.memory import address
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
    outside = start - 1 if fence is Fence.START else start + size
    return is_readable(start) and is_readable(start + size - 1) and not is_readable(outside)


@pytest.mark.parametrize("fence", Fence)
@pytest.mark.parametrize("count", [1, PAGE // 4, 5000])
def test_a_copy_touches_its_fence(fence, count):
    copy = fence.copy(np.arange(count, dtype=np.int32))
    np.testing.assert_array_equal(copy, np.arange(count))
    assert touches(fence, address(copy), copy.nbytes)


@pytest.mark.parametrize("fence", Fence)
def test_each_tenant_of_the_arena_touches_a_fence(fence, monkeypatch):
    monkeypatch.setenv("PADDLE_MLIR_FENCES", fence.value)
    model, runs = paddle_mlir.compile(FIXTURES / "transformer_layer"), []

    def start(*arguments):
        runs.append(Run(*arguments))
        return runs[0]

    outputs = model._run(inputs_of("transformer_layer"), start)
    assert_close(outputs, expected_of("transformer_layer"))
    (run,) = runs
    ((table,),) = (tables.values() for tables in run.workspace.tables.values())
    sizes_by_buffer = {}
    for row, launch in table.template.launches.items():
        result = table.words[row + HEADER_WORDS + 1 + len(launch.operands)]
        size = np.prod(run._shape(launch.result)) * launch.result.type.dtype.itemsize
        assert touches(fence, result, size)
        sizes_by_buffer.setdefault(launch.result.storage, set()).add(size)
    assert any(len(sizes) > 1 for sizes in sizes_by_buffer.values())
    weights = [run.slots[number] for number in run.model.plan.weights]
    assert weights and all(touches(fence, address(each), each.nbytes) for each in weights)


def test_an_unknown_setting_is_refused(monkeypatch):
    monkeypatch.setenv("PADDLE_MLIR_FENCES", "1")
    with pytest.raises(paddle_mlir.Error, match="must be start, end or off, not '1'"):
        paddle_mlir.compile(FIXTURES / "matmul_add_tanh")

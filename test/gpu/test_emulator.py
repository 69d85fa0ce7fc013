"""The emulator notices the mistakes that a GPU would punish."""

from dataclasses import replace

import numpy as np
import pytest
from mlir import ir

import paddle_mlir
from paddle_mlir import Error, pd_op
from paddle_mlir.backends.gpu import jit
from paddle_mlir.codegen.emitter import advance
from paddle_mlir.ir.program import walk
from samples import assert_close, built, feed_of

RNG = np.random.default_rng(0)
KERNELS = {
    "product": (pd_op.matmul, [RNG.random(x, np.float32) for x in ((32, 200), (200, 32))]),
    "reduction": (pd_op.softmax, [RNG.random((4, 4096), np.float32)]),
}


def run(monkeypatch, kernel, edit):
    """Twice, which takes the threads in both orders, with each source edited first."""
    (function, arrays), generate = KERNELS[kernel], jit.generate
    with monkeypatch.context() as patches:
        patches.setenv("PADDLE_MLIR_CACHE", "off")
        patches.setattr(jit, "generate", lambda *given: map(edit, generate(*given)))
        model = paddle_mlir.compile(built(function, arrays), "gpu-emulator")
    return [model.run(feed_of(arrays))[0] for _ in range(2)]


def nth(source, name, number):
    return [op for op in walk(source.function.regions[0].blocks[0]) if op.name == name][number]


@pytest.mark.parametrize(
    ("kernel", "name", "numbers"),
    [
        ("product", "gpu.barrier", [0, 1, 2]),
        ("product", "nvvm.cp.async.wait.group", [0]),
        ("reduction", "gpu.barrier", [0, 1]),
    ],
)
def test_a_kernel_goes_wrong_without_a_barrier(monkeypatch, kernel, name, numbers):
    function, arrays = KERNELS[kernel]
    want = paddle_mlir.compile(built(function, arrays), "cpu").run(feed_of(arrays))
    assert_close(run(monkeypatch, kernel, lambda source: source), want * 2)
    for number in numbers:

        def remove(source, number=number):
            nth(source, name, number).erase()
            return source

        with pytest.raises(AssertionError):
            assert_close(run(monkeypatch, kernel, remove), want * 2)


def test_a_barrier_that_only_some_threads_reach(monkeypatch):
    def move(source):
        nth(source, "gpu.barrier", -1).move_before(nth(source, "llvm.store", -1))
        return source

    monkeypatch.setitem(KERNELS, "sum", (pd_op.sum, [RNG.random(4096, np.float32)]))
    with pytest.raises(Error, match="did not all come to the same barrier"):
        run(monkeypatch, "sum", move)


@pytest.mark.parametrize(
    ("shift", "message"), [(4, "misaligned"), (16, "outside"), (-16, "outside")]
)
@pytest.mark.parametrize(
    ("kernel", "name", "number", "operand"),
    [
        ("reduction", "llvm.load", 0, 0),
        ("reduction", "llvm.store", -1, 1),
        ("product", "nvvm.cp.async.shared.global", 0, 1),
    ],
)
def test_a_stray_access(monkeypatch, kernel, name, number, operand, shift, message):
    def stray(source):
        op = nth(source, name, number)
        with op.context, op.location, ir.InsertionPoint(op):
            byte = ir.IntegerType.get_signless(8)
            op.operands[operand] = advance(op.operands[operand], shift, byte)
        return source

    monkeypatch.setitem(KERNELS, "product", (pd_op.matmul, [np.ones((8, 8), np.float32)] * 2))
    with pytest.raises(Error, match=message):
        run(monkeypatch, kernel, stray)


@pytest.mark.parametrize(
    ("kernel", "change", "message"),
    [
        ("reduction", {"threads": 2048}, "2048 threads in a block, and a GPU has 1024"),
        ("reduction", {"blocks": 2**31}, "on any GPU for a kernel of 2147483648 blocks"),
        ("reduction", {"shared_bytes": 1 << 20}, "bytes of shared memory, and a GPU has 101376"),
        ("reduction", {"shared_bytes": 16}, "outside its tensor or its shared memory"),
        ("product", {"shared_bytes": 40000}, "outside its tensor or its shared memory"),
    ],
)
def test_limits(monkeypatch, kernel, change, message):
    with pytest.raises(Error, match=message):
        run(monkeypatch, kernel, lambda x: replace(x, geometry=replace(x.geometry, **change)))

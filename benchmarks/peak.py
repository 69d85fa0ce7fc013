"""Measure how many float32 multiply-adds this machine can do, with nothing to load or store."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor

from mlir import ir
from mlir.execution_engine import ExecutionEngine

from paddle_mlir.backends.cpu.objects import lower
from paddle_mlir.target import host_cpu

CHAINS, ITERATIONS = 12, 10_000_000


def _program(lanes):
    vector, numbers = f"vector<{lanes}xf32>", range(CHAINS)
    types = ", ".join([vector] * CHAINS)
    starts = "\n".join(f"%c{n} = arith.constant dense<{n}.5> : {vector}" for n in numbers)
    steps = "\n".join(f"%t{n} = math.fma %x, %x, %s{n} : {vector}" for n in numbers)
    stores = "\n".join(f"llvm.store volatile %r#{n}, %p : {vector}, !llvm.ptr" for n in numbers)
    return f"""
        llvm.func @spin(%p: !llvm.ptr, %count: i64) {{
          %zero = arith.constant 0 : i64
          %one = arith.constant 1 : i64
          %x = llvm.load %p : !llvm.ptr -> {vector}
          {starts}
          %r:{CHAINS} = scf.for %i = %zero to %count step %one
              iter_args({", ".join(f"%s{n} = %c{n}" for n in numbers)}) -> ({types}) : i64 {{
            {steps}
            scf.yield {", ".join(f"%t{n}" for n in numbers)} : {types}
          }}
          {stores}
          llvm.return
        }}"""


def peak_flops(threads):
    """The best of several short runs, counting a multiply-add as two operations."""
    lanes = host_cpu().vector_bytes // 4
    lower(module := ir.Module.parse(_program(lanes), ir.Context()))
    engine = ExecutionEngine(module)
    # The address is that of a wrapper, which takes pointers to the arguments.
    spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.raw_lookup("spin"))

    def work(_):
        memory = (ctypes.c_float * 64)()
        aligned = ctypes.c_void_p(ctypes.addressof(memory) + -ctypes.addressof(memory) % 64)
        count = ctypes.c_int64(ITERATIONS)
        spin((ctypes.c_void_p * 2)(ctypes.addressof(aligned), ctypes.addressof(count)))

    def seconds(pool):
        start = time.perf_counter()
        list(pool.map(work, range(threads)))
        return time.perf_counter() - start

    with ThreadPoolExecutor(threads) as pool:
        best = min(seconds(pool) for _ in range(15))
    return 2 * lanes * CHAINS * ITERATIONS * threads / best

"""Have NVIDIA's ptxas assemble each model's kernels for each GPU. No product may spill."""

import argparse
import importlib.util
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import paddle_mlir
from paddle_mlir.backends.gpu.jit import compile_for_gpu
from paddle_mlir.core.cache import Cache
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.target.gpu import MULTIPROCESSORS, gpu_named


@cache
def assemble(ptx, architecture):
    """Return the bytes that the kernel spills."""
    (folder,) = importlib.util.find_spec("nvidia.cuda_nvcc").submodule_search_locations
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "kernel.ptx")).write_bytes(ptx)
        command = [f"{folder}/bin/ptxas", "-v", f"-arch={architecture}", source, "-o", "kernel"]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return max(map(int, re.findall(r"(\d+) bytes spill", result.stderr)))


def spills(program, gpus):
    """For each distinct kernel, the name of its function and the bytes that it spills."""
    paddle_mlir.run_pipeline(program, "pd-gpu-pipeline")
    bodies = read_plan(program).kernels
    for gpu in gpus:
        code = compile_for_gpu(bodies, gpu, Cache.from_environment(), program.context)
        names = {each.symbol: name for name, kernel in code.kernels.items() for each in kernel}
        for symbol, name in names.items():
            yield name, assemble(code.images[symbol], gpu.architecture)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--tf32", action="store_true")
    args, failed = parser.parse_args(), False
    gpus = [gpu_named(name, args.tf32) for name in MULTIPROCESSORS]
    for model in args.models:
        kernels = list(spills(paddle_mlir.load(model), gpus))
        spilled = sorted(each for each in kernels if each[1])
        print(f"{model}: {len(kernels)} kernels; spilled bytes: {spilled or 'none'}", flush=True)
        failed |= any(name.startswith(("conv", "contract")) for name, _ in spilled)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""Have NVIDIA's ptxas assemble each model's kernels for each GPU. No product may spill."""

import argparse
import importlib.util
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import paddle_mlir
from paddle_mlir.backends.gpu.code import Variant
from paddle_mlir.backends.gpu.jit import compile_for_gpu
from paddle_mlir.core.cache import Cache
from paddle_mlir.core.resources import usable_cores
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.target.gpu import MULTIPROCESSORS, gpu_named


@cache
def assemble(ptx, architecture):
    """Return the bytes that the kernel spills, and the registers of a thread."""
    (folder,) = importlib.util.find_spec("nvidia.cuda_nvcc").submodule_search_locations
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "kernel.ptx")).write_bytes(ptx)
        command = [f"{folder}/bin/ptxas", "-v", f"-arch={architecture}", source, "-o", "kernel"]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    spilled = max(map(int, re.findall(r"(\d+) bytes spill", result.stderr)))
    return spilled, int(re.search(r"Used (\d+) registers", result.stderr)[1])


class Assembled(NamedTuple):
    name: str
    architecture: str
    variant: Variant
    ptx: bytes
    spilled: int
    registers: int


def assembled(program, gpus):
    """Each distinct kernel, for each GPU."""
    paddle_mlir.run_pipeline(program, "pd-gpu-pipeline")
    bodies = read_plan(program).kernels
    for gpu in gpus:
        code = compile_for_gpu(bodies, gpu, Cache.from_environment(), program.context)
        names = {x.symbol: (name, x) for name, kernel in code.kernels.items() for x in kernel}
        images = [code.images[symbol] for symbol in names]
        with ThreadPoolExecutor(usable_cores()) as pool:
            figures = list(pool.map(partial(assemble, architecture=gpu.architecture), images))
        for (name, variant), ptx, each in zip(names.values(), images, figures, strict=True):
            yield Assembled(name, gpu.architecture, variant, ptx, *each)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--tf32", action="store_true")
    args, failed = parser.parse_args(), False
    gpus = [gpu_named(name, args.tf32) for name in MULTIPROCESSORS]
    for model in args.models:
        kernels = list(assembled(paddle_mlir.load(model), gpus))
        spilled = sorted((x.name, x.architecture, x.spilled) for x in kernels if x.spilled)
        print(f"{model}: {len(kernels)} kernels; spilled bytes: {spilled or 'none'}", flush=True)
        failed |= any("conv" in name or "contract" in name for name, *_ in spilled)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

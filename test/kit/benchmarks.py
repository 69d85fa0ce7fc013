"""Import benchmarks/gpu.py. With its folder on the path, it would hide the tests in test/gpu."""

import sys
from importlib import util

from samples import ROOT

_spec = util.spec_from_file_location("gpu_benchmark", ROOT / "benchmarks" / "gpu.py")
benchmark = sys.modules[_spec.name] = util.module_from_spec(_spec)
_spec.loader.exec_module(benchmark)

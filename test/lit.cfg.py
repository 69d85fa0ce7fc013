"""lit runs the .mlir and .pir files in this folder, with our tools and upstream's on the path."""

import os
import sys
from pathlib import Path

import lit.formats
import llvm
import mlir

config = globals()["config"]  # lit provides it.
here = Path(__file__).parent

config.name = "paddle-mlir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".pir"]
config.excludes = ["fixtures", "stored"]
config.test_source_root = str(here)
config.test_exec_root = str(here.parent / "build" / "lit")
config.substitutions += [
    ("%fixtures", str(here / "fixtures")),
    ("%irdl", str(here.parent / "dialects" / "paddle.irdl.mlir")),
]
folders = [Path(sys.executable).parent, *(Path(each.__path__[0]) / "bin" for each in (llvm, mlir))]
config.environment["PADDLE_MLIR_CACHE"] = "off"
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
config.environment["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])

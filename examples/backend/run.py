"""Run a model with its dense layers lowered by the back end, and compare with Paddle's answers."""

from pathlib import Path

import numpy as np
from backend import Lower, Partition

import paddle_mlir

digits = Path(__file__).parents[1] / "digits"
program = paddle_mlir.load(digits)
paddle_mlir.run_pipeline(program, f"{Partition.name},{Lower.name}")
print("lowered:", *(name for name in program.functions() if name != "main"))

(scores,) = paddle_mlir.compile(program).run(dict(np.load(digits / "inputs.npz")))
np.testing.assert_allclose(scores, np.load(digits / "answers.npz")["paddle"], atol=1e-5)
print("the outputs are Paddle's")

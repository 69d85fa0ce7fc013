"""Check that stock mlir-opt, with no IRDL file, verifies the linalg of public models.

    check_linalg.py MODEL_FOLDER...

The weights are elided, so a folder needs only its program.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import mlir

import paddle_mlir

# Each of these ops must come out as a named op whose name has this in it.
NAMED = {
    "pd_op.conv2d": "conv_2d",
    "pd_op.depthwise_conv2d": "conv_2d",
    "pd_op.matmul": "matmul",
    "pd_op.softmax": "softmax",
}


def check(folder):
    program = paddle_mlir.load(folder)
    text = str(paddle_mlir.to_linalg(program, "elided"))
    subprocess.check_output([f"{mlir.__path__[0]}/bin/mlir-opt"], input=text, text=True)
    wanted = Counter(NAMED[op.name] for op in program.walk() if op.name in NAMED)
    names = [word for word in text.split() if word.startswith("linalg.")]
    found = {part: sum(part in name for name in names) for part in wanted}
    assert found == wanted, f"{folder.name} has {found}, not {dict(wanted)}"
    print(f"{folder.name} verifies as linalg, with {found}", flush=True)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        check(Path(folder))

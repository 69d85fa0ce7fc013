"""Check the formats on public programs, which are not ours to keep in the repository.

    check_round_trips.py TEXT_FOLDER MODEL_FOLDER...

A model must verify in stock mlir-opt before and after lowering, and come back from MLIR as JSON
that Paddle prints the same. One with `inputs_0.npz` must also give the same results in Paddle.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import mlir
import numpy as np
import paddle

import paddle_mlir
from paddle_mlir import pir
from paddle_mlir.ir.context import IRDL_FILE


def squeezed(text):
    numbers = {}
    text = re.sub(r"%\w+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", text)
    return "".join(text.replace("pd_op.tensor", "builtin.tensor").split())


def check_text(folder):
    reprint = {
        "type": lambda text: pir.format_type(pir.parse_type(text), True),
        "attribute": lambda text: pir.format_attribute(pir.parse_attribute(text), True),
        "program": lambda text: paddle_mlir.dumps(paddle_mlir.loads(text), "pir", True),
    }
    listing = (folder / "TestParserText.txt").read_text()
    cases = re.findall(r"//CHECK (\w+)\n(.*?)\n//END", listing, re.DOTALL)
    for kind, text in [*cases, ("program", (folder / "simple_llama.config").read_text())]:
        assert squeezed(reprint[kind](text)) == squeezed(text), text[:200]
    for file in [*folder.glob("*.pir"), folder / "simple_llama.config"]:
        program = paddle_mlir.load(file)
        check_in_stock_mlir(program)
        paddle_mlir.run_pipeline(program, "pd-upgrade")
        assert not re.search(r'pir\.name = "(pd_op|builtin)\.', str(program)), file


def check_in_stock_mlir(program):
    command = [f"{mlir.__path__[0]}/bin/mlir-opt", f"--irdl-file={IRDL_FILE}"]
    paddle_mlir.run_pipeline(lowered := program.copy(), "pd-op-to-kernel,pd-inplace")
    for each in (program, lowered):
        subprocess.check_output(command, input=str(each), text=True)


def printed_by_paddle(folder):
    program = paddle.static.Program()
    paddle.core.deserialize_pir_program(str(folder / "inference.json"), program)
    return str(program)


def run_in_paddle(folder, feed):
    executor = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, _, fetches = paddle.static.load_inference_model(f"{folder}/inference", executor)
        return executor.run(program, {name: x.copy() for name, x in feed.items()}, fetches)


def check_model(folder, new):
    program = paddle_mlir.load(folder)
    check_in_stock_mlir(program)
    weights = next(folder.glob("*.pdiparams"), None)
    paddle_mlir.save(paddle_mlir.loads(str(program), weights), new)
    assert printed_by_paddle(new) == printed_by_paddle(folder)
    if (folder / "inputs_0.npz").exists():
        feed = dict(np.load(folder / "inputs_0.npz"))
        for got, want in zip(run_in_paddle(new, feed), run_in_paddle(folder, feed), strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


def main():
    paddle.enable_static()
    text, *models = map(Path, sys.argv[1:])
    check_text(text)
    for folder in models:
        with tempfile.TemporaryDirectory() as new:
            check_model(folder, Path(new))
        print(f"{folder.name} comes back whole", flush=True)


if __name__ == "__main__":
    status = 0
    try:
        main()
    except Exception:
        sys.excepthook(*sys.exc_info())
        status = 1
    os._exit(status)  # Paddle sometimes hangs as it exits.

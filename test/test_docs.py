"""The manual's examples run, and its generated pages are current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import mlir
import pytest

from paddle_mlir_tools.reference import pages
from samples import ROOT, blocks

PAGES_WITH_COMMANDS = (
    "usage",
    "formats",
    "ir",
    "passes",
    "linalg",
    "backend",
    "training",
    "deploying",
)


@pytest.mark.parametrize(("name", "text"), pages().items(), ids=pages())
def test_a_generated_page_is_up_to_date(name, text):
    is_current = (ROOT / "docs" / name).read_text() == text
    assert is_current, "run: python -m paddle_mlir_tools.reference docs"


def test_the_scripting_examples_run():
    script = "\n".join(blocks("scripting.md", "python"))
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert re.search(r"Conv2D/ CPU \(\d+, 1, 3, 3\) \(1, 1\)", printed)
    assert '"builtin.set_parameter"' in printed


def test_the_example_of_custom_ops_runs():
    run = "print(*paddle_mlir.compile(program).run({'x': np.float32([2, 1, 2])}))"
    script = blocks("ops.md", "python")[-1] + run
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1.5 2.5]\n"


def test_the_examples_of_sparse_tensors_and_collectives_run(capsys):
    exec("".join(blocks("sparse.md", "python") + blocks("distributed.md", "python")), {})
    assert capsys.readouterr().out == "rank 0 of 1\n"


def test_the_page_on_passes_shows_the_example_that_lit_runs():
    shown, *others = blocks("passes.md", "python")
    script = "from paddle_mlir import PaddleOp, pattern, pd_op, rewrite_greedily\n"
    subprocess.check_call([sys.executable, "-c", script + "".join(others)], cwd=ROOT)
    assert (ROOT / "examples" / "passes" / "fold_transposes.py").read_text().endswith(shown)


@pytest.mark.parametrize(
    "page",
    [f"{name}.md" for name in PAGES_WITH_COMMANDS],
)
def test_the_commands_run(page, tmp_path):
    for folder in ("examples", "dialects"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    commands = re.findall(r"(?m)^pd-.*", "".join(blocks(page, "sh")))
    path = [str(Path(sys.executable).parent), f"{mlir.__path__[0]}/bin", os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(path)}
    assert commands
    for command in commands:
        words = ["bash", "-o", "pipefail", "-c", command]
        subprocess.check_output(words, cwd=tmp_path, env=environment)

"""The example that trains embeddings, alone and on two ranks."""

import re
import subprocess
import sys

import numpy as np

from processes import on_ranks
from samples import ROOT, assert_close

EXAMPLE = [ROOT / "examples" / "embeddings" / "train.py", "--steps", "150"]


def test_the_loss_falls_and_two_ranks_learn_the_same(tmp_path):
    alone, together = tmp_path / "alone.npz", tmp_path / "together.npz"
    printed = subprocess.check_output([sys.executable, *EXAMPLE, "--save", alone], text=True)
    losses = np.float32(re.findall(r"loss (\S+)", printed))
    assert len(losses) == 7
    assert losses[-1] < losses[0] / 10

    job = on_ranks(*EXAMPLE, "--save", together)
    assert job.returncode == 0, job.stderr
    np.testing.assert_allclose(np.float32(re.findall(r"loss (\S+)", job.stdout)), losses, atol=2e-4)
    assert_close(list(np.load(together).values()), list(np.load(alone).values()))

"""A record is a folder with a saved model, its inputs, and Paddle's results for those."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

Run = tuple[Mapping[str, np.ndarray], Sequence[np.ndarray]]


def write(folder: Path, runs: Sequence[Run], **facts: object) -> None:
    """The arrays are not compressed here, as the kit's archive does that better."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, (feed, want) in enumerate(runs):
        np.savez(folder / f"inputs_{number}.npz", **feed)
        np.savez(folder / f"expected_{number}.npz", *want)
    (folder / "record.json").write_text(json.dumps({"runs": len(runs), **facts}))


def read(folder: Path) -> tuple[list[Run], dict]:
    facts, runs = json.loads((folder / "record.json").read_text()), []
    for number in range(facts["runs"]):
        feed, want = (np.load(folder / f"{x}_{number}.npz") for x in ("inputs", "expected"))
        runs.append((dict(feed), list(want.values())))
    return runs, facts

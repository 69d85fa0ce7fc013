"""What Paddle 2's ops and their arguments are called today, from `dialects/old_ops.tsv`."""

import csv
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from paddle_mlir.dialects import DEFINITIONS


@dataclass(frozen=True)
class Renaming:
    new_op: str
    names: dict[str, str]
    """The old name of each operand, attribute and result that had another."""
    tensors: dict[str, list[str]]
    """For an operand that was an attribute, the old inputs that take its place, in order."""
    defaults: dict[str, Any]
    """By the old names of attributes."""

    def old_name(self, name: str) -> str:
        return self.names.get(name, name)


def _pairs(cell: str) -> list[tuple[str, str]]:
    return [item.partition("<")[::2] for item in cell.split(",") if item]


def _renaming(row: dict[str, str]) -> Renaming:
    tensors: dict[str, list[str]] = {}
    for new, old in _pairs(row["tensors"]):
        tensors.setdefault(new, []).append(old)
    defaults = json.loads(row["defaults"] or "{}")
    return Renaming(row["new_op"], dict(_pairs(row["names"])), tensors, defaults)


@cache
def renamings() -> dict[str, Renaming]:
    """By the name of the old op."""
    with (DEFINITIONS / "old_ops.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {row["op"]: _renaming(row) for row in rows}

"""The signatures of all of Paddle's ops, from the tables in `dialects`."""

import csv
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.dialects import DEFINITIONS

_TABLES = {"pd_op": "signatures.tsv", "onednn_op": "onednn_signatures.tsv"}

_KINDS: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "i32": (int,),
    "i64": (int,),
    "f32": (float, int),
    "f64": (float, int),
    "scalar": (float, int, complex),
    "str": (str,),
    "dtype": (np.dtype, type(None)),
    "place": (Place,),
}


@dataclass(frozen=True)
class Slot:
    """An operand or a result, as the table marks it."""

    name: str
    is_list: bool
    is_optional: bool
    is_mutable_attribute: bool
    is_unread: bool
    """The kernel needs its shape, but not its elements."""
    is_converted: bool
    """Lowering casts it to the kernel's dtype."""
    is_intermediate: bool
    """Only the gradient op needs this result."""

    @staticmethod
    def parse(text: str) -> "Slot":
        return Slot(text.rstrip("[]?*!^~"), *(mark in text for mark in "[?*!^~"))


@dataclass(frozen=True)
class Signature:
    """One row of a table. Its cells are parsed on first use, as a program has few kinds of op."""

    name: str
    row: dict[str, str]

    def items(self, column: str) -> list[str]:
        return cell.split(",") if (cell := self.row.get(column)) else []

    @cached_property
    def operands(self) -> tuple[Slot, ...]:
        return tuple(map(Slot.parse, self.items("operands")))

    @cached_property
    def results(self) -> tuple[Slot, ...]:
        return tuple(map(Slot.parse, self.items("results")))

    @cached_property
    def attributes(self) -> dict[str, str]:
        """The kind of each attribute, by name."""
        return dict(item.partition(":")[::2] for item in self.items("attributes"))

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """For the attributes that have one, mutable or not."""
        return json.loads(self.row.get("defaults") or "{}")

    @cached_property
    def inplace(self) -> dict[int, int]:
        """For each result that overwrites an operand, that operand; both by position."""
        operands, results = (
            {slot.name: position for position, slot in enumerate(slots)}
            for slots in (self.operands, self.results)
        )
        pairs = (item.split("<") for item in self.items("inplace"))
        return {results[out]: operands[x] for out, x in pairs if out in results and x in operands}

    @property
    def kernel(self) -> str:
        return self.row["kernel"]

    def has(self, trait: str) -> bool:
        return trait in self.items("traits")

    def misfit(self, operands: int, results: int, attributes: Collection[str]) -> str | None:
        """Why an op with these parts does not have this signature, if it does not."""
        if (operands, results) != (counts := (len(self.operands), len(self.results))):
            return "it takes {} operands and gives {} results".format(*counts)
        missing = (name for name in self.attributes if name not in attributes)
        return next((f"attribute '{name}' is missing" for name in missing), None)

    def check_attribute(self, name: str, value: object) -> None:
        """Integers and floats may have either width, as that differs between Paddle's releases."""
        kind = self.attributes[name].replace("intarray", "i64[]")
        is_list = isinstance(value, tuple)
        items = value if isinstance(value, tuple) else (value,)
        accepted = _KINDS[kind.removesuffix("[]")]
        if is_list != kind.endswith("[]") or not all(isinstance(each, accepted) for each in items):
            raise Error(f"attribute '{name}' must be {kind}, not {value!r}")


def _read(dialect: str) -> Iterator[Signature]:
    with (DEFINITIONS / _TABLES[dialect]).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            yield Signature(f"{dialect}.{row['op']}", row)


@cache
def signatures() -> dict[str, Signature]:
    """Every op of Paddle's by its full name, such as `pd_op.relu` or `onednn_op.fc`."""
    return {each.name: each for dialect in _TABLES for each in _read(dialect)}


# Another op does the work of these on plain values, or they work on a tensor array.
_NEED_NO_PURE_FORM = ("pd_op.assign_out_", "pd_op.sync_batch_norm_", "pd_op.array_write_")


@cache
def added_signatures() -> dict[str, Signature]:
    """A pure form, such as `pd_op.sgd`, for each op that Paddle has only in place."""
    added = {}
    for name, signature in signatures().items():
        pure = name.removesuffix("_")
        if pure not in signatures() and name not in _NEED_NO_PURE_FORM:
            traits = [x for x in signature.items("traits") if x not in ("inplace", "side_effect")]
            changes = {"op": pure.partition(".")[2], "inplace": "", "traits": ",".join(traits)}
            added[pure] = Signature(pure, signature.row | changes)
    return added


@cache
def all_signatures() -> dict[str, Signature]:
    """Every op of our dialects that has a signature: Paddle's, and the added ones."""
    return signatures() | added_signatures()

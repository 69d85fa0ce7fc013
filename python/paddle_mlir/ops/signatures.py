"""The signatures of all of Paddle's ops, from `dialects/signatures.tsv`."""

import csv
from dataclasses import dataclass
from functools import cache

import numpy as np

from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.dialects import DEFINITIONS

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
    """An operand or a result."""

    name: str
    is_mutable_attribute: bool


@dataclass(frozen=True)
class Signature:
    name: str
    operands: tuple[Slot, ...]
    attributes: dict[str, str]
    """The kind of each attribute, by name."""
    results: tuple[Slot, ...]
    kernel: str
    data_type: tuple[str, ...]
    """The operands and attributes that decide the kernel's dtype, by priority."""
    backend: tuple[str, ...]
    inplace: dict[str, str]
    """For each result that overwrites an operand, that operand."""

    def check_attribute(self, name: str, value: object) -> None:
        """Integers and floats may have either width, as that differs between Paddle's releases."""
        kind = self.attributes[name].replace("intarray", "i64[]")
        is_list = isinstance(value, tuple)
        items = value if isinstance(value, tuple) else (value,)
        accepted = _KINDS[kind.removesuffix("[]")]
        if is_list != kind.endswith("[]") or not all(isinstance(each, accepted) for each in items):
            raise Error(f"attribute '{name}' must be {kind}, not {value!r}")


def _items(cell: str) -> tuple[str, ...]:
    return tuple(cell.split(",")) if cell else ()


def _slots(cell: str) -> tuple[Slot, ...]:
    return tuple(Slot(item.rstrip("?*~"), "*" in item) for item in _items(cell))


def _pairs(cell: str, separator: str) -> dict[str, str]:
    return dict(item.partition(separator)[::2] for item in _items(cell))


@cache
def signatures() -> dict[str, Signature]:
    """Every op by its full name, such as `pd_op.relu`."""
    with (DEFINITIONS / "signatures.tsv").open(encoding="utf-8", newline="") as file:
        return {
            f"pd_op.{row['op']}": Signature(
                name=f"pd_op.{row['op']}",
                operands=_slots(row["operands"]),
                attributes=_pairs(row["attributes"], ":"),
                results=_slots(row["results"]),
                kernel=row["kernel"],
                data_type=_items(row["data_type"]),
                backend=_items(row["backend"]),
                inplace=_pairs(row["inplace"], "<"),
            )
            for row in csv.DictReader(file, delimiter="\t")
        }

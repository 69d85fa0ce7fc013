"""Which kinds of value an operand or a result of Paddle's ops may be. IRDL and `verify` use it."""

import re
from enum import Flag, auto
from functools import cache

from paddle_mlir.ir.paddle.types import (
    DenseTensorArrayType,
    DenseTensorType,
    NullType,
    SelectedRowsType,
    SparseCooTensorType,
    SparseCsrTensorType,
    Type,
    VectorType,
)
from paddle_mlir.ops import all_signatures
from paddle_mlir.ops.signatures import Slot


class Kind(Flag):
    DENSE = auto()
    SPARSE = auto()
    ROWS = auto()
    ARRAY = auto()
    VECTOR = auto()
    ABSENT = auto()


_ANY_VALUE = Kind.DENSE | Kind.SPARSE | Kind.ROWS | Kind.ARRAY

_NOUNS = {
    Kind.DENSE: "a tensor",
    Kind.SPARSE: "a sparse tensor",
    Kind.ROWS: "SelectedRows",
    Kind.ARRAY: "a tensor array",
    Kind.VECTOR: "a vector",
    Kind.ABSENT: "none",
}

_KINDS: dict[type[Type], Kind] = {
    DenseTensorType: Kind.DENSE,
    SparseCooTensorType: Kind.SPARSE,
    SparseCsrTensorType: Kind.SPARSE,
    SelectedRowsType: Kind.ROWS,
    DenseTensorArrayType: Kind.ARRAY,
    VectorType: Kind.VECTOR,
    NullType: Kind.ABSENT,
}

# The signature table marks vectors and optional values. The other kinds go by the op's name.
_ARRAY_SLOTS = {
    "add_n_array": ("inputs", "out"),
    "array_length": ("x",),
    "array_pop": ("array", "array_out"),
    "array_read": ("array",),
    "array_to_tensor": ("x",),
    "array_write": ("array", "out"),
    "assign_array": ("x", "out"),
    "create_array": ("out",),
    "create_array_like": ("input", "out"),
    "slice_array": ("input", "out"),
    "slice_array_dense": ("input",),
    "tensor_to_array": ("x", "out"),
}
_TAKES_ANYTHING = re.compile(
    r"data|feed|fetch|memcpy.*|shadow_feed.*|print.*|depend|nop|(load|save)_combine"
    r"|share_data|assign_out|beam_search_decode|lod_array_length|write_to_array"
)
_TAKES_ROWS = re.compile(
    r"add_n|all_reduce|.*(_sr(_grad)?|sparse_grad|selected_rows)|distributed_.*"
)


def kind_of(type: Type) -> Kind | None:
    """Of a type without a place. None for what no op of the table takes, such as a stack."""
    return _KINDS.get(type.__class__)


def describe_kinds(kinds: Kind) -> str:
    return " or ".join(noun for kind, noun in _NOUNS.items() if kind in kinds)


def member_kinds(op_name: str, slot: Slot) -> Kind:
    """What the slot holds if it is there: its one value, or each member of its vector."""
    name = op_name.partition(".")[2].removesuffix("_")
    if slot.is_mutable_attribute:
        return Kind.DENSE
    if slot.name in _ARRAY_SLOTS.get(name, ()):
        return Kind.ARRAY
    if _TAKES_ANYTHING.fullmatch(name):
        return _ANY_VALUE
    if name.endswith("_sp"):
        return Kind.DENSE | Kind.SPARSE
    return Kind.DENSE | Kind.ROWS if _TAKES_ROWS.fullmatch(name) else Kind.DENSE


@cache
def slot_kinds(op_name: str) -> tuple[tuple[Kind, ...], tuple[Kind, ...]]:
    """For each operand of an op, and for each result."""
    signature = all_signatures()[op_name]
    is_gradient_op = "_grad" in op_name and "sparse_grad_" not in op_name

    def kinds(slot: Slot, may_be_absent: bool) -> Kind:
        found = Kind.VECTOR if slot.is_list else member_kinds(op_name, slot)
        if slot.is_list and slot.is_mutable_attribute:
            found |= Kind.DENSE
        return found | Kind.ABSENT if slot.is_optional or may_be_absent else found

    # Paddle leaves out the gradients that nothing needs, and what only a gradient op would read.
    return (
        tuple(kinds(x, is_gradient_op and "_grad" in x.name) for x in signature.operands),
        tuple(kinds(x, is_gradient_op or x.is_intermediate) for x in signature.results),
    )

"""The types, attributes and ops of our dialects, but for those that derive from a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

GROUPS = 8


@dataclass(frozen=True)
class Constraint:
    irdl: str
    noun: str
    """For the reference, and for messages."""
    is_variadic: bool = False
    """Whether it stands for any number of values, all of one type."""


ANY = Constraint("irdl.any", "anything")
OPTIONAL = Constraint("irdl.any", "anything, or left out")
STRING = Constraint('irdl.base "#builtin.string"', "a string")
INTEGER = Constraint('irdl.base "#builtin.integer"', "an integer")
FLOAT = Constraint('irdl.base "#builtin.float"', "a float")
ARRAY = Constraint('irdl.base "#builtin.array"', "an array")
DICTIONARY = Constraint('irdl.base "#builtin.dictionary"', "a dictionary")
SIZES = Constraint('irdl.base "#builtin.dense_array"', "an array<i64>")
SYMBOL = Constraint('irdl.base "#builtin.symbol_ref"', "a symbol")
TENSOR = Constraint('irdl.base "!builtin.tensor"', "a tensor")
TUPLE = Constraint('irdl.base "!builtin.tuple"', "a tuple")
NONE = Constraint("irdl.is none", "none")
BIT = Constraint("irdl.is i1", "i1")
BOOL = Constraint("irdl.any_of(%true, %false)", "a bool")

BOOL_VALUES = "%true = irdl.is true %false = irdl.is false "
"""What an op that uses `BOOL` must start with."""

TABLE_HEADING = "// These derive from the signature tables or the primitives."
"""In a dialect of the IRDL file, the ops after this line have their kinds checked in Python too."""


def _ours(name: str) -> Constraint:
    return Constraint(f"irdl.base @{name[1:].replace('.', '::@')}", f"a {name}")


KEY = _ours("#pd_kernel.key")
DENSE = _ours("!pd_kernel.dense")
DENSE_LIST = Constraint(DENSE.irdl, "one or more of the same !pd_kernel.dense", is_variadic=True)
TENSOR_ARRAY = _ours("!pd_op.tensor_array")

# IRDL has no "either" over builtin kinds. So it cannot constrain a scalar, nor a list of numbers,
# which may be an array or a dense array.
ATTRIBUTE_KINDS = {
    "bool": BOOL,
    "i32": INTEGER,
    "i64": INTEGER,
    "f32": FLOAT,
    "f64": FLOAT,
    "str": STRING,
    "str[]": ARRAY,
    "dtype": _ours("#pd_op.dtype"),
    "place": _ours("#pd_op.place"),
    "intarray": _ours("#pd_op.int_array"),
}

Slots = Mapping[str, Constraint]

MIXED: Slots = {"...": ANY}
"""Any number of values of any types. `variadic` says how they are stored."""


@dataclass(frozen=True)
class Declaration:
    kind: Literal["type", "attribute", "operation"]
    name: str
    summary: str = ""
    parameters: Slots = field(default_factory=dict)
    operands: Slots = field(default_factory=dict)
    results: Slots = field(default_factory=dict)
    attributes: Slots = field(default_factory=dict)
    has_region: bool = False
    paddle_name: str | None = None
    """What Paddle calls the op, if it has it."""


def _type(name: str, summary: str, /, **parameters: Constraint) -> Declaration:
    return Declaration("type", name, summary, parameters)


def _attribute(name: str, summary: str, /, **parameters: Constraint) -> Declaration:
    return Declaration("attribute", name, summary, parameters)


def _op(
    name: str,
    paddle_name: str | None,
    summary: str,
    operands: Slots,
    results: Slots,
    /,
    **attributes: Constraint,
) -> Declaration:
    has_region = name == OPAQUE_REGION
    return Declaration(
        "operation", name, summary, {}, operands, results, attributes, has_region, paddle_name
    )


def _kernel(name: str, summary: str, paddle_name: str | None = None) -> Declaration:
    return _op(name, paddle_name or name, summary, MIXED, MIXED, **SELECTION)


OPAQUE = "pir.opaque"
OPAQUE_REGION = "pir.opaque_region"
OPAQUE_NAME = "pir.name"
PHI_KERNEL = "pd_kernel.phi_kernel"
LEGACY_KERNEL = "pd_kernel.legacy_kernel"
CUSTOM_KERNEL = "custom_kernel.call"
PY_FUNC = "py_func.call"

SELECTION = {"op_name": STRING, "kernel_name": STRING, "kernel_key": KEY}

_X, _OUT = {"x": ANY}, {"out": ANY}
_STACK = {part: _ours(f"!pir.{part}") for part in ("stack", "inlet", "outlet")}

# fmt: off
DEFINITIONS = (
    _attribute("pir.meta", "The encoding of a dense tensor with a layout, LoD or offset.",
               layout=STRING, lod=ARRAY, offset=INTEGER),
    _attribute("pir.complex", "A complex number.", real=FLOAT, imaginary=FLOAT),
    _attribute("pir.pointer", "An address, in hexadecimal.", address=STRING),
    _attribute("pir.opaque_attribute", "An attribute of an unknown dialect, as it was read.",
               format=STRING, text=STRING),
    _type("pir.undefined", "An element type that is not known."),
    _type("pir.stack", "A stack of values that a gradient will need."),
    _type("pir.inlet", "Where a stack is pushed."),
    _type("pir.outlet", "Where a stack is popped."),
    _type("pir.opaque_type", "A type of an unknown dialect, as it was read.",
          format=STRING, text=STRING),
    _op("pir.null", None, "An absent operand.", {}, {"out": NONE}),
    _op("pir.parameter", "builtin.parameter", "The weight of this name.",
        {}, _OUT, parameter_name=STRING),
    _op("pir.set_parameter", "builtin.set_parameter", "Store a value as the weight of this name.",
        _X, {}, parameter_name=STRING),
    _op("pir.constant", "builtin.constant", "A tensor that Paddle folded and kept under a name.",
        {}, _OUT, value=ANY),
    _op("pir.shadow_output", "builtin.shadow_output", "An output of the program.",
        _X, {}, output_name=STRING),
    _op("pir.keyword_argument", None, "A named argument of the block.", {}, _OUT, keyword=STRING),
    _op("pir.combine", "builtin.combine", "Pack values into a vector.", MIXED, {"out": TUPLE}),
    _op("pir.split", "builtin.split", "Unpack a vector.", {"x": TUPLE}, MIXED),
    _op("pir.slice", "builtin.slice", "One value of a vector.", {"x": TUPLE}, _OUT, index=INTEGER),
    _op("pir.condition", None, "The one bool in a tensor, for scf.if and scf.while.",
        _X, {"out": BIT}),
    _op("pir.cast", None, "The same value, with the sizes or place that an scf op declares.",
        _X, _OUT),
    _op("pir.stack_create", "cf.stack_create", "An empty stack.", {}, _STACK),
    _op("pir.tuple_push", "cf.tuple_push", "Push the operands after the first, which is an inlet.",
        MIXED, {}),
    _op("pir.tuple_pop", "cf.tuple_pop", "Pop what one push stored.",
        {"outlet": _STACK["outlet"]}, MIXED),
    _op("pir.has_elements", "cf.has_elements", "Whether a stack can be popped.",
        {"stack": _STACK["stack"]}, _OUT),
    _op("pir.assert", "pd_op.assert", "Stop, and show the data, unless the condition holds.",
        {"cond": ANY, "data": ANY}, {}),
    _op("pir.select_input", "pd_op.select_input", "The later operand that the first one numbers.",
        MIXED, _OUT),
    _op("pir.select_output", "pd_op.select_output", "Pass x to the result that the mask numbers.",
        {"mask": ANY, "x": ANY}, MIXED),
    _op(OPAQUE, None, "An op that is in no table, or that has the signature of another release.",
        MIXED, MIXED, **{OPAQUE_NAME: STRING}),
    _op(OPAQUE_REGION, None, "The same, with a block. That ends in llvm.unreachable.",
        MIXED, MIXED, **{OPAQUE_NAME: STRING}),
    _op("pir.yield", "cf.yield", "The values that such a block gives.", MIXED, {}),

    _attribute("pd_op.dtype", "A DataType.", dtype=STRING),
    _attribute("pd_op.place", "A Place.", place=STRING),
    _attribute("pd_op.int_array", "An IntArray.", values=ARRAY),
    _attribute("pd_op.layout", "A DataLayout.", layout=STRING),
    _attribute("pd_op.scalar", "A Scalar.", value=ANY, dtype=ANY),
    _type("pd_op.selected_rows", "Some rows of a dense tensor.", tensor=ANY),
    _type("pd_op.tensor_array", "A list of dense tensors that can grow.", tensor=ANY),
    _type("pd_op.sparse_coo", "A sparse tensor that lists its coordinates.",
          dtype=ANY, dims=SIZES, non_zero_dims=SIZES, layout=STRING,
          non_zero_indices=TENSOR, non_zero_elements=TENSOR, coalesced=INTEGER),
    _type("pd_op.sparse_csr", "A sparse tensor in compressed rows.",
          dtype=ANY, dims=SIZES, layout=STRING,
          non_zero_crows=TENSOR, non_zero_cols=TENSOR, non_zero_elements=TENSOR),

    _attribute("pd_kernel.key", "What picks a kernel.", backend=STRING, layout=STRING, dtype=ANY),
    _type("pd_kernel.dense", "A dense tensor with a place.", place=STRING, type=TENSOR),
    *(
        _type(f"pd_kernel.{name}", f"A !pd_op.{name} with a place.",
              place=STRING, type=_ours(f"!pd_op.{name}"))
        for name in ("selected_rows", "tensor_array", "sparse_coo", "sparse_csr")
    ),
    _kernel(PHI_KERNEL, "An op bound to a kernel. It keeps its own attributes."),
    _kernel(LEGACY_KERNEL, "The same, for an op from before Paddle's phi library."),
    _op("pd_kernel.fused_kernel", None, "One launch of a private function of primitives. "
        "The attribute buffer numbers the memory that it writes. With several results it is a "
        "list, which has -1 for each that needs no buffer.",
        MIXED, {"out": DENSE_LIST}, body=SYMBOL),
    _op("pd_kernel.initializer", None, "The same, on weights alone. It runs once, at load.",
        MIXED, {"out": DENSE}, body=SYMBOL),
    _op("pd_kernel.host_call", None, "A call of the Python function that is registered as callee. "
        "Its results give their values to the symbols in sizes.",
        MIXED, MIXED, callee=STRING, options=DICTIONARY, sizes=ARRAY),
    _op("pd_kernel.journal", None, "The old rows of a weight, which the next scatter may then "
        "overwrite. A run that fails puts them back. Each mark is the number of a row, plus one.",
        {"weight": ANY, "marks": ANY, "rows": ANY}, {}),
    _op("pd_kernel.view", None, "The same memory with another shape.", _X, {"out": DENSE}),
    _op("pd_kernel.slice", None, "Part of the same memory. The indices are as for prim.reindex, "
        "but move by fixed steps: 1 along the last axis.", _X, {"out": DENSE}, indices=ARRAY),
    _op("pd_kernel.join", None, "A concatenation that copies nothing: the kernels that compute the "
        "operands write them into its memory.", MIXED, {"out": DENSE}, axis=INTEGER),

    _kernel(CUSTOM_KERNEL, "A custom_op bound to its kernel.", "custom_kernel"),
    _kernel(PY_FUNC, "A py_op bound to its Python function.", "py_func"),

    _kernel("onednn_kernel.phi_kernel", "An onednn_op bound to a oneDNN kernel."),
    _kernel("onednn_kernel.phi_mixed_kernel", "The same, if it may fall back on a plain kernel."),
    _kernel("onednn_kernel.legacy_kernel", "The same, for a legacy op."),

    _op("prim.require", None, "A condition on sizes, checked before a run.",
        {}, {}, condition=STRING, message=STRING),
    _op("prim.read_sizes", None, "Give the symbols in sizes the values of the elements of x.",
        _X, {}, sizes=ARRAY, message=STRING),
    _op("prim.define_size", None,
        "Give the one symbol in sizes the value of an expression, or 0 if that is negative.",
        {}, {}, sizes=ARRAY, value=STRING),
)
# fmt: on

OPERATIONS = {each.name: each for each in DEFINITIONS if each.kind == "operation"}
KERNELS = {name for name, each in OPERATIONS.items() if each.attributes == SELECTION}

"""Make MLIR contexts that know the dialects."""

import re

from mlir import ir
from mlir.dialects import irdl
from mlir.dialects._ods_common import _cext  # The one private name: no public call does this.

from paddle_mlir import dialects
from paddle_mlir.ir import definitions

IRDL_FILE = dialects.DEFINITIONS / "paddle.irdl.mlir"

_cext.globals.append_dialect_search_prefix(dialects.__name__)


def upstream_context() -> ir.Context:
    context = ir.Context()
    # With threads on, printing a module from a pass aborts.
    context.enable_multithreading(False)
    return context


def new_context(check_attributes: bool = True) -> ir.Context:
    parts = IRDL_FILE.read_text(encoding="utf-8").split("irdl.dialect")
    text = "irdl.dialect".join(map(_without_kinds, parts))
    if not check_attributes:
        text = re.sub(r'irdl\.base ("#builtin\.string"|@pd_kernel::@key)', "irdl.any", text)
    context = upstream_context()
    irdl.load_dialects(ir.Module.parse(text, context))
    return context


def _without_kinds(dialect: str) -> str:
    """Leave the kinds of a table's operands, results and attributes to our own verifier.

    IRDL's errors do not say which one is at fault, and Paddle's files must load even where an op
    that never runs has the wrong kind of operand.
    """
    written, _, derived = dialect.partition(definitions.TABLE_HEADING)
    derived = derived.replace(definitions.BOOL_VALUES, "")
    values = definitions.TENSOR, definitions.TUPLE, definitions.TENSOR_ARRAY
    for constraint in {*values, *definitions.ATTRIBUTE_KINDS.values()}:
        derived = derived.replace(constraint.irdl, definitions.ANY.irdl)
    return written + derived

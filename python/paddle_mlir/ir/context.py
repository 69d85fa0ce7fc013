"""Make MLIR contexts that know the dialects."""

import re

from mlir import ir
from mlir.dialects import irdl
from mlir.dialects._ods_common import _cext  # The one private name: no public call does this.

from paddle_mlir import dialects

IRDL_FILE = dialects.DEFINITIONS / "paddle.irdl.mlir"

_cext.globals.append_dialect_search_prefix(dialects.__name__)


def upstream_context() -> ir.Context:
    context = ir.Context()
    # With threads on, printing a module from a pass aborts.
    context.enable_multithreading(False)
    return context


def new_context(check_attributes: bool = True) -> ir.Context:
    text = IRDL_FILE.read_text(encoding="utf-8")
    if not check_attributes:
        text = re.sub(r'irdl\.base ("#builtin\.string"|@pd_kernel::@key)', "irdl.any", text)
    context = upstream_context()
    irdl.load_dialects(ir.Module.parse(text, context))
    return context

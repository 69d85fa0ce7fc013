"""The meaning of Paddle's ops: one function each, over the primitives, in a file per family."""

import importlib
import pkgutil

from paddle_mlir.ops.extensions import extension
from paddle_mlir.ops.registry import FEEDS, FETCH, definition, facts, is_supported, pure_form
from paddle_mlir.ops.signatures import Signature, added_signatures, all_signatures, signatures

__all__ = [
    "FEEDS",
    "FETCH",
    "Signature",
    "added_signatures",
    "all_signatures",
    "definition",
    "extension",
    "facts",
    "is_supported",
    "pure_form",
    "signatures",
]

# Importing a family defines its ops.
for _family in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(_family.name)

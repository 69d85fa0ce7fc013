"""Write and read the parameters of IRDL types and attributes, which the bindings offer as text."""

import re
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from mlir import ir

Entity = TypeVar("Entity", bound=ir.Type | ir.Attribute)
T = TypeVar("T")

_CACHE_SIZE = 1 << 12


def parameters(value: ir.Type | ir.Attribute) -> list[ir.Attribute]:
    text = str(value)
    return list(ir.Attribute.parse(f"[{text[text.index('<') + 1 : -1]}]", value.context))


def quote(text: str) -> str:
    """An MLIR string literal."""
    return '"' + re.sub(r'[\0-\x1f"\\]', lambda match: f"\\{ord(match[0]):02X}", text) + '"'


def string(attribute: ir.StringAttr) -> str:
    return attribute.value_bytes.decode(errors="replace")


def cached_by_text(read: Callable[[Entity], T]) -> Callable[[Entity], T]:
    """Passes ask for each type many times. A cache of its text keeps no context alive."""
    known: dict[str, T] = {}

    @wraps(read)
    def cached(entity: Entity) -> T:
        text = str(entity)
        if (value := known.get(text)) is None:
            if len(known) >= _CACHE_SIZE:
                known.clear()
            value = known[text] = read(entity)
        return value

    return cached

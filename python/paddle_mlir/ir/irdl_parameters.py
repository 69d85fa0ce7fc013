"""Write and read the parameters of IRDL types and attributes, which the bindings offer as text."""

import re
from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from mlir import ir

Entity = TypeVar("Entity", bound=ir.Type | ir.Attribute)
T = TypeVar("T")


def parameters(value: ir.Type | ir.Attribute) -> list[ir.Attribute]:
    text = str(value)
    return list(ir.Attribute.parse(f"[{text[text.index('<') + 1 : -1]}]", value.context))


def quote(text: str) -> str:
    """An MLIR string literal."""
    return '"' + re.sub(r'[\0-\x1f"\\]', lambda match: f"\\{ord(match[0]):02X}", text) + '"'


def string(attribute: ir.StringAttr) -> str:
    return attribute.value_bytes.decode(errors="replace")


def read_once(read: Callable[[Entity], T]) -> Callable[[Entity], T]:
    """Passes ask for each type many times, and printing it is slow.

    A type or an attribute lives as long as its context, and hashes by its address.
    """
    contexts: WeakKeyDictionary[ir.Context, dict[int, T]] = WeakKeyDictionary()

    @wraps(read)
    def cached(entity: Entity) -> T:
        try:
            return contexts[entity.context][hash(entity)]
        except KeyError:
            pass
        value = read(entity)
        if value is not entity:  # That would keep the context alive.
            contexts.setdefault(entity.context, {})[hash(entity)] = value
        return value

    return cached

"""Read out of Paddle's wheel what the ops of Paddle 2 are called now, and their defaults.

`python tools/paddle_old_ops.py` renews `dialects/old_ops.tsv`. It needs Linux on x86-64.
"""

import csv
import ctypes
import json
import os
import struct

from paddle.base import core, framework

from paddle_signatures import LIBRARY, TABLES, string, strings, tsv

NORMALIZER = "_ZN6paddle10translator16OpNameNormalizer8instanceEv"
MAP_BYTES, STRING_BYTES = 56, 32


def pointer(address):
    return struct.unpack("Q", ctypes.string_at(address, 8))[0]


def unordered_map(address, read_value):
    """libstdc++ keeps the entries in one list. A node holds the next one, its key and its value."""
    entries = {}
    node = pointer(address + 16)
    while node:
        entries[string(node + 8)] = read_value(node + 8 + STRING_BYTES)
        node = pointer(node)
    return entries


def name_maps():
    """By old op: its new name, its arguments' old names, and the inputs that replace attributes."""
    instance = ctypes.CDLL(LIBRARY)[NORMALIZER]
    instance.restype = ctypes.c_void_p
    start = instance()
    return (
        unordered_map(start, string),
        unordered_map(start + MAP_BYTES, lambda inner: unordered_map(inner, string)),
        unordered_map(start + 2 * MAP_BYTES, lambda inner: unordered_map(inner, strings)),
    )


def argument_names():
    """The operands, attributes and results of each op of today's."""
    with (TABLES / "signatures.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    names = {}
    for row in rows:
        items = ",".join([row["operands"], row["attributes"], row["results"]]).split(",")
        names[row["op"]] = [item.partition(":")[0].rstrip("[]?*!^~") for item in items if item]
    return names


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    return value.value() if isinstance(value, core.Scalar) else value


def table():
    """One row for each old op that has a counterpart, but for gradients and sparse tensors."""
    new_names, old_arguments, tensors = name_maps()
    registered = {proto.type for proto in framework.get_all_op_protos()}
    arguments, rows = argument_names(), []
    for old in sorted(registered | old_arguments.keys()):
        name = new_names.get(old, old)
        name = name if name in arguments else f"{name}_"
        if name not in arguments or old.endswith(("_grad", "_")) or "_sp" in name[-4:]:
            continue
        renamed = {new: old_arguments.get(old, {}).get(new, new) for new in arguments[name]}
        inputs = tensors.get(old, {})
        known = core.get_op_attrs_default_value(old.encode()) if old in registered else {}
        defaults = {each: plain(known[each]) for each in renamed.values() if each in known}
        row = {
            "op": [old],
            "new_op": [name],
            "names": [f"{new}<{was}" for new, was in renamed.items() if new != was],
            "tensors": [f"{new}<{was}" for new in renamed for was in inputs.get(new, [])],
            "defaults": [json.dumps(defaults, separators=(",", ":"))] if defaults else [],
        }
        rows.append(row)
    return tsv(rows)


if __name__ == "__main__":
    (TABLES / "old_ops.tsv").write_text(table())
    os._exit(0)  # Paddle can hang as it exits.

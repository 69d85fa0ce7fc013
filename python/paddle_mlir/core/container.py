"""The form of a cache entry, and of a saved model's code: a header, JSON, and blocks of bytes."""

import hashlib
import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from paddle_mlir.core.errors import Error, UnsupportedError

MAGIC = b"PDMLIR\r\n"
VERSION = 7
"""It changes with `runtime/schema.py`, with `native/abi.py`, and when code of the last version is
known to give wrong results. A saved model of another version is compiled again."""

# The magic, the version, the length of the JSON, and the SHA-256 of all that follows.
_HEADER = struct.Struct("<8sQQ32s")


@dataclass(frozen=True)
class Container:
    fields: Any
    blocks: Sequence[bytes]

    def to_bytes(self) -> bytes:
        listed = {"fields": self.fields, "blocks": [len(each) for each in self.blocks]}
        text = json.dumps(listed, separators=(",", ":")).encode()
        contents = b"".join([text, *self.blocks])
        return _HEADER.pack(MAGIC, VERSION, len(text), hashlib.sha256(contents).digest()) + contents

    @staticmethod
    def from_bytes(data: bytes | memoryview) -> "Container":
        if (found := version(data)) != VERSION:
            raise UnsupportedError(f"its format has the version {found}, not {VERSION}")
        *_, length, checksum = _HEADER.unpack_from(data)
        contents = memoryview(data)[_HEADER.size :]
        try:
            if hashlib.sha256(contents).digest() != checksum or length > len(contents):
                raise ValueError
            listed = json.loads(contents[:length].tobytes())
            spans = pairwise(accumulate(listed["blocks"], initial=length))
            return Container(listed["fields"], [contents[a:b].tobytes() for a, b in spans])
        except (LookupError, RecursionError, TypeError, ValueError):
            raise Error("the file is damaged") from None


def version(start: bytes | memoryview) -> int:
    """Every version has had it in this place."""
    if len(start) < _HEADER.size or start[: len(MAGIC)] != MAGIC:
        raise Error("the file is damaged")
    return _HEADER.unpack_from(start)[1]

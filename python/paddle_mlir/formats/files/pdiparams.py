"""Read and write `.pdiparams`: a row of tensors, in the order of their names in the program."""

import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from paddle_mlir.core.dtypes import STORABLE, Array, named
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.limits import MAX_RANK, check_shape
from paddle_mlir.core.tensor_type import TensorType

_DTYPES = {each.pdiparams: name for name, each in STORABLE.items()}

# Protobuf tags in a tensor's description.
_DTYPE_TAG, _SIZE_TAG = 0x08, 0x10

_OTHER = "these weights belong to another model; use the file that was exported with the program"


@dataclass
class _Cursor:
    data: memoryview
    position: int = 0

    @property
    def left(self) -> int:
        return len(self.data) - self.position

    def take(self, count: int) -> memoryview:
        if count > self.left:
            raise Error(
                f"the file is cut off: it ends at byte {len(self.data)}, "
                f"at least {count - self.left} bytes early; download or copy it again"
            )
        self.position += count
        return self.data[self.position - count : self.position]

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")


def read_pdiparams(data: memoryview, declared: Mapping[str, TensorType]) -> dict[str, Array]:
    """Check each tensor against the program. The arrays are views of the data."""
    return _read_all(data, declared, is_checked=True)


def stored_types(data: memoryview, declared: Mapping[str, TensorType]) -> dict[str, TensorType]:
    """The types in the file, for a program whose declared ones may be stale.

    Tools that quantise or prune leave a few such. If most differ, the file is another model's.
    """
    weights = _read_all(data, declared, is_checked=False)
    stored = {name: TensorType(each.shape, each.dtype) for name, each in weights.items()}
    differing = [name for name in stored if _contradicts(stored[name], declared[name])]
    if 2 * len(differing) > len(stored):
        with located(f"parameter {differing[0]!r}"):
            raise _mismatch(stored[differing[0]], declared[differing[0]])
    return stored


def _contradicts(stored: TensorType, declared: TensorType) -> bool:
    """A scale for each channel is often declared as one number, or with a dynamic size."""
    sizes = [size for size in declared.shape if size != 1]
    return bool(sizes) and -1 not in sizes and sizes != [n for n in stored.shape if n != 1]


def _mismatch(stored: TensorType, declared: TensorType) -> Error:
    return Error(f"the file has {stored} where the program has {declared}; {_OTHER}")


def _read_all(
    data: memoryview, declared: Mapping[str, TensorType], is_checked: bool
) -> dict[str, Array]:
    cursor = _Cursor(data)
    weights: dict[str, Array] = {}
    for name in sorted(declared):
        with located(f"parameter {name!r}"):
            if not cursor.left:
                raise Error(
                    f"the file ends after {len(weights)} of {len(declared)} parameters; "
                    f"it is cut off, or {_OTHER}"
                )
            weights[name] = _read_tensor(cursor, declared[name] if is_checked else None)
    if cursor.left:
        raise Error(
            f"{cursor.left} bytes follow the program's {len(declared)} parameters; {_OTHER}"
        )
    return weights


def stored_type(data: memoryview) -> TensorType:
    """That of the first tensor."""
    array = _read_tensor(_Cursor(data), None)
    return TensorType(array.shape, array.dtype)


def _read_tensor(cursor: _Cursor, declared: TensorType | None) -> Array:
    malformed = Error(
        f"no tensor starts at byte {cursor.position}; this is not a sound .pdiparams file"
    )
    if cursor.integer(4) != 0:
        raise malformed
    if (levels := cursor.integer(8)) > MAX_RANK:
        raise malformed
    for _ in range(levels):
        cursor.take(cursor.integer(8))  # A level of LoD.
    if cursor.integer(4) != 0 or (length := cursor.integer(4)) > 16 * MAX_RANK:
        raise malformed
    fields = list(_varints(cursor.take(length)))
    tags, values = fields[::2], fields[1::2]
    expected_tags = [_DTYPE_TAG, *[_SIZE_TAG] * (len(values) - 1)]
    if tags != expected_tags or not values or values[0] not in _DTYPES:
        raise malformed
    dtype, shape = named(_DTYPES[values[0]]), tuple(values[1:])
    if declared is None:
        check_shape(shape)
    elif (stored := TensorType(shape, dtype)) != declared:
        raise _mismatch(stored, declared)
    return np.frombuffer(cursor.take(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def _varints(data: memoryview) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, min(shift + 7, 70)
        if byte < 0x80:
            yield value
            value = shift = 0


def write_pdiparams(file: BinaryIO, weights: Mapping[str, Array]) -> None:
    for _, array in sorted(weights.items()):
        code = STORABLE[array.dtype.name].pdiparams or 0
        fields = [_DTYPE_TAG, code, *(each for size in array.shape for each in (_SIZE_TAG, size))]
        description = b"".join(map(_varint, fields))
        file.write(struct.pack("<IQIi", 0, 0, 0, len(description)) + description)
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)

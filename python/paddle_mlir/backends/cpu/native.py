"""Load object code into this process."""

import ctypes
import sys
from collections.abc import Callable, Iterable

from paddle_mlir.backends.cpu import elf, orc


class NativeCode(dict[str, int]):
    """Index it by a symbol, for an address that is good for as long as this object lives."""

    def __init__(self, objects: Iterable[bytes]) -> None:
        self._image = orc.Image(objects) if sys.platform == "darwin" else elf.Image(objects)

    def __missing__(self, symbol: str) -> int:
        return self.setdefault(symbol, self._image.lookup(symbol))


def function_at(address: int, words: int) -> Callable[..., int]:
    """A function that takes this many 64-bit words. ctypes releases the GIL around its calls."""
    return ctypes.CFUNCTYPE(*[ctypes.c_uint64] * (1 + words))(address)

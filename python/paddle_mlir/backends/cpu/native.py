"""Machine code that is loaded into this process."""

import ctypes
import sys
from collections.abc import Callable, Collection, Iterable

from paddle_mlir.backends.cpu import elf, orc


class NativeCode:
    """Its functions can be called for as long as this object lives."""

    def __init__(self, objects: Iterable[bytes], exported: Collection[str]) -> None:
        self._image = orc.Image(objects) if sys.platform == "darwin" else elf.Image(objects)
        self.addresses = {name: self._image.lookup(name) for name in exported}

    def function(self, name: str, words: int) -> Callable[..., int]:
        """One that takes this many 64-bit words. ctypes releases the GIL around its calls."""
        return ctypes.CFUNCTYPE(*[ctypes.c_uint64] * (1 + words))(self.addresses[name])

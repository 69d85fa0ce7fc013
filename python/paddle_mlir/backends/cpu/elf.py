"""Link ELF objects into this process, so that running a model needs no LLVM.

It takes what LLVM emits for a JIT: objects in the large code model, which refer only to
each other and to the C and maths libraries.
"""

import ctypes
import mmap
import struct
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from paddle_mlir.core.code_pages import CodePages
from paddle_mlir.core.errors import UnsupportedError

_SHT_SYMTAB, _SHT_RELA, _SHT_NOBITS = 2, 4, 8
_SHF_WRITE, _SHF_ALLOC = 1, 2
_STB_LOCAL, _SHN_UNDEF = 0, 0

_R_X86_64_64, _R_AARCH64_ABS64 = 1, 257
_R_AARCH64_JUMP26, _R_AARCH64_CALL26 = 282, 283
_R_AARCH64_ADR_GOT_PAGE, _R_AARCH64_LD64_GOT_LO12_NC = 311, 312
# For R_AARCH64_MOVW_UABS_G0_NC to G3, which 16 bits of an address the instruction holds.
_R_AARCH64_MOVW_SHIFTS = {264: 0, 266: 16, 268: 32, 269: 48}

# A branch reaches only 128 MiB, so it goes by way of `ldr x16, #8; br x16`, and the address.
# That address also serves as the entry in a global offset table.
_VENEER = struct.Struct("<IIQ")
_VENEER_CODE = 0x58000050, 0xD61F0200


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class _Symbol(NamedTuple):
    name: str
    is_local: bool
    section: int
    value: int


class _Object:
    def __init__(self, data: bytes) -> None:
        self.data = data
        (start,) = struct.unpack_from("<Q", data, 0x28)
        count, names = struct.unpack_from("<HH", data, 0x3C)
        headers = struct.iter_unpack("<IIQQQQIIQQ", data[start : start + 64 * count])
        self.sections = list(map(_Section._make, headers))
        # Nothing unwinds through a kernel, so the tables for that stay out.
        self.loaded = {
            number: each
            for number, each in enumerate(self.sections)
            if each.flags & _SHF_ALLOC and self._text(names, each.name) != ".eh_frame"
        }
        table = next(each for each in self.sections if each.type == _SHT_SYMTAB)
        self.symbols = [
            _Symbol(self._text(table.link, name), info >> 4 == _STB_LOCAL, section, value)
            for name, info, section, value in struct.iter_unpack("<IBxHQ8x", self.contents(table))
        ]
        self.places: dict[int, int] = {}
        """Where each loaded section starts in the image."""

    def contents(self, section: _Section) -> bytes:
        if section.type == _SHT_NOBITS:
            return bytes(section.size)
        return self.data[section.offset : section.offset + section.size]

    def relocations(self) -> Iterator[tuple[int, int, _Symbol, int]]:
        """The place in the image, the type, the symbol and the addend of each."""
        for table in self.sections:
            if table.type == _SHT_RELA and table.info in self.loaded:
                start = self.places[table.info]
                for at, type, symbol, addend in struct.iter_unpack("<QIIq", self.contents(table)):
                    yield start + at, type, self.symbols[symbol], addend

    def _text(self, table: int, offset: int) -> str:
        start = self.sections[table].offset + offset
        return self.data[start : self.data.index(0, start)].decode()


class Image:
    """Code and constants, then veneers, and then the pages that can be written."""

    def __init__(self, objects: Iterable[bytes]) -> None:
        self._objects = list(map(_Object, objects))
        self._next_veneer = _round_up(self._lay_out(0, is_writable=False), _VENEER.size)
        names = {x.name for each in self._objects for x in each.symbols if not x.is_local}
        sealed = _round_up(self._next_veneer + _VENEER.size * len(names), mmap.PAGESIZE)
        self._pages = CodePages(self._lay_out(sealed, is_writable=True))
        self._veneers: dict[int, int] = {}
        self._exports = {
            symbol.name: self._pages.address + each.places[symbol.section] + symbol.value
            for each in self._objects
            for symbol in each.symbols
            if not symbol.is_local and symbol.section in each.loaded
        }
        for each in self._objects:
            self._load(each)
        self._pages.seal(sealed)

    def lookup(self, name: str) -> int:
        return self._exports[name]

    def _lay_out(self, end: int, is_writable: bool) -> int:
        for each in self._objects:
            for number, section in each.loaded.items():
                if bool(section.flags & _SHF_WRITE) == is_writable:
                    each.places[number] = _round_up(end, max(section.alignment, 1))
                    end = each.places[number] + section.size
        return end

    def _load(self, object: _Object) -> None:
        def address(symbol: _Symbol) -> int:
            if symbol.section == _SHN_UNDEF:
                return self._exports.get(symbol.name) or _imported(symbol.name)
            return self._pages.address + object.places[symbol.section] + symbol.value

        for number, section in object.loaded.items():
            start = object.places[number]
            self._pages.memory[start : start + section.size] = object.contents(section)
        for place, type, symbol, addend in object.relocations():
            self._relocate(place, type, address(symbol) + addend, symbol.section == _SHN_UNDEF)

    def _relocate(self, place: int, type: int, target: int, is_far: bool) -> None:
        if type in (_R_X86_64_64, _R_AARCH64_ABS64):
            struct.pack_into("<Q", self._pages.memory, place, target)
        elif type in _R_AARCH64_MOVW_SHIFTS:
            self._set_field(place, target >> _R_AARCH64_MOVW_SHIFTS[type], width=16, shift=5)
        elif type in (_R_AARCH64_JUMP26, _R_AARCH64_CALL26):
            destination = self._veneer(target) if is_far else target - self._pages.address
            self._set_field(place, (destination - place) // 4, width=26, shift=0)
        elif type == _R_AARCH64_ADR_GOT_PAGE:
            pages = (self._veneer(target) + 8 >> 12) - (place >> 12)
            self._set_field(place, pages, width=2, shift=29)
            self._set_field(place, pages >> 2, width=19, shift=5)
        elif type == _R_AARCH64_LD64_GOT_LO12_NC:
            self._set_field(place, (self._veneer(target) + 8) % 4096 // 8, width=12, shift=10)
        else:
            raise UnsupportedError(f"the machine code has a relocation of the unknown type {type}")

    def _set_field(self, place: int, value: int, width: int, shift: int) -> None:
        (instruction,) = struct.unpack_from("<I", self._pages.memory, place)
        mask = ((1 << width) - 1) << shift
        patched = (instruction & ~mask) | ((value << shift) & mask)
        struct.pack_into("<I", self._pages.memory, place, patched)

    def _veneer(self, target: int) -> int:
        if target not in self._veneers:
            _VENEER.pack_into(self._pages.memory, self._next_veneer, *_VENEER_CODE, target)
            self._veneers[target] = self._next_veneer
            self._next_veneer += _VENEER.size
        return self._veneers[target]


def _round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


@cache
def _process() -> ctypes.CDLL:
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(None)


@cache
def _imported(name: str) -> int:
    try:
        return ctypes.cast(_process()[name], ctypes.c_void_p).value or 0
    except AttributeError:
        raise UnsupportedError(f"the machine code needs {name}, which libc and libm lack") from None

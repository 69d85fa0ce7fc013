"""The extensions of an x86-64 processor, by LLVM's names. Asking needs no LLVM."""

import ctypes
from collections.abc import Callable

from paddle_mlir.core.code_pages import CodePages

Registers = tuple[int, int, int, int]
EAX, EBX, ECX, EDX = range(4)

# void cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4])
_CPUID = bytes.fromhex(
    "53"  # push rbx
    "89f8 89f1 4989d0"  # mov eax, edi; mov ecx, esi; mov r8, rdx
    "0fa2"  # cpuid
    "418900 41895804 41894808 4189500c"  # Store eax, ebx, ecx and edx at r8.
    "5b c3"  # pop rbx; ret
)
_XGETBV = bytes.fromhex("31c9 0f01d0 c3")  # xor ecx, ecx; xgetbv; ret

_EXTENDED = 0x80000001
_OSXSAVE_BIT = 27

# The bits of XCR0 that say that the operating system saves the registers of a set of extensions.
_ALWAYS, _YMM, _ZMM = 0, 0x06, 0xE6

# By the registers that they need, and then by leaf, subleaf and register: the extensions that LLVM
# may select for ordinary code, with their bits.
_BITS: dict[int, dict[tuple[int, int, int], dict[str, int]]] = {
    _ALWAYS: {
        (1, 0, ECX): {
            "sse3": 0, "ssse3": 9, "cx16": 13, "sse4.1": 19, "sse4.2": 20, "movbe": 22,
            "popcnt": 23,
        },
        (7, 0, EBX): {"bmi": 3, "bmi2": 8},
        (7, 0, ECX): {"gfni": 8},
        (_EXTENDED, 0, ECX): {"sahf": 0, "lzcnt": 5, "prfchw": 8},
    },
    _YMM: {
        (1, 0, ECX): {"fma": 12, "avx": 28, "f16c": 29},
        (7, 0, EBX): {"avx2": 5},
        (7, 1, EAX): {"avxvnni": 4},
    },
    _ZMM: {
        (7, 0, EBX): {
            "avx512f": 16, "avx512dq": 17, "avx512cd": 28, "avx512bw": 30, "avx512vl": 31,
        },
        (7, 0, ECX): {
            "avx512vbmi": 1, "avx512vbmi2": 6, "avx512vnni": 11, "avx512bitalg": 12,
            "avx512vpopcntdq": 14,
        },
        (7, 1, EAX): {"avx512bf16": 5},
    },
}  # fmt: skip

PLACES = {
    name: (*place, bit, needed)
    for needed, group in _BITS.items()
    for place, bits in group.items()
    for name, bit in bits.items()
}
"""For each extension: its leaf, subleaf, register and bit, and the bits of XCR0 that it needs."""


def host_x86_flags() -> tuple[str, ...]:
    code = _CPUID + _XGETBV
    pages = CodePages(len(code))
    pages.memory[:] = code
    pages.seal(len(code))
    word = ctypes.c_uint32
    run_cpuid = ctypes.CFUNCTYPE(None, word, word, ctypes.c_void_p)(pages.address)

    def cpuid(leaf: int, subleaf: int) -> Registers:
        run_cpuid(leaf, subleaf, out := (word * 4)())
        return out[EAX], out[EBX], out[ECX], out[EDX]

    return x86_flags(cpuid, ctypes.CFUNCTYPE(word)(pages.address + len(_CPUID)))


def x86_flags(cpuid: Callable[[int, int], Registers], xgetbv: Callable[[], int]) -> tuple[str, ...]:
    def read(leaf: int, subleaf: int, register: int) -> int:
        # A leaf past the last one gives that one's values, which mean something else.
        is_past = leaf > cpuid(leaf & 0x80000000, 0)[EAX] or subleaf > cpuid(leaf, 0)[EAX]
        return 0 if is_past else cpuid(leaf, subleaf)[register]

    saved = xgetbv() if read(1, 0, ECX) >> _OSXSAVE_BIT & 1 else 0
    present = []
    for needed, group in _BITS.items():
        for place, bits in group.items() if saved & needed == needed else ():
            present += [name for name, bit in bits.items() if read(*place) >> bit & 1]
    return tuple(sorted(present))

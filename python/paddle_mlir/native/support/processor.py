"""What differs between architectures: spinning, the floating-point mode, and extensions."""

from paddle_mlir.native.language import (
    IS_X86,
    Address,
    Int32,
    Pointer,
    assembly,
    external,
    native,
    stack,
)

_pause = external("llvm.x86.sse2.pause", None)
_load_mxcsr = external("llvm.x86.sse.ldmxcsr", None, Address)
_store_mxcsr = external("llvm.x86.sse.stmxcsr", None, Address)
_isb = external("llvm.aarch64.isb", None, Int32)
_get_fpcr = external("llvm.aarch64.get.fpcr", int)
_set_fpcr = external("llvm.aarch64.set.fpcr", None, int)
_getauxval = external("getauxval", int, int)

_CLOBBERS = "~{rax},~{rbx},~{rcx},~{rdx},~{memory}"
_cpuid = assembly(
    "movq $0, %rax; movq $1, %rcx; cpuid; "
    "movl %eax, ($2); movl %ebx, 4($2); movl %ecx, 8($2); movl %edx, 12($2)",
    f"r,r,r,{_CLOBBERS}",
)
_xgetbv = assembly("xorl %ecx, %ecx; xgetbv; movl %eax, ($0)", f"r,{_CLOBBERS}")

# Flush subnormals to zero, round to nearest, and trap no exception.
_FLUSHING_MXCSR, _FLUSHING_FPCR = 0x9FC0, 0x1000000
_OSXSAVE_BIT = 27


@native
def relax() -> None:
    if IS_X86:
        _pause()
    else:
        # `yield` does nothing on a core with one thread. This waits about as long as `pause`.
        _isb(15)


@native
def set_float_mode(mode: int) -> None:
    if IS_X86:
        word: Pointer[Int32] = stack(4)
        word[0] = mode
        _load_mxcsr(word)
    else:
        _set_fpcr(mode)


@native
def flush_subnormals() -> int:
    """Set the mode in which every thread runs kernels, and return the old one."""
    if IS_X86:
        word: Pointer[Int32] = stack(4)
        _store_mxcsr(word)
        old = word[0]
    else:
        old = _get_fpcr()
    set_float_mode(_FLUSHING_MXCSR if IS_X86 else _FLUSHING_FPCR)
    return old


@native
def _read_cpuid(leaf: int, subleaf: int, register: int) -> int:
    registers: Pointer[Int32] = stack(16)
    _cpuid(leaf, subleaf, registers)
    return registers[register] & 0xFFFFFFFF


@native
def has_x86_extension(leaf: int, subleaf: int, register: int, bit: int, state: int) -> bool:
    """`state` has the bits of XCR0 which say that the system saves the extension's registers."""
    # A leaf past the last one gives that one's values, which mean something else.
    if leaf > _read_cpuid(leaf & 0x80000000, 0, 0) or subleaf > _read_cpuid(leaf, 0, 0):
        return False
    saved: Pointer[Int32] = stack(4)
    saved[0] = 0
    if _read_cpuid(1, 0, 2) >> _OSXSAVE_BIT & 1:
        _xgetbv(saved)
    return saved[0] & state == state and _read_cpuid(leaf, subleaf, register) >> bit & 1 == 1


@native
def has_arm_extension(word: int, bit: int) -> bool:
    return _getauxval(word) >> bit & 1 == 1

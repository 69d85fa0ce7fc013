"""The key that a kernel hashes into random numbers."""

from paddle_mlir.native import abi
from paddle_mlir.native.functions.tensors import UINT64, give_vector, integer_at, is_index, suits
from paddle_mlir.native.language import Pointer, native, stack
from paddle_mlir.native.support import system
from paddle_mlir.native.support.messages import fail_with
from paddle_mlir.native.support.state import Run, Tensor

_MASK = 0xFFFFFFFF
# The constants of O'Neill's seed sequence, as NumPy has them. So a seed gives the same key on every
# device.
_POOL_WORDS = 4
_FIRST_IN, _STEP_IN, _FIRST_OUT, _STEP_OUT = 0x43B0D7E5, 0x931E8875, 0x8B51F9DD, 0x58F38DED
_MIX_LEFT, _MIX_RIGHT = 0xCA01F9DD, 0x4973F715


@native
def random_key(run: Run, seed: Tensor) -> None:
    """The seed 0 gives a new key each time."""
    key: Pointer[int] = give_vector(run, UINT64, 1)
    if not key or not suits(run, is_index(seed), "random_key"):
        return
    if integer_at(seed, 0) & _MASK:
        key[0] = _key_of(integer_at(seed, 0) & _MASK)
    elif not system.fill_randomly(key):
        fail_with(run, abi.SYSTEM_ERROR, "the system has no random bytes to give")


@native
def _folded(word: int) -> int:
    return word & _MASK ^ (word & _MASK) >> 16


@native
def _hashed(word: int, factor: Pointer[int], step: int) -> int:
    mixed = word ^ factor[0]
    factor[0] = factor[0] * step & _MASK
    return _folded(mixed * factor[0])


@native
def _key_of(seed: int) -> int:
    pool: Pointer[int] = stack(8 * _POOL_WORDS)
    factor: Pointer[int] = stack(8)
    factor[0] = _FIRST_IN
    for place in range(_POOL_WORDS):
        pool[place] = _hashed(0 if place else seed, factor, _STEP_IN)
    for source in range(_POOL_WORDS):
        for target in range(_POOL_WORDS):
            if source != target:
                other = _hashed(pool[source], factor, _STEP_IN)
                pool[target] = _folded(_MIX_LEFT * pool[target] - _MIX_RIGHT * other)
    factor[0] = _FIRST_OUT
    low = _hashed(pool[0], factor, _STEP_OUT)
    return low | _hashed(pool[1], factor, _STEP_OUT) << 32

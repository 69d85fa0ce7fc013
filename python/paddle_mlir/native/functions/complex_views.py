"""A complex tensor as pairs of floats on a last axis, and back. Neither copies."""

from paddle_mlir.core.limits import MAX_RANK
from paddle_mlir.native import abi
from paddle_mlir.native.functions.tensors import ONE_LANE, kind, suits
from paddle_mlir.native.language import Pointer, native, stack
from paddle_mlir.native.support import values
from paddle_mlir.native.support.calls import give
from paddle_mlir.native.support.libc import memmove
from paddle_mlir.native.support.state import Run, Tensor


@native
def part_dtype(dtype: int) -> int:
    return abi.FLOAT | 4 * values.item_size(dtype) << 8 | ONE_LANE


@native
def complex_dtype(part_size: int) -> int:
    return abi.COMPLEX | 16 * part_size << 8 | ONE_LANE


@native
def split_complex(run: Run, x: Tensor) -> None:
    if suits(run, kind(x) == abi.COMPLEX and x.rank < MAX_RANK, "split_complex"):
        shape: Pointer[int] = memmove(stack(8 * MAX_RANK), x.sizes, 8 * x.rank)
        shape[x.rank] = 2
        give(run, values.view(run, x, part_dtype(x.dtype), x.rank + 1, shape))


@native
def join_complex(run: Run, x: Tensor) -> None:
    width = values.item_size(x.dtype)
    has_pairs = kind(x) == abi.FLOAT and width > 2 and x.rank > 0 and x.sizes[x.rank - 1] == 2
    if suits(run, has_pairs, "join_complex"):
        give(run, values.view(run, x, complex_dtype(width), x.rank - 1, x.sizes))

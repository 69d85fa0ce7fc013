"""Products of narrow integers, whose sums are int32.

The left operand holds uint8, int8 or int16. The right holds int32 words, each of which packs the
signed factors for the next four or two positions of the depth, from its low bits up. So the depth
of the right operand counts words, and a tile, a panel and a row of padding are as for float32.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from paddle_mlir.core.dtypes import FLOAT64, INT8, INT16, INT32, UINT8, Array, DType
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.contraction import Contract
from paddle_mlir.prims.tracing import require
from paddle_mlir.prims.windows import Conv


def factors_per_word(left: DType) -> int:
    return INT32.itemsize // left.itemsize


def _in_words(left: TensorType, right: TensorType) -> tuple[TensorType, TensorType]:
    is_narrow = left.dtype in (UINT8, INT8, INT16) and left.rank > 0
    require(is_narrow and right.dtype == INT32, f"cannot multiply {left} by words of {right}")
    count = factors_per_word(left.dtype)
    require(Condition(left.shape[-1] % count, "==", 0), f"the rows of {left} must fill their words")
    return TensorType((*left.shape[:-1], left.shape[-1] // count), INT32), right


def _exact_sums(
    evaluate: Callable[..., Array], result: TensorType, left: Array, words: Array
) -> Array:
    """In float64, which holds these sums exactly, and which NumPy multiplies fastest."""
    factors = np.ascontiguousarray(words)[..., None].view(f"i{left.itemsize}").swapaxes(-1, -2)
    shape = (*words.shape[:-2], words.shape[-2] * factors.shape[-2], words.shape[-1])
    operands = left.astype(FLOAT64), factors.reshape(shape).astype(FLOAT64)
    return evaluate(TensorType(result.shape, FLOAT64), *operands).astype(np.int64).astype(INT32)


@dataclass(frozen=True)
class IntegerContract(Contract):
    """A contraction of narrow integers with packed words.

    `small_pairs` promises that each two neighbouring products add up to an int16.
    """

    small_pairs: bool

    def infer(self, *operands: TensorType) -> TensorType:
        return super().infer(*_in_words(*operands))

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        return _exact_sums(super().evaluate, result, *operands)


@dataclass(frozen=True)
class IntegerConv(Conv):
    """A convolution of narrow integers with packed words, as in `integer_contract`."""

    small_pairs: bool

    def infer(self, *operands: TensorType) -> TensorType:
        return super().infer(*_in_words(*operands))

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        return _exact_sums(super().evaluate, result, *operands)


INTEGER_PRODUCTS = (IntegerContract, IntegerConv)

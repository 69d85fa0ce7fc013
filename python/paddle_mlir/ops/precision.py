"""Run any op's definition on float16 and bfloat16 tensors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT32, DType, is_half
from paddle_mlir.ops.sparse_tensors import Sparse
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.elementwise import HalfArithmeticError


def call_with_halves(
    function: Callable[..., Any], operands: Sequence[Any], attributes: Mapping[str, Any]
) -> Any:
    """An op that only moves elements takes 16-bit floats as they are.

    One that turns out to compute with them is traced again in float32, and its results are rounded.
    """
    try:
        return function(*operands, **attributes)
    except HalfArithmeticError:
        halves = set(filter(is_half, _dtypes([*operands, *attributes.values()])))
        if not halves:
            raise
    # A dtype among the attributes is that of the results.
    half = next(filter(is_half, _dtypes([*attributes.values(), *operands])))
    wide = {name: _retyped(value, halves, FLOAT32) for name, value in attributes.items()}
    return _retyped(function(*_retyped(operands, halves, FLOAT32), **wide), {FLOAT32}, half)


def _dtypes(value: object) -> Iterator[DType]:
    match value:
        case Tensor():
            yield value.dtype
        case Sparse():
            yield value.values.dtype
        case np.dtype():
            yield value
        case list() | tuple():
            for each in value:
                yield from _dtypes(each)


def _retyped(value: Any, old: set[DType], new: DType) -> Any:
    match value:
        case Tensor() if value.dtype in old:
            return prims.convert(value, new)
        case Sparse():
            return value.holding(_retyped(value.values, old, new))
        case np.dtype() if value in old:
            return new
        case list() | tuple():
            return type(value)(_retyped(each, old, new) for each in value)
    return value

"""What each primitive means for complex tensors, as primitives on their parts.

So an op whose definition suits real and complex numbers alike needs nothing more.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paddle_mlir.core.dtypes import BOOL, FLOAT32, FLOAT64, DType
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.prims.complex_functions import COMPLEX_FUNCTIONS, from_polar, phase
from paddle_mlir.prims.complex_parts import from_parts, parts, real_dtype
from paddle_mlir.prims.contraction import Contract
from paddle_mlir.prims.elementwise import Check, Convert, Elementwise, absolute, convert, maximum
from paddle_mlir.prims.movement import Gather, Movement, zeros
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.reduction import REPLACE, Reduce, Scan, Scatter
from paddle_mlir.prims.sources import Constant, Iota
from paddle_mlir.prims.tracing import Tensor, bind, known, require

_COMPLEX128: DType = np.dtype("complex128")


def bind_complex(primitive: Primitive, operands: Sequence[Tensor]) -> Tensor:
    """Apply a primitive that has a complex operand or result."""
    match primitive:
        case Convert(dtype):
            return _converted(operands[0], dtype)
        case Constant():
            return known(primitive.evaluate(primitive.infer()), primitive.dtype)
        case Iota():
            real = bind(replace(primitive, dtype=real_dtype(primitive.dtype)))
            return _converted(real, primitive.dtype)
        case Elementwise("select"):
            holds, *choices = operands
            return COMPLEX_FUNCTIONS["select"](holds, *_promoted(choices))
        case Elementwise(function) if function in COMPLEX_FUNCTIONS:
            return COMPLEX_FUNCTIONS[function](*_promoted(operands))
        case Contract():
            (a, b), (c, d) = map(parts, _promoted(operands))
            real = bind(primitive, a, c) - bind(primitive, b, d)
            return from_parts(real, bind(primitive, a, d) + bind(primitive, b, c))
        case Movement() | Gather() | Check() | Reduce("add") | Scan("add"):
            return _linear(primitive, operands)
        case Scatter(combiner) if combiner in ("add", REPLACE):
            return _linear(primitive, operands)
        case Reduce("multiply") | Scan("multiply"):
            return _product(primitive, operands[0])
    name = primitive.function if isinstance(primitive, Elementwise) else type(primitive).__name__
    raise UnsupportedError(f"{name.lower()} does not take complex numbers")


def _converted(x: Tensor, dtype: DType) -> Tensor:
    if x.dtype.kind != "c":
        real = convert(x, real_dtype(dtype))
        return from_parts(real, zeros((), real.dtype))
    real, imag = parts(x)
    if dtype.kind == "c":
        return from_parts(convert(real, real_dtype(dtype)), convert(imag, real_dtype(dtype)))
    if dtype == BOOL:
        return maximum(convert(real, BOOL), convert(imag, BOOL))
    return convert(real, dtype)


def _promoted(operands: Sequence[Tensor]) -> list[Tensor]:
    """Paddle's kernels promote no other types, but a float does become complex."""
    dtypes = [each.dtype for each in operands]
    are_floats = all(real_dtype(each) in (FLOAT32, FLOAT64) for each in dtypes)
    require(are_floats, f"the operands are {' and '.join(map(str, dtypes))}; cast one of them")
    return [convert(each, np.result_type(*dtypes)) for each in operands]


def _linear(primitive: Primitive, operands: Sequence[Tensor]) -> Tensor:
    """Indices and conditions are the same for both parts."""
    floats = {each.dtype for each in operands if each.dtype.kind in "cf"}
    require(len(floats) == 1, f"it cannot mix {' and '.join(sorted(map(str, floats)))}")
    pairs = [parts(each) if each.dtype.kind == "c" else (each, each) for each in operands]
    reals, imags = zip(*pairs, strict=True)
    return from_parts(bind(primitive, *reals), bind(primitive, *imags))


def _product(primitive: Reduce | Scan, x: Tensor) -> Tensor:
    """Magnitudes multiply and angles add. Those of many factors need the digits of float64."""
    wide = convert(x, _COMPLEX128)
    angle = bind(replace(primitive, combiner="add"), phase(wide))
    return convert(from_polar(bind(primitive, absolute(wide)), angle), x.dtype)

"""Primitives that compute each element from the elements at the same position."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Expr
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT32, INT64, Array, DType, is_float, is_half
from paddle_mlir.core.errors import Error
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.movement import broadcast_shapes, broadcast_to
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.sources import iota
from paddle_mlir.prims.tracing import Operand, Tensor, bind, known, require, unify


@dataclass(frozen=True)
class Function:
    arity: int
    kinds: str
    """The operands it takes: b for bool, i for integers and f for floats."""
    on_arrays: Callable[..., Any]
    on_sizes: Callable[..., Any] | None = None
    is_comparison: bool = False


def _is_positive(size: Dim) -> Dim:
    return dims.minimum(dims.maximum(size, 0), 1)


_less = np.frompyfunc(lambda a, b: _is_positive(b - a), 2, 1)
_less_equal = np.frompyfunc(lambda a, b: _is_positive(b - a + 1), 2, 1)
_differ = np.frompyfunc(lambda a, b: _is_positive(dims.maximum(a - b, b - a)), 2, 1)


def _shift(shift: Callable[..., Array], x: Array, count: Array) -> Array:
    """The count is taken modulo the number of bits."""
    return shift(x, count & (8 * x.itemsize - 1))


def _popcount(x: Array) -> Array:
    return np.bitwise_count(x.view(f"u{x.itemsize}"))


def _fma(x: Array, y: Array, z: Array) -> Array:
    return x.astype(np.longdouble) * y + z


FUNCTIONS = {
    "add": Function(2, "if", np.add, np.add),
    "subtract": Function(2, "if", np.subtract, np.subtract),
    "multiply": Function(2, "if", np.multiply, np.multiply),
    "divide": Function(2, "f", np.divide),
    "floor_divide": Function(2, "i", np.floor_divide, np.floor_divide),
    "fmod": Function(2, "f", np.fmod),
    "bitwise_and": Function(2, "bi", np.bitwise_and),
    "bitwise_or": Function(2, "bi", np.bitwise_or),
    "bitwise_xor": Function(2, "bi", np.bitwise_xor),
    "shift_left": Function(2, "i", partial(_shift, np.left_shift)),
    "shift_right": Function(2, "i", partial(_shift, np.right_shift)),
    "popcount": Function(1, "i", _popcount),
    "fma": Function(3, "f", _fma),
    "atan2": Function(2, "f", np.arctan2),
    "copysign": Function(2, "f", np.copysign),
    "power": Function(2, "f", np.power),
    "maximum": Function(2, "bif", np.maximum, np.frompyfunc(dims.maximum, 2, 1)),
    "minimum": Function(2, "bif", np.minimum, np.frompyfunc(dims.minimum, 2, 1)),
    "negate": Function(1, "if", np.negative, np.negative),
    "abs": Function(1, "f", np.abs),
    "floor": Function(1, "f", np.floor),
    "round_even": Function(1, "f", np.rint),
    "sqrt": Function(1, "f", np.sqrt),
    "exp": Function(1, "f", np.exp),
    "expm1": Function(1, "f", np.expm1),
    "log": Function(1, "f", np.log),
    "log1p": Function(1, "f", np.log1p),
    "log2": Function(1, "f", np.log2),
    "log10": Function(1, "f", np.log10),
    "cbrt": Function(1, "f", np.cbrt),
    "sin": Function(1, "f", np.sin),
    "cos": Function(1, "f", np.cos),
    "tanh": Function(1, "f", np.tanh),
    "erf": Function(1, "f", np.vectorize(math.erf, otypes=[float])),
    "erfc": Function(1, "f", np.vectorize(math.erfc, otypes=[float])),
    "equal": Function(2, "bif", np.equal, lambda a, b: 1 - _differ(a, b), is_comparison=True),
    "less": Function(2, "bif", np.less, _less, is_comparison=True),
    "less_equal": Function(2, "bif", np.less_equal, _less_equal, is_comparison=True),
    "select": Function(3, "bif", np.where),
}


class HalfArithmeticError(Error):
    """A primitive was asked to compute in a 16-bit float."""


def require_full_width(dtype: DType) -> None:
    if is_half(dtype):
        raise HalfArithmeticError(f"there is no arithmetic in {dtype}; convert it to float32")


@dataclass(frozen=True)
class Elementwise(Primitive):
    """One of FUNCTIONS, on operands of one shape."""

    function: str

    def infer(self, *operands: TensorType) -> TensorType:
        name, function = self.function, FUNCTIONS[self.function]
        require(len(operands) == function.arity, f"{name} takes {function.arity} operands")
        dtypes = [operand.dtype for operand in operands]
        if name == "select":
            require(dtypes.pop(0) == BOOL, "the condition must be bool")
        dtype = dtypes[0]
        for other in dtypes[1:]:
            require(dtype == other, f"the operands are {dtype} and {other}; cast one of them")
        if name != "select":
            require_full_width(dtype)
        kind = "f" if is_float(dtype) else dtype.kind.replace("u", "i")
        require(kind in function.kinds, f"{name} does not take {dtype}")
        shapes = [operand.shape for operand in operands]
        shape = reduce(partial(unify, message=f"the shapes {shapes} differ"), shapes)
        return TensorType(shape, BOOL if function.is_comparison else dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        function = FUNCTIONS[self.function]
        if function.on_sizes and any(operand.dtype == object for operand in operands):
            return np.asarray(function.on_sizes(*(each.astype(object) for each in operands)))
        return np.asarray(function.on_arrays(*operands), result.dtype)

    def can_fold(self, is_symbolic: bool) -> bool:
        return not is_symbolic or FUNCTIONS[self.function].on_sizes is not None


@dataclass(frozen=True)
class Convert(Primitive):
    """Floats truncate to integers; NaN and what is out of range give the smallest integer."""

    keeps_elements = True

    dtype: DType

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        return TensorType(x.shape, self.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        (x,) = operands
        if x.dtype == object:
            return np.asarray(_differ(x, 0), object) if self.dtype == BOOL else x
        if is_float(x.dtype) and self.dtype.kind in "iu":
            wide = np.iinfo(truncation_type(self.dtype))
            fits = np.abs(x.astype(float)) < -float(wide.min)
            x = np.where(fits, x, wide.min).astype(wide.dtype)
        # As in Paddle, a 16-bit float is rounded from float32.
        return (x.astype(FLOAT32) if is_half(self.dtype) else x).astype(self.dtype)

    def can_fold(self, is_symbolic: bool) -> bool:
        return not is_symbolic or self.dtype in (BOOL, INT32, INT64)


@dataclass(frozen=True)
class Bitcast(Primitive):
    """The same bits, as another dtype of the same width."""

    dtype: DType

    def infer(self, *operands: TensorType) -> TensorType:
        (x,) = operands
        fits = x.dtype.itemsize == self.dtype.itemsize and BOOL not in (x.dtype, self.dtype)
        require(fits, f"the bits of {x.dtype} cannot be read as {self.dtype}")
        return TensorType(x.shape, self.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        return operands[0].view(self.dtype)


@dataclass(frozen=True)
class Check(Primitive):
    """`x`, where `y` holds. An element where it does not is an error with this message."""

    message: str

    def infer(self, *operands: TensorType) -> TensorType:
        x, holds = operands
        require(holds.dtype == BOOL, "the condition must be bool")
        return TensorType(unify(x.shape, holds.shape, f"{holds} does not suit {x}"), x.dtype)

    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        if not operands[1].all():
            raise Error(self.message)
        return operands[0]


def check(x: Tensor, holds: Tensor, message: str) -> Tensor:
    """For what depends on elements. `require` is for sizes."""
    is_certain = holds.known is not None and bool((holds.known == 1).all())
    return x if is_certain else bind(Check(message), x, holds)


def truncation_type(dtype: DType) -> DType:
    """The integer type that a float is truncated to before it wraps into `dtype`."""
    return np.dtype(f"int{max(32, 8 * dtype.itemsize)}")


def convert(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype == dtype else bind(Convert(dtype), x)


def bitcast(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype == dtype else bind(Bitcast(dtype), x)


def widened(x: Tensor) -> Tensor:
    """A tensor in the dtype that arithmetic on it uses."""
    return convert(x, FLOAT32) if is_half(x.dtype) else x


def scalar(value: Operand, dtype: DType) -> Tensor:
    """A number or a symbolic size as a tensor. A tensor stays as it is."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Expr) and dtype.kind != "i":
        return iota((), value, dtype)
    return known(value, dtype)


def apply(function: str, *operands: Operand) -> Tensor:
    """Apply one of FUNCTIONS with broadcasting. Numbers take the dtype of the last tensor."""
    dtype = [operand.dtype for operand in operands if isinstance(operand, Tensor)][-1]
    tensors = [scalar(operand, dtype) for operand in operands]
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    return bind(Elementwise(function), *(broadcast_to(tensor, shape) for tensor in tensors))


absolute = partial(apply, "abs")
atan2 = partial(apply, "atan2")
copysign = partial(apply, "copysign")
equal = partial(apply, "equal")
erf = partial(apply, "erf")
exp = partial(apply, "exp")
expm1 = partial(apply, "expm1")
floor = partial(apply, "floor")
log = partial(apply, "log")
log1p = partial(apply, "log1p")
maximum = partial(apply, "maximum")
minimum = partial(apply, "minimum")
round_even = partial(apply, "round_even")
select = partial(apply, "select")
sqrt = partial(apply, "sqrt")
tanh = partial(apply, "tanh")


def clamp(x: Tensor, low: Operand, high: Operand) -> Tensor:
    return minimum(maximum(x, low), high)


def truncate(x: Tensor) -> Tensor:
    return copysign(floor(absolute(x)), x)


def round_away(x: Tensor) -> Tensor:
    """To the nearest whole number, and of two to the one that is further from zero."""
    is_tie = equal(absolute(x - round_even(x)), 0.5)
    # Ending on the rounding lets a pass see that the result is whole.
    return round_even(select(is_tie, x + copysign(0.5, x), x))

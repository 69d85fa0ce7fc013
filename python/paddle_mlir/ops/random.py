"""Random numbers and dropout. The host draws a key, and kernels hash it with each position."""

import math

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, INT32, INT64, UINT8, Array, DType, is_float
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import Ints, checked_shape, defined, one_of
from paddle_mlir.ops.arithmetic import as_scalar
from paddle_mlir.ops.complex import as_complex
from paddle_mlir.ops.creation import with_batch_size
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.ops.special import erfinv
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.complex_parts import real_dtype

UINT64 = np.dtype("uint64")


@prims.host_function("random_key", Effect.RANDOM)
def _random_key(seed: Array) -> tuple[Array, ...]:
    """The seed 0 gives a new key each time."""
    return (np.random.SeedSequence(int(seed) % 2**32 or None).generate_state(1, np.uint64),)


def _shifted(words: Tensor, bits: int) -> Tensor:
    return prims.apply("shift_right", words, bits)


def _folded(words: Tensor, bits: int) -> Tensor:
    return prims.apply("bitwise_xor", words, _shifted(words, bits))


def random_words(shape: Shape, seed: Tensor | int, count: int = 1) -> list[Tensor]:
    """So many tensors of random 64-bit words, by SplitMix64."""
    seed = as_scalar(prims.scalar(seed, INT32), INT32)
    (key,) = prims.call(_random_key, [seed], [TensorType((1,), UINT64)])
    position, drawn = dims.ravel(dims.indices(checked_shape(shape)), shape), []
    for iteration in range(count):
        counter = prims.iota(shape, position * count + iteration, UINT64)
        state = counter * 0x9E3779B97F4A7C15 + prims.reshape(key, ())
        state = _folded(state, 30) * 0xBF58476D1CE4E5B9
        drawn.append(_folded(_folded(state, 27) * 0x94D049BB133111EB, 31))
    return drawn


def _fraction(words: Tensor, dtype: DType) -> Tensor:
    """Evenly spread over [0, 1), in float32 at the least."""
    if not is_float(dtype):
        raise UnsupportedError(f"only real floats are supported, not {dtype}")
    bits, whole, wide = (53, INT64, FLOAT64) if dtype == FLOAT64 else (24, INT32, FLOAT32)
    return prims.convert(prims.convert(_shifted(words, 64 - bits), whole), wide) * 2.0**-bits


def open_fractions(shape: Shape, count: int = 1, seed: int = 0) -> list[Tensor]:
    """So many tensors of float64, evenly spread between 0 and 1 and never at either."""
    halves = (
        prims.convert(_shifted(each, 12), FLOAT64) + 0.5
        for each in random_words(shape, seed, count)
    )
    return [each * 2.0**-52 for each in halves]


def box_muller(a: Tensor, b: Tensor) -> Tensor:
    """A normal number from two uniform ones."""
    return prims.sqrt(-2 * prims.log(1 - a)) * prims.apply("cos", b * math.tau)


def _integers(shape: Shape, low: int, high: int) -> Tensor:
    require(low < high, f"there are no integers from {low} to below {high}")
    (words,) = random_words(shape, seed=0)
    rest = words - prims.apply("floor_divide", words, high - low) * (high - low)
    return prims.convert(rest, INT64) + low


@op(effects=Effect.RANDOM)
def uniform(shape: Shape, min: Tensor, max: Tensor, *, dtype: DType | None, seed: int) -> Tensor:
    if (part := real_dtype(defined(dtype))) != dtype:
        return as_complex(uniform((*shape, 2), min, max, dtype=part, seed=seed))
    fraction = _fraction(random_words(shape, seed)[0], defined(dtype))
    low, high = as_scalar(min, fraction.dtype), as_scalar(max, fraction.dtype)
    return prims.convert(fraction * (high - low) + low, defined(dtype))


@op(effects=Effect.RANDOM)
def uniform_inplace(x: Tensor, *, min: float, max: float, seed: int) -> Tensor:
    # Paddle's CPU kernel ignores the attributes of the diagonal.
    low, high = prims.known(min, FLOAT32), prims.known(max, FLOAT32)
    return uniform(x.shape, low, high, dtype=x.dtype, seed=seed)


@op(effects=Effect.RANDOM, stops_gradient=True)
def uniform_random_batch_size_like(
    input: Tensor,
    *,
    shape: Ints,
    input_dim_idx: int,
    output_dim_idx: int,
    min: float,
    max: float,
    seed: int,
    diag_num: int,
    diag_step: int,
    diag_val: float,
    dtype: DType | None,
) -> Tensor:
    sizes = with_batch_size(shape, input, input_dim_idx, output_dim_idx)
    low, high = prims.known(min, FLOAT32), prims.known(max, FLOAT32)
    out = uniform(sizes, low, high, dtype=dtype, seed=seed)
    if diag_num <= 0:
        return out
    require(diag_step >= 0, f"diag_step must not be negative, but it is {diag_step}")
    position, stride = dims.ravel(dims.indices(sizes), sizes), diag_step + 1
    is_on_diagonal = prims.equal(prims.iota(sizes, position % stride), 0)
    is_set = prims.minimum(is_on_diagonal, prims.iota(sizes, position) < diag_num * stride)
    return prims.select(is_set, diag_val, out)


@op(effects=Effect.RANDOM)
def gaussian(shape: Shape, *, mean: float, std: float, seed: int, dtype: DType | None) -> Tensor:
    if (part := real_dtype(defined(dtype))) != dtype:
        # Each part has the mean, and half of the variance.
        spread = std / math.sqrt(2)
        return as_complex(gaussian((*shape, 2), mean=mean, std=spread, seed=seed, dtype=part))
    a, b = (_fraction(each, defined(dtype)) for each in random_words(shape, seed, count=2))
    return prims.convert(box_muller(a, b) * std + mean, defined(dtype))


@op(effects=Effect.RANDOM)
def gaussian_inplace(x: Tensor, *, mean: float, std: float, seed: int) -> Tensor:
    return gaussian(x.shape, mean=mean, std=std, seed=seed, dtype=x.dtype)


@op(effects=Effect.RANDOM)
def truncated_gaussian_random(
    *, shape: Ints, mean: float, std: float, seed: int, a: float, b: float, dtype: DType | None
) -> Tensor:
    """The bounds `a` and `b` are values, and not multiples of `std`."""
    width = std * math.sqrt(2)
    low, high = (math.erf((each - mean) / width) if std else 0 for each in (a, b))
    (fraction,) = open_fractions(shape, seed=seed)
    samples = erfinv(fraction * (high - low) + low) * width + mean
    return prims.convert(prims.clamp(samples, a, b), defined(dtype))


@op(effects=Effect.RANDOM)
def randint(shape: Shape, *, low: int, high: int, dtype: DType | None) -> Tensor:
    require(defined(dtype) in (INT32, INT64), f"the dtype must be int32 or int64, not {dtype}")
    return prims.convert(_integers(shape, low, high), defined(dtype))


@op(effects=Effect.RANDOM)
def random(x: Tensor, *, from_: int, to: int) -> Tensor:
    return prims.convert(_integers(x.shape, from_, to), x.dtype)


@op
def random_grad(out_grad: Tensor) -> Tensor:
    return prims.zeros(out_grad.shape, out_grad.dtype)


@op_named("seed", effects=Effect.RANDOM)
def new_seed(*, seed: int, deterministic: bool) -> Tensor:
    if seed != 0 and not deterministic:
        return prims.known([seed], INT32)
    return prims.convert(_integers((1,), 1, 2**31), INT32)


@op(effects=Effect.RANDOM)
def rrelu(x: Tensor, *, lower: float, upper: float, is_test: bool) -> tuple[Tensor, Tensor]:
    slope: Tensor | float = (lower + upper) / 2
    if not is_test:
        fraction = _fraction(random_words(x.shape, seed=0)[0], x.dtype)
        slope = prims.convert(fraction * (upper - lower) + lower, x.dtype)
    noise = prims.select(x < 0, slope, prims.known(1, x.dtype))
    return x * noise, noise


@op
def rrelu_grad(x: Tensor, noise: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * noise


def dropout_mask(shape: Shape, p: Tensor | float, seed: Tensor | int) -> Tensor:
    """Which elements are kept."""
    return _fraction(random_words(shape, seed)[0], FLOAT32) >= p


def _upscales(mode: str) -> bool:
    # Paddle's Python API and its kernels spell the second mode differently.
    one_of("mode", mode, "upscale_in_train", "downgrade_in_infer", "downscale_in_infer")
    return mode == "upscale_in_train"


@op(effects=Effect.RANDOM)
def dropout(
    x: Tensor,
    seed_tensor: Tensor | None,
    p: Tensor,
    *,
    is_test: bool,
    mode: str,
    seed: int,
    fix_seed: bool,
) -> Tensor | tuple[Tensor, Tensor]:
    p, upscales = as_scalar(p, FLOAT32), _upscales(mode)
    share = prims.convert(1 - p, x.dtype)
    if is_test:
        return x if upscales else x * share
    scaled = x / share if upscales else x
    is_kept = dropout_mask(x.shape, p, seed * fix_seed if seed_tensor is None else seed_tensor)
    return prims.select(is_kept, scaled, 0), prims.convert(is_kept, UINT8)


@op
def dropout_grad(
    mask: Tensor | None, out_grad: Tensor, p: Tensor, *, is_test: bool, mode: str
) -> Tensor:
    share, upscales = prims.convert(1 - as_scalar(p, FLOAT32), out_grad.dtype), _upscales(mode)
    if is_test:
        return out_grad if upscales else out_grad * share
    if mask is None:
        raise Error("in training mode it needs the mask")
    return prims.select(prims.equal(mask, 0), 0, out_grad / share if upscales else out_grad)

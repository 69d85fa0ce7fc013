"""Simulated quantisation: floats are rounded to whole levels, which stay floats.

The order of the float operations is Paddle's, so that a value near a tie rounds the same way.
"""

from typing import TypeAlias

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import FLOAT32, INT32, INT64, is_float
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.arithmetic import first_element
from paddle_mlir.ops.facts import Attributes
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Tensor, require

Results: TypeAlias = tuple[Tensor | None, ...]

# Paddle knows a float8 format by its largest value. These are its bits of mantissa, and its
# smallest normal number.
_FLOAT8_FORMATS = {448: (3, 2.0**-6), 57344: (2, 2.0**-14)}
_FLOAT32_EXPONENT = 0x7F800000


def _largest_level(bit_length: int) -> int:
    require(1 <= bit_length <= 64, f"bit_length must be from 1 to 64, not {bit_length}")
    return (1 << bit_length - 1) - 1


def _channel_shape(x: Tensor, axis: int) -> Shape:
    require(0 <= axis < x.rank, f"{x.type} has no axis {axis} to quantise along")
    return (x.shape[axis], *(1,) * (x.rank - axis - 1))


def _per_channel(scales: Tensor, x: Tensor, axis: int) -> Tensor:
    shape = _channel_shape(x, axis)
    message = f"{x.type} needs a scale for each index of axis {axis}, not {scales.type}"
    require(Condition(scales.type.size, "==", shape[0]), message)
    return prims.reshape(scales, shape)


def _peak(x: Tensor) -> Tensor:
    return prims.reshape(prims.reduce("maximum", prims.absolute(x), range(x.rank)), (1,))


def _channel_peaks(x: Tensor, axis: int) -> Tensor:
    shape = _channel_shape(x, axis)
    others = (each for each in range(x.rank) if each != axis)
    return prims.reshape(prims.reduce("maximum", prims.absolute(x), others), shape[:1])


def _nearest_float8(x: Tensor, largest: int) -> Tensor:
    bits, smallest_normal = _FLOAT8_FORMATS[largest]
    x = prims.clamp(x, -largest, largest)
    exponent = prims.apply("bitwise_and", prims.bitcast(x, INT32), _FLOAT32_EXPONENT)
    spacing = prims.maximum(prims.bitcast(exponent, FLOAT32), smallest_normal) * 2.0**-bits
    return prims.round_even(x / spacing) * spacing


def _quantized(x: Tensor, scale: Tensor, largest: int, round_type: int) -> Tensor:
    """A value of `scale` becomes the level `largest`."""
    factor = largest * (1 / prims.select(scale <= 1e-30, scale + 1e-6, scale))
    if round_type != 0:
        # The second clamp changes nothing, but states the range for `pd-integer-products`.
        levels = prims.round_away(factor * prims.clamp(x, -scale, scale))
        return prims.clamp(levels, -largest, largest)
    if largest in _FLOAT8_FORMATS:
        return _nearest_float8(factor * x, largest)
    return prims.clamp(prims.round_even(factor * x), -largest - 1, largest)


def _snapped(x: Tensor, scale: Tensor, bit_length: int, round_type: int) -> Tensor:
    """Quantised, and dequantised again."""
    largest = _largest_level(bit_length)
    return _quantized(x, scale, largest, round_type) * scale / largest


def _moving_average(
    x: Tensor, accum: Tensor | None, state: Tensor | None, rate: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The average of the peaks so far, the next sum of its weights, and its next weighted sum."""
    if accum is None or state is None:
        raise Error("without is_test it needs in_accum and in_state")
    next_state = rate * prims.reshape(state, (1,)) + 1
    next_accum = rate * prims.reshape(accum, (1,)) + _peak(x)
    return next_accum / next_state, next_state, next_accum


def _scale_written(attributes: Attributes) -> dict[int, int]:
    return {} if attributes["is_test"] else {1: 1}


# A scale for the whole tensor, from its own peak.


@op
def fake_quantize_abs_max(x: Tensor, *, bit_length: int, round_type: int) -> tuple[Tensor, Tensor]:
    scale = _peak(x)
    return _quantized(x, first_element(scale), _largest_level(bit_length), round_type), scale


@op
def fake_quantize_dequantize_abs_max(
    x: Tensor, *, bit_length: int, round_type: int
) -> tuple[Tensor, Tensor]:
    scale = _peak(x)
    return _snapped(x, first_element(scale), bit_length, round_type), scale


# A scale for each channel.


@op
def fake_channel_wise_quantize_abs_max(
    x: Tensor, *, bit_length: int, round_type: int, quant_axis: int
) -> tuple[Tensor, Tensor]:
    scales, largest = _channel_peaks(x, quant_axis), _largest_level(bit_length)
    return _quantized(x, _per_channel(scales, x, quant_axis), largest, round_type), scales


@op
def fake_channel_wise_quantize_dequantize_abs_max(
    x: Tensor, *, bit_length: int, round_type: int, quant_axis: int
) -> tuple[Tensor, Tensor]:
    scales = _channel_peaks(x, quant_axis)
    return _snapped(x, _per_channel(scales, x, quant_axis), bit_length, round_type), scales


# A scale that training has found, and that `is_test` freezes.


@op(writes=_scale_written)
def fake_quantize_moving_average_abs_max(
    x: Tensor,
    in_scale: Tensor,
    in_accum: Tensor | None,
    in_state: Tensor | None,
    *,
    moving_rate: float,
    bit_length: int,
    is_test: bool,
    round_type: int,
) -> Results:
    scale = in_scale
    if not is_test:
        scale, in_state, in_accum = _moving_average(x, in_accum, in_state, moving_rate)
    out = _quantized(x, first_element(scale), _largest_level(bit_length), round_type)
    return out, scale, in_state, in_accum


@op(writes=_scale_written)
def fake_quantize_dequantize_moving_average_abs_max(
    x: Tensor,
    in_scale: Tensor,
    in_accum: Tensor | None,
    in_state: Tensor | None,
    *,
    moving_rate: float,
    bit_length: int,
    is_test: bool,
    round_type: int,
) -> Results:
    scale = in_scale
    if not is_test:
        scale, in_state, in_accum = _moving_average(x, in_accum, in_state, moving_rate)
    return _snapped(x, first_element(scale), bit_length, round_type), scale, in_state, in_accum


@op(writes=_scale_written)
def fake_quantize_range_abs_max(
    x: Tensor,
    in_scale: Tensor,
    iter: Tensor | None,
    *,
    window_size: int,
    bit_length: int,
    is_test: bool,
    round_type: int,
) -> Results:
    require(window_size >= 1, f"window_size must be positive, not {window_size}")
    largest, shape = _largest_level(bit_length), (window_size,)
    if is_test:
        out = _quantized(x, first_element(in_scale), largest, round_type)
        return out, in_scale, prims.zeros(shape, in_scale.dtype)
    if iter is None:
        raise Error("without is_test it needs iter")
    # No operand brings in the earlier peaks, so the window holds only this one.
    peak, step = _peak(x), prims.convert(first_element(iter), INT64)
    slot = step - prims.apply("floor_divide", step, window_size) * window_size
    window = prims.select(prims.equal(prims.iota(shape, dims.indices(shape)[0]), slot), peak, 0)
    scale = prims.maximum(peak, first_element(in_scale))
    return _quantized(x, first_element(scale), largest, round_type), scale, window


def _average_written(attributes: Attributes) -> dict[int, int]:
    return {} if attributes["is_test"] else {2: 2, 3: 1}


@op(writes=_average_written, passes_gradient=True)
def moving_average_abs_max_scale(
    x: Tensor,
    in_accum: Tensor | None,
    in_state: Tensor | None,
    *,
    moving_rate: float,
    is_test: bool,
) -> Results:
    if is_test:
        return x, prims.zeros((1,), x.dtype), in_state, in_accum
    return x, *_moving_average(x, in_accum, in_state, moving_rate)


@op_named(
    "fake_quantize_dequantize_abs_max_grad",
    "fake_quantize_dequantize_moving_average_abs_max_grad",
    "fake_channel_wise_quantize_dequantize_abs_max_grad",
)
def straight_through(out_grad: Tensor) -> Tensor:
    return out_grad


# From levels back to values.


@op
def fake_dequantize_max_abs(x: Tensor, scale: Tensor, *, max_range: float) -> Tensor:
    return x * first_element(scale) / max_range


@op
def fake_channel_wise_dequantize_max_abs(
    x: Tensor, scales: list[Tensor], *, quant_bits: Ints, quant_axis: int, x_num_col_dims: int
) -> Tensor:
    require(len(scales) <= 2, f"it takes one or two scales, not {len(scales)}")
    require(len(quant_bits) >= len(scales), "quant_bits must have a number for each scale")
    if len(scales) == 1:
        return x * _per_channel(scales[0], x, quant_axis) / _largest_level(quant_bits[0])
    # Then `x` is the product of quantised weights and quantised activations.
    largest = _largest_level(quant_bits[0]) * _largest_level(quant_bits[1])
    return x * _per_channel(scales[0], x, x_num_col_dims) * first_element(scales[1]) / largest


@op
def dequantize_abs_max(x: Tensor, scale: Tensor, *, max_range: float) -> Tensor:
    return prims.convert(x, scale.dtype) * first_element(scale) / max_range


@op
def dequantize_log(x: Tensor, dict: Tensor) -> Tensor:
    """The low seven bits of a code pick its magnitude, and the highest gives its sign."""
    codes = prims.convert(x, INT64)
    magnitudes = prims.reshape(dict, (dict.type.size,))
    size = prims.gather(magnitudes, prims.select(codes < 0, codes + 128, codes), 0)
    return prims.select(codes < 0, -size, size)


@op
def lookup_table_dequant(w: Tensor, ids: Tensor, *, padding_idx: int) -> Tensor:
    """A row holds its least and its greatest value, and then four levels in each float's bytes."""
    require(w.rank == 2 and w.dtype == FLOAT32, f"the table must be a float32 matrix, not {w.type}")
    require(Condition(w.shape[1], ">=", 2), f"the rows of {w.type} have no room for their range")
    count, words = ids.type.size, w.shape[1] - 2
    flat = prims.reshape(prims.convert(ids, INT64), (count,))
    is_padding = prims.minimum(prims.equal(flat, padding_idx), flat >= 0)
    # Bits are gathered, since a float that is a NaN may not keep them.
    rows = prims.gather(prims.bitcast(w, INT32), prims.select(is_padding, 0, flat), 0)
    rows = prims.reshape(rows, (count, w.shape[1], 1))
    low, high = (prims.bitcast(prims.take_range(rows, 1, at, 1), FLOAT32) for at in (0, 1))
    shifts = prims.known([0, 8, 16, 24], INT32)
    shifted = prims.apply("shift_right", prims.take_range(rows, 1, 2, words), shifts)
    levels = prims.convert(prims.apply("bitwise_and", shifted, 255), FLOAT32)
    values = (high - low) / 256 * levels + low
    out = prims.select(prims.reshape(is_padding, (count, 1, 1)), 0, values)
    return prims.reshape(out, (*ids.shape[:-1], 4 * words))


# The pair that follows ONNX's format. Paddle's kernels ignore zero_point, qmin and bit_length.


def _linear_scale(scale: Tensor | None, x: Tensor, axis: int) -> Tensor:
    if scale is None:
        raise Error("it needs a scale")
    require(is_float(scale.dtype), f"the scale must hold floats, not {scale.dtype}")
    return first_element(scale) if axis < 0 else _per_channel(scale, x, axis)


def _linear_state_written(attributes: Attributes) -> dict[int, int]:
    return {} if attributes["is_test"] else {1: 4, 2: 3, 3: 1}


@op(writes=_linear_state_written)
def quantize_linear(
    x: Tensor,
    scale: Tensor | None,
    zero_point: Tensor,
    in_accum: Tensor | None,
    in_state: Tensor | None,
    *,
    quant_axis: int,
    qmax: int,
    round_type: int,
    is_test: bool,
    only_observer: bool,
) -> Results:
    if not is_test and quant_axis < 0:
        scale, in_state, in_accum = _moving_average(x, in_accum, in_state, rate=0.9)
    elif not is_test:
        scale = _channel_peaks(x, quant_axis)
    if not only_observer:
        x = _quantized(x, _linear_scale(scale, x, quant_axis), qmax, round_type)
    return x, in_state, in_accum, scale


@op(writes=lambda _: {})
def dequantize_linear(
    x: Tensor,
    scale: Tensor | None,
    zero_point: Tensor,
    in_accum: Tensor | None,
    in_state: Tensor | None,
    *,
    quant_axis: int,
    qmax: int,
    only_observer: bool,
) -> Results:
    if not only_observer:
        factor = _linear_scale(scale, x, quant_axis)
        x = prims.convert(x, factor.dtype) * factor / qmax
    return x, in_state, in_accum, scale

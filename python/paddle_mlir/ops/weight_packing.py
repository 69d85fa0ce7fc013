"""Quantise a matrix of weights, and lay it out as Paddle's GPU kernels read it."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import FLOAT32, INT8, INT32, DType
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, one_of
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

_BITS = {"weight_only_int8": 8, "weight_only_int4": 4, "llm.int8": 8}
_TILE_ROWS = 64


def _quantized(x: Tensor, bound: int, group_size: int, dtype: DType) -> tuple[Tensor, Tensor]:
    """Integers up to the bound, and a scale for each column of each group of rows."""
    rows, columns = x.shape
    if group_size == -1:
        scale = prims.convert(prims.reduce("maximum", prims.absolute(x), (0,)) / bound, dtype)
        steps, scale = scale, prims.reshape(scale, (columns,))
    else:
        groups = dims.ceil_divide(rows, group_size)
        sizes = prims.pad(prims.absolute(x), 0, 0, groups * group_size - rows, 0)
        peaks = prims.reduce("maximum", prims.reshape(sizes, (groups, group_size, columns)), (1,))
        scale = prims.reshape(prims.convert(peaks / bound, dtype), (groups, columns))
        steps = prims.reindex(scale, x.shape, lambda row, column: (row // group_size, column))
    levels = prims.round_away(x / prims.convert(steps, FLOAT32))
    # A column of zeros gives 0 / 0, which Paddle's two clamps take to opposite ends.
    levels = prims.select(prims.equal(levels, levels), levels, bound if bound == 127 else -bound)
    return prims.convert(prims.clamp(levels, -bound, bound), INT32), scale


def _shuffled(x: Tensor, shape: Shape, order: Ints) -> Tensor:
    return prims.transpose(prims.reshape(x, shape), order)


def _tiled(levels: Tensor, bits: int) -> Tensor:
    """The order for tensor cores: tiles of 64 rows and of 2 or 4 columns, column by column."""
    rows, columns = levels.shape
    tile_columns = 16 // bits
    # Within each 16 or 32 rows, pairs of rows that lie 8 apart become neighbours.
    block = 8 * tile_columns
    levels = _shuffled(levels, (rows // block, tile_columns, 4, 2, columns), (0, 2, 1, 3, 4))
    tiles = (rows // _TILE_ROWS, _TILE_ROWS, columns // tile_columns, tile_columns)
    return _shuffled(levels, tiles, (2, 0, 3, 1))


def _packed(levels: Tensor, bits: int) -> Tensor:
    """As unsigned fields of 32-bit words, in each of which the even elements come first."""
    per_word = 32 // bits
    words = levels.type.size // per_word
    fields = _shuffled(levels + 2 ** (bits - 1), (words, per_word // 2, 2), (0, 2, 1))
    if bits == 4:
        pairs = prims.reshape(fields, (words * 4, 2))
        fields = prims.take_range(pairs, 1, 0, 1) + prims.take_range(pairs, 1, 1, 1) * 16
    return prims.convert(fields, INT8)


@op(stops_gradient=True)
def weight_quantize(x: Tensor, *, algo: str, arch: int, group_size: int) -> tuple[Tensor, Tensor]:
    bits = _BITS[one_of("algo", algo, *_BITS)]
    one_of("arch", str(arch), "70", "75", "80", "86", "89", "90", "100")
    one_of("group_size", str(group_size), "-1", "64", "128")
    require(x.rank == 2, f"{x.type} is not a matrix")
    rows, columns = x.shape
    message = f"{x.type} must have a multiple of {_TILE_ROWS} rows and of 16 columns"
    require(Condition(rows % _TILE_ROWS, "==", 0), message)
    require(Condition(columns % 16, "==", 0), message)
    dtype = FLOAT32 if algo == "llm.int8" else x.dtype
    levels, scale = _quantized(prims.convert(x, FLOAT32), 2 ** (bits - 1) - 1, group_size, dtype)
    if algo == "llm.int8":
        return prims.convert(prims.transpose(levels, (1, 0)), INT8), scale
    packed = _packed(levels if arch == 70 else _tiled(levels, bits), bits)
    return prims.reshape(packed, (columns * bits // 8, rows)), scale

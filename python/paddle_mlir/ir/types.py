"""Convert between MLIR's types and ours.

A dense tensor is upstream's `tensor`. Its encoding is `#pir.meta<layout, lod, offset>` where those
are not the defaults; or, once shapes are inferred, an array with an expression for each `?`.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import cast

from mlir import ir

from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import SPELLINGS, DType
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.core.tensor_type import TensorType

_MLIR_NAMES = {spelling.dtype: spelling.mlir for spelling in SPELLINGS}
_DTYPES = {name: dtype for dtype, name in _MLIR_NAMES.items()}

_TENSOR = re.compile(
    r'(?:!pd_kernel\.dense<"[^"]*", )?'
    r"tensor<(?P<sizes>(?:(?:\d+|\?)x)*)(?P<element>complex<\w+>|\w+)"
    r"(?:>|, (?P<expressions>\[.*\])?)"
)

# Below this, no offset in bytes overflows 64 bits.
_MAX_ELEMENTS = 1 << 56

DEFAULT_LAYOUT = "NCHW"


def parameters(value: ir.Type | ir.Attribute) -> list[ir.Attribute]:
    """The parameters of an IRDL type or attribute. The bindings offer only its text."""
    text = str(value)
    return list(ir.Attribute.parse(f"[{text[text.index('<') + 1 : -1]}]", value.context))


def element_type(dtype: DType) -> ir.Type:
    return ir.Type.parse(_MLIR_NAMES[dtype])


def declared_tensor(
    shape: Sequence[int],
    dtype: DType,
    layout: str = DEFAULT_LAYOUT,
    lod: Sequence[Sequence[int]] = (),
    offset: int = 0,
) -> ir.Type:
    """A tensor type as Paddle declares it, with -1 for an unknown size."""
    encoding = None
    if (layout, len(lod), offset) != (DEFAULT_LAYOUT, 0, 0):
        levels = [list(level) for level in lod]
        encoding = ir.Attribute.parse(f"#pir.meta<{ir.StringAttr.get(layout)}, {levels}, {offset}>")
    sizes = [ir.ShapedType.get_dynamic_size() if size < 0 else size for size in shape]
    return ir.RankedTensorType.get(sizes, element_type(dtype), encoding)


def symbolic_tensor(tensor: TensorType) -> ir.Type:
    dynamic = [ir.StringAttr.get(str(size)) for size in tensor.shape if not isinstance(size, int)]
    sizes = [n if isinstance(n, int) else ir.ShapedType.get_dynamic_size() for n in tensor.shape]
    static = [size for size in tensor.shape if isinstance(size, int)]
    if min(static, default=0) < 0:
        raise Error(f"{tensor} has a negative size")
    if math.prod(filter(None, static)) >= _MAX_ELEMENTS:
        raise Error(f"there is not enough memory for {tensor}")
    encoding = ir.ArrayAttr.get(dynamic) if dynamic else None
    return ir.RankedTensorType.get(sizes, element_type(tensor.dtype), encoding)


def allocated(place: Place, type: ir.Type) -> ir.Type:
    """The type with a place on each tensor in it."""
    if isinstance(type, ir.TupleType):
        return ir.TupleType.get_tuple([allocated(place, each) for each in members(type)])
    if isinstance(type, ir.RankedTensorType):
        return ir.Type.parse(f"!pd_kernel.dense<{ir.StringAttr.get(str(place))}, {type}>")
    return type


def members(type: ir.TupleType) -> list[ir.Type]:
    return [type.get_type(position) for position in range(type.num_types)]


def place_of(type: ir.Type) -> Place | None:
    return Place.parse(parameters(type)[0].value) if _is_allocated(type) else None


def _is_allocated(type: ir.Type) -> bool:
    return str(type).startswith("!pd_kernel.dense<")


def dense(type: ir.Type) -> ir.RankedTensorType:
    """The upstream tensor type, whether or not it has been given a place."""
    inner = getattr(parameters(type)[1], "value", None) if _is_allocated(type) else type
    if not isinstance(inner, ir.RankedTensorType):
        raise Error(f"expected a tensor, not {type}")
    return inner


def dtype_of(type: ir.Type) -> DType:
    return _read_tensor(str(type))[1]


def layout_of(type: ir.Type) -> str:
    encoding = dense(type).encoding
    has_meta = str(encoding).startswith("#pir.meta<")
    return parameters(encoding)[0].value if has_meta else DEFAULT_LAYOUT


def tensor_type(type: ir.Type, unknown: Callable[[], Dim] | None = None) -> TensorType:
    """Read a tensor type. `unknown` supplies the dynamic sizes that it has no expression for."""
    sizes, dtype = _read_tensor(str(type))
    if None not in sizes:
        return TensorType(cast(Shape, sizes), dtype)
    if unknown is None:
        raise Error(f"{type} needs an expression for each dynamic size")
    return TensorType(tuple(unknown() if size is None else size for size in sizes), dtype)


@lru_cache(maxsize=1 << 12)
def _read_tensor(text: str) -> tuple[tuple[Dim | None, ...], DType]:
    """Passes ask for each type many times. A cache of its text keeps no context alive."""
    match = _TENSOR.match(text)
    if match is None:
        raise Error(f"expected a tensor, not {text}")
    if match["element"] not in _DTYPES:
        raise Error(f"Paddle has no element type {match['element']}")
    given = map(parse_dim, re.findall(r'"(.*?)"', match["expressions"] or ""))
    sizes = (next(given, None) if n == "?" else int(n) for n in match["sizes"].split("x")[:-1])
    return tuple(sizes), _DTYPES[match["element"]]

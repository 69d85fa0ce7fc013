"""The dense tensors that kernels compute on, whose sizes may be symbolic.

A dense tensor is upstream's `tensor`. Its encoding is `#pir.meta<layout, lod, offset>` where those
are not the defaults; or, once shapes are inferred, an array with an expression for each `?`.
"""

import re
from collections.abc import Callable
from typing import cast

from mlir import ir

from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import SPELLING_OF, STORABLE, DType, named
from paddle_mlir.core.errors import Error
from paddle_mlir.core.limits import check_shape
from paddle_mlir.core.places import CPU, GPU, Place
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.irdl_parameters import parameters, quote, read_once

_DTYPES = {each.mlir: name for name, each in STORABLE.items()}

_TENSOR = re.compile(
    r'(?:!pd_kernel\.dense<"[^"]*", )?'
    r"tensor<(?P<sizes>(?:(?:\d+|\?)x)*)(?P<element>complex<\w+>|[\w!.]+)"
    r"(?:>|, (?P<expressions>\[.*\])?)"
)


def element_type(dtype: DType) -> ir.Type:
    return ir.Type.parse(SPELLING_OF[dtype.name].mlir)


def symbolic_tensor(tensor: TensorType) -> ir.Type:
    dynamic = [ir.StringAttr.get(str(size)) for size in tensor.shape if not isinstance(size, int)]
    sizes = [n if isinstance(n, int) else ir.ShapedType.get_dynamic_size() for n in tensor.shape]
    static = [size for size in tensor.shape if isinstance(size, int)]
    if min(static, default=0) < 0:
        raise Error(f"{tensor} has a negative size")
    check_shape(tensor.shape)
    encoding = ir.ArrayAttr.get(dynamic) if dynamic else None
    return ir.RankedTensorType.get(sizes, element_type(tensor.dtype), encoding)


def check_limits(type: ir.Type) -> None:
    """A sparse tensor takes memory only for its non-zeros, so it can be of any size."""
    text = str(type)
    for sizes in re.findall(r"\btensor<((?:(?:\d+|\?)x)*)", text):
        shape = [int(n) if n != "?" else -1 for n in sizes.split("x")[:-1]]
        check_shape([-1] * len(shape) if re.search("sparse|selected_rows", text) else shape)


def allocated(place: Place, tensor: ir.Type) -> ir.Type:
    return ir.Type.parse(f"!pd_kernel.dense<{quote(str(place))}, {tensor}>")


def place_of(type: ir.Type) -> Place | None:
    """That of a dense tensor. One that has not been given a place is the caller's, on the host."""
    if not _TENSOR.match(text := str(type)):
        return None
    return GPU if text.startswith('!pd_kernel.dense<"gpu:') else CPU


def dense(type: ir.Type) -> ir.RankedTensorType:
    """The upstream tensor type, whether or not it has been given a place."""
    inner = parameters(type)[1].value if str(type).startswith("!pd_kernel.dense<") else type
    if not isinstance(inner, ir.RankedTensorType):
        raise Error(f"expected a tensor, not {type}")
    return inner


def dtype_of(type: ir.Type) -> DType:
    return _read_tensor(type)[1]


def tensor_type(type: ir.Type, unknown: Callable[[], Dim] | None = None) -> TensorType:
    """Read a tensor type. `unknown` supplies the dynamic sizes that it has no expression for."""
    sizes, dtype = _read_tensor(type)
    if None not in sizes:
        return TensorType(cast(Shape, sizes), dtype)
    if unknown is None:
        raise Error(f"{type} needs an expression for each dynamic size")
    return TensorType(tuple(unknown() if size is None else size for size in sizes), dtype)


@read_once
def _read_tensor(type: ir.Type) -> tuple[tuple[Dim | None, ...], DType]:
    match = _TENSOR.match(str(type))
    if match is None:
        raise Error(f"expected a tensor, not {type}")
    if match["element"] not in _DTYPES:
        raise Error(f"no array holds the element type {match['element']}")
    given = map(parse_dim, re.findall(r'"(.*?)"', match["expressions"] or ""))
    sizes = (next(given, None) if n == "?" else int(n) for n in match["sizes"].split("x")[:-1])
    return tuple(sizes), named(_DTYPES[match["element"]])

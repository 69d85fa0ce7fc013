"""A sparse input or output becomes three dense ones: its shape, its indices and its values."""

from dataclasses import replace

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import INT64, is_half
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import variadic
from paddle_mlir.ir.lowered import host_ops
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder, traced
from paddle_mlir.ir.lowered.types import tensor_type
from paddle_mlir.ir.paddle.attributes import DataType, IntArray
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import (
    DenseTensorType,
    SparseCooTensorType,
    SparseCsrTensorType,
    Type,
)
from paddle_mlir.ops.sparse_tensors import Coo, Csr, SelectedRows, Sparse, coordinates_in
from paddle_mlir.prims import Tensor, require


def sparse_type(value: ir.Value) -> SparseCooTensorType | SparseCsrTensorType | None:
    type = Type.from_mlir(value.type)
    plain = getattr(type, "type", type)
    return plain if isinstance(plain, SparseCooTensorType | SparseCsrTensorType) else None


def split_input(feed: PaddleOp, builder: PrimBuilder) -> Sparse:
    """The entries must come coalesced. The shape comes as that of an empty tensor."""
    declared = sparse_type(feed.results[0])
    assert declared is not None
    is_csr, rank = isinstance(declared, SparseCsrTensorType), len(declared.dims)
    require(rank in (2, 3) if is_csr else rank > 0, f"it cannot have {rank} axes")
    dtype = tensor_type(DenseTensorType(declared.dtype, ()).to_mlir()).dtype
    shape = tuple(builder.new_size() if size < 0 else size for size in declared.dims)

    def part(suffix: str, type: TensorType) -> Tensor:
        named = _renamed(feed, suffix, is_csr, type)
        if feed.name == "pd_op.data":
            sizes = [size if isinstance(size, int) else -1 for size in type.shape]
            named |= {"shape": IntArray(sizes), "dtype": DataType(type.dtype)}
        (value,) = variadic.create(feed.operation.name, [], [host_ops.stored_type(type)], named)
        return traced(value)

    part("", TensorType((*shape, 0), dtype))
    indices = part(".indices", TensorType((rank, count := builder.new_size()), INT64))
    values = part(".values", TensorType((count,), dtype))
    return (Csr if is_csr else Coo)(shape, coordinates_in(indices, shape), values, True)


def split_output(fetch: PaddleOp, x: Sparse, builder: PrimBuilder) -> Sparse:
    require(not is_half(x.type.dtype), f"SciPy has no sparse arrays of {x.type.dtype}; cast it")
    flat = _with_scalar_values(x.checked() if isinstance(x, SelectedRows) else x)
    shape = prims.known(x.shape, INT64)
    for suffix, part in {"": shape, ".indices": flat.indices, ".values": flat.values}.items():
        named = _renamed(fetch, suffix, isinstance(x, Csr), part.type)
        result = host_ops.stored_type(part.type)
        variadic.create(fetch.operation.name, [builder.value(part)], [result], named)
    return x


def _renamed(op: PaddleOp, suffix: str, is_csr: bool, type: TensorType) -> dict[str, object]:
    named = {"name": op["name"] + suffix, "kernel_key": replace(op.key, dtype=type.dtype)}
    mark = {} if suffix else {host_ops.SPARSE: "csr" if is_csr else "coo"}
    return {**variadic.own_attributes(op.operation), **named, **mark}


def _with_scalar_values(x: Sparse) -> Sparse:
    """SciPy has no dense axes, so each element of a value becomes an entry."""
    shape, (_, *within) = x.values.shape, dims.indices(x.values.shape)
    leading = [prims.reindex(each, shape, lambda at, *_: [at]) for each in x.coordinates]
    trailing = [prims.iota(shape, position) for position in within]
    *coordinates, values = (
        prims.reshape(each, (x.values.type.size,)) for each in (*leading, *trailing, x.values)
    )
    return replace(x, coordinates=tuple(coordinates), values=values)

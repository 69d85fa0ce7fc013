"""Laying several tensors out in one buffer."""

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import DType
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.arguments import defined
from paddle_mlir.ops.facts import Attributes
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

# In bytes: the smallest chunk of Paddle's allocator for the CPU.
ALIGNMENT = 4096


def _copying(attributes: Attributes) -> Attributes:
    """In place, the inputs move into the buffer and keep their elements."""
    is_kept = attributes["persist_output"] and not attributes["set_constant"]
    if not (attributes["copy_data"] or is_kept):
        raise UnsupportedError("in place it must keep the elements; set copy_data")
    return {"copy_data": True, "set_constant": False}


@op(writes=lambda _: {}, pure_attributes=_copying)
def coalesce_tensor(
    input: list[Tensor],
    *,
    dtype: DType | None,
    copy_data: bool,
    set_constant: bool,
    constant: float,
    use_align: bool,
    align_size: int,
    size_of_dtype: int,
) -> tuple[list[Tensor], Tensor]:
    dtype = defined(dtype)
    itemsize = dtype.itemsize if size_of_dtype == -1 else size_of_dtype
    require(itemsize > 0, f"size_of_dtype is {size_of_dtype}; use -1 or a size in bytes")
    alignment = (align_size if align_size > 0 else ALIGNMENT) if use_align else 1
    # What Paddle leaves uninitialised is 0.
    fill = constant if set_constant and not copy_data else 0
    if copy_data:
        require(all(x.dtype == dtype for x in input), f"all inputs must hold {dtype}")
    else:
        input = [prims.broadcast_to(prims.known(fill, dtype), x.shape) for x in input]
    pieces = []
    for x in input:
        room = dims.ceil_divide(x.type.size * itemsize, alignment) * alignment // itemsize
        pieces.append(prims.pad(prims.reshape(x, (x.type.size,)), 0, 0, room - x.type.size, fill))
    return input, prims.concatenate(pieces, 0)

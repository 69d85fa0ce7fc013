"""Products of vectors and matrices that are built on `matmul`."""

import itertools
from collections.abc import Sequence

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.ops.manipulation import drop_axes
from paddle_mlir.ops.matmul import matmul
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp

# What a dynamic size counts as when the order of a chain of products is chosen.
_TYPICAL_SIZE = 64


@op
def legacy_matmul(
    x: Tensor, y: Tensor, *, transpose_x: bool, transpose_y: bool, alpha: float
) -> Tensor:
    out = matmul(x, y, transpose_x=transpose_x, transpose_y=transpose_y)
    return out if alpha == 1 else out * alpha


@op
def matmul_with_flatten(
    x: Tensor, y: Tensor, *, x_num_col_dims: int, y_num_col_dims: int
) -> Tensor:
    require(0 < x_num_col_dims < x.rank, f"x_num_col_dims does not suit {x.type}")
    require(0 < y_num_col_dims < y.rank, f"y_num_col_dims does not suit {y.type}")
    rows, columns = x.shape[:x_num_col_dims], y.shape[y_num_col_dims:]
    left = prims.reshape(x, (*rows, dims.product(x.shape[x_num_col_dims:])))
    right = prims.reshape(y, (dims.product(y.shape[:y_num_col_dims]), dims.product(columns)))
    return prims.reshape(prims.contract(left, right), (*rows, *columns))


@op
def dot(x: Tensor, y: Tensor) -> Tensor:
    message = f"cannot take the dot product of {x.type} and {y.type}"
    require(x.rank in (1, 2), message)
    prims.unify(x.shape, y.shape, message)
    last = (x.rank - 1,)
    return drop_axes(prims.reduce("add", x * y, last), last)


@op
def mv(x: Tensor, vec: Tensor) -> Tensor:
    require((x.rank, vec.rank) == (2, 1), f"cannot multiply {x.type} by {vec.type}")
    return matmul(x, vec, transpose_x=False, transpose_y=False)


@op
def kron(x: Tensor, y: Tensor) -> Tensor:
    rank = max(x.rank, y.rank)
    outer, inner = ((1,) * (rank - each.rank) + each.shape for each in (x, y))
    # Each axis of the result is a pair of axes: the block, and the place in it.
    blocks = prims.reshape(x, [each for size in outer for each in (size, 1)])
    block = prims.reshape(y, [each for size in inner for each in (1, size)])
    return prims.reshape(blocks * block, [a * b for a, b in zip(outer, inner, strict=True)])


def _scaled_sum(input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    message = f"cannot add {input.type} to a product that is {product.type}"
    require(input.rank <= product.rank and input.dtype == product.dtype, message)
    shape = prims.broadcast_shapes(input.shape, product.shape)
    product = prims.reshape(product, prims.unify(shape, product.shape, message))
    if alpha != 1:
        product = product * alpha
    if beta == 0:
        # As in BLAS, the input is not read, so a NaN in it does not spread.
        return product
    return product + (input if beta == 1 else input * beta)


@op
def addmm(input: Tensor, x: Tensor, y: Tensor, *, beta: float, alpha: float) -> Tensor:
    require(x.rank == y.rank == 2, f"cannot multiply {x.type} by {y.type}")
    return _scaled_sum(input, prims.contract(x, y), beta, alpha)


@op
def baddbmm(input: Tensor, x: Tensor, y: Tensor, *, beta: float, alpha: float) -> Tensor:
    require(x.rank == y.rank == 3, f"cannot multiply {x.type} by {y.type}")
    if input.rank == 2:
        # Paddle takes a matrix for one row of each product.
        input = prims.reshape(input, (input.shape[0], 1, input.shape[1]))
    return _scaled_sum(input, prims.contract(x, y), beta, alpha)


@op
def linear_v2(input: Tensor, weight: Tensor, bias: Tensor, *, transpose_weight: bool) -> Tensor:
    require(weight.rank == 2, f"the weight must be a matrix, not {weight.type}")
    require(bias.rank <= 1, f"the bias must be a vector, not {bias.type}")
    product = matmul(input, weight, transpose_x=False, transpose_y=transpose_weight)
    return _scaled_sum(bias, product, beta=1, alpha=1)


@op
def bilinear(x: Tensor, y: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    message = f"{x.type} and {y.type} do not suit the weight {weight.type}"
    require((x.rank, y.rank, weight.rank) == (2, 2, 3), message)
    count, height, width = weight.shape
    rows, _ = prims.unify(y.shape, (x.shape[0], width), message)
    side_by_side = prims.reshape(prims.transpose(weight, (1, 0, 2)), (height, count * width))
    left = prims.reshape(prims.contract(x, side_by_side), (rows, count, width))
    out = drop_axes(prims.reduce("add", left * prims.reshape(y, (rows, 1, width)), (2,)), (2,))
    if bias is None:
        return out
    prims.unify(bias.shape, (1, count), f"the bias {bias.type} does not suit {weight.type}")
    return out + bias


@op
def bilinear_grad(x: Tensor, y: Tensor, weight: Tensor, out_grad: Tensor) -> tuple[Tensor, ...]:
    grads = vjp(lambda a, b, w: [bilinear(a, b, w, None)], [x, y, weight], [out_grad])
    return *grads, prims.reduce("add", out_grad, (0,))


@op
def multi_dot(x: list[Tensor]) -> Tensor:
    require(len(x) >= 2, "it takes two or more tensors")
    first, *middle, last = x
    matrices = [
        prims.reshape(first, (1, *first.shape)) if first.rank == 1 else first,
        *middle,
        prims.reshape(last, (*last.shape, 1)) if last.rank == 1 else last,
    ]
    for each in matrices:
        require(each.rank == 2, f"{each.type} is not a matrix")
    splits = _cheapest_splits([matrices[0].shape[0], *(each.shape[1] for each in matrices)])

    def product(start: int, stop: int) -> Tensor:
        if stop - start == 1:
            return matrices[start]
        split = splits[start, stop]
        return prims.contract(product(start, split), product(split, stop))

    return prims.reshape(product(0, len(matrices)), (*first.shape[:-1], *last.shape[1:]))


def _cheapest_splits(edges: Sequence[Dim]) -> dict[tuple[int, int], int]:
    """Where to cut each range of a chain in two. Matrix n is `edges[n]` by `edges[n + 1]`."""
    sizes = [each if isinstance(each, int) else _TYPICAL_SIZE for each in edges]
    costs = dict.fromkeys(itertools.pairwise(range(len(sizes))), 0)
    splits = {}
    for length in range(2, len(sizes)):
        for start in range(len(sizes) - length):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, n] + costs[n, stop] + sizes[start] * sizes[n] * sizes[stop], n)
                for n in range(start + 1, stop)
            )
    return splits

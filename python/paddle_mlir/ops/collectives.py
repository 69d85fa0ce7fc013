"""Ops that exchange tensors between the processes that run one program."""

from collections.abc import Sequence

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL, INT64, Array, DType, is_float
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.mpi.ranks import World, world
from paddle_mlir.ops.arguments import Ints, defined
from paddle_mlir.ops.legacy import launch, legacy_function
from paddle_mlir.ops.registry import opaque
from paddle_mlir.ops.sparse_tensors import SelectedRows
from paddle_mlir.prims import Tensor, require

# Paddle's reduce types, in the order of their numbers, as MPI names them. It has no mean.
_REDUCTIONS = ("SUM", "MAX", "MIN", "PROD", "MEAN", "LOR", "LAND")
_ON_BOOLS = {"SUM": "LOR", "MAX": "LOR", "MIN": "LAND", "PROD": "LAND"}


@opaque(effects=Effect.COLLECTIVE)
def all_reduce(
    x: Tensor | SelectedRows, *, ring_id: int, reduce_type: int
) -> Tensor | SelectedRows:
    require(0 <= reduce_type < len(_REDUCTIONS), f"reduce_type is {reduce_type}; use 0 to 6")
    reduction, dtype = _REDUCTIONS[reduce_type], x.type.dtype
    require(reduction != "MEAN" or is_float(dtype), f"a mean needs floats, not {dtype}")
    require(reduction not in ("LOR", "LAND") or dtype == BOOL, f"it needs bools, not {dtype}")
    if isinstance(x, Tensor):
        wide = prims.widened(x)
        (out,) = prims.call(_all_reduce, [wide], [wide.type], ring_id=ring_id, reduction=reduction)
        return prims.convert(out, dtype)
    if reduction not in ("SUM", "MEAN"):
        raise UnsupportedError("SelectedRows can only be summed or averaged")
    count, is_mean = prims.unknown_size(), reduction == "MEAN"
    types = [TensorType((count,), INT64), TensorType((count, *x.shape[1:]), dtype)]
    rows, values = prims.call(
        _all_reduce_rows, [x.rows, x.values], types, ring_id=ring_id, is_mean=is_mean
    )
    return SelectedRows(x.shape, (rows,), values, False)


@prims.host_function("all_reduce", Effect.COLLECTIVE)
def _all_reduce(x: Array, *, ring_id: int, reduction: str) -> tuple[Array]:
    if (ranks := world(ring_id)) is None:
        return (x,)
    if reduction == "MEAN":
        return (ranks.all_reduce(x, "SUM") / ranks.size,)
    operation = _ON_BOOLS.get(reduction, reduction) if x.dtype == BOOL else reduction
    return (ranks.all_reduce(x, operation),)


@prims.host_function("all_reduce_rows", Effect.COLLECTIVE)
def _all_reduce_rows(
    rows: Array, values: Array, *, ring_id: int, is_mean: bool
) -> tuple[Array, Array]:
    if (ranks := world(ring_id)) is None:
        return rows, values
    share = (values / ranks.size).astype(values.dtype) if is_mean else values
    return ranks.join_rows(rows), ranks.join_rows(share)


@opaque(effects=Effect.COLLECTIVE)
def c_allreduce_sum(x: Tensor, *, ring_id: int) -> Tensor:
    wide = prims.widened(x)
    return prims.convert(launch(_c_allreduce_sum, [wide], [wide.type], ring_id=ring_id)[0], x.dtype)


@legacy_function("c_allreduce_sum", Effect.COLLECTIVE)
def _c_allreduce_sum(x: Array, *, ring_id: int) -> Sequence[Array]:
    return _all_reduce(x, ring_id=ring_id, reduction="SUM")


@opaque(effects=Effect.COLLECTIVE)
def broadcast(x: Tensor, *, ring_id: int, root: int) -> Tensor:
    return prims.call(_broadcast, [x], [x.type], ring_id=ring_id, root=root)[0]


@prims.host_function("broadcast", Effect.COLLECTIVE)
def _broadcast(x: Array, *, ring_id: int, root: int) -> tuple[Array]:
    ranks = world(ring_id)
    if not 0 <= root < (size := ranks.size if ranks else 1):
        raise Error(f"root is {root}, but the ranks are 0 to {size - 1}")
    return (ranks.broadcast(x, root) if ranks else x,)


@opaque(effects=Effect.COLLECTIVE)
def c_concat(x: Tensor, *, nranks: int, ring_id: int) -> Tensor:
    """The tensors of all ranks, side by side on the last axis."""
    require(x.rank > 0, "scalars cannot be joined")
    require(nranks > 0, f"nranks is {nranks}; it must be positive")
    type = TensorType((*x.shape[:-1], nranks * x.shape[-1]), x.dtype)
    return launch(_c_concat, [x], [type], nranks=nranks, ring_id=ring_id)[0]


@legacy_function("c_concat", Effect.COLLECTIVE)
def _c_concat(x: Array, *, nranks: int, ring_id: int) -> tuple[Array]:
    ranks = world(ring_id)
    if nranks != (size := ranks.size if ranks else 1):
        raise Error(f"nranks is {nranks}, not {size}; start it with mpiexec -n {nranks}")
    return (np.concatenate(ranks.all_gather(x), -1) if ranks else x,)


@opaque(effects=Effect.COLLECTIVE)
def c_concat_grad(out_grad: Tensor, *, nranks: int, ring_id: int) -> Tensor:
    require(out_grad.rank > 0 and nranks > 0, f"cannot cut {out_grad.type} into {nranks} parts")
    (rank,) = prims.call(_own_rank, [], [TensorType((), INT64)], ring_id=ring_id)
    *rows, width = out_grad.shape
    return prims.gather(prims.reshape(out_grad, (*rows, nranks, width // nranks)), rank, len(rows))


@prims.host_function("own_rank", Effect.COLLECTIVE)
def _own_rank(*, ring_id: int) -> tuple[Array]:
    ranks = world(ring_id)
    return (np.array(ranks.rank if ranks else 0, INT64),)


def _world_with(peer: int, ring_id: int) -> World:
    if (ranks := world(ring_id)) is None:
        raise Error(f"peer is {peer}, but there is only one process; start several with mpiexec")
    if not 0 <= peer < ranks.size or peer == ranks.rank:
        raise Error(f"peer is {peer}, but this is rank {ranks.rank} of 0 to {ranks.size - 1}")
    return ranks


@opaque(effects=Effect.COLLECTIVE)
def send_v2(x: Tensor, *, ring_id: int, peer: int) -> tuple[()]:
    launch(_send_v2, [x], [], ring_id=ring_id, peer=peer)
    return ()


@legacy_function("send_v2", Effect.COLLECTIVE, has_phi_form=False)
def _send_v2(x: Array, *, ring_id: int, peer: int) -> tuple[()]:
    _world_with(peer, ring_id).send(x, peer)
    return ()


@opaque(effects=Effect.COLLECTIVE)
def recv_v2(
    *, out_shape: Ints, dtype: DType | None, peer: int, ring_id: int, dynamic_shape: bool
) -> Tensor:
    shape = tuple(prims.unknown_size() if dynamic_shape or n < 0 else n for n in out_shape)
    return launch(_recv_v2, [], [TensorType(shape, defined(dtype))], ring_id=ring_id, peer=peer)[0]


@legacy_function("recv_v2", Effect.COLLECTIVE, has_phi_form=False)
def _recv_v2(*, ring_id: int, peer: int) -> tuple[Array]:
    return (_world_with(peer, ring_id).receive(peer),)

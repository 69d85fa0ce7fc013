"""Ops that pass messages along the edges of a graph, and pool them at its nodes."""

from collections.abc import Callable, Sequence

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import INT32, INT64
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Integers, as_shape, one_of
from paddle_mlir.ops.arithmetic import divide
from paddle_mlir.ops.counting import count_ids
from paddle_mlir.ops.indexing import as_vector, read_rows
from paddle_mlir.ops.manipulation import flat, positions
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.selection import compress, run_numbers, starts_run
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp
from paddle_mlir.prims.reduction import identity

_POOLS = {"SUM": "add", "MEAN": "add", "MAX": "maximum", "MIN": "minimum"}


def _ids(index: Tensor) -> Tensor:
    require(index.rank in (1, 2), f"{index.type} is not a vector or a column")
    return as_vector(index)


def _counts_like(x: Tensor, ids: Tensor) -> Tensor:
    """How many messages each row of `x` gets, in a shape that broadcasts against it."""
    return prims.reshape(count_ids(ids, x.shape[0]), (x.shape[0], *[1] * (x.rank - 1)))


def _averaged(totals: Tensor, ids: Tensor) -> Tensor:
    counts = prims.maximum(_counts_like(totals, ids), 1)
    return divide(totals, prims.convert(counts, totals.dtype))


def _pooled(messages: Tensor, ids: Tensor, rows: Dim, pool: str) -> Tensor:
    """Combine the messages that go to each row. A row that gets none is 0."""
    combiner = _POOLS[one_of("the pooling", pool, *_POOLS)]
    neutral = prims.known(identity(combiner, messages.dtype), messages.dtype)
    start = prims.broadcast_to(neutral, (rows, *messages.shape[1:]))
    out = prims.scatter(combiner, start, ids, messages, 0)
    if pool == "SUM":
        return out
    if pool == "MEAN":
        return _averaged(out, ids)
    return prims.select(_counts_like(out, ids) > 0, out, 0)


def _pooling_gradients(
    send: Callable[..., Tensor], inputs: Sequence[Tensor], ids: Tensor, grad: Tensor, pool: str
) -> tuple[Tensor, ...]:
    """The gradients of what the messages are made of. Each that ties gets all of the gradient."""
    rows = grad.shape[0]
    if pool == "MEAN":
        grad = _averaged(grad, ids)
    grad = prims.gather(grad, ids, 0)
    if pool in ("MAX", "MIN"):
        messages = send(*inputs)
        best = prims.gather(_pooled(messages, ids, rows, pool), ids, 0)
        grad = prims.select(prims.equal(messages, best), grad, 0)
    return tuple(vjp(lambda *each: [send(*each)], inputs, [grad]))


@op
def segment_pool(x: Tensor, segment_ids: Tensor, *, pooltype: str) -> tuple[Tensor, Tensor]:
    require(x.rank > 0, "a scalar has no segments")
    require(segment_ids.dtype.kind == "i", f"the ids must be integers, not {segment_ids.dtype}")
    ids = prims.convert(flat(segment_ids), INT64)
    require(Condition(ids.shape[0], "==", x.shape[0]), f"each row of {x.type} must have an id")
    is_sorted = prims.equal(ids, prims.scan("maximum", ids, 0))
    ids = prims.check(ids, is_sorted, "the segment ids must be sorted")
    last = prims.maximum(prims.reduce("maximum", ids, (0,)), -1)
    (rows,) = prims.read_sizes(last + 1, "a segment id is too large")
    counts = prims.convert(prims.reshape(count_ids(ids, rows), (rows, 1)), x.dtype)
    return _pooled(x, ids, rows, pooltype), counts


@op
def segment_pool_grad(
    x: Tensor,
    segment_ids: Tensor,
    out: Tensor,
    summed_ids: Tensor | None,
    out_grad: Tensor,
    *,
    pooltype: str,
) -> Tensor:
    return _pooling_gradients(lambda x: x, [x], flat(segment_ids), out_grad, pooltype)[0]


def _at_nodes(x: Tensor, index: Tensor) -> Tensor:
    require(x.rank > 0, "a scalar has no nodes")
    return read_rows(x, _ids(index), 0)


def _message(x: Tensor, y: Tensor, operation: str) -> Tensor:
    """Both have a row for each edge. Their other axes broadcast."""
    require(y.rank > 0, "a scalar has no edges")
    (edges,) = prims.unify(x.shape[:1], y.shape[:1], "the numbers of edges differ")
    rank = max(x.rank, y.rank)
    x, y = (prims.reshape(z, (edges, *[1] * (rank - z.rank), *z.shape[1:])) for z in (x, y))
    return x + y if one_of("message_op", operation, "ADD", "MUL") == "ADD" else x * y


def _received(
    messages: Tensor, dst_index: Tensor, nodes: Dim, out_size: Integers, pool: str
) -> tuple[Tensor, Tensor]:
    """An `out_size` that is not positive stands for the number of nodes."""
    require(len(out_size) == 1, "out_size must be one number")
    (size,) = out_size
    if isinstance(size, Tensor):
        (rows,) = as_shape([prims.select(size > 0, size, nodes)])
    else:
        is_given = dims.minimum(dims.maximum(size, 0), 1)
        rows = size * is_given + nodes * (1 - is_given)
    ids = _ids(dst_index)
    return _pooled(messages, ids, rows, pool), prims.convert(count_ids(ids, rows), INT32)


@op
def send_u_recv(
    x: Tensor, src_index: Tensor, dst_index: Tensor, out_size: Integers, *, reduce_op: str
) -> tuple[Tensor, Tensor]:
    return _received(_at_nodes(x, src_index), dst_index, x.shape[0], out_size, reduce_op)


@op
def send_u_recv_grad(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    out: Tensor | None,
    dst_count: Tensor | None,
    out_grad: Tensor,
    *,
    reduce_op: str,
) -> Tensor:
    def send(x: Tensor) -> Tensor:
        return _at_nodes(x, src_index)

    return _pooling_gradients(send, [x], _ids(dst_index), out_grad, reduce_op)[0]


@op
def send_ue_recv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    out_size: Integers,
    *,
    message_op: str,
    reduce_op: str,
) -> tuple[Tensor, Tensor]:
    messages = _message(_at_nodes(x, src_index), y, message_op)
    return _received(messages, dst_index, x.shape[0], out_size, reduce_op)


@op
def send_ue_recv_grad(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    out: Tensor | None,
    dst_count: Tensor | None,
    out_grad: Tensor,
    *,
    message_op: str,
    reduce_op: str,
) -> tuple[Tensor, ...]:
    def send(x: Tensor, y: Tensor) -> Tensor:
        return _message(_at_nodes(x, src_index), y, message_op)

    return _pooling_gradients(send, [x, y], _ids(dst_index), out_grad, reduce_op)


@op
def send_uv(
    x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor, *, message_op: str
) -> Tensor:
    return _message(_at_nodes(x, src_index), _at_nodes(y, dst_index), message_op)


def _owners(nodes: Tensor, seeds: Dim) -> Tensor:
    """For each node of a list, the place in it that stands for all its occurrences.

    That is its last place among the seeds, which begin the list, or else its first place.
    """
    places = positions(nodes.shape, 0)
    # With the seeds in reverse, a stable sort puts the owner first among its equals.
    turned = prims.select(places < seeds, -places + (seeds - 1), places)
    ranked = prims.argsort(prims.gather(nodes, turned, 0), 0, nodes.shape[0], descending=False)
    order = prims.gather(turned, ranked, 0)
    is_first = starts_run(prims.gather(nodes, order, 0), 0)
    firsts = prims.scan("maximum", prims.select(is_first, places, 0), 0)
    return prims.scatter("replace", places, order, prims.gather(order, firsts, 0), 0)


@op
def reindex_graph(
    x: Tensor,
    neighbors: Tensor,
    count: Tensor,
    hashtable_value: Tensor | None,
    hashtable_index: Tensor | None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Number the seeds from 0, and then their neighbours in the order of first occurrence."""
    x, neighbors, count = _ids(x), _ids(neighbors), prims.convert(_ids(count), INT64)
    (seeds,), (edges,) = x.shape, neighbors.shape
    require(Condition(seeds, ">=", 1), "there must be a node")
    nodes = prims.concatenate([x, neighbors], 0)
    places, owners = positions(nodes.shape, 0), _owners(nodes, seeds)
    is_listed = prims.maximum(places < seeds, prims.equal(owners, places))
    numbers = prims.gather(prims.scan("add", prims.convert(is_listed, x.dtype), 0) - 1, owners, 0)

    # Each kind of edge has a count for each seed.
    count = prims.check(count, count >= 0, "a count of neighbours is negative")
    runs = run_numbers(count, edges)
    seed = runs - prims.apply("floor_divide", runs, seeds) * seeds
    targets = prims.select(runs < count.shape[0], prims.gather(numbers, seed, 0), 0)
    return prims.take_range(numbers, 0, seeds, edges), targets, compress(nodes, is_listed)

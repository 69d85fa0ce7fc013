"""Ops that draw some neighbours of a graph's nodes. The graph is stored by columns (CSC)."""

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT64, INT32, INT64
from paddle_mlir.core.effects import Effect
from paddle_mlir.ops.arguments import Ints
from paddle_mlir.ops.arithmetic import logical_and
from paddle_mlir.ops.graphs import reindex_graph
from paddle_mlir.ops.manipulation import flat, positions
from paddle_mlir.ops.random import open_fractions
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.selection import compress, run_numbers, starts_run
from paddle_mlir.prims import Tensor, require


def _sorted_by(keys: Tensor, x: Tensor) -> Tensor:
    return prims.gather(x, prims.argsort(keys, 0, keys.shape[0], descending=False), 0)


def _drawn_edges(
    colptr: Tensor, nodes: Tensor, limit: int, weights: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The places of up to `limit` edges of each node, and their counts. -1 takes all of them."""
    require(colptr.dtype.kind == nodes.dtype.kind == "i", "the graph's indices must be integers")
    bounds, nodes = flat(prims.convert(colptr, INT64)), flat(prims.convert(nodes, INT64))
    firsts = prims.gather(bounds, nodes, 0)
    degrees = prims.gather(bounds, nodes + 1, 0) - firsts
    degrees = prims.check(degrees, degrees >= 0, "colptr must not decrease")
    (total,) = prims.read_sizes(prims.reduce("add", degrees, (0,)), "there are too many edges")
    owners, places = run_numbers(degrees, total), positions((total,), 0)
    ranks = places - prims.gather(prims.scan("add", degrees, 0) - degrees, owners, 0)
    edges = prims.gather(firsts, owners, 0) + ranks
    if limit < 0:
        return edges, prims.convert(degrees, INT32)

    # Each edge waits for an exponential time at the rate of its weight, and the first ones win.
    waits = -prims.log(open_fractions((total,))[0])
    if weights is not None:
        waits = waits / prims.convert(prims.gather(flat(weights), edges, 0), FLOAT64)
    # A node that keeps all of its edges keeps their order too.
    order = _sorted_by(prims.select(prims.gather(degrees, owners, 0) > limit, waits, 0), places)
    order = _sorted_by(prims.gather(owners, order, 0), order)
    drawn = compress(prims.gather(edges, order, 0), ranks < limit)
    return drawn, prims.convert(prims.minimum(degrees, limit), INT32)


def _edge_ids(eids: Tensor | None, edges: Tensor, is_wanted: bool) -> Tensor | None:
    require(eids is not None or not is_wanted, "return_eids needs eids")
    return prims.gather(flat(eids), edges, 0) if eids and is_wanted else None


@op(effects=Effect.RANDOM)
def graph_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    x: Tensor,
    eids: Tensor | None,
    perm_buffer: Tensor | None,
    *,
    sample_size: int,
    return_eids: bool,
) -> tuple[Tensor, Tensor, Tensor | None]:
    edges, counts = _drawn_edges(colptr, x, sample_size, None)
    return prims.gather(flat(row), edges, 0), counts, _edge_ids(eids, edges, return_eids)


@op(effects=Effect.RANDOM)
def weighted_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    edge_weight: Tensor,
    input_nodes: Tensor,
    eids: Tensor | None,
    *,
    sample_size: int,
    return_eids: bool,
) -> tuple[Tensor, Tensor, Tensor | None]:
    edges, counts = _drawn_edges(colptr, input_nodes, sample_size, edge_weight)
    return prims.gather(flat(row), edges, 0), counts, _edge_ids(eids, edges, return_eids)


def _unvisited(found: Tensor, visited: Tensor) -> Tensor:
    """The nodes that were found and are not among the visited ones, each once and in order."""
    nodes = prims.concatenate([visited, found], 0)
    # The sort is stable, so a visited node comes before its equals.
    order = _sorted_by(nodes, positions(nodes.shape, 0))
    nodes = prims.gather(nodes, order, 0)
    return compress(nodes, logical_and(starts_run(nodes, 0), order >= visited.shape[0]))


@op(effects=Effect.RANDOM)
def graph_khop_sampler(
    row: Tensor,
    colptr: Tensor,
    x: Tensor,
    eids: Tensor | None,
    *,
    sample_sizes: Ints,
    return_eids: bool,
) -> tuple[Tensor | None, ...]:
    """Each hop starts from the new nodes of the hop before. The subgraph is numbered anew."""
    require(len(sample_sizes) > 0, "sample_sizes must not be empty")
    row, x = flat(row), flat(x)
    is_distinct = starts_run(x, 0)
    frontiers, hops = [compress(x, is_distinct)], []
    for limit in sample_sizes:
        hops.append(_drawn_edges(colptr, frontiers[-1], limit, None))
        if len(hops) < len(sample_sizes):
            frontiers.append(_unvisited(prims.gather(row, hops[-1][0], 0), frontiers[-1]))
    edges, counts = (prims.concatenate(list(each), 0) for each in zip(*hops, strict=True))
    seeds, neighbors = prims.concatenate(frontiers, 0), prims.gather(row, edges, 0)
    # The given nodes join the neighbours, without edges of their own, to get their numbers too.
    listed = prims.concatenate([neighbors, x], 0)
    numbers, targets, nodes = reindex_graph(seeds, listed, counts, None, None)
    total = edges.shape[0]
    ends = (
        prims.reshape(prims.take_range(each, 0, 0, total), (total, 1))
        for each in (numbers, targets)
    )
    given = prims.take_range(numbers, 0, total, x.shape[0])
    return *ends, nodes, given, _edge_ids(eids, edges, return_eids)

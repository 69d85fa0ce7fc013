import numpy as np
import paddle

import paddle_mlir
from oracle import check, check_built, given
from paddle_mlir import pd_op
from samples import built, feed_of

ROW, COLPTR = [3, 1, 0, 2, 1, 2, 0], [0, 2, 2, 6, 7]
GRAPH = [given(x, "int64") for x in (ROW, COLPTR, [2, 1, 0, 2, 3], range(10, 17))]
WEIGHTS = [1, 1, 1, 2, 3, 4, 1]


def evenly(row, colptr, nodes, eids, size):
    options = {"sample_size": size, "return_eids": True, "flag_perm_buffer": False}
    return pd_op.graph_sample_neighbors(row, colptr, nodes, eids, **options)


def weighted(row, colptr, nodes, eids, size):
    weights = pd_op.assign_value([7], "float32", WEIGHTS)
    options = {"sample_size": size, "return_eids": True}
    return pd_op.weighted_sample_neighbors(row, colptr, weights, nodes, eids, **options)


def test_what_is_not_left_to_chance_matches_paddle():
    check_built(lambda *x: [*evenly(*x, 9), *weighted(*x, 4), evenly(*x, 3)[1]], *GRAPH)


def test_neighbours_are_distinct_and_follow_their_weights():
    arrays = [np.int64(x) for x in (ROW, COLPTR, [2] * 8000, range(7))]
    program = built(lambda *x: (evenly(*x, 2)[2], weighted(*x, 1)[2]), arrays)
    pairs, singles = paddle_mlir.compile(program, "reference").run(feed_of(arrays))
    assert (pairs[::2] != pairs[1::2]).all()
    np.testing.assert_allclose(np.bincount(pairs - 2) / 8000, 0.5, atol=0.04)
    np.testing.assert_allclose(np.bincount(singles - 2) / 8000, [0.1, 0.2, 0.3, 0.4], atol=0.04)


def test_paddles_functions_without_edge_ids():
    def samples(row, colptr, nodes):
        return [
            *paddle.geometric.sample_neighbors(row, colptr, nodes, 4),
            *paddle.incubate.graph_khop_sampler(row, colptr, nodes, [4]),
        ]

    check(samples, *GRAPH[:2], given([2, 1, 0], "int64"))


def test_two_hops():
    """Paddle's kernel takes every hop to start from as many nodes as the first."""

    def hops(*graph):
        return pd_op.graph_khop_sampler(*graph, sample_sizes=[4, 4], return_eids=True)

    arrays = [np.int64(x) for x in (ROW, COLPTR, [0], range(7))]
    results = paddle_mlir.compile(built(hops, arrays), "reference").run(feed_of(arrays))
    expected = [[2, 1, 0], [0, 0, 2], [0, 1, 3], [0], [0, 1, 6]]
    assert [each.ravel().tolist() for each in results] == expected

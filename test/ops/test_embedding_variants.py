import numpy as np
import pytest

import paddle_mlir
from oracle import check_built, f32, given, typed
from paddle_mlir import pd_op
from samples import built

IDS = typed("int64", (3, 1), 4, low=0, high=6)
TREE = [[0, 0, 0, 1, 2], [0, 1, 0, 3, 4], [0, 1, 0, 5, 0], *([n, 2, 1, 0, 0] for n in (0, 7, 8))]


def test_embeddings_and_their_gradients():
    def lookups(ids, table, grad):
        return [
            pd_op.embedding_with_scaled_gradient(ids, table, 2),
            pd_op.embedding_with_scaled_gradient_grad(ids, table, grad, 2),
            pd_op.embedding_with_scaled_gradient_grad(ids, table, grad),
            pd_op.c_embedding(table, ids, 2),
            pd_op.c_embedding(table, ids, 0),
            pd_op.c_embedding_grad(table, ids, grad, 2),
        ]

    check_built(lookups, IDS, f32(6, 5), f32((3, 1), 4, 5))


def test_tdm_child():
    def children(ids, tree):
        return [*pd_op.tdm_child(ids, tree, 2), *pd_op.tdm_child(ids, tree, 1, "int64")]

    check_built(children, IDS, given(TREE, "int32"))


def test_a_node_outside_the_tree_is_an_error():
    ids, tree = np.int64([[6]]), np.int32(TREE)
    model = paddle_mlir.compile(built(lambda *x: pd_op.tdm_child(*x, 2), [ids, tree]), "reference")
    with pytest.raises(paddle_mlir.Error, match="index 6 is out of range"):
        model.run({"x0": ids, "x1": tree})

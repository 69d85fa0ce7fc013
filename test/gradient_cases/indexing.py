"""The ops that index, sort and scan, and those on graphs and sequences."""

from gradient_cases import M, constant
from paddle_mlir import pd_op as op

CASES = {
    "scatters": {
        "scatter_nd_add": (
            lambda x, y: op.scatter_nd_add(x, constant([[2], [0], [2]]), y),
            M,
            M,
        ),
        "index_add": (lambda x, y: op.index_add(x, constant([3, 3]), y, 1), M, (3, 2)),
        "repeat_interleave_with_tensor_index": (
            lambda x: op.repeat_interleave_with_tensor_index(x, constant([2, 0, 7]), 0),
            M,
        ),
    },
}

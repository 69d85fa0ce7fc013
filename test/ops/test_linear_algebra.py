import numpy as np
import paddle
import pytest

from oracle import compiled, f32, table, typed
from paddle_mlir import Error


def both(x):
    x = x + 5 * paddle.eye(x.shape[-1], dtype=x.dtype)
    return [paddle.linalg.det(x), paddle.inverse(x)]


test_linear_algebra = table(
    one=(both, f32(3, 3)),
    batch=(both, typed("float64", (2, 1), 3, 5, 5)),
)


def test_a_singular_matrix():
    with pytest.raises(Error, match=r"pd_op\.inverse: a matrix is not invertible"):
        compiled(paddle.inverse, f32(2, 2)).run({"x0": np.ones((2, 2), np.float32)})

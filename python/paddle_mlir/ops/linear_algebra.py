"""Ops that factor square matrices. They are opaque: LAPACK runs them, through NumPy."""

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64, Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.guards import Condition
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.matmul import matmul
from paddle_mlir.ops.registry import op, opaque
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.elementwise import require_full_width


def _require_square(x: Tensor) -> None:
    require_full_width(x.dtype)
    message = f"{x.type} does not hold square matrices of floats"
    require(x.rank >= 2 and x.dtype in (FLOAT32, FLOAT64), message)
    require(Condition(x.shape[-2], "==", x.shape[-1]), message)


@prims.host_function("determinants")
def _determinants(x: Array) -> tuple[Array]:
    return (np.linalg.det(x),)


@opaque
def det(x: Tensor) -> Tensor:
    _require_square(x)
    return prims.call(_determinants, [x], [TensorType(x.shape[:-2], x.dtype)])[0]


@prims.host_function("inverses")
def _inverses(x: Array) -> tuple[Array]:
    try:
        return (np.linalg.inv(x),)
    except np.linalg.LinAlgError:
        raise Error("a matrix is not invertible") from None


@opaque
def inverse(x: Tensor) -> Tensor:
    _require_square(x)
    return prims.call(_inverses, [x], [x.type])[0]


@op
def inverse_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    _require_square(out)
    left = matmul(out, out_grad, transpose_x=True, transpose_y=False)
    return -matmul(left, out, transpose_x=False, transpose_y=True)


@op
def det_grad(x: Tensor, out: Tensor, out_grad: Tensor) -> Tensor:
    cofactors = prims.transpose(inverse(x), (*range(x.rank - 2), x.rank - 1, x.rank - 2))
    return cofactors * prims.reshape(out * out_grad, (*x.shape[:-2], 1, 1))

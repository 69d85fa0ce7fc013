"""The type of a dense tensor whose sizes may be symbolic."""

from dataclasses import dataclass
from typing import cast

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.dtypes import DType


@dataclass(frozen=True)
class TensorType:
    shape: Shape
    dtype: DType

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return dims.product(self.shape)

    @property
    def is_static(self) -> bool:
        return all(isinstance(size, int) for size in self.shape)

    @property
    def static_shape(self) -> tuple[int, ...]:
        assert self.is_static
        return cast(tuple[int, ...], self.shape)

    def __str__(self) -> str:
        return f"{self.dtype.name}{list(self.shape)}"

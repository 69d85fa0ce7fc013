"""How the weights that kernels read are computed from a program's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.kernels import KernelFunction


@dataclass(frozen=True)
class Parameter:
    name: str
    type: TensorType

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset([self.name])


@dataclass(frozen=True, eq=False)
class Initializer:
    function: KernelFunction
    operands: tuple["Weight", ...]

    @property
    def type(self) -> TensorType:
        return self.function.result.type

    @cached_property
    def parameters(self) -> frozenset[str]:
        """The names of all that it depends on."""
        return frozenset().union(*(each.parameters for each in self.operands))


Weight: TypeAlias = Parameter | Initializer


class Evaluator(dict[Weight, Array]):
    """Index it by a weight, to have that computed in NumPy."""

    def __init__(self, parameters: Mapping[str, Array]) -> None:
        self._parameters = parameters

    def __missing__(self, weight: Weight) -> Array:
        if isinstance(weight, Parameter):
            return np.asarray(self._parameters[weight.name])
        operands = [self[each] for each in weight.operands]
        (self[weight],) = weight.function.evaluate(operands, Sizes({}))
        return self[weight]

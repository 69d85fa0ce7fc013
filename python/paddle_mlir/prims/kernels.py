"""A kernel as a plain value. It holds no IR, so it is its own key and can be built from nothing."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

import numpy as np

from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.sizes import Sizes
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.prims.movement import Reshape
from paddle_mlir.prims.primitive import Primitive
from paddle_mlir.prims.reduction import Scatter


@dataclass(frozen=True)
class Variable:
    """The arguments of a function are numbered from 0, and then the results of its ops."""

    number: int
    type: TensorType = field(hash=False)


@dataclass(frozen=True)
class Equation:
    primitive: Primitive
    operands: tuple[Variable, ...]
    result: Variable
    name: str = field(default="", compare=False, repr=False)
    place: str = field(default="", compare=False, repr=False)
    """The name of its op, and where that stands in the program, for messages."""

    @property
    def type(self) -> TensorType:
        return self.result.type

    @cached_property
    def operand_types(self) -> list[TensorType]:
        return [each.type for each in self.operands]


@dataclass(frozen=True)
class KernelFunction:
    """Primitives, of which the last gives the result. Two are equal if they compute the same."""

    arguments: tuple[Variable, ...]
    ops: tuple[Equation, ...]
    name: str = field(default="", compare=False, repr=False)
    side_results: tuple[Variable, ...] = ()
    """More results, which have the same type and come before that one."""
    strides: tuple[Shape | None, ...] = ()
    """Of each argument and then each result. None, or no entry at all, means row-major."""
    alignments: tuple[int, ...] = ()
    """For a GPU, a number of bytes that divides the address of each of those tensors.

    With no entries, they are all aligned for any vector.
    """

    @staticmethod
    def of_one(
        primitive: Primitive, operands: Sequence[TensorType], result: TensorType, place: str = ""
    ) -> "KernelFunction":
        arguments = tuple(Variable(number, type) for number, type in enumerate(operands))
        op = Equation(primitive, arguments, Variable(len(arguments), result), place=place)
        return KernelFunction(arguments, (op,))

    @property
    def result(self) -> Variable:
        return self.ops[-1].result

    @property
    def results(self) -> tuple[Variable, ...]:
        return (*self.side_results, self.result)

    @property
    def tensors(self) -> list[tuple[Variable, Shape | None]]:
        """The arguments and then the results, each with its strides."""
        return list(zip_longest([*self.arguments, *self.results], self.strides))

    @cached_property
    def digest(self) -> str:
        """Equal functions have the same, in any process."""
        return hashlib.sha256(repr(self).encode()).hexdigest()

    @cached_property
    def overwritable(self) -> int | None:
        """The argument that may share its memory with the result: what a scatter starts from."""
        op, members = self.ops[-1], {each.result: each for each in self.ops}
        if not isinstance(op.primitive, Scatter) or self.strides or self.side_results:
            return None
        uses = [operand for each in self.ops for operand in each.operands]
        while uses.count(base := op.operands[0]) == 1:
            if base not in members:
                return base.number
            op = members[base]
            if not isinstance(op.primitive, Reshape):
                break
        return None

    def evaluate(self, arguments: Sequence[Array], sizes: Sizes) -> list[Array]:
        """Run it in NumPy. An argument may come in another shape, as a view has its memory."""
        values = {
            variable: array.reshape(sizes.shape(variable.type.shape))
            for variable, array in zip(self.arguments, arguments, strict=True)
        }
        for op in self.ops:
            operands = [values[operand] for operand in op.operands]
            result = TensorType(sizes.shape(op.type.shape), op.type.dtype)
            primitive = op.primitive.at_sizes(sizes.symbols, result.shape)
            with located(f"{op.place}: {op.name}"), np.errstate(all="ignore"):
                try:
                    values[op.result] = primitive.evaluate(result, *operands)
                except MemoryError:
                    raise Error(f"there is not enough memory for {result}") from None
        return [values[each] for each in self.results]

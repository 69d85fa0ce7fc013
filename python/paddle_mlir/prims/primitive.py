"""What a primitive is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.tensor_type import TensorType


class Primitive(ABC):
    """One of the few operations that back ends know.

    Each is a frozen dataclass whose fields are its parameters, and has a single result.
    """

    keeps_elements: ClassVar[bool] = False
    """Whether each element of the result is one of an operand's, at a fixed position."""

    @abstractmethod
    def infer(self, *operands: TensorType) -> TensorType:
        """The shape rule. It states what it assumes of symbolic sizes through `require`."""

    @abstractmethod
    def evaluate(self, result: TensorType, *operands: Array) -> Array:
        """The meaning in NumPy, for constants, weights and the reference device."""

    @property
    def sizes(self) -> set[dims.Symbol]:
        """The symbolic sizes that its parameters mention."""
        fields = (each if isinstance(each, tuple) else (each,) for each in vars(self).values())
        mentioned = dims.symbols(*(item for items in fields for item in items))
        return {symbol for symbol in mentioned if symbol.extent is None}

    def at_sizes(self, symbols: Mapping[str, int], shape: Shape) -> Self:
        """The same primitive once the symbols have values, which give its result this shape."""
        if not self.sizes:
            return self
        positions = {f"i{axis}": variable for axis, variable in enumerate(dims.indices(shape))}

        def substitute(item: object) -> object:
            if isinstance(item, tuple):
                return tuple(map(substitute, item))
            if isinstance(item, dims.Expr):
                return dims.substitute(item, {**symbols, **positions})
            return item

        return type(self)(**{name: substitute(item) for name, item in vars(self).items()})

    def can_fold(self, is_symbolic: bool) -> bool:
        """Whether `evaluate` works here. `is_symbolic` says that some elements are sizes."""
        return not is_symbolic

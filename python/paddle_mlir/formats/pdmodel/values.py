"""The values of a translated program, with what is known of them as it is built."""

from dataclasses import dataclass

from paddle_mlir import prims
from paddle_mlir.core import dtypes
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.syntax import Operation, Value
from paddle_mlir.ir.paddle.types import DenseTensorArrayType, DenseTensorType, VectorType
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.prims.tracing import current_trace


@dataclass(eq=False, slots=True)
class Inferred(Value):
    producer: Operation | None = None
    traced: Traced = None
    """What the definitions of ops get for it, once one has asked or if its elements are known."""
    item: DenseTensorType | None = None
    """For a tensor array, the type of all that was written to it so far."""
    is_unset: bool = False
    """It only stands for a Python variable that has no value yet, so its type means nothing."""
    is_used: bool = False

    @property
    def is_array(self) -> bool:
        return isinstance(self.type, DenseTensorArrayType)

    @property
    def tensor(self) -> DenseTensorType:
        if not isinstance(self.type, DenseTensorType):
            raise Error("it is given a tensor array in place of a tensor")
        return self.type

    @property
    def rank(self) -> int:
        return len(self.tensor.dims)

    @property
    def dtype(self) -> str:
        return str(self.tensor.dtype)

    @property
    def is_single(self) -> bool:
        """Whether it is a tensor of one element."""
        return isinstance(self.type, DenseTensorType) and set(self.type.dims) <= {1}

    @property
    def elements(self) -> list[object] | None:
        """If they are known. A size that only a run can tell is a symbol."""
        if isinstance(self.traced, prims.Tensor) and self.traced.known is not None:
            return self.traced.known.ravel().tolist()
        return None

    def as_traced(self) -> Traced:
        if self.traced is None:
            if isinstance(self.type, DenseTensorArrayType | VectorType):
                raise UnsupportedError("tensor arrays are not followed")
            shape = tuple(current_trace().new_size() if n < 0 else n for n in self.tensor.dims)
            self.traced = prims.Tensor(TensorType(shape, dtypes.named(self.dtype)))
        return self.traced


def are_alike(a: DenseTensorType, b: DenseTensorType) -> bool:
    return (a.dtype, len(a.dims)) == (b.dtype, len(b.dims))


def widened(a: DenseTensorType | None, b: DenseTensorType | None) -> DenseTensorType | None:
    """The first type, with a dynamic size wherever the second has another size."""
    if a is None or b is None or not are_alike(a, b):
        return a or b
    sizes = zip(a.dims, b.dims, strict=True)
    return DenseTensorType(a.dtype, [x if x == y else -1 for x, y in sizes])

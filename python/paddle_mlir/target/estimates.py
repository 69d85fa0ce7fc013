"""What cost models take a dynamic size to be. Speed may depend on these; results never do."""

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape

# The depth or width of a matmul, or any dimension of a buffer.
TYPICAL_SIZE = 256
# The height or width of a feature map, where a network has most of its 3x3 convolutions.
TYPICAL_IMAGE_SIDE = 24
# The side of a picture that goes into a network, or the length of a text.
_TYPICAL_INPUT = 512


def typical_size(size: Dim) -> int:
    return max(size, 1) if isinstance(size, int) else TYPICAL_SIZE


def typical_shape(shape: Shape) -> tuple[int, ...]:
    """A dynamic first axis is taken for a batch of one, and other symbols for an input's sides."""
    sizes = {symbol.name: _TYPICAL_INPUT for symbol in dims.symbols(*shape)}
    sizes |= {symbol.name: 1 for symbol in dims.symbols(*shape[:1])}
    return tuple(dims.substitute(size, sizes) for size in shape)

"""The limits on input, all far above what real models need. What is past one is refused at once."""

import math
from collections.abc import Sequence

from paddle_mlir.core.errors import Error

MAX_PROGRAM_BYTES = 256 << 20
MAX_FILE_BYTES = 256 << 30
MAX_FILES = 10_000
"""In one archive."""
MAX_BLOCK_DEPTH = 32
"""Of the blocks of branches and loops."""
MAX_INLINED_OPS = 250_000
"""That inlining may add to a function."""
MAX_BRACKET_DEPTH = 256
MAX_RANK = 32
MAX_ELEMENTS = 1 << 40
MAX_WINDOW = 1 << 20
"""Along one axis. It may lie in padding, so no tensor's size bounds it."""
MAX_RESULTS = 4096
"""Of an op whose attributes say how many it has."""
MAX_LIST_GAP = 1 << 20
"""Of the empty places that one write past the end of a tensor array may leave."""


def check_file_size(size: int, limit: int) -> None:
    if size > limit:
        raise Error(f"it is larger than the limit of {limit >> 20:,} MiB")


def check_depth(depth: int, limit: int) -> None:
    if depth > limit:
        raise Error(f"it is nested too deeply; the limit is {limit} levels")


def check_result_count(count: int) -> None:
    if count > MAX_RESULTS:
        raise Error(f"it would have {count} results; the limit is {MAX_RESULTS:,}")


def check_shape(shape: Sequence[object]) -> None:
    """The sizes that only a run can tell count as 1."""
    if len(shape) > MAX_RANK:
        raise Error(f"a tensor has the rank {len(shape)}; the limit is {MAX_RANK}")
    sizes = [size for size in shape if isinstance(size, int)]
    # An empty tensor takes no memory, but its strides must not overflow.
    limit = 1 << 56 if 0 in sizes else MAX_ELEMENTS
    if math.prod(size for size in sizes if size > 0) > limit:
        raise Error(
            f"there is not enough memory for a tensor of the shape {list(shape)}; "
            f"the limit is 2^{MAX_ELEMENTS.bit_length() - 1} elements"
        )

"""The meaning of Paddle's ops: one function each, over the primitives, in a file per family."""

from paddle_mlir.ops import (  # noqa: F401 (importing a family defines its ops)
    activation,
    arithmetic,
    arrays,
    boxes,
    buffers,
    collectives,
    complex,
    convolution,
    creation,
    detection,
    einsum,
    fourier,
    gradients,
    indexing,
    legacy,
    linear_algebra,
    losses,
    manipulation,
    matmul,
    normalization,
    onednn,
    optimizers,
    padding,
    pooling,
    random,
    recurrent,
    reduction,
    regions,
    resizing,
    sampling,
    selected_rows,
    selection,
    slicing,
    sorting,
    sparse,
)
from paddle_mlir.ops.extensions import extension
from paddle_mlir.ops.registry import FEEDS, FETCH, definition, is_supported
from paddle_mlir.ops.signatures import Signature, signatures

__all__ = ["FEEDS", "FETCH", "Signature", "definition", "extension", "is_supported", "signatures"]

"""Precision and recall of the chunks that a sequence of tags marks, as in entity recognition."""

from dataclasses import dataclass

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import FLOAT32, INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import Ints, one_of
from paddle_mlir.ops.arithmetic import logical_and, logical_not, logical_or
from paddle_mlir.ops.manipulation import flat, positions
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.selection import starts_run
from paddle_mlir.prims import Tensor, require

# For each scheme: its number of tags, those that open a chunk, and those that close one.
_SCHEMES = {
    "IOB": (2, (0,), ()),
    "IOE": (2, (), (1,)),
    "IOBES": (4, (0, 3), (2, 3)),
    "plain": (1, (), ()),
}


@dataclass(frozen=True)
class _Chunks:
    """For each token: the type of its chunk, where that begins, and whether it ends here."""

    types: Tensor
    starts: Tensor
    is_last: Tensor


def _is_among(x: Tensor, values: Ints) -> Tensor:
    found = x < x
    for value in values:
        found = logical_or(found, prims.equal(x, value))
    return found


def _chunks(labels: Tensor, is_token: Tensor, scheme: str, outside: int, excluded: Ints) -> _Chunks:
    """A label is `type * tags + tag`. The type `outside` is that of the tokens in no chunk."""
    count, opening, closing = _SCHEMES[one_of("chunk_scheme", scheme, *_SCHEMES)]
    labels = prims.select(is_token, labels, outside * count)
    is_valid = logical_and(labels >= 0, labels <= outside * count)
    labels = prims.check(labels, is_valid, f"a label is not between 0 and {outside * count}")
    types = prims.apply("floor_divide", labels, count)
    tags = labels - types * count
    before = prims.reindex(tags, tags.shape, lambda row, at: (row, dims.maximum(at - 1, 0)))
    is_marked = logical_or(_is_among(tags, opening), _is_among(before, closing))
    is_first = logical_or(starts_run(types, 1), is_marked)
    starts = prims.scan("maximum", prims.select(is_first, positions(tags.shape, 1), 0), 1)
    is_last = prims.take_range(prims.pad(is_first, 1, 0, 1, True), 1, 1, tags.shape[1])
    is_counted = logical_not(_is_among(types, (outside, *excluded)))
    return _Chunks(types, starts, logical_and(is_last, is_counted))


def _count(holds: Tensor) -> Tensor:
    return prims.reduce("add", flat(prims.convert(holds, INT64)), (0,))


def _share(part: Tensor, whole: Tensor) -> Tensor:
    return prims.convert(part, FLOAT32) / prims.convert(prims.maximum(whole, 1), FLOAT32)


@op(stops_gradient=True)
def chunk_eval(
    inference: Tensor,
    label: Tensor,
    seq_length: Tensor | None,
    *,
    num_chunk_types: int,
    chunk_scheme: str,
    excluded_chunk_types: Ints,
) -> tuple[Tensor, ...]:
    if seq_length is None:
        raise UnsupportedError("sequences with a LoD are not supported; give seq_length")
    require(inference.dtype == label.dtype == INT64, "the labels must be int64")
    require(inference.rank >= 2, f"{inference.type} must have a row for each sequence")
    shape = prims.unify(inference.shape, label.shape, f"{label.type} does not suit the inference")
    rows, width = shape[:2]
    require(Condition(seq_length.type.size, "==", rows), "each sequence must have a length")
    lengths = prims.reshape(prims.convert(seq_length, INT64), (rows, 1))
    lengths = prims.check(lengths, lengths <= width, "a sequence is longer than its row")
    is_token = positions((rows, width), 1) < lengths
    options = is_token, chunk_scheme, num_chunk_types, tuple(excluded_chunk_types)
    found = _chunks(prims.reshape(inference, (rows, width)), *options)
    wanted = _chunks(prims.reshape(label, (rows, width)), *options)
    is_alike = logical_and(
        prims.equal(found.types, wanted.types), prims.equal(found.starts, wanted.starts)
    )
    correct = _count(logical_and(is_alike, logical_and(found.is_last, wanted.is_last)))
    given, labelled = _count(found.is_last), _count(wanted.is_last)
    score = _share(2 * correct, given + labelled)
    return _share(correct, given), _share(correct, labelled), score, given, labelled, correct

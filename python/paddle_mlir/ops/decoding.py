"""Ops that decode or compare sequences of tags and tokens. A batch is padded, and has lengths."""

from paddle_mlir import prims
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.dtypes import FLOAT32, INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.indexing import index_sample
from paddle_mlir.ops.manipulation import drop_axes, flat, positions
from paddle_mlir.ops.reduction import argmax
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.stepping import for_each_step
from paddle_mlir.prims import Tensor, require


def length_column(lengths: Tensor | None, batch: Dim, longest: Dim) -> Tensor:
    """The length of each padded sequence, as a column of int64."""
    if lengths is None:
        raise UnsupportedError("sequences with a LoD are not supported; pad them and give lengths")
    require(lengths.dtype.kind == "i", f"the lengths must be integers, not {lengths.dtype}")
    message = f"{lengths.type} must hold a length for each of {batch} sequences"
    require(Condition(lengths.type.size, "==", batch), message)
    column = prims.reshape(prims.convert(lengths, INT64), (batch, 1))
    fits = prims.minimum(column >= 0, column <= longest)
    return prims.check(column, fits, "a length is negative, or longer than the padded sequence")


def _row(matrix: Tensor, number: Dim) -> Tensor:
    return prims.take_range(matrix, 0, number, 1)


def _best_tags(
    emissions: Tensor, transitions: Tensor, start: Tensor, stop: Tensor, lengths: Tensor, steps: Dim
) -> tuple[Tensor, Tensor]:
    """Viterbi's algorithm: the score of each sequence's best path, and its tags, padded with 0.

    `emissions` is [batch, time, tags], and `start` and `stop` are rows of a score for each tag.
    """
    batch, _, tags = emissions.shape

    def with_stop(scores: Tensor, time: Tensor | int) -> Tensor:
        return prims.select(prims.equal(lengths, time + 1), scores + stop, scores)

    def advance(earlier: Tensor, scores: Tensor, history: Tensor) -> list[Tensor]:
        time = earlier + 1
        candidates = prims.reshape(scores, (batch, tags, 1)) + transitions
        best = drop_axes(prims.reduce("maximum", candidates, (1,)), (1,))
        sources = argmax(candidates, 1, keepdims=False, flatten=False, dtype=INT64)
        following = with_stop(best + prims.gather(emissions, time, 1), time)
        history = prims.scatter("replace", history, time, sources, 0)
        return [prims.select(lengths > time, following, scores), history]

    first = drop_axes(prims.take_range(emissions, 1, 0, 1), (1,))
    blank = prims.zeros((steps, batch, tags), INT64)
    scores, history = for_each_step(steps - 1, [with_stop(first + start, 0), blank], advance)

    def trace_back(time: Tensor, tag: Tensor, path: Tensor) -> list[Tensor]:
        is_live = lengths > time
        path = prims.scatter("replace", path, time, flat(prims.select(is_live, tag, 0)), 1)
        source = index_sample(prims.gather(history, time, 0), tag)
        return [prims.select(is_live, source, tag), path]

    last = argmax(scores, 1, keepdims=True, flatten=False, dtype=INT64)
    blank = prims.zeros((batch, steps), INT64)
    _, path = for_each_step(steps, [last, blank], trace_back, is_reversed=True)
    return flat(prims.reduce("maximum", scores, (1,))), path


def _emission_sizes(emissions: Tensor) -> tuple[Dim, ...]:
    require(emissions.rank == 3, f"{emissions.type} is not [batch, steps, tags]")
    require(Condition(emissions.shape[1], ">=", 1), f"{emissions.type} has no steps")
    return emissions.shape


@op
def viterbi_decode(
    potentials: Tensor, transition_params: Tensor, lengths: Tensor, *, include_bos_eos_tag: bool
) -> tuple[Tensor, Tensor]:
    batch, padded, tags = _emission_sizes(potentials)
    message = f"the transitions {transition_params.type} do not suit {potentials.type}"
    prims.unify(transition_params.shape, (tags, tags), message)
    transitions = prims.reshape(transition_params, (tags, tags))
    start = stop = prims.known(0, potentials.dtype)
    if include_bos_eos_tag:
        require(Condition(tags, ">=", 2), "the last two tags must be the stop and the start")
        start, stop = _row(transitions, tags - 1), _row(transitions, tags - 2)
    lengths = length_column(lengths, batch, padded)
    longest = prims.maximum(prims.reduce("maximum", lengths, (0,)), 0)
    (steps,) = prims.read_sizes(longest, "a length is negative")
    return _best_tags(potentials, transitions, start, stop, lengths, steps)


@op
def crf_decoding(
    emission: Tensor, transition: Tensor, label: Tensor | None, length: Tensor | None
) -> Tensor:
    require(emission.rank >= 2, f"{emission.type} is not [batch, steps, tags]")
    lengths = length_column(length, *emission.shape[:2])
    batch, steps, tags = _emission_sizes(emission)
    message = f"the transitions {transition.type} do not suit {emission.type}"
    prims.unify(transition.shape, (tags + 2, tags), message)
    transition = prims.reshape(transition, (tags + 2, tags))
    start, stop = _row(transition, 0), _row(transition, 1)
    between = prims.take_range(transition, 0, 2, tags)
    _, path = _best_tags(emission, between, start, stop, lengths, steps)
    if label is None:
        return path
    # With labels, the result says which tags are right.
    is_right = prims.equal(path, prims.reshape(prims.convert(label, INT64), (batch, steps)))
    return prims.convert(prims.minimum(is_right, positions(path.shape, 1) < lengths), INT64)


@op
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    require(ids.rank == 3, f"{ids.type} is not [steps, batch, beams]")
    shape = prims.unify(ids.shape, parents.shape, f"{parents.type} does not suit {ids.type}")
    ids, parents = prims.reshape(ids, shape), prims.reshape(parents, shape)

    def trace_back(time: Tensor, beams: Tensor, out: Tensor) -> list[Tensor]:
        tokens = index_sample(prims.gather(ids, time, 0), beams)
        earlier = index_sample(prims.gather(parents, time, 0), beams)
        return [prims.convert(earlier, INT64), prims.scatter("replace", out, time, tokens, 0)]

    start = [positions(shape[1:], 1), prims.zeros(shape, ids.dtype)]
    return for_each_step(shape[0], start, trace_back, is_reversed=True)[1]


@op
def ctc_align(
    input: Tensor,
    input_length: Tensor | None,
    *,
    blank: int,
    merge_repeated: bool,
    padding_value: int,
) -> tuple[Tensor, Tensor]:
    require(input.rank >= 2, f"{input.type} is not [batch, steps]")
    batch, steps = shape = input.shape[:2]
    lengths = length_column(input_length, batch, steps)
    tokens = prims.reshape(input, shape)
    is_kept = prims.select(prims.equal(tokens, blank), False, positions(shape, 1) < lengths)
    if merge_repeated:
        previous = prims.take_range(prims.pad(tokens, 1, 1, 0, -1), 1, 0, steps)
        is_kept = prims.select(prims.equal(tokens, previous), False, is_kept)
    flags = prims.convert(is_kept, INT64)
    # The tokens that go all land on an extra place at the front.
    places = (prims.scan("add", flags, 1) + positions(shape, 0) * steps) * flags
    room = prims.broadcast_to(prims.known(padding_value, input.dtype), (batch * steps + 1,))
    packed = prims.take_range(
        prims.scatter("replace", room, places, tokens, 0), 0, 1, batch * steps
    )
    counts = prims.convert(prims.reduce("add", flags, (1,)), input.dtype)
    return prims.reshape(packed, input.shape), counts


@op
def edit_distance(
    hyps: Tensor,
    refs: Tensor,
    hypslength: Tensor | None,
    refslength: Tensor | None,
    *,
    normalized: bool,
) -> tuple[Tensor, Tensor]:
    require(hyps.rank == refs.rank == 2, f"{hyps.type} and {refs.type} must be [batch, steps]")
    (batch,) = prims.unify(hyps.shape[:1], refs.shape[:1], "the batches differ in size")
    steps, width = hyps.shape[1], refs.shape[1]
    hyps, refs = prims.reshape(hyps, (batch, steps)), prims.reshape(refs, (batch, width))
    hyp_lengths = length_column(hypslength, batch, steps)
    ref_lengths = length_column(refslength, batch, width)
    columns = positions((batch, width + 1), 1)

    def next_row(time: Tensor, row: Tensor) -> list[Tensor]:
        token = prims.reshape(prims.gather(hyps, time, 1), (batch, 1))
        diagonal, above = (prims.take_range(row, 1, first, width) for first in (0, 1))
        replaced = prims.select(prims.equal(refs, token), diagonal, diagonal + 1)
        edge = prims.broadcast_to(time + 1, (batch, 1))
        costs = prims.concatenate([edge, prims.minimum(replaced, above + 1)], 1)
        # Each insertion costs 1 and moves one column, so the best run of them is a running minimum.
        costs = prims.scan("minimum", costs - columns, 1) + columns
        return [prims.select(hyp_lengths > time, costs, row)]

    (row,) = for_each_step(steps, [columns], next_row)
    distances = prims.convert(index_sample(row, ref_lengths), FLOAT32)
    if normalized:
        ref_lengths = prims.check(ref_lengths, ref_lengths > 0, "a reference is empty")
        distances = distances / prims.convert(ref_lengths, FLOAT32)
    return prims.known([batch], INT64), distances

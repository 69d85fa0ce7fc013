"""Samples of distributions whose parameters are tensors, and random choices among indices."""

import math
from collections.abc import Callable

from paddle_mlir import prims
from paddle_mlir.core import dims
from paddle_mlir.core.dims import Shape
from paddle_mlir.core.dtypes import BOOL, FLOAT64, INT64, DType
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.arguments import checked_shape, defined, normalize_axes
from paddle_mlir.ops.arithmetic import logical_and, logical_not, logical_or
from paddle_mlir.ops.gamma import log_gamma_of_positive
from paddle_mlir.ops.normalization import softmax, softmax_grad
from paddle_mlir.ops.random import UINT64, box_muller, open_fractions, random_words
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.ops.series import as_float64
from paddle_mlir.ops.sorting import searchsorted
from paddle_mlir.prims import Tensor, require, select

# Counts with a smaller mean are drawn by inversion, and the others by rejection.
_SMALL_MEAN = 10
_NEGLIGIBLE = 1e-18


def _any(bits: Tensor) -> Tensor:
    return prims.reduce("maximum", bits, range(bits.rank))


def _by_rejection(shape: Shape, propose: Callable[[], tuple[Tensor, Tensor]]) -> Tensor:
    """`propose` gives candidates, and which of them to reject. A NaN must not be rejected."""

    def attempt(is_missing: Tensor, samples: Tensor) -> list[Tensor]:
        candidates, is_rejected = propose()
        is_still_missing = logical_and(is_missing, is_rejected)
        return [_any(is_still_missing), is_still_missing, select(is_missing, candidates, samples)]

    yes = prims.known(True, BOOL)
    start = [prims.broadcast_to(yes, shape), prims.zeros(shape, FLOAT64)]
    samples: Tensor = prims.while_loop(yes, start, attempt)[1]
    return samples


def _by_inversion(chance_of_zero: Tensor, ratio: Callable[[Tensor], Tensor]) -> Tensor:
    """Walk up the counts until their chances pass a uniform number.

    `ratio(k)` is the chance of k + 1 over that of k.
    """

    def step(count: Tensor, rest: Tensor, chance: Tensor) -> list[Tensor]:
        following = chance * ratio(count)
        moves = logical_and(rest >= chance, following > _NEGLIGIBLE)
        count = select(moves, count + 1, count)
        return [_any(moves), count, select(moves, rest - chance, -1), following]

    shape = chance_of_zero.shape
    start = [prims.zeros(shape, FLOAT64), *open_fractions(shape), chance_of_zero]
    counts: Tensor = prims.while_loop(prims.known(True, BOOL), start, step)[0]
    return counts


def _checked_chance(x: Tensor) -> Tensor:
    return prims.check(x, logical_and(x >= 0, x <= 1), "a probability is not from 0 to 1")


@op(effects=Effect.RANDOM, stops_gradient=True)
def bernoulli(x: Tensor) -> Tensor:
    (fraction,) = open_fractions(x.shape)
    return prims.convert(fraction < _checked_chance(as_float64(x)), x.dtype)


@op(effects=Effect.RANDOM, stops_gradient=True)
def exponential(x: Tensor, *, lam: float) -> Tensor:
    (fraction,) = open_fractions(x.shape)
    return prims.convert(-prims.log(fraction) / lam, x.dtype)


def _gamma_samples(alpha: Tensor) -> Tensor:
    """The method of Marsaglia and Tsang. It takes a shape of at least 1, so others are raised."""
    is_raised = alpha < 1
    d = select(is_raised, alpha + 1, alpha) - 1 / 3

    def propose() -> tuple[Tensor, Tensor]:
        first, second, fraction = open_fractions(alpha.shape, count=3)
        normal = box_muller(first, second)
        root = 1 + normal / prims.sqrt(9 * d)
        cube = root * root * root
        bound = 0.5 * normal * normal + d * (1 - cube + prims.log(cube))
        return d * cube, logical_or(logical_and(root <= 0, d > 0), prims.log(fraction) >= bound)

    (fraction,) = open_fractions(alpha.shape)
    lowering = select(is_raised, prims.apply("power", fraction, 1 / prims.maximum(alpha, 0)), 1)
    return _by_rejection(alpha.shape, propose) * lowering


def _smallest_normal(dtype: DType) -> float:
    return 2.0**-1022 if dtype == FLOAT64 else 2.0**-126


@op(effects=Effect.RANDOM, stops_gradient=True)
def standard_gamma(x: Tensor) -> Tensor:
    samples = _gamma_samples(as_float64(x))
    return prims.convert(prims.maximum(samples, _smallest_normal(x.dtype)), x.dtype)


@op(effects=Effect.RANDOM, stops_gradient=True)
def dirichlet(alpha: Tensor) -> Tensor:
    samples = prims.maximum(_gamma_samples(as_float64(alpha)), _smallest_normal(FLOAT64))
    total = prims.reduce("add", samples, normalize_axes((-1,), alpha.rank))
    return prims.convert(samples / total, alpha.dtype)


def _hat_sample(shape: Shape, a: Tensor, b: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    """A candidate for Hörmann's transformed rejection, and a random height under its hat."""
    position, fraction = open_fractions(shape, count=2)
    offset = position - 0.5
    margin = 0.5 - prims.absolute(offset)
    candidate = prims.floor((2 * a / margin + b) * offset + centre)
    return candidate, fraction / (a / (margin * margin) + b)


def _log_factorial(k: Tensor) -> Tensor:
    return log_gamma_of_positive(k + 1)


@op(effects=Effect.RANDOM)
def poisson(x: Tensor) -> Tensor:
    rate = as_float64(x)
    is_small = rate < _SMALL_MEAN
    small, large = select(is_small, prims.maximum(rate, 0), 0), prims.maximum(rate, _SMALL_MEAN)

    def propose() -> tuple[Tensor, Tensor]:
        b = 0.931 + 2.53 * prims.sqrt(large)
        k, height = _hat_sample(x.shape, 0.02483 * b - 0.059, b, large + 0.43)
        log_height = prims.log(height * (1.1239 + 1.1328 / (b - 3.4)))
        log_chance = k * prims.log(large) - large - _log_factorial(k)
        return k, _is_rejected(k < 0, log_height > log_chance, large)

    counts = _by_inversion(prims.exp(-small), lambda k: small / (k + 1))
    return prims.convert(select(is_small, counts, _by_rejection(x.shape, propose)), x.dtype)


def _is_rejected(is_outside: Tensor, is_above: Tensor, size: Tensor) -> Tensor:
    """For a huge size, rounding drowns the chances. The hat is then kept, so that the loop ends."""
    return logical_or(is_outside, logical_and(is_above, size < 1e14))


@op_named("poisson_grad", "exponential__grad")
def no_gradient(out_grad: Tensor) -> Tensor:
    return prims.zeros(out_grad.shape, out_grad.dtype)


@op(effects=Effect.RANDOM, stops_gradient=True)
def binomial(count: Tensor, prob: Tensor) -> Tensor:
    shape = prims.broadcast_shapes(count.shape, prob.shape)
    trials = prims.maximum(prims.floor(prims.convert(count, FLOAT64)), 0)
    trials, chance = prims.broadcast_to(trials, shape), prims.clamp(as_float64(prob), 0, 1)
    # The rarer of the two outcomes is counted.
    rare = prims.minimum(chance, 1 - chance)
    is_small = trials * rare < _SMALL_MEAN
    n, p = select(is_small, 2 * _SMALL_MEAN, trials), select(is_small, 0.5, rare)

    def propose() -> tuple[Tensor, Tensor]:
        deviation, mode = prims.sqrt(n * p * (1 - p)), prims.floor((n + 1) * p)
        b = 1.15 + 2.53 * deviation
        k, height = _hat_sample(shape, 0.0248 * b + 0.01 * p - 0.0873, b, n * p + 0.5)
        log_height = prims.log(height * (2.83 + 5.1 / b) * deviation)
        log_ratio = _log_factorial(mode) - _log_factorial(k) + (k - mode) * prims.log(p / (1 - p))
        log_ratio = log_ratio + (_log_factorial(n - mode) - _log_factorial(n - k))
        return k, _is_rejected(logical_or(k < 0, k > n), log_height > log_ratio, n)

    chance_of_zero = select(is_small, prims.exp(trials * prims.log1p(-rare)), 1)
    counts = _by_inversion(chance_of_zero, lambda k: (trials - k) / (k + 1) * rare / (1 - rare))
    counts = select(is_small, counts, _by_rejection(shape, propose))
    return prims.convert(select(chance > 0.5, trials - counts, counts), INT64)


@op(effects=Effect.RANDOM, stops_gradient=True)
def multinomial(x: Tensor, num_samples: Shape, *, replacement: bool) -> Tensor:
    require(x.rank in (1, 2), f"it takes a vector or a matrix, not {x.type}")
    require(len(num_samples) == 1, "the number of samples must be one number")
    (count,), axis = num_samples, x.rank - 1
    require(Condition(count, ">=", 1), "it must draw at least one sample")
    require(Condition(x.shape[axis], ">=", 1), "there is no category to draw")
    weights = as_float64(x)
    is_weight = logical_and(weights >= 0, weights < math.inf)
    weights = prims.check(weights, is_weight, "a probability is negative or not finite")
    if replacement or count == 1:
        bounds = prims.scan("add", weights, axis)
        total = prims.take_range(bounds, axis, x.shape[axis] - 1, 1)
        total = prims.check(total, total > 0, "the probabilities of a row are all 0")
        (fraction,) = open_fractions((*x.shape[:-1], count))
        return searchsorted(bounds, fraction * total, out_int32=False, right=True)
    possible = prims.reduce("add", prims.convert(weights > 0, INT64), [axis])
    message = "without replacement, it cannot draw more samples than a row has possible categories"
    weights = prims.check(weights, prims.broadcast_to(possible >= count, x.shape), message)
    # Each category arrives after an exponential time, and the first to arrive are drawn.
    (fraction,) = open_fractions(x.shape)
    return prims.argsort(weights / -prims.log(fraction), axis, count, descending=True)


@op(effects=Effect.RANDOM)
def randperm(*, n: int, dtype: DType | None) -> Tensor:
    (words,) = random_words(checked_shape((n,)), seed=0)
    order = prims.argsort(prims.bitcast(words, INT64), 0, n, descending=False)
    return prims.convert(order, defined(dtype))


@op(effects=Effect.RANDOM)
def class_center_sample(
    label: Tensor, *, num_classes: int, num_samples: int, fix_seed: bool, seed: int
) -> tuple[Tensor, Tensor]:
    """The classes that occur, in order, and then random others up to `num_samples`."""
    require(0 < num_samples <= num_classes, f"cannot draw {num_samples} of {num_classes} classes")
    shape, ids = (num_classes,), prims.convert(label, INT64)
    ones = prims.broadcast_to(prims.known(1, INT64), ids.shape)
    occurs = prims.scatter("maximum", prims.zeros(shape, INT64), ids, ones, 0)
    count = prims.maximum(prims.reduce("add", occurs, [0]), num_samples)
    (size,) = prims.read_sizes(count, "the number of classes is negative")
    (fraction,) = open_fractions(shape, seed=seed if fix_seed else 0)
    sampled = prims.argsort(select(occurs > 0, 0, fraction), 0, size, descending=False)
    remapped = prims.gather(prims.scan("add", occurs, 0), ids, 0) - 1
    return prims.convert(remapped, label.dtype), prims.convert(sampled, label.dtype)


@op(effects=Effect.RANDOM)
def gumbel_softmax(x: Tensor, *, temperature: float, hard: bool, axis: int) -> Tensor:
    require(temperature > 0, f"the temperature must be positive, not {temperature}")
    (fraction,) = open_fractions(x.shape)
    noisy = (x - prims.convert(prims.log(-prims.log(fraction)), x.dtype)) / temperature
    if not hard or x.rank == 0:
        return softmax(noisy, axis=axis)
    (axis,) = normalize_axes((axis,), x.rank)
    position = prims.iota(x.shape, dims.indices(x.shape)[axis])
    is_below = noisy < prims.reduce("maximum", noisy, [axis])
    first = prims.reduce("minimum", select(logical_not(is_below), position, x.shape[axis]), [axis])
    return prims.convert(prims.equal(position, first), x.dtype)


@op
def gumbel_softmax_grad(out: Tensor, out_grad: Tensor, *, axis: int) -> Tensor:
    # Paddle does not tell it the temperature.
    return softmax_grad(out, out_grad, axis=axis)


def _as_rows(x: Tensor) -> Tensor:
    require(x.rank > 0, "a scalar has no rows")
    return prims.reshape(x, (dims.product(x.shape[:-1]), x.shape[-1]))


@op(effects=Effect.RANDOM)
def shuffle_batch(x: Tensor, seed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Move each row along one random cycle. As in Paddle, the seed decides only the next seed."""
    rows = _as_rows(x)
    count = rows.shape[0]
    (words,) = random_words((count,), seed=0)
    cycle = prims.argsort(prims.bitcast(words, INT64), 0, count, descending=False)
    following = prims.reindex(cycle, (count,), lambda at: ((at + 1) % dims.maximum(count, 1),))
    places = prims.scatter("replace", cycle, cycle, following, 0)
    out = prims.scatter("replace", rows, places, rows, 0)
    return prims.reshape(out, x.shape), places, _next_seed(seed)


def _next_seed(seed: Tensor) -> Tensor:
    """One step of Park and Miller's generator, which takes the seed's bits as unsigned."""

    def reduced(x: Tensor) -> Tensor:
        return x - prims.apply("floor_divide", x, 2**31 - 1) * (2**31 - 1)

    first = prims.take_range(prims.reshape(seed, (seed.type.size,)), 0, 0, 1)
    state = prims.maximum(reduced(prims.convert(prims.convert(first, INT64), UINT64)), 1)
    return prims.convert(reduced(state * 16807), INT64)


@op
def shuffle_batch_grad(shuffle_idx: Tensor, out_grad: Tensor) -> Tensor:
    return prims.reshape(prims.gather(_as_rows(out_grad), shuffle_idx, 0), out_grad.shape)

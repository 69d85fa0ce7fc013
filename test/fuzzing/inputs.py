"""The inputs of a random program: their declared shapes, and several feeds of one flavour."""

import math

import numpy as np

FLAVOURS = ("plain", "large", "non-finite", "huge", "masks", "extreme-integers")
SMALL_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 24, 33)
LARGE_ELEMENTS = 400_000

FLOATS, INTEGERS = ("float32", "float64"), ("int32", "int64")
NUMBERS = FLOATS + INTEGERS


def random_feeds(flavour, random):
    """Three feeds by input name. They differ in their dynamic sizes. The last has the flavour."""
    rng = np.random.default_rng(random.getrandbits(32))
    shapes = _random_shapes(flavour, random)
    feeds = [{} for _ in shapes]
    for number in range(random.randint(1, 3)):
        # The inputs broadcast with each other, and the first has all the axes.
        dropped = random.randrange(len(shapes[0])) if number and random.random() < 0.4 else 0
        if flavour == "extreme-integers":
            dtype = random.choice(INTEGERS)
        else:
            dtype = random.choice(
                ["float32"] * 6 + ["float64", *INTEGERS, "bool"][: 1 + 3 * number]
            )
        for feed, shape in zip(feeds, shapes, strict=True):
            feed[f"x{number}"] = _ordinary(shape[dropped:], dtype, rng)
        _add_flavour(feeds[-1][f"x{number}"], flavour, rng)
    return feeds


def _random_shapes(flavour, random):
    rank = random.choice([1, 2, 3, 4, 4, 4])
    first = [random.choice(SMALL_SIZES) for _ in range(rank)]
    if rank == 4:
        first[0] = random.randint(1, 3)
    dynamic = [axis for axis in range(rank) if random.random() < 0.4] or [rank - 1]
    second, third = list(first), list(first)
    for axis in dynamic:
        second[axis], third[axis] = random.randint(1, 3), random.choice(SMALL_SIZES)
    if flavour == "large":
        grown = random.sample(dynamic, random.randint(1, min(2, len(dynamic))))
        factor = max(1, LARGE_ELEMENTS / math.prod(third)) ** (1 / len(grown))
        for axis in grown:
            third[axis] = int(third[axis] * factor) + random.randrange(3)
    return [first, second, third]


def _ordinary(shape, dtype, rng):
    """Floats are quarters, so that sums and products of them are exact in any order."""
    values = rng.integers(-8, 9, shape)
    if dtype == "bool":
        return values > 0
    return (values / 4 if dtype in FLOATS else values).astype(dtype)


def _add_flavour(array, flavour, rng):
    # Few elements are special, so that it shows if they spread too far.
    is_special = rng.random(array.shape) < max(0.003, 3 / array.size)
    count = is_special.sum()
    if flavour == "masks":
        array[...] = rng.random(array.shape) < rng.choice([0.02, 0.5, 0.98])
    elif flavour == "non-finite" and array.dtype.kind == "f":
        kinds = rng.choice([np.nan, np.inf, -np.inf, -0.0], 2)
        array[is_special] = rng.choice(kinds, count)
        if rng.random() < 0.3 and array.ndim > 1:
            array.reshape(-1, array.shape[-1])[0] = -np.inf  # A row that attention masks fully.
    elif flavour == "huge" and array.dtype.kind == "f":
        scales = rng.choice([1e10, -1e10, 1e30, -1e30], count)
        array[is_special] = scales * rng.uniform(1, 2, count)
    elif flavour == "extreme-integers":
        limits = np.iinfo(array.dtype)
        # The last two are the first integers that float32 and float64 cannot hold.
        extremes = [limits.min, limits.max, limits.min + 1, 2**24 + 1, min(2**53 + 1, limits.max)]
        array[is_special] = rng.choice(np.array(extremes, array.dtype), count)

"""Sort and select by integer keys. A float has a key that sorts as it does, with NaN last."""

from paddle_mlir.native.functions.tensors import scratch
from paddle_mlir.native.language import NULL, Address, Pointer, Struct, native, size_of, stack
from paddle_mlir.native.support.libc import memmove
from paddle_mlir.native.support.state import Run

LAST_KEY = (1 << 63) - 1


@native
def key_of(number: float) -> int:
    if number != number:
        return LAST_KEY
    memory = stack(8)
    as_float: Pointer[float] = memory
    as_bits: Pointer[int] = memory
    as_float[0] = number
    return -(as_bits[0] & LAST_KEY) if as_bits[0] < 0 else as_bits[0]


@native
def _comes_before(keys: Pointer[int], width: int, a: int, b: int) -> bool:
    for column in range(width):
        if keys[a * width + column] != keys[b * width + column]:
            return keys[a * width + column] < keys[b * width + column]
    return False


@native
def sort(
    order: Pointer[int], count: int, keys: Pointer[int], width: int, spare: Pointer[int]
) -> None:
    """A stable merge sort of the numbers of rows of keys. `spare` is as long as `order`."""
    source, target, length = order, spare, 1
    while length < count:
        for start in range(0, count, 2 * length):
            middle, end = min(start + length, count), min(start + 2 * length, count)
            left, right = start, middle
            for place in range(start, end):
                takes_right = left == middle or (
                    right < end and _comes_before(keys, width, source[right], source[left])
                )
                target[place] = source[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        source, target, length = target, source, 2 * length
    memmove(order, source, 8 * count)


class Ranking(Struct):
    """The best few of the numbers that it is offered, by their scores. Ties keep their order."""

    wanted: int
    length: int
    worst_key: int
    """Once it has enough, only a key below this can still be among the best."""
    has_enough: bool
    keys: Pointer[int]
    numbers: Pointer[int]
    order: Pointer[int]
    spare: Pointer[int]


@native
def new_ranking(run: Run, wanted: int, most_offered: int) -> Ranking:
    """A negative `wanted` takes them all."""
    wanted = most_offered if wanted < 0 else min(wanted, most_offered)
    room = min(2 * wanted, most_offered) + 1
    memory: Address = scratch(run, size_of(Ranking) + 4 * 8 * room, 1)
    if not memory:
        return NULL
    ranking: Ranking = memory
    ranking.wanted, ranking.keys = wanted, memory + size_of(Ranking)
    ranking.numbers, ranking.order = ranking.keys + room, ranking.keys + 2 * room
    ranking.spare = ranking.keys + 3 * room
    restart(ranking)
    return ranking


@native
def restart(ranking: Ranking) -> None:
    ranking.length, ranking.has_enough = 0, False


@native
def offer(ranking: Ranking, number: int, score: float) -> None:
    key = key_of(-score)
    if not ranking.wanted or (ranking.has_enough and key >= ranking.worst_key):
        return
    ranking.keys[ranking.length], ranking.numbers[ranking.length] = key, number
    ranking.length += 1
    if ranking.length == 2 * ranking.wanted:
        settle(ranking)
        ranking.has_enough, ranking.worst_key = True, ranking.keys[ranking.wanted - 1]


@native
def settle(ranking: Ranking) -> None:
    """Leave only the best in `numbers`, in their order."""
    for place in range(ranking.length):
        ranking.order[place] = place
    sort(ranking.order, ranking.length, ranking.keys, 1, ranking.spare)
    ranking.length = min(ranking.length, ranking.wanted)
    _reorder(ranking, ranking.keys)
    _reorder(ranking, ranking.numbers)


@native
def _reorder(ranking: Ranking, column: Pointer[int]) -> None:
    for place in range(ranking.length):
        ranking.spare[place] = column[ranking.order[place]]
    memmove(column, ranking.spare, 8 * ranking.length)

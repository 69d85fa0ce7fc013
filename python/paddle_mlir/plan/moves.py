"""Bring the values that a native block yields to where they are read, with few copies."""

from collections.abc import Callable, Sequence

from paddle_mlir.plan.steps import Copy, Launch, Segment, Step, Storage, Value, mentioned


def add_moves(
    segment: Segment,
    steps: list[Step],
    moves: Sequence[tuple[Storage, Value]],
    new_result: Callable[[], Storage],
) -> None:
    """End these steps with all the moves, as if they took place at once."""
    moves = [(source, target) for source, target in moves if source != target.storage]
    sources, targets = {x for x, _ in moves}, {x.storage for _, x in moves}
    staging, copies = [], []
    for source, target in moves:
        is_free = source not in segment.aliases and target.storage not in sources
        if is_free and _can_write_early(steps, source, target.storage):
            segment.aliases[source] = target.storage
        elif source in targets:
            staging.append(Copy(source, Value(spare := new_result(), target.type)))
            copies.append(Copy(spare, target))
        else:
            copies.append(Copy(source, target))
    steps += staging + copies


def _can_write_early(steps: list[Step], source: Storage, target: Storage) -> bool:
    """Whether one of the steps makes the source, when the target is no longer needed."""
    for position, step in enumerate(steps):
        if isinstance(step, Launch) and any(each.storage == source for each in step.results):
            read = [x for number, x in enumerate(step.operands) if number != step.overwritable]
            return target not in (*read, *mentioned(steps[position + 1 :]))
    return False

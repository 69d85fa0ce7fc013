"""Ask for gradients while building a program."""

from collections.abc import Sequence
from typing import TypeAlias

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import checked
from paddle_mlir.builder.functions import building
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.function_io import named_outputs
from paddle_mlir.ir.paddle.ops import parameter_name, result_flag
from paddle_mlir.ir.program import operations, with_nested
from paddle_mlir.training.activity import is_float_tensor
from paddle_mlir.training.backward import differentiate, filled_like, total
from paddle_mlir.training.sparse_gradients import sparse_if_asked

Values: TypeAlias = ir.Value | Sequence[ir.Value]


def _tensors(what: str, given: Values) -> list[ir.Value]:
    values = list(map(checked, given if isinstance(given, list | tuple) else [given]))
    for each in values:
        if not is_float_tensor(each):
            raise Error(f"{what} must be dense tensors of floats, not {each.type}")
    return values


def _suits(seed: ir.RankedTensorType, end: ir.RankedTensorType) -> bool:
    if (seed.rank, seed.element_type) != (end.rank, end.element_type):
        return False
    return all(a == b or min(a, b) < 0 for a, b in zip(seed.shape, end.shape, strict=True))


def _reached(outputs: Values, inputs: Values, seeds: Values | None) -> list[ir.Value | None]:
    ends = _tensors("the outputs", outputs)
    given = [filled_like(x, 1) for x in ends] if seeds is None else _tensors("the seeds", seeds)
    if len(given) != len(ends):
        raise Error(f"there are {len(ends)} outputs, but {len(given)} seeds")
    for end, seed in zip(ends, given, strict=True):
        if not _suits(seed.type, end.type):
            raise Error(f"{seed.type} cannot be the seed of {end.type}")
    return differentiate(ends, given, _tensors("the inputs", inputs))


def gradients(outputs: Values, inputs: Values, seeds: Values | None = None) -> list[ir.Value]:
    """For each input, the gradient of the sum of the outputs, weighted by the seeds if given."""
    with building("gradients"):
        values = _tensors("the inputs", inputs)
        pairs = zip(values, _reached(outputs, values, seeds), strict=True)
        return [filled_like(x, 0) if grad is None else grad for x, grad in pairs]


def weights() -> dict[str, list[ir.Value]]:
    """The values that stand for each weight. Those in a branch or a loop are moved out of it."""
    found: dict[str, list[ir.Value]] = {}
    for outer in operations(ir.InsertionPoint.current.block):
        for op in list(with_nested([outer])):
            if (name := parameter_name(op)) is not None:
                found.setdefault(name, []).append(op.result)
                if op != outer:
                    op.move_before(outer)
    return found


def weight_gradients(loss: ir.Value, names: Sequence[str] | None = None) -> dict[str, ir.Value]:
    """By name. Without names, those of all trainable weights that the loss depends on."""
    with building("weight_gradients"):
        known = weights()
        if names is not None and not isinstance(names, list | tuple):
            raise Error(f"the weights must be a list of names, not {names!r:.60}")
        for name in names or ():
            if not isinstance(name, str) or name not in known:
                raise Error(f"there is no weight named {name!r}")
        trainable = [
            name
            for name, (x, *_) in known.items()
            if is_float_tensor(x) and result_flag(x, "trainable") is not False
        ]
        chosen = {name: known[name] for name in (trainable if names is None else names)}
        grads = iter(_reached(loss, [x for each in chosen.values() for x in each], None))
        terms = {name: [next(grads) for _ in each] for name, each in chosen.items()}
        sums = {name: total([x for x in each if x is not None]) for name, each in terms.items()}
        for name in names or ():
            if sums[name] is None:
                raise Error(f"the loss has no gradient for {name!r}")
        return {name: sparse_if_asked(x, known[name]) for name, x in sums.items() if x is not None}


def take_outputs() -> list[ir.Value]:
    """The values that the program gives as outputs, which it then no longer does."""
    with building("take_outputs"):
        block = ir.InsertionPoint.current.block
        values = [value for _, value in named_outputs(block)]
        for op in reversed(operations(block)):
            if op.name in (ops.FETCH, "pir.shadow_output"):
                for result in op.results:
                    result.replace_all_uses_with(op.operands[0])
                op.erase()
        return values

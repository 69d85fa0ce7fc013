"""Rewrite Paddle's ops by patterns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.locations import blaming
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.program import Program
from paddle_mlir.passes.dead_code import RemoveDeadCode
from paddle_mlir.passes.functionalize import Functionalize

Rewrite = Callable[[PaddleOp], ir.Value | Sequence[ir.Value] | None]


@dataclass(frozen=True)
class Pattern:
    names: tuple[str, ...]
    rewrite: Rewrite


def pattern(*names: str) -> Callable[[Rewrite], Pattern]:
    """Make a pattern for the ops of these names, from a function that checks first and builds last.

    It returns what replaces the op's leading results, or None for no match. Patterns see pure ops
    only, so a name such as `pd_op.relu_` stands for `pd_op.relu`.
    """
    for name in names:
        if name.startswith("pd_op.") and name not in ops.all_signatures():
            raise Error(f"Paddle has no op {name!r}")
    return lambda rewrite: Pattern(tuple(map(_pure_name, names)), rewrite)


def _pure_name(name: str) -> str:
    pure = ops.pure_form(name)
    return pure.name if pure else name


def rewrite_greedily(
    program: Program, patterns: Sequence[Pattern], max_iterations: int = 10
) -> None:
    """Apply patterns until none matches, and remove what they leave dead.

    The program is functionalised first, so a value means the same wherever a pattern uses it.
    """
    Functionalize().apply(program)
    with program.context:
        for _ in range(max_iterations + 1):
            candidates = [op for op in map(PaddleOp.of, program.walk()) if op and _is_leaf(op)]
            changes = [any(_apply(each, op) for each in patterns) for op in candidates]
            if not any(changes):
                return
            RemoveDeadCode().apply(program)
    raise Error(f"{program.source}: the patterns still match after {max_iterations} rounds")


def _is_leaf(op: PaddleOp) -> bool:
    # An op with an older signature is not what a pattern for its name expects.
    is_older = op.name in ops.all_signatures() and not op.has_signature
    return not is_older and not len(op.operation.regions)


def _apply(pattern: Pattern, op: PaddleOp) -> bool:
    if op.name not in pattern.names:
        return False
    results = op.results
    # A replacement may itself use the op, so only the uses from before it are redirected.
    uses = [[(use.owner, use.operand_number) for use in result.uses] for result in results]
    after = ir.InsertionPoint.after(op.operation)
    with blaming(op.operation, op.name), after, op.operation.location:
        if (given := pattern.rewrite(op)) is None:
            return False
        values = [given] if isinstance(given, ir.Value) else list(given)
        if len(values) > len(results) or any(uses[len(values) :]):
            raise Error(f"the pattern gave {len(values)} values for its {len(results)} results")
    for value, users in zip(values, uses, strict=False):
        for user, position in users:
            user.operands[position] = value
    if not set(values) & set(results):
        variadic.erase([op.operation])
    return True

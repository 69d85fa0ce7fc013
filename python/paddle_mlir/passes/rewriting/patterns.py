"""What a pattern is."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from paddle_mlir import ops
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.lowered.prim_ops import PRIM_NAMES, PrimOp
from paddle_mlir.ir.paddle.ops import PaddleOp, check_op_name

Op: TypeAlias = PaddleOp | PrimOp


@dataclass(frozen=True)
class Pattern:
    names: tuple[str, ...]
    rewrite: Callable[..., Any]
    takes_rewriter: bool = False


def pattern(*names: str) -> Callable[[Callable[..., Any]], Pattern]:
    """Make a pattern for the ops of these names, from a function that checks first and builds last.

    The function takes a `PaddleOp` or a `PrimOp`, and a `Rewriter` if it has a second parameter.
    It returns what replaces the op's leading results, or None for no match. Patterns see pure ops
    only, so a name such as `pd_op.relu_` stands for `pd_op.relu`.
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise Error('a pattern needs the names of its ops, as in @pattern("pd_op.relu")')
    for name in names:
        if not name.startswith("prim."):
            check_op_name(name)
        elif name not in PRIM_NAMES:
            raise Error(f"there is no primitive {name!r}")
    pure_names = tuple(dict.fromkeys(map(_pure_name, names)))
    return lambda rewrite: Pattern(pure_names, rewrite, _takes_rewriter(rewrite))


def _pure_name(name: str) -> str:
    pure = ops.pure_form(name)
    return pure.name if pure else name


def _takes_rewriter(rewrite: Callable[..., Any]) -> bool:
    if callable(rewrite):
        for arguments in (["op"], ["op", "rewriter"]):
            try:
                inspect.signature(rewrite).bind(*arguments)
            except TypeError:
                continue
            return len(arguments) == 2
    raise Error(f"a pattern is a function of (op) or of (op, rewriter), not {rewrite!r:.60}")

"""Read back what `str` prints for a symbolic integer. The syntax is a subset of Python's."""

import ast
import operator
from collections.abc import Callable
from functools import lru_cache

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Dim, Shape
from paddle_mlir.core.errors import Error

_OPERATORS: dict[type, Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: dims.FUNCTIONS["//"],
    ast.Mod: dims.FUNCTIONS["%"],
}


# Multiplying out a long product of sums would take for ever.
_MAX_TERMS = 256


def _short(size: Dim) -> Dim:
    if not isinstance(size, int) and len(size.terms) > _MAX_TERMS:
        raise ValueError
    return size


@lru_cache(maxsize=1 << 12)
def parse_dim(text: str, over: Shape = ()) -> Dim:
    """Parse an expression in the sizes s0, s1, ... and in the indices i0, i1, ... of `over`."""
    variables = {f"i{axis}": variable for axis, variable in enumerate(dims.indices(over))}

    def build(node: ast.expr) -> Dim:
        match node:
            case ast.Constant(value=int(value)):
                return int(value)
            case ast.Name(id=name) if name in variables:
                return variables[name]
            case ast.Name(id=name) if name[0] == "s" and name[1:].isdecimal():
                return dims.symbol(name)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -build(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](_short(build(left)), _short(build(right)))
            case ast.Call(func=ast.Name(id=name), args=arguments) if name in dims.FUNCTIONS:
                return dims.FUNCTIONS[name](*map(build, arguments))
        raise ValueError

    try:
        return build(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, OverflowError, MemoryError):
        raise Error(f"{text!r:.200} is not an expression in sizes and indices") from None

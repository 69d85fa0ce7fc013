"""Tell whether all of a program's ops can be compiled."""

from collections.abc import Container, Iterator

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import UnsupportedError, unsupported_ops
from paddle_mlir.ir import variadic
from paddle_mlir.ir.calls import CALL, check_defined
from paddle_mlir.ir.locations import describe
from paddle_mlir.ir.paddle.ops import PaddleOp, misfit, paddle_name
from paddle_mlir.ir.paddle.placement import is_transfer
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.upstream import evaluator
from paddle_mlir.ir.upstream.ops import is_upstream

_BUILT_IN = (
    *("builtin.parameter", "builtin.constant", "builtin.set_parameter", "builtin.shadow_output"),
    *("builtin.combine", "builtin.split", "builtin.slice"),
    *("pd_op.if", "pd_op.while", "pd_op.assert", "pd_op.select_input", "cf.yield"),
    *("cf.stack_create", "cf.tuple_push", "cf.tuple_pop", "cf.has_elements"),
)


def check_supported(program: Program, kept: Container[str] = ()) -> None:
    """Refuse a program whose ops cannot all be compiled, and name all those that cannot."""
    if refused := [(op, name) for op, name in _refused(program) if name not in kept]:
        causes = {name: _cause(op, name) for op, name in reversed(refused)}
        listing = f"{program.source}: {unsupported_ops(name for _, name in refused)}"
        raise UnsupportedError("\n".join([listing, *filter(None, causes.values())]))
    _check_python_ops(list(filter(None, map(PaddleOp.of, program.walk()))))


def _check_python_ops(paddle_ops: list[PaddleOp]) -> None:
    """Ops such as `py_op.scale_0` and `py_op.scale_1` may have had different functions."""
    users: dict[str, str] = {}
    for op in paddle_ops:
        name = op.name.partition(".")[2]
        if (found := ops.extension(op.name)) and found.name != name:
            other = users.setdefault(found.name, name)
            if other != name:
                raise UnsupportedError(
                    f"{describe(op.operation.location)}: {op.name}: the name {found.name!r} does "
                    f"not tell it from py_op.{other}; call paddle_mlir.register_op for both "
                    f"{other!r} and {name!r}"
                )


def _refused(program: Program) -> Iterator[tuple[ir.Operation, str]]:
    functions = program.functions()
    for op in program.walk():
        if op.name == CALL:
            check_defined(op, functions)
        elif paddle := PaddleOp.of(op):
            is_defined = paddle.has_signature and ops.is_supported(paddle.name)
            if len(op.regions) or not (is_defined or is_transfer(op) or ops.extension(paddle.name)):
                yield op, paddle.name
        elif is_upstream(op):
            if not evaluator.is_supported(op):
                yield op, op.name
        elif (name := paddle_name(op)) and name not in _BUILT_IN:
            yield op, name


def _cause(op: ir.Operation, name: str) -> str | None:
    """For an op that would be supported, if only it had a function or today's signature."""
    if name.startswith(("custom_op.", "py_op.")):
        advice = f"define it with paddle_mlir.register_op({name.partition('.')[2]!r}, ...)"
        return f"{describe(op.location)}: {name}: {advice}"
    if "tensorrt_engine" in name:
        return (
            f"{describe(op.location)}: {name}: the program holds a TensorRT engine, which only "
            "TensorRT can run; use the model as it was before paddle.tensorrt converted it"
        )
    if not ops.is_supported(name):
        return None
    counts = len(variadic.operands(op)), len(variadic.results(op))
    return f"{describe(op.location)}: {name}: {misfit(name, *counts, op.attributes)}"

"""Check what IRDL cannot: attribute kinds, kernels against signatures, and the shape rules."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NoReturn

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error, located, unsupported_ops
from paddle_mlir.core.guards import Guard
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.bodies import FUSED_KERNEL, INITIALIZER, VIEW, Body, callee
from paddle_mlir.ir.locations import blaming, mlir_errors
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.prim_ops import REQUIRE, PrimOp, read_guard
from paddle_mlir.ir.program import FORMAT_VERSION, VERSION_ATTRIBUTE, Program, attributes
from paddle_mlir.prims import Reshape
from paddle_mlir.prims.tracing import tracing


def verify(program: Program) -> None:
    """Raise an Error that names the first faulty op."""
    with mlir_errors():
        program.module.operation.verify()
    version = attributes(program.module.operation).get(VERSION_ATTRIBUTE)
    if version is not None and from_attribute(version) != FORMAT_VERSION:
        raise Error(
            f"{program.source}: the IR has format version {from_attribute(version)}, and this "
            f"paddle-mlir reads version {FORMAT_VERSION}; install a newer one"
        )
    functions = program.functions()

    @cache
    def body_named(name: str) -> Body:
        if name not in functions:
            raise Error(f"there is no function @{name}")
        return Body.read(functions[name])

    for op in program.walk():
        paddle = PaddleOp.of(op)
        with blaming(op, paddle.name if paddle else None):
            if paddle:
                _verify_paddle_op(paddle)
            else:
                _verify_own_op(op, body_named)


def check_supported(program: Program) -> None:
    """Refuse a program whose ops cannot all be compiled, and name all those that cannot."""
    names = [op.name for op in map(PaddleOp.of, program.walk()) if op]
    if missing := [name for name in names if not ops.is_supported(name)]:
        with located(program.source):
            raise unsupported_ops(missing)


def _verify_paddle_op(op: PaddleOp) -> None:
    signature = op.signature
    counts = len(signature.operands), len(signature.results)
    if (len(op.operands), len(op.results)) != counts:
        raise Error("it takes {} operands and gives {} results".format(*counts))
    _ = op.attributes
    if op.is_kernel:
        kernel = from_attribute(op.operation.attributes["kernel_name"])
        if kernel != signature.kernel:
            raise Error(f"its kernel_name is {signature.kernel!r}, not {kernel!r}")


def _verify_own_op(op: ir.Operation, body_named: Callable[[str], Body]) -> None:
    if op.name in (FUSED_KERNEL, INITIALIZER):
        body_named(callee(op)).check_call(op)
    elif op.name == "pir.split":
        if op.operands[0].type.num_types != len(variadic.results(op)):
            raise Error("it must have a result for each tensor of its operand")
    elif op.name == "pir.slice":
        if not 0 <= op.attributes["index"].value < op.operands[0].type.num_types:
            raise Error("the index is out of range")
    else:
        assumptions(op)


@dataclass
class _Assumptions:
    guards: list[Guard] = field(default_factory=list)

    def emit(self, *_: object) -> NoReturn:
        raise AssertionError("a shape rule adds no ops")

    def guard(self, guard: Guard) -> None:
        self.guards.append(guard)


def assumptions(op: ir.Operation) -> list[Guard]:
    """Check an op's result type by its shape rule, and return what must hold at run time."""
    if op.name == REQUIRE:
        return [read_guard(op)]
    prim = PrimOp.of(op)
    if prim is None and op.name == VIEW:
        result = types.tensor_type(op.result.type)
        prim = PrimOp(op, Reshape(result.shape), result)
    if prim is None:
        return []
    trace = _Assumptions()
    with tracing(trace):
        inferred = prim.primitive.infer(*prim.operand_types)
    if inferred != prim.type:
        raise Error(f"its result is {inferred}, not {prim.type}")
    return trace.guards

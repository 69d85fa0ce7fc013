"""Check what IRDL cannot: first the structure of all ops, and then their types."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from mlir import ir

from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir import definitions
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.definitions import KERNELS
from paddle_mlir.ir.locations import errors_at, mlir_errors
from paddle_mlir.ir.lowered import host_ops
from paddle_mlir.ir.lowered.assumptions import assumptions
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL, INITIALIZER, KernelBody, callee
from paddle_mlir.ir.lowered.prim_ops import DEFINE_SIZE
from paddle_mlir.ir.paddle.built_in_checks import check_built_in_structure
from paddle_mlir.ir.paddle.kernel_checks import check_kernel_structure, check_selection
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.stale_types import UNVERIFIED
from paddle_mlir.ir.paddle.type_checks import TypeChecker
from paddle_mlir.ir.paddle.types import Type
from paddle_mlir.ir.program import FORMAT_VERSION, Program, attributes, blocks, walk


def verify(program: Program) -> None:
    """Check each op against its definition, and raise an Error if one is at fault.

    The error has a line for the first faulty op of each function.
    """
    if not isinstance(program, Program):
        raise Error(f"{program!r:.80} is not a program; get one from load or build")
    _verify(program, with_types=True)


def verify_structure(program: Program) -> None:
    """The part of `verify` that even a file with stale types must meet."""
    _verify(program, with_types=False)


def _verify(program: Program, with_types: bool) -> None:
    try:
        with mlir_errors():
            program.module.operation.verify()
    except Error:
        verify_selections(program.walk())
        raise
    if program.version not in (None, *range(1, FORMAT_VERSION + 1)):
        raise Error(
            f"{program.source}: the IR has format version {program.version}, and this "
            f"paddle-mlir reads up to version {FORMAT_VERSION}; install a newer one"
        )
    functions = program.functions()

    @cache
    def body_named(name: str) -> KernelBody:
        if name not in functions:
            raise Error(f"there is no function @{name}")
        return KernelBody.read(functions[name])

    faults = []
    for function in functions.values():
        everything = [op for block in blocks(function) for op in walk(block)]
        try:
            with program.context:
                _check_each(everything, partial(_check_structure, body_named=body_named))
                if with_types:
                    _check_each(_with_types(everything), TypeChecker(function).check)
        except Error as error:
            faults.append(str(error))
    if faults:
        raise Error("\n".join(faults))


def _with_types(everything: Iterable[ir.Operation]) -> Iterator[ir.Operation]:
    """The types of primitives are part of their structure."""
    for op in everything:
        if not op.name.startswith("prim.") and UNVERIFIED not in op.attributes:
            yield op


def _check_each(ops: Iterable[ir.Operation], check: Callable[[ir.Operation], None]) -> None:
    for op in ops:
        try:
            check(op)
        except Error:
            paddle = PaddleOp.of(op)
            with errors_at(op, paddle.name if paddle else None):
                raise


def verify_selections(candidates: Iterable[ir.Operation]) -> None:
    """This is safe on IR that MLIR has rejected."""
    for op in candidates:
        if op.name in KERNELS:
            with errors_at(op):
                values = {}
                for name in definitions.SELECTION.keys() & attributes(op):
                    with located(f"attribute '{name}'"):
                        values[name] = from_attribute(op.attributes[name])
                check_selection(values)


def _check_structure(op: ir.Operation, body_named: Callable[[str], KernelBody]) -> None:
    if paddle := PaddleOp.of(op):
        _check_paddle_op(paddle)
    elif op.name in (FUSED_KERNEL, INITIALIZER):
        body_named(callee(op)).check_call(op)
    elif op.name.startswith("pir."):
        check_built_in_structure(op)
    elif op.name == DEFINE_SIZE:
        host_ops.read_definition(op)
    else:
        host_ops.defined_sizes(op)
        assumptions(op)


def _check_paddle_op(op: PaddleOp) -> None:
    operands = [Type.from_mlir(value.type) for value in op.operands]
    for result in op.results:
        Type.from_mlir(result.type)
    if op.is_kernel:
        check_kernel_structure(op, operands)
    if op.has_signature:
        _ = op.attributes

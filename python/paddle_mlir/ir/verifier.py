"""Check what IRDL cannot: attribute kinds, kernels and their places, and the shape rules."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.guards import Guard
from paddle_mlir.ir import definitions, dynamic, placement, types, variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.bodies import FUSED_KERNEL, INITIALIZER, VIEW, Body, callee
from paddle_mlir.ir.definitions import CUSTOM_KERNEL, KERNELS, PY_FUNC
from paddle_mlir.ir.locations import blaming, mlir_errors
from paddle_mlir.ir.paddle_attributes import KernelKey
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.paddle_types import Type, VectorType
from paddle_mlir.ir.prim_ops import DEFINE_SIZE, REQUIRE, PrimOp, read_guard
from paddle_mlir.ir.program import (
    FORMAT_VERSION,
    VERSION_ATTRIBUTE,
    Program,
    attributes,
    body,
    walk,
)
from paddle_mlir.prims import Reshape
from paddle_mlir.prims.tracing import Trace, tracing

# The kernels that an op takes for operands that are not dense.
_VARIANTS = {"add_n": "add_n_sr", "fetch": "fetch_array"}


def verify(program: Program) -> None:
    """Raise an Error with a line for the first faulty op of each function."""
    try:
        with mlir_errors():
            program.module.operation.verify()
    except Error:
        verify_selections(program.walk())
        raise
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

    faults = []
    for function in functions.values():
        try:
            for op in walk(body(function)):
                _verify_op(op, body_named)
        except Error as error:
            faults.append(str(error))
    if faults:
        raise Error("\n".join(faults))


def check_selection(attributes: Mapping[str, Any]) -> None:
    """IRDL checks these too, but does not say which attribute has the wrong kind."""
    for name, constraint in definitions.SELECTION.items():
        if name not in attributes:
            raise Error(f"attribute '{name}' is missing")
        if not isinstance(attributes[name], KernelKey if name == "kernel_key" else str):
            raise Error(f"attribute '{name}' must be {constraint.noun}, not {attributes[name]!r}")


def verify_selections(candidates: Iterable[ir.Operation]) -> None:
    """This is safe on IR that MLIR has rejected."""
    for op in candidates:
        if op.name in KERNELS:
            with blaming(op):
                values = {}
                for name in definitions.SELECTION.keys() & attributes(op):
                    with located(f"attribute '{name}'"):
                        values[name] = from_attribute(op.attributes[name])
                check_selection(values)


def _verify_op(op: ir.Operation, body_named: Callable[[str], Body]) -> None:
    paddle = PaddleOp.of(op)
    with blaming(op, paddle.name if paddle else None):
        if paddle:
            _verify_paddle_op(paddle)
        elif op.name in (FUSED_KERNEL, INITIALIZER):
            body_named(callee(op)).check_call(op)
        elif op.name.startswith("pir."):
            _verify_builtin(op)
        elif op.name == DEFINE_SIZE:
            dynamic.read_definition(op)
        else:
            assumptions(op)


def _types(values: Iterable[ir.Value]) -> list[Type]:
    return [Type.from_mlir(value.type) for value in values]


def _verify_paddle_op(op: PaddleOp) -> None:
    operands, _ = _types(op.operands), _types(op.results)
    if op.is_kernel:
        _verify_kernel(op, operands)
    if op.has_signature:
        _ = op.attributes


def _verify_kernel(op: PaddleOp, operands: list[Type]) -> None:
    with located("attribute 'kernel_key'"):
        device = placement.home(op.key.backend, places.CPU)
    kind, stored = op.operation.name, op.operation.attributes
    dialect = {CUSTOM_KERNEL: "custom_op", PY_FUNC: "py_op"}.get(kind)
    dialect = dialect or kind.partition(".")[0].replace("_kernel", "_op")
    if not op.name.startswith(f"{dialect}."):
        raise Error(f"the op_name of {kind} must start with '{dialect}.'")
    kernel = from_attribute(stored["kernel_name"])
    if kind in (CUSTOM_KERNEL, PY_FUNC):
        if kernel != op.name:
            raise Error(f"its kernel_name is {op.name!r}, not {kernel!r}")
        return
    if not op.has_signature:
        raise Error("its op_name is no op of Paddle's")
    signature = op.signature
    if kernel not in kernel_names(signature):
        raise Error(f"its kernel_name is {signature.kernel!r}, not {kernel!r}")
    if cause := signature.misfit(len(operands), len(op.results), stored):
        raise Error(cause)
    for slot, value, type in zip(signature.operands, op.operands, operands, strict=True):
        wanted = placement.operand_place(signature, slot, device)
        if (found := placement.needs_copy(slot, type, wanted)) and not _is_fed_to(value, wanted):
            copy = "memcpy_h2d" if found == places.CPU else "memcpy_d2h"
            raise Error(
                f"operand '{slot.name}' is on {found}, but the kernel reads it on {wanted}; "
                f"a {copy} is missing"
            )


def kernel_names(signature: ops.Signature) -> tuple[str | None, ...]:
    """Its own name is among them, as older releases used that for some."""
    own = signature.name.partition(".")[2].removesuffix("_")
    return signature.kernel, _VARIANTS.get(signature.kernel), own


def _is_fed_to(value: ir.Value, place: places.Place | None) -> bool:
    """Paddle merges a copy into the shadow_feed before it, and leaves the old type on that."""
    feed = PaddleOp.defining(value)
    is_feed = feed is not None and feed.name == "pd_op.shadow_feed" and feed.has_signature
    return is_feed and feed is not None and placement.destination(feed) == place


def _verify_builtin(op: ir.Operation) -> None:
    operands, results = _types(variadic.operands(op)), _types(variadic.results(op))
    match op.name, operands, results:
        case "pir.split", [VectorType(members)], _ if len(members) != len(results):
            raise Error("it must have a result for each tensor of its operand")
        case "pir.combine", _, [VectorType(members)] if len(members) != len(operands):
            raise Error("its result must have a type for each operand")
        case "pir.cast", [given], [wanted] if _outline(given) != _outline(wanted):
            raise Error(f"it cannot make {wanted.mlir} of {given.mlir}")
        case "pir.slice", [VectorType(members)], _:
            if not 0 <= from_attribute(op.attributes["index"]) < len(members):
                raise Error("the index is out of range")
        case "pir.tuple_push", _, _ if [each.mlir for each in operands[:1]] != ["!pir.inlet"]:
            raise Error("its first operand must be an inlet")
        case "pir.select_input", _, _ if len(operands) < 2:
            raise Error("it takes a mask and at least one value")
        case "pir.condition", [tensor], _ if not hasattr(tensor, "dims"):
            raise Error("the condition must be a tensor")


def _outline(type: Type) -> object:
    """What a cast cannot change."""
    return list(map(_outline, type.types)) if isinstance(type, VectorType) else None


class _Assumptions(Trace):
    def __init__(self) -> None:
        super().__init__()
        self.guards: list[Guard] = []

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

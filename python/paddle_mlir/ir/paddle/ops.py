"""One view for Paddle's ops, whether they are still plain, bound to a kernel, or opaque."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error, UnknownNameError, located
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import from_attribute, plain_value
from paddle_mlir.ir.definitions import KERNELS, OPAQUE, OPAQUE_NAME, OPAQUE_REGION, OPERATIONS
from paddle_mlir.ir.locations import layers
from paddle_mlir.ir.paddle.attributes import KernelKey
from paddle_mlir.ir.program import blocks, has_one_use, operations, producer, walk

_MLIR_NAMES = {each.paddle_name: name for name, each in OPERATIONS.items() if each.paddle_name}
_PADDLE_NAMES = {name: paddle for paddle, name in _MLIR_NAMES.items()} | control_flow.PADDLE_NAMES

# The ops of these dialects are in no table.
_OPEN_DIALECTS = ("custom_op", "py_op", "cinn_op", "dist_op", "trt_op", "ap_op")


def mlir_name(name: str) -> str:
    """IRDL cannot extend `builtin` or `cf`, and forbids the `__` in `pd_op.assign_out__grad`."""
    return _MLIR_NAMES.get(name) or name.replace("__", "_0_")


def paddle_name(op: ir.Operation) -> str | None:
    """What Paddle calls the op, if it has it. For a kernel op, that is its kind of kernel."""
    if (name := op.name) in (OPAQUE, OPAQUE_REGION):
        return from_attribute(op.attributes[OPAQUE_NAME])
    if name.startswith(("pd_op.", "onednn_op.")):
        return name.replace("_0_", "__")
    return _PADDLE_NAMES.get(name)


def check_op_name(name: str) -> None:
    """Refuse a name that no `PaddleOp` can have, as a pattern for it would silently never match."""
    dialect, _, own = str(name).partition(".")
    if name in ops.all_signatures() or (own and dialect in _OPEN_DIALECTS):
        return
    if dialect in ("pd_op", "onednn_op"):
        raise Error(f"Paddle has no op {name!r}")
    raise Error(
        f"no op can be matched by the name {name!r}; use one such as 'pd_op.relu', which also "
        "stands for that op's kernel"
    )


def misfit(name: str, operands: int, results: int, attributes: Mapping[str, Any]) -> str | None:
    """Why an op of Paddle's with these parts must be opaque, if it must."""
    if _MLIR_NAMES.get(name) in KERNELS:
        name = str(attributes.get("op_name"))
        if not name.startswith(("pd_op.", "onednn_op.")):
            return None
    if name in ops.all_signatures():
        return ops.all_signatures()[name].misfit(operands, results, attributes)
    return None if name in _MLIR_NAMES else "Paddle 3.3.1 has no such op"


def create_paddle_op(
    name: str,
    operands: Sequence[ir.Value],
    types: Sequence[ir.Type],
    attributes: Mapping[str, Any],
) -> list[ir.Value]:
    """Create an op by Paddle's name for it; as an opaque one, if it fits no definition."""
    if misfit(name, len(operands), len(types), attributes):
        return variadic.create(OPAQUE, operands, types, {**attributes, OPAQUE_NAME: name})
    return variadic.create(mlir_name(name), operands, types, attributes)


@dataclass(frozen=True)
class PaddleOp:
    """`op["x"]` is the operand, attribute or result that the op's signature calls "x"."""

    operation: ir.Operation
    name: str
    """Such as `pd_op.relu`, for a kernel op too."""

    @staticmethod
    def of(op: ir.Operation | None) -> "PaddleOp | None":
        """None for control flow, for the ops that Paddle builds in, and for those that it lacks."""
        if op is None:
            return None
        op = op.operation
        if (name := op.name) in KERNELS:
            return PaddleOp(op, from_attribute(op.attributes["op_name"]))
        is_paddle = name.startswith(("pd_op.", "onednn_op.", OPAQUE))
        return PaddleOp(op, paddle_name(op) or "") if is_paddle else None

    @staticmethod
    def defining(value: ir.Value, *names: str, single_use: bool = False) -> "PaddleOp | None":
        """The op that gives a value: only if it has one of the names, when there are any.

        With `single_use`, only if just one operand of one op uses the value.
        """
        if not isinstance(value, ir.Value):
            raise Error(f"expected a value of the program, not {value!r:.60}")
        for name in names:
            check_op_name(name)
        op = PaddleOp.of(producer(value))
        if op is None or (names and op.name not in names):
            return None
        return None if single_use and not has_one_use(value) else op

    @property
    def is_kernel(self) -> bool:
        return self.operation.name in KERNELS

    @property
    def has_signature(self) -> bool:
        return self.name in ops.all_signatures() and not self.operation.name.startswith(OPAQUE)

    @property
    def signature(self) -> ops.Signature:
        if not self.has_signature:
            raise Error("it has no signature in Paddle 3.3.1")
        return ops.all_signatures()[self.name]

    @property
    def key(self) -> KernelKey:
        return from_attribute(self.operation.attributes["kernel_key"])

    @property
    def layer(self) -> str | None:
        return next(iter(layers(self.operation.location)), None)

    @property
    def operands(self) -> list[ir.Value]:
        return variadic.operands(self.operation)

    @property
    def results(self) -> list[ir.Value]:
        return variadic.results(self.operation)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """The attributes that the signature declares, checked against it."""
        values, signature, stored = {}, self.signature, self.operation.attributes
        for name in signature.attributes:
            try:
                values[name] = plain_value(stored[name])
            except Error:
                with located(f"attribute '{name}'"):
                    raise
            signature.check_attribute(name, values[name])
        return values

    def __getitem__(self, name: str) -> Any:
        slots = (*self.signature.operands, *self.signature.results)
        for slot, value in zip(slots, (*self.operands, *self.results), strict=True):
            if slot.name == name:
                return value
        if name not in self.attributes:
            known = ", ".join([*(slot.name for slot in slots), *self.attributes])
            raise UnknownNameError(f"{self.name} has no {name!r}; it has {known}")
        return self.attributes[name]

    @property
    def overwritten(self) -> dict[ir.Value, ir.Value]:
        """For each result that is computed in place, the operand that it overwrites."""
        if not (self.has_signature and self.signature.has("inplace")):
            return {}
        operands, results = self.operands, self.results
        return {results[out]: operands[x] for out, x in self.signature.inplace.items()}


def source_name(op: ir.Operation) -> str:
    """The name of the Paddle op that it is or runs, and else its own."""
    paddle = PaddleOp.of(op)
    return paddle.name if paddle else op.name


def result_flag(value: ir.Value, name: str) -> bool | None:
    """Paddle keeps flags such as `persistable` on the op, in a list with one for each result."""
    op = producer(value)
    if op is not None and op.name == variadic.CAST:
        op = producer(op.operands[0])
    if op is None or name not in op.attributes:
        return None
    flags = from_attribute(op.attributes[name])
    listed = flags[value.result_number :] if isinstance(flags, tuple) else ()
    return bool(listed[0]) if listed else None


def parameter_name(op: ir.Operation | None) -> str | None:
    """The name of the weight that an op stands for, if it stands for one."""
    if op is None or len(op.results) != 1:
        return None
    is_older = op.name == OPAQUE and paddle_name(op) == "builtin.get_parameter"
    if op.name == "pir.parameter" or (is_older and "parameter_name" in op.attributes):
        return str(from_attribute(op.attributes["parameter_name"]))
    # Paddle saves optimiser state as persistable inputs.
    paddle = PaddleOp.of(op)
    if paddle and paddle.name == "pd_op.data" and paddle.has_signature:
        return paddle["name"] if result_flag(op.result, "persistable") else None
    return None


def is_unsaved(op: ir.Operation | None) -> bool:
    """Whether it is a parameter that Paddle does not save, such as an RNN's dropout state."""
    if op is None or op.name != "pir.parameter":
        return False
    return result_flag(op.result, "persistable") is False


def stored_name(op: ir.Operation) -> str | None:
    """The name of the weight that an op sets, if it sets one."""
    is_store = op.name == "pir.set_parameter"
    return from_attribute(op.attributes["parameter_name"]) if is_store else None


def hoist_parameters(block: ir.Block) -> None:
    """Move the parameter ops out of the branches and loops in a block."""
    for outer in operations(block):
        for op in [op for inner in blocks(outer) for op in walk(inner)]:
            if op.name == "pir.parameter":
                op.move_before(outer)

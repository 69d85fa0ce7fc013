"""One view for Paddle's ops, whether they are still `pd_op` or already bound to a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.dtypes import DType
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import types, variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.program import producer

PHI_KERNEL = "pd_kernel.phi_kernel"
LEGACY_KERNEL = "pd_kernel.legacy_kernel"


def mlir_name(name: str) -> str:
    """IRDL forbids the double underscore in names such as `pd_op.assign_out__grad`."""
    return name.replace("__", "_0_")


@dataclass(frozen=True)
class PaddleOp:
    operation: ir.Operation
    name: str
    """Such as `pd_op.relu`, for a kernel op too."""

    @staticmethod
    def of(op: ir.Operation | None) -> "PaddleOp | None":
        if op is None:
            return None
        if op.name in (PHI_KERNEL, LEGACY_KERNEL):
            return PaddleOp(op, from_attribute(op.attributes["op_name"]))
        is_paddle = op.name.startswith("pd_op.")
        return PaddleOp(op, op.name.replace("_0_", "__")) if is_paddle else None

    @staticmethod
    def defining(value: ir.Value) -> "PaddleOp | None":
        return PaddleOp.of(producer(value))

    @property
    def is_kernel(self) -> bool:
        return self.operation.name in (PHI_KERNEL, LEGACY_KERNEL)

    @property
    def signature(self) -> ops.Signature:
        if self.name not in ops.signatures():
            raise Error("Paddle has no such op")
        return ops.signatures()[self.name]

    @property
    def operands(self) -> list[ir.Value]:
        return variadic.operands(self.operation)

    @property
    def results(self) -> list[ir.Value]:
        return variadic.results(self.operation)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """The attributes that the signature declares, checked against it."""
        values = {}
        for name in self.signature.attributes:
            if name not in self.operation.attributes:
                raise Error(f"attribute '{name}' is missing")
            values[name] = from_attribute(self.operation.attributes[name])
            self.signature.check_attribute(name, values[name])
        return values

    @property
    def overwritten(self) -> dict[ir.Value, ir.Value]:
        """For each result that is computed in place, the operand that it overwrites."""
        signature = self.signature
        if not self.name.endswith("_"):
            return {}
        operands = {
            slot.name: each for slot, each in zip(signature.operands, self.operands, strict=True)
        }
        return {
            result: operands[signature.inplace[slot.name]]
            for slot, result in zip(signature.results, self.results, strict=True)
            if signature.inplace.get(slot.name) in operands
        }


def create_constant(name: str, sizes: Sequence[int], dtype: DType, **named: object) -> ir.Value:
    """An op without operands, such as `pd_op.full`, whose result is on the CPU."""
    named |= {"dtype": dtype, "place": places.CPU}
    return variadic.create(name, [], [types.declared_tensor(sizes, dtype)], named)[0]


def parameter_name(op: ir.Operation | None) -> str | None:
    """The name of the weight that an op stands for, if it stands for one."""
    if op is not None and op.name == "pir.parameter":
        return from_attribute(op.attributes["parameter_name"])
    # Paddle saves optimiser state as persistable inputs.
    paddle = PaddleOp.of(op)
    if paddle and paddle.name == "pd_op.data" and "persistable" in paddle.operation.attributes:
        is_saved = from_attribute(paddle.operation.attributes["persistable"]) == (True,)
        return paddle.attributes["name"] if is_saved else None
    return None


def is_mutated(value: ir.Value) -> bool:
    """Whether an in-place op overwrites it, so that it differs from one use to the next."""
    users = (PaddleOp.of(use.owner.operation) for use in value.uses)
    return any(user and value in user.overwritten.values() for user in users)

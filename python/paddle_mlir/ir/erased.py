"""Erase ops without freeing them, as MLIR's bindings crash on a handle to an op that was freed."""

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.program import producer, with_nested

_MARK = "pir.erased"


class ErasedOps:
    """A module that holds what was erased. Handles to those ops are safe as long as it lives."""

    def __init__(self, context: ir.Context) -> None:
        self._location = ir.Location.unknown(context)
        self._module = ir.Module.create(self._location)
        self._module.operation.attributes[_MARK] = ir.UnitAttr.get(context)
        self._stand_ins: dict[ir.Type, ir.Value] = {}

    def add(self, op: ir.Operation) -> None:
        """Take an op that has no users out of its program. It no longer uses any value there."""
        for each in with_nested([op]):
            operands = each.operands
            for position in range(len(operands)):
                operands[position] = self._stand_in(operands[position].type)
        self._module.body.append(op)

    def _stand_in(self, type: ir.Type) -> ir.Value:
        if type not in self._stand_ins:
            at, location = ir.InsertionPoint.at_block_begin(self._module.body), self._location
            op = ir.Operation.create(variadic.CAST, [type], ip=at, loc=location)
            self._stand_ins[type] = op.result
        return self._stand_ins[type]


def is_erased(op: ir.Operation) -> bool:
    while (parent := op.parent) is not None:
        op = parent
    return _MARK in op.attributes


def check_alive(value: ir.Value) -> None:
    if is_erased(producer(value) or value.owner.owner.operation):
        raise Error("this value's op has been erased; do not keep values from an earlier match")

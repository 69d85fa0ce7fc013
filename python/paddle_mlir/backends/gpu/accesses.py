"""Find where the ops of a kernel touch memory, for the emulator to check."""

import math
from typing import NamedTuple

from mlir import ir

# The operand that the result points into. A select's last one only stands in for padding.
_DERIVED = {"llvm.getelementptr": 0, "llvm.addrspacecast": 0, "arith.select": 1}


class Access(NamedTuple):
    address: ir.Value
    size: ir.Value | int
    alignment: int

    @property
    def base(self) -> ir.Value:
        """The argument, or the shared memory, that the address was reached from."""
        value = self.address
        while (operand := _DERIVED.get(value.owner.name)) is not None:
            value = value.owner.operands[operand]
        return value


def accesses(op: ir.Operation) -> list[Access]:
    match op.name, list(op.operands):
        case ("llvm.load" | "llvm.store", [*_, address]) if address.owner.name == "llvm.alloca":
            return []  # A slot on the thread's stack is only ever accessed whole.
        case "llvm.load", [address]:
            return [_whole(op, address, op.result.type)]
        case ("llvm.store", [value, address]) | ("llvm.atomicrmw", [address, value]):
            return [_whole(op, address, value.type)]
        case "nvvm.cp.async.shared.global", [target, source, *taken]:
            size = op.attributes["size"].value
            return [Access(target, size, size), Access(source, taken[0] if taken else size, size)]
    assert not op.name.startswith("llvm.intr.masked"), f"the emulator does not know {op.name}"
    return []


def _whole(op: ir.Operation, address: ir.Value, type: ir.Type) -> Access:
    """A GPU faults unless the address is as aligned as the op says."""
    shape, element = (
        (type.shape, type.element_type) if isinstance(type, ir.VectorType) else ([], type)
    )
    size = math.prod(shape) * element.width // 8
    return Access(
        address, size, op.attributes["alignment"].value if "alignment" in op.attributes else size
    )

"""How a kernel reports an index out of range or a failed check, on any device."""

from mlir import ir
from mlir.dialects import arith, llvm

from paddle_mlir.codegen.emitter import Emitter, advance, i64


def record_fault(
    code: Emitter, record: ir.Value, site: ir.Value, index: ir.Value, size: ir.Value
) -> None:
    """Count a fault in the record's first word. Only the first thread to fail fills the rest."""
    earlier = llvm.atomicrmw(
        llvm.AtomicBinOp.add, record, code.index(1), llvm.AtomicOrdering.monotonic
    )

    def write() -> None:
        for word, value in enumerate([site, index, size], start=1):
            llvm.store(value, advance(record, word, i64()))

    code.branch(arith.cmpi(arith.CmpIPredicate.eq, earlier, code.index(0)), write)

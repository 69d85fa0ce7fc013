"""Let results whose lifetimes do not overlap share memory."""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir.core import dims
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.host_ops import segments
from paddle_mlir.ir.lowered.kernel_ops import buffer_of, set_buffers
from paddle_mlir.ir.lowered.lifetimes import Lifetime, joined_pieces, lifetimes
from paddle_mlir.ir.program import Program, entry_block
from paddle_mlir.passes.pd_op.inline import FlatPass
from paddle_mlir.target.estimates import TYPICAL_SIZE


@dataclass(frozen=True)
class PlanMemory(FlatPass):
    """Number the buffer that each kernel writes. A run sizes each for its largest tenant."""

    name: ClassVar[str] = "pd-plan-memory"

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        for segment in segments(entry_block(function)):
            temporaries = lifetimes(segment, joined_pieces(segment))
            if any(buffer_of(each.value) is None for each in temporaries):
                buffers = _choose_buffers(temporaries)
                for value in buffers:
                    set_buffers(value.owner, buffers)


def _choose_buffers(temporaries: list[Lifetime]) -> dict[ir.Value, int]:
    buffers = {}
    sizes: list[int] = []
    busy_until: list[int] = []
    for each in temporaries:
        needed = _typical_bytes(each.value)
        free = [buffer for buffer, end in enumerate(busy_until) if end < each.start]
        if not free:
            free.append(len(sizes))
            sizes.append(0)
            busy_until.append(0)
        # The least growth, then the least waste, then the one most likely still in cache.
        _, _, _, buffer = min(
            (max(needed - sizes[b], 0), sizes[b], -busy_until[b], b) for b in free
        )
        sizes[buffer], busy_until[buffer] = max(sizes[buffer], needed), each.end
        buffers[each.value] = buffer
    return buffers


def _typical_bytes(value: ir.Value) -> int:
    type = types.tensor_type(value.type)
    typical = {symbol.name: TYPICAL_SIZE for symbol in dims.symbols(type.size)}
    return dims.substitute(type.size, typical) * type.dtype.itemsize

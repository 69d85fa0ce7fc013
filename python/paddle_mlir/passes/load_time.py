"""Find the values that depend on nothing but weights and constants."""

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.ir.paddle_ops import parameter_name
from paddle_mlir.ir.prim_ops import PrimOp
from paddle_mlir.ir.program import operations
from paddle_mlir.prims.sources import mentions_sizes


def load_time_values(block: ir.Block) -> set[ir.Value]:
    """What is computed from a materialised weight is not among them: that would undo its layout."""
    values: set[ir.Value] = set()
    foldable: set[ir.Value] = set()
    for op in operations(block):
        prim = PrimOp.of(op)
        if parameter_name(op) is not None or (
            prim and _is_static(prim) and foldable.issuperset(prim.operands)
        ):
            values.add(op.result)
            if not (prim and isinstance(prim.primitive, prims.Materialize)):
                foldable.add(op.result)
    return values


def _is_static(op: PrimOp) -> bool:
    match op.primitive:
        case prims.Iota(formula=formula) if mentions_sizes(formula):
            return False
        case prims.Reindex(indices=indices) if mentions_sizes(*indices):
            return False
    return op.type.is_static

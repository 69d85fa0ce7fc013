"""Find the values that depend on nothing but weights and constants."""

from mlir import ir

from paddle_mlir import prims
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.paddle.ops import parameter_name, stored_name
from paddle_mlir.ir.program import walk


def load_time_values(block: ir.Block) -> set[ir.Value]:
    """What is computed from a materialised weight is not among them: that would undo its layout."""
    values: set[ir.Value] = set()
    foldable: set[ir.Value] = set()
    changing = {None, *map(stored_name, walk(block))}
    for op in walk(block):
        prim = PrimOp.of(op)
        is_folded = prim and not prim.primitive.sizes and foldable.issuperset(prim.operands)
        if is_folded or parameter_name(op) not in changing:
            values.add(op.result)
            if not (prim and isinstance(prim.primitive, prims.Materialize)):
                foldable.add(op.result)
    return values

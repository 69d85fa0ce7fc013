"""Tell upstream's ops on values from ours."""

from mlir import ir

FOR, ASSERT = "scf.for", "cf.assert"
_DIALECTS = ("arith.", "linalg.", "math.", "tensor.")


def is_upstream(op: ir.Operation) -> bool:
    """Whether it takes and gives plain tensors and scalars, which have no place."""
    if op.name == "scf.yield":
        return bool(op.parent.name == FOR)
    return bool(op.name.startswith(_DIALECTS) or op.name in (FOR, ASSERT))


def is_pure(op: ir.Operation) -> bool:
    """An op on memrefs has effects, and so may the ops in a region."""
    if not op.name.startswith(_DIALECTS) or not len(op.results):
        return False
    if any(isinstance(each.type, ir.MemRefType | ir.UnrankedMemRefType) for each in op.operands):
        return False
    inner = (x for region in op.regions for block in region for x in list(block.operations)[:-1])
    return all(is_pure(each.operation) for each in inner)

"""A back end for dense layers. Try: pd-opt MODEL --load-pass-plugin THIS_FILE --dense-partition"""

from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

import paddle_mlir
from paddle_mlir import PaddleOp, Pass, Program

SUPPORTED = {"pd_op.matmul", "pd_op.add", "pd_op.relu", "pd_op.gelu", "pd_op.tanh"}
MARK = "dense.part"


def is_supported(op: ir.Operation) -> bool:
    paddle_op = PaddleOp.of(op)
    if paddle_op is None or paddle_op.name not in SUPPORTED:
        return False
    return all(isinstance(value.type.element_type, ir.F32Type) for value in op.operands)


def chains(block: ir.Block) -> list[list[ir.Operation]]:
    """Group each matmul with the supported ops that follow it, as long as one alone does."""
    found, taken = [], set()
    for view in block.operations:
        op = view.operation
        if op in taken or op.name != "pd_op.matmul" or not is_supported(op):
            continue
        chain = [op]
        while (user := only_user(chain[-1])) is not None and user not in taken:
            if not is_supported(user) or user.parent != op.parent:
                break
            chain.append(user)
        taken.update(chain)
        found.append(chain)
    return found


def only_user(op: ir.Operation) -> ir.Operation | None:
    users = [use.owner.operation for use in op.result.uses]
    return users[0] if len(users) == 1 else None


@dataclass(frozen=True)
class Partition(Pass):
    """Move each chain of ops that the back end supports into a function of its own."""

    name: ClassVar[str] = "dense-partition"

    def apply(self, program: Program) -> None:
        paddle_mlir.run_pipeline(program, "pd-upgrade,pd-functionalize")
        for chain in chains(program.main().regions[0].blocks[0]):
            call = paddle_mlir.outline(program, chain, "dense")
            function = program.functions()[call.attributes["callee"].value]
            function.attributes[MARK] = ir.UnitAttr.get(program.context)


@dataclass(frozen=True)
class Lower(Pass):
    """Replace each of the back end's functions by one in linalg."""

    name: ClassVar[str] = "dense-lower"

    def apply(self, program: Program) -> None:
        for name, function in program.functions().items():
            if MARK not in function.attributes:
                continue
            exported = paddle_mlir.to_linalg(program, function=name)
            # The export has a context of its own, so it comes into the program's as text.
            text = exported.operation.get_asm(enable_debug_info=True)
            with program.context:
                module = ir.Module.parse(text)
                lowered = module.body.operations[0].operation.clone(ir.InsertionPoint(function))
                function.erase()
                ir.SymbolTable.set_symbol_name(lowered, name)
                lowered.attributes["sym_visibility"] = ir.StringAttr.get("private")

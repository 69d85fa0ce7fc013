"""What a pass is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir.lowered.kernel_ops import FUSED_KERNEL, INITIALIZER, callee
from paddle_mlir.ir.program import Program

PASSES: dict[str, type["Pass"]] = {}


class Pass(ABC):
    """A frozen dataclass whose fields are its options. It takes valid IR and leaves valid IR.

    Our passes leave alone what they have already done, so a pipeline can resume from any stage.
    """

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            known = PASSES.get(cls.name)
            if known is not None and _is_built_in(known) and cls.__module__ != known.__module__:
                raise Error(f"{cls.name} is a built-in pass; give {cls.__name__} another name")
            PASSES[cls.name] = cls

    @abstractmethod
    def apply(self, program: Program) -> None: ...


def _is_built_in(kind: type[Pass]) -> bool:
    return kind.__module__.startswith("paddle_mlir.")


class FunctionPass(Pass):
    """A pass that rewrites each function on its own, and keeps the signature of a called one."""

    def apply(self, program: Program) -> None:
        for function in self.functions(program):
            with program.context, function.location:
                self.rewrite(function, program)

    def functions(self, program: Program) -> list[ir.Operation]:
        return rewritable_functions(program)

    @abstractmethod
    def rewrite(self, function: ir.Operation, program: Program) -> None: ...


def rewritable_functions(program: Program) -> list[ir.Operation]:
    """All but the bodies of kernels."""
    functions = program.functions()
    if len(functions) > 1:
        for op in program.walk():
            if op.name in (FUSED_KERNEL, INITIALIZER):
                functions.pop(callee(op), None)
    return list(functions.values())

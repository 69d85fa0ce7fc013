"""What a pass is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from mlir import ir

from paddle_mlir.ir.program import Program

PASSES: dict[str, type["Pass"]] = {}


class Pass(ABC):
    """A frozen dataclass whose fields are its options. It takes valid IR and leaves valid IR.

    Our passes leave alone what they have already done, so a pipeline can resume from any stage.
    """

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PASSES[cls.name] = cls

    @abstractmethod
    def apply(self, program: Program) -> None: ...


class FunctionPass(Pass):
    """A pass that rewrites each public function on its own."""

    def apply(self, program: Program) -> None:
        for function in program.public_functions():
            with program.context, function.location:
                self.rewrite(function, program)

    @abstractmethod
    def rewrite(self, function: ir.Operation, program: Program) -> None: ...

"""The reference device's code: the kernels' own primitives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The other devices run without MLIR.
    from paddle_mlir.ir.bodies import Body
    from paddle_mlir.ir.program import Program


@dataclass(frozen=True)
class ReferenceCode:
    kernels: dict[str, "Body"]
    program: "Program"
    """The kernels are views of its module, which must outlive them."""

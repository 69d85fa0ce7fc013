"""A program as Paddle's two formats see it. It lives only between a file and MLIR."""

from dataclasses import dataclass, field
from typing import Any

from paddle_mlir import ops
from paddle_mlir.ir.paddle.types import Type


@dataclass(eq=False, slots=True)
class Value:
    type: Type | None
    """Text declares no types for a loop's values. One that is never used has its input's."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Only a block's arguments have any."""


@dataclass(slots=True)
class Block:
    arguments: list[Value] = field(default_factory=list)
    operations: list["Operation"] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(slots=True)
class Operation:
    name: str
    operands: list[Value | None]
    results: list[Value]
    attributes: dict[str, Any]
    blocks: list[Block] = field(default_factory=list)
    position: int | tuple[int, int] = 0
    """Its number in JSON; its line and column in text."""

    @property
    def attribute_kinds(self) -> dict[str, str]:
        """As the signature has them; for a kernel op, the signature of the op that it runs."""
        known = ops.all_signatures()
        signature = known.get(self.name) or known.get(str(self.attributes.get("op_name")))
        return signature.attributes if signature else {}


@dataclass
class Module:
    block: Block
    trainable: bool = True
    """If not, JSON leaves out `stop_gradient` and `persistable`."""

"""What the parts of a model's host code are written with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paddle_mlir.backends.cpu.host.sizes import SizeWriter
from paddle_mlir.backends.cpu.kernels import fault_message
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.native import abi, language
from paddle_mlir.native.support import steps
from paddle_mlir.native.support.state import LIST
from paddle_mlir.native.types import ADDRESS, BOOL, Signature
from paddle_mlir.native.writer import FunctionWriter, ModuleWriter, Operand, Placeholder, encoded
from paddle_mlir.prims.kernels import KernelFunction


class HostWriter:
    """A function whose first parameter is the run."""

    def __init__(self, module: ModuleWriter, symbol: str, parameters: int, source: str) -> None:
        self.out = FunctionWriter(module, symbol, Signature((ADDRESS,) * parameters, None))
        self.run, self.sizes = self.out.parameters[0], SizeWriter(self.out)
        self._source = source
        self._scratch: dict[int, Operand] = {}

    def finish(self) -> None:
        self.out.lines.append("llvm.return")
        # It only calls other functions, and optimising thousands of calls would take seconds.
        self.out.finish(is_public=False, attributes="no_inline, optimize_none")

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function of the support library that takes the run first."""
        return self.out.call(function, self.run, *arguments)

    def scratch(self, count: int) -> Operand:
        """Room for so many words, until the next use of it."""
        room = max(64, 1 << count.bit_length())
        if room not in self._scratch:
            self._scratch[room] = self.out.stack(8 * room)
        return self._scratch[room]

    def words(self, values: Sequence[Any]) -> Operand:
        return self.out.words(values, self.scratch(len(values)))

    def text(self, parts: Sequence[bytes | Placeholder]) -> Operand:
        return self.out.text(parts, self.scratch(len(parts) + 1))

    def type(self, type: TensorType | None) -> tuple[int, int, Operand]:
        """As the support library takes one: its dtype, its rank and its shape."""
        if type is None:
            return LIST, 0, self.words([])
        return abi.dtype_code(type.dtype), type.rank, self.words(self.sizes.shape(type.shape))

    def place(self, where: str) -> bytes:
        """Code does not hold the name of its program's file, so a copy of that can use it too."""
        if where.startswith(f"{self._source}:"):
            return bytes([language.SOURCE]) + encoded(where.removeprefix(self._source))
        return encoded(where)

    def both(self, a: Operand | bool, b: Operand | bool) -> Operand | bool:
        if isinstance(a, bool):
            return b if a else False
        return self.out.binary("and", a, self.out.convert(b, BOOL))

    def either(self, a: Operand | bool, b: Operand | bool) -> Operand | bool:
        if isinstance(a, bool):
            return True if a else b
        return self.out.binary("or", a, self.out.convert(b, BOOL))

    @contextmanager
    def region(self, start: str, end: str = "}") -> Iterator[None]:
        self.out.lines.append(start)
        with self.sizes.scope():
            yield
        self.out.lines.append(end)

    def report_faults(self, function: KernelFunction, sites: Sequence[int]) -> None:
        for site, position in enumerate(sites):
            op = function.ops[position]
            self.call(steps.report_fault, site, self.place(op.place), fault_message(op))

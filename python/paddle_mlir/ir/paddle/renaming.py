"""Let each read of memory that is written in place name the value that was last written there.

This is the construction of SSA form for structured control flow. Afterwards no op reads what an
in-place op has overwritten, so those ops may as well give new memory.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mlir import ir

from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.paddle.aliases import Aliases, Buffer, View
from paddle_mlir.ir.paddle.declared_types import declared_type
from paddle_mlir.ir.paddle.ops import PaddleOp, paddle_name, parameter_name, stored_name
from paddle_mlir.ir.paddle.types import DenseTensorType
from paddle_mlir.ir.program import blocks, operations


@dataclass(frozen=True, eq=False)
class _Version:
    """The elements of a buffer from one write to the next, and the view that wrote them."""

    view: View
    value: ir.Value


class Renaming:
    """Renames the reads of the buffers that `is_chosen` accepts. Call `run`, and then `finish`."""

    def __init__(
        self, aliases: Aliases, is_chosen: Callable[[Buffer], bool] = lambda _: True
    ) -> None:
        self.aliases, self.is_chosen = aliases, is_chosen
        self._versions: ChainMap[Buffer, _Version] = ChainMap()
        """A buffer that still holds its first elements is absent."""
        self._latest: ChainMap[View, tuple[_Version, ir.Value]] = ChainMap()
        """The last value that had each view's shape, and the version that it holds."""
        self._held: dict[ir.Value, list[_Version | None]] = {}
        """The versions that a value holds, if it was defined after a write."""
        self._stores = iter(aliases.stores)
        self._replaced: list[tuple[ir.Operation, ir.Operation]] = []

    def run(self, block: ir.Block) -> None:
        for op in variadic.real_operations(block):
            with ir.InsertionPoint(op), op.location:
                self._rename_operands(op)
                if len(op.regions):
                    self._run_regions(op)
            self._define_results(op)

    def finish(self) -> None:
        """Erase the ops that were replaced. Until now, the analysis has known their results."""
        for old, new in self._replaced:
            for before, after in zip(old.results, new.results, strict=False):
                before.replace_all_uses_with(after)
            old.erase()

    def read(self, view: View) -> ir.Value:
        """The present elements of a view. It may add ops at the current insertion point."""
        version = self._versions.get(view.buffer)
        held, value = self._latest.get(view) or (None, self._first_value(view))
        if version is not None and held is not version:
            value = self._reshape_like(version.value, value)
            self._latest[view] = version, value
        return value

    def create(self, name: str, operands: list[ir.Value], type: ir.Type) -> ir.Value:
        """Add one of Paddle's ops that has no attributes."""
        return variadic.create(name, operands, [type])[0]

    def fit(self, value: ir.Value, type: ir.Type) -> ir.Value:
        """Make a value suit a reader that was declared to take this type."""
        return control_flow.cast(value, type)

    def _first_value(self, view: View) -> ir.Value:
        if view.index is None:
            return view.origin
        return variadic.split(view.origin)[view.index]

    def _reshape_like(self, value: ir.Value, model: ir.Value) -> ir.Value:
        # The shape is asked for, as the one in a declared type may be dynamic or stale.
        plain: Any = declared_type(model)
        sizes = self.create(
            "pd_op.shape64", [model], DenseTensorType(INT64, [len(plain.dims)]).to_mlir()
        )
        return self.create("pd_op.reshape", [value, sizes], plain.to_mlir())

    def _present_versions(self, value: ir.Value) -> list[_Version | None]:
        return [self._versions.get(buffer) for buffer in self.aliases.buffers(value)]

    def _is_outdated(self, value: ir.Value) -> bool:
        present = self._present_versions(value)
        return any(present) and present != self._held.get(value)

    def _rename_operands(self, op: ir.Operation) -> None:
        if not self._versions:
            return
        for position, operand in enumerate(variadic.operands(op)):
            if not self._is_outdated(operand) or self._needs_only_shape(op, position, operand):
                continue
            values = [self.read(view) for view in self.aliases.views(operand)]
            if isinstance(operand.type, ir.TupleType):
                members = map(self.fit, values, variadic.members(operand.type))
                new = variadic.combine(list(members))
            else:
                new = self.fit(values[0], operand.type)
            variadic.set_operand(op, position, new)

    def _needs_only_shape(self, op: ir.Operation, position: int, operand: ir.Value) -> bool:
        """Such a read needs no change, unless a write may have changed the shape too."""
        paddle = PaddleOp.of(op)
        if not (paddle and paddle.has_signature and paddle.signature.operands[position].is_unread):
            return False
        return not any(buffer.is_resized for buffer in self.aliases.buffers(operand))

    def _define_results(self, op: ir.Operation) -> None:
        if stored_name(op) is not None and op.parent.name == "func.func":
            self._write(next(self._stores), op.operands[0])
        for result in filter(self.aliases.written.__contains__, variadic.results(op)):
            values = [result]
            if isinstance(result.type, ir.TupleType):
                with ir.InsertionPoint.after(op), op.location:
                    values = variadic.split(result)
            for view, value in zip(self.aliases.views(result), values, strict=True):
                self._write(view, value)
        # A parameter op gives the weight as the run found it, wherever it stands.
        if self._versions and parameter_name(op) is None:
            for result in variadic.results(op):
                self._held[result] = self._present_versions(result)

    def _write(self, view: View, value: ir.Value) -> None:
        if self.is_chosen(view.buffer):
            version = self._versions[view.buffer] = _Version(view, value)
            self._latest[view] = version, value

    @contextmanager
    def _scope(self) -> Iterator[None]:
        outer = self._versions, self._latest
        self._versions, self._latest = self._versions.new_child(), self._latest.new_child()
        yield
        self._versions, self._latest = outer

    def _run_regions(self, op: ir.Operation) -> None:
        views = [view for view in self.aliases.outer_writes(op) if self.is_chosen(view.buffer)]
        if not views:
            for block in blocks(op):
                with self._scope():
                    self.run(block)
            return
        if op.name not in (control_flow.IF, control_flow.WHILE):
            with errors_at(op, paddle_name(op)):
                raise UnsupportedError("its region changes a value from outside in place")
        before = [self.read(view) for view in views]
        types = [value.type for value in before]
        if op.name == control_flow.IF:
            new = control_flow.with_more_results(op, types)
        else:
            new = control_flow.with_more_carried(op, before)
            with self._scope():
                self.run(control_flow.Loop(new).header)
        self._replaced.append((op, new))
        for block in control_flow.bodies(new):
            with self._scope():
                added_arguments = list(block.arguments)[-len(views) :]  # An `if` has none.
                for view, argument in zip(views, added_arguments, strict=False):
                    self._write(view, argument)
                self.run(block)
                self._yield_also(block, views, types)
        for view, result in zip(views, list(new.results)[-len(views) :], strict=True):
            self._write(view, result)

    def _yield_also(self, block: ir.Block, views: list[View], types: list[ir.Type]) -> None:
        end = operations(block)[-1]
        with ir.InsertionPoint(end), end.location:
            values = [self.fit(self.read(x), type) for x, type in zip(views, types, strict=True)]
        control_flow.append_operands(end, values)

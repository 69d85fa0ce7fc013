"""One old op as it is translated: its arguments, and the translation that the name table gives."""

from collections.abc import Callable
from typing import Any, TypeVar

from paddle_mlir import ops
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.formats.pdmodel.name_table import Renaming, renamings
from paddle_mlir.formats.pdmodel.old_program import OldOp, Variable
from paddle_mlir.formats.pdmodel.values import Inferred
from paddle_mlir.formats.pdmodel.variables import Variables
from paddle_mlir.ir.paddle.types import NullType, Type, VectorType
from paddle_mlir.ops.signatures import Signature, Slot

Rule = Callable[["Site"], None]
Kind = TypeVar("Kind")

RULES: dict[str, Rule] = {}
"""For the old ops that need more than new names."""


def rule(*old_ops: str) -> Callable[[Rule], Rule]:
    """Translate these ops, or else the one of the function's name, by the decorated function."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(old_ops or [function.__name__], function))
        return function

    return register


class Site:
    def __init__(self, op: OldOp, variables: Variables) -> None:
        self.op, self.variables, self.emit = op, variables, variables.emit
        self._unread = set(op.inputs)

    def translate(self) -> None:
        RULES.get(self.op.type, Site.rename)(self)
        if self._unread:
            raise UnsupportedError(f"its input '{min(self._unread)}' is not supported")

    def ignore(self, *slots: str) -> None:
        self._unread.difference_update(slots)

    def inputs(self, *slots: str) -> list[Inferred]:
        """The values in the first of these slots that has any."""
        self.ignore(*slots)
        found = next((self.op.inputs[each] for each in slots if each in self.op.inputs), [])
        return list(map(self.variables.read, found))

    def input_variable(self, slot: str) -> Variable:
        self.ignore(slot)
        return _only(self.op.inputs.get(slot, []), f"input '{slot}'")

    def input(self, slot: str) -> Inferred:
        return self.variables.read(self.input_variable(slot))

    def output(self, slot: str = "Out") -> Variable:
        return _only(self.op.outputs.get(slot, []), f"output '{slot}'")

    def attribute(self, name: str, kind: type[Kind], default: Kind | None = None) -> Kind:
        value = self.op.attributes.get(name, default)
        if value is None:
            raise Error(f"attribute '{name}' is missing")
        if isinstance(value, int) and kind in (bool, float):
            value = bool(value) if kind is bool else float(value)
        if not isinstance(value, kind):
            raise Error(f"attribute '{name}' must be of the type {kind.__name__}: {value!r:.40}")
        return value

    def integers(self, name: str, default: tuple[int, ...] | None = None) -> tuple[int, ...]:
        values = self.attribute(name, tuple, default)
        if not all(isinstance(each, int) for each in values):
            raise Error(f"attribute '{name}' must hold integers: {values!r:.40}")
        return values

    def give(self, value: Inferred, slot: str = "Out") -> None:
        self.variables.assign(self.output(slot), value)

    def become(self, name: str, /, *operands: Any, **attributes: Any) -> None:
        """Assign to `Out` the first result of a new op."""
        declared = [self.output().type]
        self.give(self.emit.emit(name, operands, attributes, declared)[0])

    def rename(self, like: str = "", new_op: str = "", /, **given: Any) -> None:
        """Translate by the table's row for this old op, or for the one that it is `like`.

        `given` has the operands and attributes that the row cannot tell, by their new names.
        """
        row = renamings()[like or self.op.type]
        # Variables are assigned anew, so an op that Paddle has only in place takes its pure form.
        name = new_op or row.new_op
        if not new_op and f"pd_op.{name.removesuffix('_')}" in ops.all_signatures():
            name = name.removesuffix("_")
        signature = ops.all_signatures()[f"pd_op.{name}"]
        operands = [
            given[slot.name] if slot.name in given else self._operand(row, signature, slot)
            for slot in signature.operands
        ]
        outputs = [self.op.outputs.get(row.old_name(slot.name), []) for slot in signature.results]
        declared = list(map(_declared_type, signature.results, outputs))
        attributes = self._attributes(row, signature, given)
        results = self.emit.emit(name, operands, attributes, declared)
        for slot, variables, result in zip(signature.results, outputs, results, strict=True):
            if variables:
                self._assign(row.old_name(slot.name), variables, result)

    def _operand(self, row: Renaming, signature: Signature, slot: Slot) -> Any:
        old = row.old_name(slot.name)
        values = self.inputs(*row.tensors.get(slot.name, []), old)
        if values or not slot.is_mutable_attribute:
            return values or None
        stated = self.op.attributes.get(old, row.defaults.get(old))
        return signature.defaults.get(slot.name) if stated is None else stated

    def _attributes(
        self, row: Renaming, signature: Signature, given: dict[str, Any]
    ) -> dict[str, Any]:
        named = {}
        for name, kind in signature.attributes.items():
            old = row.old_name(name)
            if name in given:
                named[name] = given[name]
            elif kind == "place":
                continue
            elif old in self.op.inputs and kind != "dtype":
                named[name] = self.constant(old, is_list=kind.endswith(("[]", "array")))
            elif old in self.op.attributes:
                named[name] = self.op.attributes[old]
            elif old in row.defaults:
                named[name] = row.defaults[old]
        if named.get("data_format") == "AnyLayout":
            named["data_format"] = "NCDHW" if "3d" in signature.name else "NCHW"
        return named

    def constant(self, slot: str, is_list: bool) -> Any:
        """The elements of an input that today's op has as an attribute."""
        elements: list[object] = []
        for value in self.inputs(slot):
            known = value.elements
            if known is None or not all(isinstance(each, int | float) for each in known):
                raise UnsupportedError(f"its input '{slot}' must be a constant")
            elements += known
        return elements if is_list or len(elements) != 1 else elements[0]

    def _assign(self, slot: str, variables: list[Variable], result: Inferred) -> None:
        values = self.emit.split(result) if isinstance(result.type, VectorType) else [result]
        if len(values) != len(variables):
            raise Error(f"it gives {len(values)} values for '{slot}', not {len(variables)}")
        for variable, value in zip(variables, values, strict=True):
            self.variables.assign(variable, value)


def _only(variables: list[Variable], role: str) -> Variable:
    if len(variables) != 1:
        raise Error(f"its {role} must be one variable, not {len(variables)}")
    return variables[0]


def _declared_type(slot: Slot, variables: list[Variable]) -> Type | None:
    types = [each.type for each in variables if each.type]
    if len(types) < len(variables):
        return None
    if not types:
        return NullType()
    return VectorType(types) if slot.is_list else types[0]

"""Append ops to a syntax tree, and infer their result types from the ops' definitions.

Old programs declare types too, but many are stale or missing, and a number that had the shape [1]
in Paddle 2.4 is 0-d today. So a declared type counts only where none can be inferred.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from paddle_mlir import ops, prims
from paddle_mlir.core.errors import Error, UnsupportedError, located
from paddle_mlir.core.places import CPU, UNDEFINED
from paddle_mlir.formats.pdmodel.old_program import dtype_of
from paddle_mlir.formats.pdmodel.values import Inferred
from paddle_mlir.formats.syntax import Block, Operation
from paddle_mlir.ir.attributes import plain
from paddle_mlir.ir.paddle import type_rules
from paddle_mlir.ir.paddle.attributes import DataType, conform
from paddle_mlir.ir.paddle.declared_types import type_of
from paddle_mlir.ir.paddle.types import NullType, Type, VectorType
from paddle_mlir.ops.arguments import Traced
from paddle_mlir.ops.signatures import Signature, Slot
from paddle_mlir.prims.tracing import Trace, tracing

# A definition does not test for each malformed case, such as an operand of no axes.
_FAILURES = (Error, ArithmeticError, LookupError, TypeError, ValueError)


class Emitter:
    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.position = 0
        """The number of the old op that is being translated."""
        self.faults = 0
        """How often an op, or the end of a path, was given values that do not suit it."""
        self._trace = Trace()

    @contextmanager
    def into(self, operations: list[Operation]) -> Iterator[None]:
        outer, self.operations = self.operations, operations
        try:
            yield
        finally:
            self.operations = outer

    def append(
        self,
        name: str,
        operands: Sequence[Inferred | None] = (),
        types: Sequence[Type | None] = (),
        attributes: Mapping[str, Any] | None = None,
        blocks: Sequence[Block] = (),
    ) -> list[Inferred]:
        """An op by its full name, just as it is given."""
        op = Operation(name, [*operands], [], dict(attributes or {}), [*blocks], self.position)
        self.operations.append(op)
        for operand in filter(None, operands):
            operand.is_used = True
        results = [Inferred(each, producer=op) for each in types]
        op.results += results
        return results

    def __call__(self, name: str, /, *operands: Any, **attributes: Any) -> Inferred:
        """The first result of an op of `pd_op`."""
        return self.emit(name, operands, attributes)[0]

    def emit(
        self,
        name: str,
        operands: Sequence[Any],
        attributes: Mapping[str, Any],
        declared: Sequence[Type | None] = (),
    ) -> list[Inferred]:
        """An operand is a value, a list of values, None, or the numbers of a constant.

        Attributes that are left out get their defaults. `declared` has the old types of the
        results, with NullType for those that the old op leaves out.
        """
        signature = ops.all_signatures()[f"pd_op.{name}"]
        values = []
        for slot, operand in zip(signature.operands, operands, strict=True):
            with located(f"operand '{slot.name}'"):
                values.append(self._operand(slot, operand))
        named = _attributes(signature, attributes)
        declared = [*declared, *[None] * (len(signature.results) - len(declared))]
        try:
            traced = self._evaluate(signature, values, named)
            found = [None if each is None else type_of(each) for each in traced]
        except _FAILURES as error:
            # The op may never run. If it does, the compiler says what is wrong with it.
            self.faults += not isinstance(error, UnsupportedError)
            traced, found = [], _stated_types(signature, values, declared, error)
        types = _all_types(signature, values, found, declared)
        results = self.append(signature.name, values, types, named)
        for result, value in zip(results, traced, strict=False):
            if isinstance(value, list) or _has_known_elements(value):
                result.traced = value
        return results

    def combine(self, members: Sequence[Inferred]) -> Inferred:
        type = VectorType([each.tensor for each in members])
        (vector,) = self.append("builtin.combine", members, [type])
        with tracing(self._trace):
            vector.traced = [each.as_traced() for each in members]
        return vector

    def split(self, vector: Inferred) -> list[Inferred]:
        assert isinstance(vector.type, VectorType)
        members = self.append("builtin.split", [vector], vector.type.types)
        if isinstance(vector.traced, list):
            for member, value in zip(members, vector.traced, strict=True):
                if _has_known_elements(value):
                    member.traced = value
        return members

    def _operand(self, slot: Slot, given: Any) -> Inferred | None:
        if given is None:
            if not slot.is_optional:
                raise Error("it is missing")
            return None
        if isinstance(given, Inferred):
            given = [given]
        if not (isinstance(given, list) and given and isinstance(given[0], Inferred)):
            return self._constant(slot, given)
        # One tensor may hold all of a shape, or of a list of axes.
        is_whole = len(given) == 1 and slot.is_mutable_attribute and given[0].rank == 1
        if slot.is_list and not is_whole:
            return self.combine(given)
        if len(given) > 1:
            raise Error(f"it takes one variable, not {len(given)}")
        return given[0]

    def _constant(self, slot: Slot, given: Any) -> Inferred:
        if slot.is_list:
            return self("full_int_array", value=given, dtype="int64", place=CPU)
        value = number(given)
        return self("full", shape=[1], value=value, dtype=_exact_dtype(value), place=CPU)

    def _evaluate(
        self, signature: Signature, operands: Sequence[Inferred | None], named: Mapping[str, Any]
    ) -> list[Traced]:
        definition = ops.definition(signature.name)
        if definition is None:
            raise UnsupportedError("it has no definition")
        # What one op requires of sizes need not hold at the next, which may be in another branch.
        with tracing(self._trace), self._trace.inside(None):
            traced = [each.as_traced() if each else None for each in operands]
            return definition(traced, {name: plain(each) for name, each in named.items()})


def number(given: object) -> complex:
    """Old ops hold some numbers as text, to keep their digits."""
    if isinstance(given, str):
        for parse in (int, float):
            with suppress(ValueError):
                given = parse(given)
                break
    if isinstance(given, int):
        # Paddle holds a double, so only an int64 that no double equals has to stay an integer.
        if abs(given) >= 1 << 63:
            return float(str(given))
        return int(given)
    if not isinstance(given, float | complex):
        raise Error(f"{given!r:.40} is not a number")
    return given


def _exact_dtype(value: complex) -> str:
    if isinstance(value, int):
        return "int32" if abs(value) < 1 << 31 else "int64"
    if isinstance(value, complex):
        return "complex128"
    with np.errstate(over="ignore"):
        return "float32" if float(np.float32(value)) == value or math.isnan(value) else "float64"


def _has_known_elements(value: Traced) -> bool:
    if not isinstance(value, prims.Tensor):
        return False
    return value.known is not None or value.partly_known is not None


def _attributes(signature: Signature, given: Mapping[str, Any]) -> dict[str, Any]:
    named = {}
    for name, kind in signature.attributes.items():
        if kind == "place":
            named[name] = given.get(name, UNDEFINED)
            continue
        if name not in given and name not in signature.defaults:
            raise Error(f"attribute '{name}' is missing")
        with located(f"attribute '{name}'"):
            named[name] = _attribute(given.get(name, signature.defaults.get(name)), kind)
        signature.check_attribute(name, plain(named[name]))
    return named


def _attribute(value: Any, kind: str) -> Any:
    """Releases differ in the kinds of an attribute: a flag may be an integer, a list one number."""
    if kind == "dtype":
        if value is None or value == -1:
            return DataType(None)
        return DataType(value if isinstance(value, str) else dtype_of(value))
    if kind.endswith("[]") or kind == "intarray":
        items = value if isinstance(value, list | tuple) else [value]
        item_kind = "i64" if kind == "intarray" else kind.removesuffix("[]")
        return conform([_attribute(each, item_kind) for each in items], kind)
    if kind == "scalar":
        value = number(value)
        return float(value) if isinstance(value, int) and float(value) == value else value
    if kind == "bool" and isinstance(value, int):
        return bool(value)
    if kind in ("i32", "i64") and isinstance(value, int | float) and abs(value) < 1 << 63:
        return conform(int(value) if value % 1 == 0 else value, kind)
    return conform(value, kind)


def _types_of(operands: Sequence[Inferred | None]) -> list[Type]:
    return [each.type if each and each.type else NullType() for each in operands]


def _stated_types(
    signature: Signature,
    operands: Sequence[Inferred | None],
    declared: Sequence[Type | None],
    cause: Exception,
) -> list[Type | None]:
    """Where the definition tells nothing: by the signature's rule, or else as declared."""
    with suppress(*_FAILURES):
        if ruled := type_rules.by_rule(signature, _types_of(operands)):
            return [*ruled]
    if not declared or (declared[0] is not None and declared[0] != NullType()):
        return [*declared[:1]]
    if isinstance(cause, Error):
        raise cause
    raise Error("its attributes and its operands do not suit it") from cause


def _all_types(
    signature: Signature,
    operands: Sequence[Inferred | None],
    found: Sequence[Type | None],
    declared: Sequence[Type | None],
) -> list[Type]:
    """A definition leaves out the results that only training reads."""
    types: list[Type] = []
    for at, (slot, old) in enumerate(zip(signature.results, declared, strict=True)):
        type = found[at] if at < len(found) else None
        if type is None and old == NullType() and slot.is_optional:
            type = NullType()
        elif type is None and old is not None and old != NullType():
            type = old
        elif type is None and slot.is_list:
            type = VectorType([])
        elif type is None:
            if not types or not hasattr(types[0], "dims"):
                raise Error(f"the type of its result '{slot.name}' cannot be told")
            type = type_rules.with_auxiliary(signature, _types_of(operands), types)[at]
        types.append(type)
    return types

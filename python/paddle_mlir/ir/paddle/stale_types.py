"""Repair the stale result types in Paddle's programs, and bring them back for Paddle.

Paddle declares types when it builds a program, and ignores them when it runs one. So its files may
say that the product of two int8 matrices is int8, or that a tensor which grows in a loop keeps its
first size. Our passes trust types, so such a type is replaced, and the op remembers the old one.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.control_flow import CAST, DECLARED, IF, WHILE, YIELD, uncast
from paddle_mlir.ir.paddle.built_in_checks import passed_types
from paddle_mlir.ir.paddle.declared_types import declared_type, is_compatible
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.type_checks import TypeChecker, has_open_rank
from paddle_mlir.ir.paddle.types import (
    AllocatedType,
    DenseTensorType,
    ShapedType,
    Type,
    VectorType,
)
from paddle_mlir.ir.program import (
    Program,
    attributes,
    entry_block,
    operations,
    producer,
    renew_signature,
    walk,
)

STALE_TYPES = "pir.stale_types"
"""On an op: `[position, declared type, repaired type]` for each result that was repaired."""

UNVERIFIED = "pir.unverified"
"""On an op that no result type makes right, with the cause. It is at fault only if it runs."""

MARKS = (STALE_TYPES, UNVERIFIED)


def repair_types(function: ir.Operation) -> None:
    """Make a function pass `verify`, provided that its structure does."""
    with function.context:
        repair = _Repair(function)
        repair.block(entry_block(function))
        if repair.changed:
            _reconnect(function)
        # Only now are the casts on the edges final.
        for cast in filter(_is_cast, walk(entry_block(function))) if repair.has_casts else ():
            repair.mark_if_faulty(cast)


def restore_types(function: ir.Operation) -> bool:
    """Undo `repair_types`, and return whether there was anything to undo.

    A result keeps its type if a pass has changed that since it was repaired.
    """
    marked = list(filter(_is_marked, walk(entry_block(function))))
    if not marked:
        return False
    with function.context:
        for op in marked:
            types = [result.type for result in variadic.results(op)]
            for position, declared in _remembered(op).items():
                types[position] = declared
            _set_types(op, types)
            for name in MARKS:
                if name in op.attributes:
                    del op.attributes[name]
        _reconnect(function)
    return True


def with_declared_types(program: Program) -> Program:
    """The program with the types that Paddle declared. It is a copy, if anything has to change."""
    if not any(map(_is_marked, program.walk())):
        return program
    program = program.copy()
    for function in program.functions().values():
        restore_types(function)
    return program


def is_stale_edge(op: ir.Operation) -> bool:
    """Whether it casts a value to a type that the value cannot have."""
    return _is_cast(op) and not is_compatible(*map(declared_type, (op.operands[0], op.result)))


def _is_marked(op: ir.Operation) -> bool:
    return STALE_TYPES in op.attributes or UNVERIFIED in op.attributes


def _is_cast(op: ir.Operation) -> bool:
    return op.name == CAST


def _remembered(op: ir.Operation) -> dict[int, ir.Type]:
    """The declared types, by position, of the results that still have their repaired ones."""
    entries = attributes(op).get(STALE_TYPES)
    results, remembered = variadic.results(op), {}
    for entry in entries if isinstance(entries, ir.ArrayAttr) else ():
        match list(entry) if isinstance(entry, ir.ArrayAttr) else None:
            case ir.IntegerAttr() as position, ir.TypeAttr() as declared, ir.TypeAttr() as repaired:
                at = position.value
                if 0 <= at < len(results) and results[at].type == repaired.value:
                    remembered[at] = declared.value
    return remembered


def _set_types(op: ir.Operation, types: Sequence[ir.Type]) -> None:
    """A loop's results share their types with the arguments of its blocks."""
    if op.name == WHILE and _is_plain_loop(op):
        header, inside = control_flow.Loop(op).header, control_flow.bodies(op)[0]
        for arguments in (list(header.arguments)[1:], inside.arguments):
            for argument, type in zip(arguments, types, strict=True):
                argument.set_type(type)
    variadic.retype(op, types)


def _is_plain_loop(op: ir.Operation) -> bool:
    """Whether its header passes all values on in order, as that of Paddle's loops does."""
    loop = control_flow.Loop(op)
    with suppress(Error):
        arguments = list(loop.header.arguments)
        return loop.passed_on(arguments) == arguments
    return False


def _reconnect(function: ir.Operation) -> None:
    """After types have changed, renew the casts and the signature that repeat them."""
    for op in walk(entry_block(function)):
        if op.name == WHILE:
            _cast_operands(op, [each.type for each in control_flow.Loop(op).header.arguments])
        elif op.name == YIELD and op.parent.name in (IF, WHILE):
            _cast_operands(op, control_flow.yielded_types(op.parent))
        elif op.name != variadic.CAST:
            variadic.retype(op, [result.type for result in variadic.results(op)])
    renew_signature(function)


def _cast_operands(op: ir.Operation, types: Sequence[ir.Type]) -> None:
    for position, type in enumerate(types):
        value = op.operands[position]
        if value.type == type:
            continue
        source = producer(value)
        edges = []
        if source is not None and _is_cast(source) and DECLARED not in source.attributes:
            edges, value = [source], source.operands[0]
        with ir.InsertionPoint(op), op.location:
            op.operands[position] = control_flow.cast(value, type)
        variadic.erase(edges)


class _Repair:
    def __init__(self, function: ir.Operation) -> None:
        self.function = function
        self.checker = TypeChecker(self.function)
        self.changed: set[ir.Value] = set()
        """The values that have new types. Sizes that were inferred from the old ones are void."""
        self.has_casts = False

    def block(self, block: ir.Block) -> None:
        for op in variadic.real_operations(block):
            if op.name == IF:
                self.branch(op)
            elif op.name == WHILE:
                self.loop(op)
            elif op.name == CAST:
                self.cast(op)
            elif not op.name.startswith("prim."):
                self.operation(op)
                for inner in control_flow.bodies(op):
                    self.block(inner)

    def operation(self, op: ir.Operation) -> None:
        has_changed = bool(self.changed) and not self.changed.isdisjoint(variadic.operands(op))
        if (paddle := PaddleOp.of(op)) and has_open_rank(paddle):
            has_changed = True  # None of its declared sizes can be trusted.
        if not has_changed and not self.mark_if_faulty(op):
            return
        with suppress(Error):
            pairs = zip(variadic.results(op), self.checker.expected_types(op), strict=True)
            types = [Type.from_mlir(x.type) for x in variadic.results(op)]
            for position, (result, expected) in enumerate(pairs):
                if expected and (has_changed or not is_compatible(declared_type(result), expected)):
                    types[position] = _repaired(types[position], expected, has_changed)
            # What packs and unpacks values repeats their types exactly.
            self.retype(op, passed_types(op) or types)
        self.mark_if_faulty(op)

    def mark_if_faulty(self, op: ir.Operation) -> bool:
        try:
            self.checker.check(op)
        except Error as error:
            op.attributes[UNVERIFIED] = to_attribute(str(error))
            return True
        if UNVERIFIED in op.attributes:
            del op.attributes[UNVERIFIED]
        return False

    def retype(self, op: ir.Operation, types: Sequence[Type]) -> bool:
        """Give an op these result types, as far as their users allow. Return whether any is new."""
        results, declared = variadic.results(op), _remembered(op)
        final = [result.type for result in results]
        for position, (result, type) in enumerate(zip(results, types, strict=True)):
            if type != Type.from_mlir(result.type) and self.may_retype(result):
                declared.setdefault(position, result.type)
                final[position] = type.to_mlir()
                self.changed.add(result)
        if final == [result.type for result in results]:
            return False
        _set_types(op, final)
        op.attributes[STALE_TYPES] = to_attribute(
            [[at, ir.TypeAttr.get(old), ir.TypeAttr.get(final[at])] for at, old in declared.items()]
        )
        return True

    def may_retype(self, value: ir.Value) -> bool:
        """Ops of other dialects, and the callers of a function, have rules of their own."""
        for user in variadic.users(value):
            if user.name == "func.return":
                if "sym_visibility" in self.function.attributes:
                    return False
            elif user.name == YIELD:
                if user.parent.name not in (IF, WHILE):
                    return False
            elif not (PaddleOp.of(user) or user.name.startswith("pir.") or user.name == WHILE):
                return False
        return True

    def cast(self, op: ir.Operation) -> None:
        self.has_casts = True
        given = declared_type(op.operands[0])
        if DECLARED in op.attributes and not is_compatible(given, declared_type(op.result)):
            self.retype(op, [_repaired(Type.from_mlir(op.result.type), given, True)])

    def branch(self, op: ir.Operation) -> None:
        arms = control_flow.bodies(op)
        for arm in arms:
            self.block(arm)
        self.join(op, [list(operations(arm)[-1].operands) for arm in arms])

    def loop(self, op: ir.Operation) -> None:
        (inside,) = control_flow.bodies(op)
        for header in operations(control_flow.Loop(op).header):
            self.mark_if_faulty(header)
        if not _is_plain_loop(op):
            self.block(inside)
            return
        start = list(op.operands)[1:]
        # The body is repaired for the types that enter it, and again while its yields widen them.
        self.join(op, [start], is_entry=True)
        while True:
            pairs = zip(inside.arguments, op.results, strict=True)
            self.changed.update(argument for argument, result in pairs if result in self.changed)
            self.block(inside)
            if not self.join(op, [start, list(operations(inside)[-1].operands)[1:]]):
                return
            self.checker.forget()

    def join(self, op: ir.Operation, paths: list[list[ir.Value]], is_entry: bool = False) -> bool:
        """Give an `if` or a `while` types that suit what each path brings, where some do."""
        types = [Type.from_mlir(result.type) for result in op.results]
        for position, values in enumerate(zip(*paths, strict=True)):
            declared, sources = types[position].unplaced(), list(map(_source, values))
            brought = [declared_type(each) for each in sources]
            is_changed = not self.changed.isdisjoint(sources)
            if all(is_compatible(declared, each) for each in brought) and not is_changed:
                continue
            # The inputs alone say too little, unless they were repaired: one may be a placeholder.
            if is_entry and not is_changed:
                continue
            if (common := _common(brought)) is not None:
                # A loop's types only widen after its entry, so that this ends.
                if op.name == WHILE and not is_entry:
                    common = _common([declared, common]) or declared
                types[position] = _repaired(types[position], common, True)
        self.has_casts = True
        return self.retype(op, types)


def _source(value: ir.Value) -> ir.Value:
    op = producer(value)
    return value if op is not None and DECLARED in op.attributes else uncast(value)


def _common(types: Sequence[Type]) -> Type | None:
    """The type that all of these have, with a dynamic size where they differ."""
    tensors = [each for each in types if isinstance(each, DenseTensorType)]
    if len(tensors) < len(types) or len({(x.dtype, len(x.dims)) for x in tensors}) != 1:
        return None
    columns = zip(*(each.dims for each in tensors), strict=True)
    return replace(tensors[0], dims=[sizes[0] if len(set(sizes)) == 1 else -1 for sizes in columns])


def _repaired(declared: Type, expected: Type, distrusts_sizes: bool) -> Type:
    """The expected type, with the place, the layout and the dynamic sizes of the declared one."""
    if isinstance(declared, AllocatedType):
        return _repaired(declared.type, expected, distrusts_sizes).placed(declared.place)
    if isinstance(declared, VectorType) and isinstance(expected, VectorType):
        if len(declared.types) != len(expected.types):
            return declared  # Its users count on that length.
        pairs = zip(declared.types, expected.types, strict=True)
        return VectorType([_repaired(old, new, distrusts_sizes) for old, new in pairs])
    if not (isinstance(declared, ShapedType) and isinstance(expected, ShapedType)):
        return declared
    if declared.__class__ is not expected.__class__:
        return expected
    dims = list(expected.dims)
    if len(dims) == len(declared.dims):
        for axis, (old, new) in enumerate(zip(declared.dims, expected.dims, strict=True)):
            if old == -1 or (new == -1 and not distrusts_sizes):
                dims[axis] = old
    return replace(declared, dtype=expected.dtype, dims=dims)

"""Translate the expressions of a native function."""

import ast
import builtins
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from paddle_mlir.native.language import Assembly, BuiltIn, PerPlatform
from paddle_mlir.native.types import (
    ADDRESS,
    BOOL,
    BYTE,
    F32,
    F64,
    I64,
    PointerType,
    Type,
    fields,
    pointer_to,
    resolve,
    struct_size,
)
from paddle_mlir.native.writer import FunctionWriter, Operand, Placeholder, encoded, placeholder

# For each operator: its meaning for constants, its op for integers, and its op for floats.
_ARITHMETIC: dict[type, tuple[Callable[[Any, Any], Any], str, str]] = {
    ast.Add: (operator.add, "add", "fadd"),
    ast.Sub: (operator.sub, "sub", "fsub"),
    ast.Mult: (operator.mul, "mul", "fmul"),
    ast.Div: (operator.truediv, "", "fdiv"),
    ast.FloorDiv: (operator.floordiv, "sdiv", ""),
    ast.Mod: (operator.mod, "srem", ""),
    ast.BitAnd: (operator.and_, "and", ""),
    ast.BitOr: (operator.or_, "or", ""),
    ast.BitXor: (operator.xor, "xor", ""),
    ast.LShift: (operator.lshift, "shl", ""),
    ast.RShift: (operator.rshift, "ashr", ""),
}
_COMPARISONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_CONVERSIONS = {int: I64, float: F64, bool: BOOL}


@dataclass(frozen=True)
class Place:
    """Where a variable, a field or an element lies."""

    address: Operand
    type: Type
    is_array: bool = False


def type_of(value: Any) -> Type:
    if isinstance(value, Operand):
        return value.type
    return _CONVERSIONS.get(type(value), ADDRESS)


class Expressions:
    """An expression gives an Operand, or an object of Python if it is a constant."""

    def __init__(self, out: FunctionWriter, namespace: Mapping[str, Any]) -> None:
        self.out, self.namespace = out, {**vars(builtins), **namespace}
        self.variables: dict[str, Place] = {}

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name) if name not in self.variables:
                found = self.namespace[name]
                is_pending = isinstance(found, PerPlatform)
                return found.value(self.out.module.platform) if is_pending else found
            case ast.Attribute(ast.Name(name), attribute) if name not in self.variables:
                return getattr(self.namespace[name], attribute)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self.read(self.place(node))
            case ast.BinOp(left, op, right):
                return self.arithmetic(op, self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return self.arithmetic(ast.Mult(), -1, self.value(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self._compare("eq", self.truth(operand), False)
            case ast.Compare(left, ops, others):
                values = list(map(self.value, [left, *others]))
                predicates = (_COMPARISONS[type(each)] for each in ops)
                tests = map(self._compare, predicates, values, values[1:])
                return reduce(lambda a, b: self.out.binary("and", a, b), tests)
            case ast.BoolOp(op, [first, *others]):
                rest = ast.BoolOp(op, others) if others[1:] else others[0]
                if isinstance(op, ast.And):
                    return self._choose(first, lambda: self.truth(rest), lambda: False)
                return self._choose(first, lambda: True, lambda: self.truth(rest))
            case ast.IfExp(test, then, otherwise):
                return self._choose(test, lambda: self.value(then), lambda: self.value(otherwise))
            case ast.JoinedStr(parts):
                return self.out.text(list(map(self._text_part, parts)))
            case ast.Call(callee, arguments, []):
                return self._call(self.value(callee), arguments)
        raise SyntaxError(f"native code cannot hold `{ast.unparse(node)}`")

    def truth(self, node: ast.expr) -> Operand | bool:
        value = self.value(node)
        return self.out.convert(value, BOOL) if isinstance(value, Operand) else bool(value)

    def annotation(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Subscript):
            return self.annotation(node.value)[self.annotation(node.slice)]
        return self.value(node)

    def place(self, node: ast.expr) -> Place:
        match node:
            case ast.Name(name):
                return self.variables[name]
            case ast.Attribute(owner, name):
                base = self.value(owner)
                field = fields(base.type.target, self.out.real)[name]
                address = self.out.advance(base, field.offset, BYTE)
                return Place(address, field.type, is_array=field.count is not None)
            case ast.Subscript(owner, index):
                base = self.value(owner)
                element = base.type.target
                return Place(self.out.advance(base, self.value(index), element), element)
        raise SyntaxError(f"`{ast.unparse(node)}` has no address")

    def read(self, place: Place) -> Operand:
        if place.is_array:
            return Operand(place.address.name, pointer_to(place.type))
        return self._widened(self.out.load(place.address, place.type))

    def _widened(self, value: Operand) -> Operand:
        """Narrow integers are only stored and passed. All arithmetic is in 64 bits."""
        is_narrow = value.type.mlir in ("i8", "i16", "i32")
        return self.out.convert(value, I64) if is_narrow else value

    def _alike(self, left: Any, right: Any, least: Type = BOOL) -> tuple[Operand, Operand]:
        """Both in one type. As in NumPy, a constant does not widen a float32."""
        type = _common_type(left, right, least)
        return self.out.convert(left, type), self.out.convert(right, type)

    def arithmetic(self, op: ast.operator, left: Any, right: Any) -> Any:
        fold, integer_op, float_op = _ARITHMETIC[type(op)]
        if not isinstance(left, Operand) and not isinstance(right, Operand):
            return fold(left, right)
        if isinstance(pointer := type_of(left), PointerType):
            assert isinstance(op, ast.Add) and isinstance(pointer.target, Type)
            return self.out.advance(left, right, pointer.target)
        left, right = self._alike(left, right, I64)
        if not integer_op and not left.type.is_float:
            left, right = self._alike(left, right, F64)
        result = self.out.binary(float_op if left.type.is_float else integer_op, left, right)
        if integer_op in ("sdiv", "srem"):
            return self._floored(result, left, right, is_quotient=integer_op == "sdiv")
        return result

    def _floored(self, result: Operand, x: Operand, by: Operand, is_quotient: bool) -> Operand:
        """The machine rounds a quotient towards zero, and Python rounds it down."""
        out = self.out
        rest = out.binary("srem", x, by)
        signs_differ = self._compare("lt", out.binary("xor", rest, by), 0)
        is_off = out.binary("and", self._compare("ne", rest, 0), signs_differ)
        corrected = self.arithmetic(ast.Add(), result, -1 if is_quotient else by)
        return out.select(is_off, corrected, result)

    def _compare(self, predicate: str, left: Any, right: Any) -> Any:
        if not isinstance(left, Operand) and not isinstance(right, Operand):
            return getattr(operator, predicate)(left, right)
        return self.out.compare(predicate, *self._alike(left, right))

    def _choose(self, test: ast.expr, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Only the arm that is chosen is evaluated."""
        out, condition = self.out, self.truth(test)
        if not isinstance(condition, Operand):
            return then() if condition else otherwise()
        lines, arms = out.lines, []
        for arm in (then, otherwise):
            label = out.new_name("^b")
            out.lines = [f"{label}:"]
            arms.append((label, arm(), out.lines))
        # The type is known only now, so the arms get their last ops afterwards.
        result = Operand(out.new_name(), _common_type(arms[0][1], arms[1][1]))
        join = out.new_name("^b")
        lines.append(f"llvm.cond_br {condition.name}, {arms[0][0]}, {arms[1][0]}")
        for _, value, arm_lines in arms:
            out.lines = arm_lines
            passed = out.convert(value, result.type)
            lines += [*arm_lines, f"llvm.br {join}({passed.name} : {result.type.mlir})"]
        lines.append(f"{join}({result.name}: {result.type.mlir}):")
        out.lines = lines
        return result

    def _text_part(self, node: ast.expr) -> bytes | Placeholder:
        if not isinstance(node, ast.FormattedValue):
            return encoded(self.value(node))
        value = self.value(node.value)
        match node.format_spec:
            case ast.JoinedStr([ast.Constant(str(format))]):
                return placeholder(value, format)
        return placeholder(value) if isinstance(value, Operand) else encoded(str(value))

    def _call(self, callee: Any, nodes: Sequence[ast.expr]) -> Any:
        if isinstance(callee, BuiltIn):
            return self._built_in(callee.name, nodes)
        out, arguments = self.out, list(map(self.value, nodes))
        if callee in _CONVERSIONS:
            return out.convert(arguments[0], _CONVERSIONS[callee])
        if callee is abs:
            return self._extreme(max, arguments[0], self.arithmetic(ast.Mult(), -1, arguments[0]))
        if callee in (min, max):
            return reduce(lambda a, b: self._extreme(callee, a, b), arguments)
        if isinstance(callee, Assembly):
            operands = [out.convert(each, type_of(each)) for each in arguments]
            out.lines.append(
                f'llvm.inline_asm has_side_effects "{callee.text}", "{callee.constraints}" '
                f"{', '.join(each.name for each in operands)} "
                f": ({', '.join(each.type.mlir for each in operands)}) -> ()"
            )
            return None
        result = out.call(callee, *arguments)
        return result and self._widened(result)

    def _extreme(self, function: object, first: Any, second: Any) -> Operand:
        first, second = self._alike(first, second)
        is_beaten = self.out.compare("lt" if function is min else "gt", second, first)
        return self.out.select(is_beaten, second, first)

    def _built_in(self, name: str, nodes: Sequence[ast.expr]) -> Any:
        out = self.out
        if name == "size_of":
            type = resolve(annotation := self.annotation(nodes[0]), out.real)
            is_struct = isinstance(type, PointerType) and type.target is annotation
            return struct_size(annotation, out.real) if is_struct else type.size
        if name == "stack":
            return out.stack(self.value(nodes[0]))
        at = self.place(nodes[0]).address.name
        given = [out.convert(self.value(each), I64).name for each in nodes[1:]]
        match name:
            case "address_of":
                return Operand(at, ADDRESS)
            case "atomic_load":
                op = f"llvm.load {at} atomic seq_cst {{alignment = 8}} : !llvm.ptr -> i64"
                return out.emit(op, I64)
            case "atomic_store":
                op = f"llvm.store {given[0]}, {at} atomic release {{alignment = 8}}"
                out.lines.append(f"{op} : i64, !llvm.ptr")
                return None
            case "atomic_add":
                return out.emit(
                    f"llvm.atomicrmw add {at}, {given[0]} seq_cst : !llvm.ptr, i64", I64
                )
        op = f"llvm.cmpxchg {at}, {given[0]}, {given[1]} seq_cst seq_cst : !llvm.ptr, i64"
        pair = out.emit(op, I64)
        return out.emit(f"llvm.extractvalue {pair.name}[1] : !llvm.struct<(i64, i1)>", BOOL)


def _common_type(left: Any, right: Any, least: Type = BOOL) -> Type:
    given = [each.type for each in (left, right) if isinstance(each, Operand)]
    if given and isinstance(given[0], PointerType):
        return given[0]
    if F32 in given and F64 not in (*given, least):
        return F32
    return max(type_of(left), type_of(right), least, key=[BOOL, I64, F32, F64, ADDRESS].index)

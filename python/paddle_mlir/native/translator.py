"""Translate native functions from their Python source to the LLVM dialect."""

import ast
import inspect
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType
from typing import Any

from paddle_mlir.native.expressions import Expressions, Place, type_of
from paddle_mlir.native.types import I64, Type, resolve, signature
from paddle_mlir.native.writer import FunctionWriter, Instance, ModuleWriter, Operand


def translate(module: ModuleWriter, instance: Instance, public_name: str | None = None) -> None:
    """Define one function in a module. Without a public name, it is private to the module."""
    definition = instance.function.definition
    source = _definitions(inspect.getmodule(definition))[definition.__name__]
    type = signature(instance.function, instance.real)
    out = FunctionWriter(module, public_name or instance.symbol, type, instance.real)
    _Statements(Expressions(out, definition.__globals__)).function(source)
    # A jump table would need relocations that `backends/cpu/elf.py` does not know.
    attributes = 'passthrough = [["no-jump-tables", "true"]]'
    if instance.function.is_exported:
        attributes += ", no_inline"
    out.finish(public_name is not None, attributes)


def translate_callees(module: ModuleWriter, is_wanted: Callable[[Instance], bool]) -> None:
    """Define what the module calls, and what that calls. What is not wanted stays declared."""
    while missing := [
        each
        for name, each in module.called.items()
        if is_wanted(each) and not module.is_defined(name)
    ]:
        for instance in missing:
            translate(module, instance)


@cache
def _definitions(module: ModuleType) -> dict[str, ast.FunctionDef]:
    statements = ast.parse(inspect.getsource(module)).body
    return {each.name: each for each in statements if isinstance(each, ast.FunctionDef)}


class _Statements:
    """Each variable lies on the stack, and LLVM moves it to registers."""

    def __init__(self, expressions: Expressions) -> None:
        self.expressions, self.out = expressions, expressions.out
        self.loops: list[tuple[str, str]] = []
        """The blocks that `continue` and `break` go to."""
        self.is_reachable = True

    def function(self, source: ast.FunctionDef) -> None:
        declared = [*source.args.args, *source.args.kwonlyargs]
        for argument, value in zip(declared, self.out.parameters, strict=True):
            self._assign(ast.Name(argument.arg), value)
        self._block(source.body)
        self._end_block("llvm.unreachable" if self.out.type.result else "llvm.return")

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if not self.is_reachable:
                return
            try:
                self._statement(statement)
            except Exception as error:
                error.add_note(f"in {self.out.symbol}, at line {statement.lineno}")
                raise

    def _statement(self, node: ast.stmt) -> None:
        expressions, value_of = self.expressions, self.expressions.value
        match node:
            case ast.Expr(value):
                value_of(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, result in zip(targets, list(map(value_of, values)), strict=True):
                    self._assign(target, result)
            case ast.Assign([target], value):
                self._assign(target, value_of(value))
            case ast.AnnAssign(target, annotation, ast.expr() as value):
                type = resolve(expressions.annotation(annotation), self.out.real)
                self._assign(target, value_of(value), type)
            case ast.AugAssign(target, op, value):
                place = expressions.place(target)
                self._store(
                    expressions.arithmetic(op, expressions.read(place), value_of(value)), place
                )
            case ast.If(test, then, otherwise):
                self._if(test, then, otherwise)
            case ast.While(test, body, []):
                self._loop(lambda: expressions.truth(test), lambda: self._block(body), lambda: None)
            case ast.For(target, ast.Call(ast.Name("range"), bounds), body, []):
                self._for(target, list(map(value_of, bounds)), body)
            case ast.Continue():
                self._end_block(f"llvm.br {self.loops[-1][0]}")
            case ast.Break():
                self._end_block(f"llvm.br {self.loops[-1][1]}")
            case ast.Return(None):
                self._end_block("llvm.return")
            case ast.Return(ast.expr() as value) if self.out.type.result:
                returned = self.out.convert(value_of(value), self.out.type.result)
                self._end_block(f"llvm.return {returned.name} : {returned.type.mlir}")
            case _:
                raise SyntaxError(f"native code cannot hold `{ast.unparse(node)}`")

    def _assign(self, target: ast.expr, value: Any, type: Type | None = None) -> None:
        variables = self.expressions.variables
        if isinstance(target, ast.Name) and target.id not in variables:
            variables[target.id] = Place(self.out.stack(8), type or type_of(value))
        self._store(value, self.expressions.place(target))

    def _store(self, value: Any, place: Place) -> None:
        self.out.store(self.out.convert(value, place.type), place.address)

    def _end_block(self, terminator: str) -> None:
        if self.is_reachable:
            self.out.lines.append(terminator)
        self.is_reachable = False

    def _start_block(self, label: str) -> None:
        self._end_block(f"llvm.br {label}")
        self.out.lines.append(f"{label}:")
        self.is_reachable = True

    def _labels(self, count: int) -> list[str]:
        return [self.out.new_name("^b") for _ in range(count)]

    def _if(self, test: ast.expr, then: list[ast.stmt], otherwise: list[ast.stmt]) -> None:
        condition = self.expressions.truth(test)
        if not isinstance(condition, Operand):
            self._block(then if condition else otherwise)
            return
        first, second, after = self._labels(3)
        self._end_block(f"llvm.cond_br {condition.name}, {first}, {second}")
        for label, statements in ((first, then), (second, otherwise)):
            self._start_block(label)
            self._block(statements)
            self._end_block(f"llvm.br {after}")
        self._start_block(after)

    def _loop(
        self, test: Callable[[], Operand | bool], body: Callable[[], None], step: Callable[[], None]
    ) -> None:
        header, inside, latch, after = self._labels(4)
        self._start_block(header)
        if isinstance(condition := test(), Operand):
            self._end_block(f"llvm.cond_br {condition.name}, {inside}, {after}")
        else:
            self._end_block(f"llvm.br {inside if condition else after}")
        self._start_block(inside)
        self.loops.append((latch, after))
        body()
        self.loops.pop()
        self._start_block(latch)
        step()
        self._end_block(f"llvm.br {header}")
        self._start_block(after)

    def _for(self, target: ast.expr, bounds: list[Any], statements: list[ast.stmt]) -> None:
        """A step that is not a constant must be positive."""
        out, expressions = self.out, self.expressions
        start, stop = (0, *bounds) if len(bounds) == 1 else bounds[:2]
        stride = bounds[2] if bounds[2:] else 1
        predicate = "gt" if isinstance(stride, int) and stride < 0 else "lt"
        counter, limit = Place(out.stack(8), I64), out.convert(stop, I64)
        self._store(start, counter)

        def body() -> None:
            self._assign(target, expressions.read(counter))
            self._block(statements)

        def step() -> None:
            self._store(
                expressions.arithmetic(ast.Add(), expressions.read(counter), stride), counter
            )

        self._loop(lambda: out.compare(predicate, expressions.read(counter), limit), body, step)

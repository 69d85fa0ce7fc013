"""Turn a program of flat primitives into a module of upstream dialects."""

from collections.abc import Iterable, Sequence

from mlir import ir
from mlir.dialects import arith, cf, func, scf

from paddle_mlir.backends.linalg import scalars
from paddle_mlir.backends.linalg.checks import check_guard
from paddle_mlir.backends.linalg.emitter import Emitter, Shaped, public_type, tensor_type
from paddle_mlir.backends.linalg.values import Values, location_of
from paddle_mlir.backends.linalg.views import cast
from paddle_mlir.backends.linalg.weights import Weights
from paddle_mlir.core import dims
from paddle_mlir.core.dtypes import BOOL, INT64
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.attributes import from_attribute, to_attribute
from paddle_mlir.ir.context import upstream_context
from paddle_mlir.ir.control_flow import CAST, CONDITION, IF, WHILE, YIELD, tested_tensor, uncast
from paddle_mlir.ir.function_io import named_inputs, named_outputs
from paddle_mlir.ir.locations import errors_at, mlir_errors
from paddle_mlir.ir.lowered import host_ops, types
from paddle_mlir.ir.lowered.assumptions import assumptions
from paddle_mlir.ir.lowered.prim_ops import DEFINE_SIZE, READ_SIZES, REQUIRE
from paddle_mlir.ir.paddle.ops import PaddleOp, stored_name
from paddle_mlir.ir.program import (
    Program,
    add_function,
    entry_block,
    operations,
    renew_signature,
    walk,
)

NAME = "ml_program.identifier"
"""Upstream's attribute for the name of an argument or a result."""

_PASSIVE = (
    *("func.return", "pir.shadow_output", "pir.set_parameter", "pir.parameter"),
    *(REQUIRE, CAST, CONDITION, YIELD),
)


def export_linalg(program: Program, weights: str) -> ir.Module:
    """The module has a context of its own, which knows none of our dialects."""
    with upstream_context(), ir.Location.unknown():
        module = ir.Module.create()
        _Exporter(program, Weights(program, weights), module).export()
    with mlir_errors():
        module.operation.verify()
    return module


def argument_names(module: ir.Module) -> list[str]:
    main = ir.SymbolTable(module.operation)["main"]
    return [each[NAME].value for each in main.attributes["arg_attrs"]]


class _Exporter:
    def __init__(self, program: Program, weights: Weights, module: ir.Module) -> None:
        self.source, self.module = entry_block(program.main()), module
        self.code = Emitter()
        self.values = Values(self.code, weights, walk(self.source))
        self.handles: dict[ir.Value, ir.Value] = {}
        """What stands for each tensor array or stack."""
        self.declared: dict[tuple[object, ...], str] = {}

    def export(self) -> None:
        source, code = self.source, self.code
        inputs = [*named_inputs(source), *self.values.weights.arguments]
        stores = {name: op.operands[0] for op in operations(source) if (name := stored_name(op))}
        outputs = [*named_outputs(source), *stores.items()]
        given = {name: types.tensor_type(value.type) for name, value in inputs}
        main = add_function(self.module, "main", list(map(public_type, given.values())))
        with ir.InsertionPoint(entry_block(main)):
            arguments = {
                name: code.from_public(code.measure(argument, type, repr(name)))
                for (name, type), argument in zip(
                    given.items(), entry_block(main).arguments, strict=True
                )
            }
            for name, value in inputs:
                self.values.define(value, arguments[name])
            self._steps(source)
            func.return_([code.to_public(self.values.tensor(value)) for _, value in outputs])
        renew_signature(main)
        main.attributes["arg_attrs"] = _names(given)
        main.attributes["res_attrs"] = _names(name for name, _ in outputs)

    def _steps(self, source: ir.Block) -> None:
        for op in variadic.real_operations(source):
            with location_of(op):
                if op.name in (IF, WHILE):
                    (self._branch if op.name == IF else self._loop)(op)
                    continue
                with errors_at(op):
                    self._step(op)

    def _step(self, op: ir.Operation) -> None:
        for guard in assumptions(op):
            check_guard(self.code, guard)
        if len(op.results) == 1 and (prim := self.values.prims.get(op.result)):
            self.values.add(prim)
        elif op.name == host_ops.HOST_CALL:
            self._call(op)
        elif op.name == READ_SIZES:
            self._read_sizes(op)
        elif op.name == DEFINE_SIZE:
            symbol, value = host_ops.read_definition(op)
            self.code.define(dims.from_atom(symbol), self.code.index(value))
        elif op.name not in _PASSIVE and PaddleOp.of(op) is None:
            raise UnsupportedError("it has no form in linalg; start from a stage before pd-fuse")

    def _read_sizes(self, op: ir.Operation) -> None:
        x = self.values.tensor(op.operands[0])
        for position, symbol in enumerate(host_ops.defined_sizes(op)):
            size = scalars.to_index(self.code.load(x, (position,)), x.type.dtype)
            is_size = arith.cmpi(scalars.Int.sge, size, self.code.index(0))
            cf.assert_(is_size, from_attribute(op.attributes["message"]))
            self.code.define(dims.from_atom(symbol), size)

    def _call(self, op: ir.Operation) -> None:
        operands, results = self._read(variadic.operands(op)), variadic.results(op)
        type = ir.FunctionType.get([each.type for each in operands], _types(results))
        callee = from_attribute(op.attributes["callee"])
        name = self._declare(callee, host_ops.call_options(op), type)
        call = func.CallOp(type.results, name, operands)
        self._define(results, call.results, f"a result of {callee}")

    def _declare(self, callee: str, options: dict[str, object], type: ir.FunctionType) -> str:
        """A function for each type and set of options. All but the first get a number."""
        if (key := (callee, repr(options), type)) not in self.declared:
            is_taken = callee in ("main", *self.declared.values())
            name = self.declared[key] = f"{callee}.{len(self.declared)}" if is_taken else callee
            at_end = ir.InsertionPoint(self.module.body)
            function = func.FuncOp(name, type, visibility="private", ip=at_end)
            function.attributes["paddle.callee"] = ir.StringAttr.get(callee)
            named = {name: to_attribute(value) for name, value in options.items()}
            function.attributes["paddle.options"] = ir.DictAttr.get(named)
        return self.declared[key]

    def _branch(self, op: ir.Operation) -> None:
        with errors_at(op):
            condition = self._bit(self.values.tensor(tested_tensor(op.operands[0])))
        branch = scf.IfOp(condition, _types(op.results), has_else=True)
        targets = branch.then_block, branch.else_block
        for target, source in zip(targets, [*control_flow.bodies(op), None], strict=False):
            with self.code.inside(target):
                scf.YieldOp(self._run(source) if source else [])
        self._define(op.results, branch.results)

    def _loop(self, op: ir.Operation) -> None:
        loop, (source,) = control_flow.Loop(op), control_flow.bodies(op)
        with errors_at(op):
            if loop.passed_on(header := list(loop.header.arguments)) != header:
                raise Error("its first region must pass all its values on, in order")
            new = scf.WhileOp(_types(op.results), self._read(op.operands))
        with self.code.inside(test := new.before.blocks.append(*_types(header))):
            go, *carried = test.arguments
            scf.ConditionOp(self._bit(Shaped(go, types.tensor_type(header[0].type))), carried)
        with self.code.inside(iteration := new.after.blocks.append(*_types(op.results))):
            self._define(source.arguments, iteration.arguments)
            scf.YieldOp(self._run(source))
        self._define(op.results, new.results)

    def _run(self, source: ir.Block) -> list[ir.Value]:
        self._steps(source)
        return self._read(operations(source)[-1].operands)

    def _bit(self, condition: Shaped) -> ir.Value:
        if condition.type != TensorType((), BOOL):
            raise Error("its condition must be a scalar bool")
        return self.code.load(condition, ())

    def _read(self, values: Iterable[ir.Value]) -> list[ir.Value]:
        return [
            self.handles[uncast(value)]
            if (type := host_ops.type_of(value)) is None
            else cast(self.values.tensor(uncast(value)), type.shape).value
            for value in values
        ]

    def _define(
        self, values: Sequence[ir.Value], given: Sequence[ir.Value], name: str | None = None
    ) -> None:
        for value, new in zip(values, given, strict=True):
            if (type := host_ops.type_of(value)) is None:
                self.handles[value] = new
            else:
                self.values.define(value, self.code.measure(new, type, name))


def _types(values: Iterable[ir.Value]) -> list[ir.Type]:
    """A tensor array or a stack is a handle, which only the declared functions look into."""
    found = map(host_ops.type_of, values)
    return [tensor_type(type) if type else scalars.element_type(INT64) for type in found]


def _names(names: Iterable[str]) -> ir.Attribute:
    return ir.ArrayAttr.get([ir.DictAttr.get({NAME: ir.StringAttr.get(name)}) for name in names])

"""Interpret kernel ops into primitives."""

import numpy as np
from mlir import ir

from paddle_mlir import ops, prims
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guesses import ANSWERS
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import from_attribute, to_attribute
from paddle_mlir.ir.locations import errors_at, within
from paddle_mlir.ir.lowered import host_ops, types
from paddle_mlir.ir.lowered.prim_ops import PrimOp
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder, traced
from paddle_mlir.ir.paddle.built_ins import as_tensor
from paddle_mlir.ir.paddle.interpreter import Interpreter
from paddle_mlir.ir.paddle.ops import PaddleOp, paddle_name, parameter_name, stored_name
from paddle_mlir.ir.program import Program, attributes, with_nested
from paddle_mlir.ir.upstream.evaluator import Evaluator
from paddle_mlir.ops.arguments import Traced, as_ints
from paddle_mlir.ops.manipulation import squeeze_static
from paddle_mlir.ops.sparse_tensors import Sparse
from paddle_mlir.passes.decompose.run_time_axes import (
    branch_on_axes,
    has_run_time_axes,
    is_constant,
)
from paddle_mlir.passes.decompose.sparse_interface import sparse_type, split_input, split_output
from paddle_mlir.prims import Tensor


class Tracer(Interpreter):
    """Adds primitives before the ops of a function's block, to replace them."""

    def __init__(self, builder: PrimBuilder, program: Program) -> None:
        super().__init__()
        self.builder, self.program = builder, program
        self.parameters: dict[str, Tensor] = {}
        self.upstream = Evaluator(self)
        builder.answers = _answers(program)

    def unknown(self, value: ir.Value) -> Traced:
        return traced(value)

    def replace(self, op: ir.Operation) -> bool:
        """Trace an op of the function's own block. One that stays is given the traced operands."""
        with self.builder.before(op):
            if self._trace(op):
                return True
            for each in with_nested([op]):
                with errors_at(each), each.location:
                    self._keep(each)
        return False

    def step(self, op: ir.Operation) -> None:
        """An op in a region cannot stay, as the region is built anew."""
        if self._trace(op):
            return
        with errors_at(op), op.location:
            if (prim := PrimOp.of(op)) is None:
                raise UnsupportedError("it cannot be inside an if or a while")
            operands = [as_tensor(self.read(each)) for each in prim.operands]
            self.values[op.result] = prims.bind(prim.primitive, *operands)

    def _trace(self, op: ir.Operation) -> bool:
        paddle = PaddleOp.of(op)
        name = paddle.name if paddle else paddle_name(op) or op.name
        with errors_at(op, name), within(op.location, name):
            results = self.evaluate_paddle_op(paddle) if paddle else self._other_op(op)
            if results is None:
                return False
            if paddle:
                _check_left_out(paddle, len(results))
        declared = variadic.results(op)
        self.values.update(dict.fromkeys(declared))
        self.values.update(zip(declared, results, strict=False))
        return True

    def evaluate_paddle_op(self, op: PaddleOp) -> list[Traced] | None:
        if not op.is_kernel:
            raise Error("it has no kernel yet; run pd-op-to-kernel first")
        if op.name in ops.FEEDS and sparse_type(op.results[0]):
            return [split_input(op, self.builder)]
        if op.name == ops.FETCH and isinstance(x := self.read(op.operands[0]), Sparse):
            return [split_output(op, x, self.builder)]
        if ops.definition(op.name) and (backend := op.key.backend) not in ("CPU", "ONEDNN", "GPU"):
            raise UnsupportedError(f"there are no kernels for the backend {backend}")
        if (
            op.name == "pd_op.squeeze"
            and _is_only_fetched(op)
            and is_constant(self.operands(op)[1])
        ):
            return [_squeeze_output(op, *self.operands(op))]
        definition = ops.definition(op.name) if op.has_signature else None
        if definition and has_run_time_axes(definition, operands := self.operands(op)):
            return branch_on_axes(definition, operands, op.attributes)
        return super().evaluate_paddle_op(op)

    def _other_op(self, op: ir.Operation) -> list[Traced] | None:
        if self.upstream.takes(op):
            return [*self.upstream.evaluate(op)]
        if (name := parameter_name(op)) is not None:
            self.values[op.result] = self.parameters.setdefault(name, traced(op.result))
        if (name := stored_name(op)) is not None:
            self._check_store(name, as_tensor(self.read(op.operands[0])))
        if op.name == "pir.constant":
            return [_folded_constant(op, self.program)]
        if host_ops.is_lowered_control_flow(op) or host_ops.is_lowered_edge(op):
            return None
        return self.evaluate(op)

    def _check_store(self, name: str, new: Tensor) -> None:
        if (old := self.parameters.get(name)) is not None:
            message = f"{name!r} is {old.type}, and cannot be set to {new.type}"
            prims.require(old.dtype == new.dtype, message)
            prims.unify(old.shape, new.shape, message)

    def _keep(self, op: ir.Operation) -> None:
        for position, operand in enumerate(variadic.operands(op)):
            if operand in self.values:
                value = self.builder.value(as_tensor(self.read(operand)))
                variadic.set_operand(op, position, value)


def _answers(program: Program) -> dict[str, bool]:
    given = attributes(program.module.operation).get(ANSWERS, ir.DictAttr.get({}))
    if not isinstance(given, ir.DictAttr):
        raise Error(f"{program.source}: attribute '{ANSWERS}' must be a dictionary")
    return {each.name: bool(from_attribute(each.attr)) for each in given}


def _check_left_out(op: PaddleOp, count: int) -> None:
    """Only its gradient op, which does without, may use a result that a definition leaves out."""
    for position, result in enumerate(op.results[count:], count):
        users = [PaddleOp.of(each) for each in variadic.users(result)]
        if not all(user and user.name == f"{op.name}_grad" for user in users):
            name = op.signature.results[position].name
            raise UnsupportedError(f"its result '{name}' is not supported")


def _folded_constant(op: ir.Operation, program: Program) -> Tensor:
    """The value of a `pir.constant`. Paddle folded it, and the program only has its name."""
    name, type = from_attribute(op.attributes["value"]), types.tensor_type(op.result.type)
    if not isinstance(name, str) or name not in program.parameters:
        raise Error(f"there is no value for {name!r}; put it in program.parameters")
    array = np.asarray(program.parameters[name])
    if (array.shape, array.dtype) != (type.shape, type.dtype):
        raise Error(f"the value of {name!r} is {array.dtype}{list(array.shape)}, not {type}")
    return prims.known(array, type.dtype)


def _is_only_fetched(op: PaddleOp) -> bool:
    users = [PaddleOp.of(each) for each in variadic.users(op.results[0])]
    return all(each and each.name == ops.FETCH for each in users)


def _squeeze_output(op: PaddleOp, x: Traced, axis: Traced) -> Tensor:
    """An output is the one tensor whose rank can wait for the run."""
    out, axes = squeeze_static(as_tensor(x), as_ints(axis))
    for fetch in variadic.users(op.results[0]) if axes else ():
        fetch.attributes[host_ops.SQUEEZED] = to_attribute(axes)
    return out

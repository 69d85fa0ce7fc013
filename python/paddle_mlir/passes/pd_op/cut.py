"""Keep the part of a program that lies between named values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.functions import op_function
from paddle_mlir.builder.special import data, fetch
from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir import variadic
from paddle_mlir.ir.function_io import check_unlowered, named_inputs, named_outputs
from paddle_mlir.ir.locations import layers
from paddle_mlir.ir.paddle.aliases import Aliases, Buffer
from paddle_mlir.ir.paddle.ops import paddle_name, parameter_name
from paddle_mlir.ir.paddle.types import DenseTensorType, StackType, Type
from paddle_mlir.ir.program import (
    Program,
    entry_block,
    is_used,
    operations,
    producer,
    renew_signature,
    walk,
    with_nested,
)
from paddle_mlir.passes.pd_op.inline import FlatPass

_assign = op_function(ops.signatures()["pd_op.assign"])


@dataclass(frozen=True)
class Cut(FlatPass):
    """Feed the values in inputs, fetch those in outputs, and remove what is no longer needed.

    A value goes by the name of an input, an output or a weight; by the %N that PIR text gives it;
    or by the layer that it is the result of. With no outputs, the program keeps its own. A program
    that has lost weights needs a new file of them, so they stay unless drop-weights is set.
    """

    name: ClassVar[str] = "pd-cut"
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    drop_weights: bool = False

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        block = entry_block(function)
        check_unlowered(block)
        with located(program.source):
            inputs, outputs = _find_all(block, self.inputs), _find_all(block, self.outputs)
            if len(set(inputs.values())) < len(inputs):
                raise Error(f"two of the inputs {', '.join(inputs)} are the same value")
        old = set(operations(block))
        fed = {value: _feed(block, name, value) for name, value in inputs.items()}
        if outputs:
            _fetch_only(block, {name: fed.get(value, value) for name, value in outputs.items()})
        ends = {op for op in operations(block) if op not in old or (_is_end(op) and not outputs)}
        _remove_unneeded(block, ends, self.drop_weights)
        renew_signature(function)


def _find_all(block: ir.Block, names: tuple[str, ...]) -> dict[str, ir.Value]:
    weights = ((parameter_name(op), op.results[0]) for op in walk(block) if len(op.results))
    known = dict([*_numbered(block), *weights, *named_outputs(block), *named_inputs(block)])
    found = {name: known.get(name) or _result_of_layer(block, name) for name in names}
    for name, value in found.items():
        if (op := producer(value)) is not None and op.block != block:
            raise Error(f"{name} is inside a branch or a loop, where a program cannot be cut")
        if not isinstance(Type.from_mlir(value.type), DenseTensorType):
            raise Error(f"{name} is not a dense tensor")
    return found


def _numbered(block: ir.Block) -> Iterator[tuple[str, ir.Value]]:
    """As PIR text numbers them: the results of Paddle's ops in order, but for stacks."""
    results = (x for op in walk(block) if paddle_name(op) for x in variadic.results(op))
    counted = (x for x in results if not isinstance(Type.from_mlir(x.type), StackType))
    return ((f"%{number}", value) for number, value in enumerate([*block.arguments, *counted]))


def _result_of_layer(block: ir.Block, name: str) -> ir.Value:
    """The first result of the last op in a layer, or in the layers inside it."""
    path, everything = f"/{name.strip('/')}/", variadic.real_operations(block)
    for op in reversed(everything):
        is_inside = any(f"/{each.strip('/')}/".startswith(path) for each in layers(op.location))
        if is_inside and paddle_name(op) and len(op.results):
            return variadic.results(op)[0]
    raise Error(f"no value or layer is named {name!r}; `pd-translate --to pir` shows the names")


def _feed(block: ir.Block, name: str, value: ir.Value) -> ir.Value:
    """The new input takes the place of a value. One that is an input already stays."""
    if (name, value) in named_inputs(block):
        return value
    type = Type.from_mlir(value.type)
    assert isinstance(type, DenseTensorType)
    inputs = {producer(each) for _, each in named_inputs(block)}
    with ir.InsertionPoint(next(op for op in operations(block) if op not in inputs)):
        new = data(name, type.dims, str(type.dtype))
    new.set_type(value.type)
    value.replace_all_uses_with(new)
    return new


def _fetch_only(block: ir.Block, outputs: dict[str, ir.Value]) -> None:
    *others, last = operations(block)
    aliases = Aliases(block)
    with ir.InsertionPoint(last):
        for name, value in outputs.items():
            if aliases.may_change(value):
                op = producer(value)
                with ir.InsertionPoint.after(op) if op else ir.InsertionPoint.at_block_begin(block):
                    value = _assign(value)
            fetch(value, name)
        ir.Operation.create("func.return")
    last.erase()
    # `fetch` counted the old ones, which are about to go.
    new = (op for op in operations(block) if op.name == ops.FETCH and op not in others)
    for column, op in enumerate(new):
        op.attributes["col"] = ir.IntegerAttr.get(op.attributes["col"].type, column)


def _is_end(op: ir.Operation) -> bool:
    return op.name in (ops.FETCH, "pir.shadow_output", "pir.set_parameter", "func.return")


def _remove_unneeded(block: ir.Block, ends: set[ir.Operation], drop_weights: bool) -> None:
    """An op is needed if a needed op after it reads its result, or something that it changes."""
    aliases = Aliases(block)
    # The ops that write a buffer which a later needed op reads.
    writers: set[ir.Operation] = set()
    read: set[Buffer] = set()
    for op in reversed(operations(block)):
        inside = list(with_nested([op]))
        stays = op in ends or (parameter_name(op) is not None and not drop_weights)
        if not (stays or any(map(is_used, op.results)) or not writers.isdisjoint(inside)):
            op.erase()
            continue
        for operand in (x for each in inside for x in variadic.operands(each)):
            for buffer in set(aliases.buffers(operand)) - read:
                read.add(buffer)
                writers.update(buffer.writers)

"""Treat the buffers that a model writes as Paddle's predictor does.

The predictor keeps what a run writes to a buffer. But as it loads the model, it computes each op
whose operands are all weights or constants, even if the model writes to those weights. So in
`total[:] = total + x` the total grows, while in `count[:] = count + 1` the count moves only
once, at load.
"""

from collections.abc import Collection

from mlir import ir

from paddle_mlir.core.dtypes import Array
from paddle_mlir.ir import control_flow, variadic
from paddle_mlir.ir.paddle.attributes import Int32
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name
from paddle_mlir.ir.program import Program, entry_block, operations, producer, walk
from paddle_mlir.model import compile


def fold_reads(program: Program, written: Collection[str]) -> bool:
    """Replace what Paddle would fold from these weights by new weights. Say if there was any."""
    _, folded = _foldable_ops(program, written)
    if not folded:
        return False
    loader = compile(_loader(program.copy(), written), threads=1)
    arrays = loader.run({})
    program.parameters |= loader.parameters()  # An op that is folded may write to a buffer too.
    with program.context, ir.InsertionPoint.at_block_begin(entry_block(program.main())):
        for result, array in zip(_tensor_results(folded), arrays, strict=True):
            with result.location:
                result.replace_all_uses_with(_new_parameter(program, array, result.type))
    variadic.erase(folded)
    return True


def _foldable_ops(
    program: Program, written: Collection[str]
) -> tuple[list[ir.Operation], list[ir.Operation]]:
    """All the ops that are constant to Paddle, and those of them that it folds from a buffer."""
    constants: set[ir.Value] = set()
    from_buffers: set[ir.Value] = set()
    constant_ops, folded = [], []
    for op in walk(entry_block(program.main())):
        operands, results = variadic.operands(op), variadic.results(op)
        name = parameter_name(op)
        if name is None and not (constants.issuperset(operands) and _can_fold(op)):
            continue
        constant_ops.append(op)
        constants.update(results)
        if name in written or from_buffers.intersection(operands):
            from_buffers.update(results)
            if name is None and PaddleOp.of(op):
                folded.append(op)
    return constant_ops, folded


def _can_fold(op: ir.Operation) -> bool:
    if (paddle := PaddleOp.of(op)) is None:
        return op.name in ("pir.combine", "pir.null")
    if paddle.is_kernel or not paddle.has_signature or paddle.signature.has("side_effect"):
        return False
    if paddle.name in ("pd_op.data", "pd_op.feed", "pd_op.fetch", "pd_op.assign_value"):
        return False
    for result in paddle.results:
        users = variadic.users(result)
        if any(user.name == control_flow.WHILE for user in users):
            return False
        if users and not _is_static_tensor(result):
            return False
    return True


def _is_static_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType) and value.type.has_static_shape


def _tensor_results(ops: list[ir.Operation]) -> list[ir.Value]:
    return [result for op in ops for result in variadic.results(op) if variadic.users(result)]


def _loader(program: Program, written: Collection[str]) -> Program:
    """Make it a program with no inputs, whose outputs are the results of the folded ops."""
    constant_ops, folded = _foldable_ops(program, written)
    needed = set(folded)
    for op in reversed(constant_ops):
        if op in needed:
            needed.update(map(producer, variadic.operands(op)))
    block, wanted = entry_block(program.main()), set(_tensor_results(folded))
    old_ops = operations(block)[:-1]
    copies: dict[ir.Value, ir.Value] = {}
    outputs = []
    with program.context, ir.InsertionPoint.at_block_terminator(block):
        for op in filter(needed.__contains__, constant_ops):
            with op.location:
                operands = [copies[operand] for operand in variadic.operands(op)]
                olds = variadic.results(op)
                types = [old.type for old in olds]
                news = variadic.create(op.name, operands, types, variadic.own_attributes(op))
                for old, new in zip(olds, news, strict=True):
                    if old in wanted:
                        # It is a copy, so a later write to the buffer does not reach it.
                        (new,) = variadic.create("pd_op.assign", [new], [new.type])
                        outputs.append(new)
                    copies[old] = new
        for column, output in enumerate(outputs):
            with output.location:
                named = {"name": f"folded_{column}", "col": Int32(column)}
                variadic.create("pd_op.fetch", [output], [output.type], named)
    for op in reversed(old_ops):
        op.erase()
    return program


def _new_parameter(program: Program, array: Array, type: ir.Type) -> ir.Value:
    name = f"constant_folding@{len(program.parameters)}"
    while name in program.parameters:
        name += "_"
    program.parameters[name] = array
    return variadic.create("pir.parameter", [], [type], {"parameter_name": name})[0]

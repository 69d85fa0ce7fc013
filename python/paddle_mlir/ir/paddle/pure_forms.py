"""Switch between an op's in-place form and the pure one, which gives new memory."""

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.ir import variadic
from paddle_mlir.ir.locations import within
from paddle_mlir.ir.paddle.ops import PaddleOp, mlir_name, parameter_name, stored_name
from paddle_mlir.ir.program import Program, entry_block, operations


def make_pure(op: PaddleOp, pure: ops.Signature) -> None:
    """Replace an in-place op, or its kernel. No later op may read what it overwrites."""
    named: dict[str, object] = {**variadic.own_attributes(op.operation)}
    named.pop("is_inplace", None)
    if changes := ops.facts(op.name).pure_attributes:
        named |= changes(op.attributes)
    name = mlir_name(pure.name)
    if op.is_kernel:
        name = op.operation.name
        named["op_name"] = pure.name
        if pure.kernel != op.signature.kernel:
            named["kernel_name"] = pure.kernel
    op.operation.location = within(op.operation.location, op.name)
    # An operand that is only there to be overwritten comes last.
    _replace(op, name, op.operands[: len(pure.operands)], named)


def for_paddle(program: Program) -> Program:
    """The program as Paddle can run it. It is a copy, if anything has to change.

    An op that Paddle has only in place works on copies of its operands. The stores at the end of a
    step overwrite their weights, as Paddle takes any program with a set_parameter for a startup
    program.
    """
    has_stores = any(
        _final_stores(entry_block(function)) for function in program.public_functions()
    )
    if not (has_stores or any(map(_is_unknown_to_paddle, program.walk()))):
        return program
    program = program.copy()
    with program.context:
        for op in list(filter(_is_unknown_to_paddle, program.walk())):
            _write_on_copies(PaddleOp(op, op.name))
        for function in program.public_functions():
            with function.location:
                _overwrite_weights(entry_block(function))
    return program


def _write_on_copies(op: PaddleOp) -> None:
    in_place, operands = ops.signatures()[f"{op.name}_"], op.operands
    with ir.InsertionPoint(op.operation), op.operation.location:
        for position in in_place.inplace.values():
            operands[position] = copy_of(operands[position])
    _replace(op, in_place.name, operands, {**variadic.own_attributes(op.operation)})


def _final_stores(block: ir.Block) -> list[tuple[ir.Operation, ir.Value]]:
    """The set_parameter ops that end a block, each with the value that its weight had."""
    *others, _ = operations(block)
    stores: list[ir.Operation] = []
    while others and stored_name(others[-1]) is not None:
        stores.insert(0, others.pop())
    if not stores:
        return []
    weights = {name: op.result for op in others if (name := parameter_name(op)) is not None}
    found = [(op, weights.get(stored_name(op) or "")) for op in stores]
    return [(op, x) for op, x in found if x is not None and isinstance(x.type, ir.RankedTensorType)]


def _overwrite_weights(block: ir.Block) -> None:
    stores, end = _final_stores(block), operations(block)[-1]
    with ir.InsertionPoint(end):
        # What is still to be stored or returned may be the old value of one of these weights.
        for reader in [*(op for op, _ in stores), end] if stores else ():
            for position, operand in enumerate(reader.operands):
                reader.operands[position] = copy_of(operand)
        for op, weight in stores:
            variadic.create("pd_op.assign_out_", [op.operands[0], weight], [weight.type])
            op.erase()


def copy_of(value: ir.Value) -> ir.Value:
    if isinstance(value.type, ir.NoneType):
        return value
    if isinstance(value.type, ir.TupleType):
        return variadic.combine([copy_of(member) for member in variadic.split(value)])
    return variadic.create("pd_op.assign", [value], [value.type])[0]


def _is_unknown_to_paddle(op: ir.Operation) -> bool:
    return op.name in ops.added_signatures()


def _replace(op: PaddleOp, name: str, operands: list[ir.Value], named: dict[str, object]) -> None:
    results = op.results
    with ir.InsertionPoint(op.operation), op.operation.location:
        new_results = variadic.create(name, operands, [each.type for each in results], named)
    for old, new in zip(results, new_results, strict=True):
        old.replace_all_uses_with(new)
    variadic.erase([op.operation])

"""Make each op's tensors outputs of the program, for a predictor's hooks to see."""

import itertools
from dataclasses import dataclass

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.ir import variadic
from paddle_mlir.ir.function_io import check_unlowered, named_inputs, named_outputs
from paddle_mlir.ir.paddle.attributes import Int32
from paddle_mlir.ir.paddle.ops import PaddleOp, parameter_name
from paddle_mlir.ir.program import Program, entry_block, is_used, operations, producer
from paddle_mlir.pipelines import run_pipeline


@dataclass(frozen=True)
class WatchedOp:
    label: str
    """Its name and its number, as in `pd_op.conv2d:0`."""
    inputs: list[str]
    outputs: list[str]


def watch_ops(program: Program) -> list[WatchedOp]:
    """Fetch the tensors of the ops outside branches and loops, by name, but for the weights."""
    block = entry_block(program.main())
    check_unlowered(block)
    run_pipeline(program, "pd-upgrade,pd-functionalize,pd-inline,pd-fold-constants")
    block = entry_block(program.main())
    outputs = list(named_outputs(block))
    names = {value: name for name, value in [*named_inputs(block), *outputs]}
    fetched = {value for _, value in outputs}
    columns = itertools.count(len(outputs))

    def name_of(value: ir.Value) -> str:
        if (source := producer(value)) is not None and (weight := parameter_name(source)):
            return weight
        name = names.setdefault(value, f"inner_var_{len(names)}")
        if value not in fetched:
            fetched.add(value)
            with ir.InsertionPoint.at_block_terminator(block), value.location:
                named = {"name": name, "col": Int32(next(columns))}
                variadic.create(ops.FETCH, [value], [value.type], named)
        return name

    watched: list[WatchedOp] = []
    with program.context:
        for op in filter(None, map(PaddleOp.of, operations(block))):
            if op.operands and op.name != ops.FETCH:
                # A result that nothing reads is for training, and may not be computed.
                results = [x for x in op.results if x == op.results[0] or is_used(x)]
                inputs, written = (list(map(name_of, _tensors(x))) for x in (op.operands, results))
                watched.append(WatchedOp(f"{op.name}:{len(watched)}", inputs, written))
    return watched


def reads_lod(program: Program) -> str | None:
    """The first op that would split its rows by a LoD, as it is not given their counts."""
    for op in filter(None, map(PaddleOp.of, program.walk())):
        slots = zip(op.signature.operands, op.operands, strict=True) if op.has_signature else ()
        absent = [slot.name for slot, value in slots if isinstance(value.type, ir.NoneType)]
        lacks_counts = any(name.endswith(("_num", "length")) for name in absent)
        if lacks_counts or op.name in ("pd_op.box_clip", "pd_op.bipartite_match"):
            return op.name
    return None


def _tensors(values: list[ir.Value]) -> list[ir.Value]:
    """The dense ones, with the members of each vector in its place."""
    members: list[ir.Value] = []
    for value in values:
        source = producer(value)
        if source is not None and source.name == "pir.combine":
            members += variadic.operands(source)
        elif isinstance(value.type, ir.TupleType):
            splits = [each for each in variadic.users(value) if each.name == "pir.split"]
            members += variadic.results(splits[0]) if splits else []
        else:
            members.append(value)
    return [each for each in members if isinstance(each.type, ir.RankedTensorType)]

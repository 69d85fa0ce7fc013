"""What `pd-run --describe` prints: a model's inputs, outputs, weights and ops."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from mlir import ir

from paddle_mlir import Error, PaddleOp, Program, passes
from paddle_mlir.formats.reading import declared_parameters
from paddle_mlir.ir.function_io import named_inputs, named_outputs
from paddle_mlir.ir.paddle.ops import paddle_name
from paddle_mlir.ir.paddle.types import DenseTensorType, Type
from paddle_mlir.ir.program import entry_block
from paddle_mlir.passes.pd_op.inline import without_calls
from paddle_mlir.pipelines import lower_program


def describe(program: Program) -> str:
    refusal = _refusal(program)
    with suppress(Error):  # The refusal gives the cause.
        program = without_calls(program)
    block, weights = entry_block(program.main()), declared_parameters(program)
    megabytes = sum(each.nbytes for each in program.parameters.values()) / 1e6
    found = "not found" if weights and not program.parameters else f"{megabytes:.1f} MB"
    counts = Counter(filter(None, map(_name, program.walk())))
    return "\n".join(
        [
            *_section("Inputs", ((name, _type(x)) for name, x in named_inputs(block))),
            *_section("Outputs", ((name, _type(x)) for name, x in named_outputs(block))),
            f"Weights: {len(weights)} tensors, {found}",
            *_section("Ops", ((name, str(count)) for name, count in counts.most_common())),
            f"Unsupported:{'' if refusal else ' nothing'}",
            *(f"  {line}" for line in refusal.splitlines()),
        ]
    )


def _name(op: ir.Operation) -> str | None:
    paddle = PaddleOp.of(op)
    return paddle.name if paddle else paddle_name(op)


def _type(value: ir.Value) -> str:
    if not isinstance(type := Type.from_mlir(value.type), DenseTensorType):
        return type.mlir
    return f"{type.dtype}[{', '.join('?' if size < 0 else str(size) for size in type.dims)}]"


def _section(title: str, rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    shown = [(name if name.isprintable() else repr(name), text) for name, text in rows]
    width = max((len(name) for name, _ in shown), default=0)
    yield f"{title}:"
    yield from (f"  {name:{width}}  {text}" for name, text in shown)


def _refusal(program: Program) -> str:
    """Decomposing, which needs no weights, also finds the attribute values that an op refuses."""
    steps = (passes.Upgrade(), passes.Functionalize(), passes.OpToKernel(), passes.Decompose())
    try:
        lower_program(program.copy(), steps)
    except Error as error:
        return str(error)
    return ""

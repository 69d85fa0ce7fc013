"""Trace each kernel op's definition into primitives."""

from dataclasses import dataclass, replace
from typing import ClassVar

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import dims, places
from paddle_mlir.core.dims import Dim
from paddle_mlir.core.errors import located
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import to_attribute
from paddle_mlir.ir.locations import describe, errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.host_ops import defined_sizes
from paddle_mlir.ir.lowered.prim_trace import PrimBuilder
from paddle_mlir.ir.paddle.declared_types import declared_type, is_compatible
from paddle_mlir.ir.paddle.ops import PaddleOp, hoist_parameters
from paddle_mlir.ir.paddle.placement import is_transfer
from paddle_mlir.ir.paddle.types import DenseTensorType, Type
from paddle_mlir.ir.program import Program, entry_block, operations, renew_signature, walk
from paddle_mlir.ir.support import check_supported
from paddle_mlir.passes.dead_code import remove_dead_ops
from paddle_mlir.passes.decompose.kept_ops import KeepingTracer, full_names
from paddle_mlir.passes.decompose.sparse_interface import sparse_type
from paddle_mlir.passes.paddle_kernels.transfers import memcpy
from paddle_mlir.passes.pd_op.functionalize import functionalize
from paddle_mlir.passes.pd_op.inline import FlatPass


@dataclass(frozen=True)
class Decompose(FlatPass):
    """Replace kernel ops by primitives, with symbolic shapes inferred from the inputs' alone.

    It folds shape arithmetic and the branches that it decides. It runs pd-functionalize first.
    The ops that `keep-ops` names become host calls, for a back end that has its own.
    """

    name: ClassVar[str] = "pd-decompose"

    keep_ops: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        full_names(self.keep_ops)

    def rewrite(self, function: ir.Operation, program: Program) -> None:
        kept = full_names(self.keep_ops)
        check_supported(program, kept)
        block = entry_block(function)
        _drop_transfers(block)
        functionalize(function)
        hoist_parameters(block)
        original = variadic.real_operations(block)
        feeds = [op for op in map(PaddleOp.of, original) if op and op.name in ops.FEEDS]
        feeds = [feed for feed in feeds if not sparse_type(feed.results[0])]
        with located(describe(function.location)):
            builder = PrimBuilder(block, _taken_sizes(block, feeds))
            for argument in block.arguments:
                _retype(argument, types.tensor_type(argument.type, builder.new_size))
        _name_sizes(feeds, builder)
        variadic.erase(list(filter(KeepingTracer(builder, program, kept).replace, original)))
        _fetch_from_host(block)
        _retype_fetches(block)
        renew_signature(function)
        remove_dead_ops(function)


def _drop_transfers(block: ir.Block) -> None:
    """Primitives have no place. Fusion decides anew which values are stored, and so copied."""
    for op in list(filter(is_transfer, walk(block))):
        op.result.replace_all_uses_with(op.operands[0])
        op.erase()


def _fetch_from_host(block: ir.Block) -> None:
    """An output may turn out to be a weight, or something else that has a place."""
    for fetch in filter(None, map(PaddleOp.of, operations(block))):
        if fetch.name == ops.FETCH and types.place_of(fetch.operands[0].type) == places.GPU:
            with ir.InsertionPoint(fetch.operation), fetch.operation.location:
                fetch.operation.operands[0] = memcpy(fetch.operands[0], places.CPU)


def _retype_fetches(block: ir.Block) -> None:
    """Tracing finds an output's true type, even where the ops before it could not be inferred."""
    for fetch in filter(None, map(PaddleOp.of, operations(block))):
        if fetch.name != ops.FETCH or not fetch.is_kernel:
            continue
        (output,), (result,) = fetch.operands, fetch.results
        type = declared_type(output)
        if isinstance(type, DenseTensorType) and not is_compatible(type, declared_type(result)):
            result.set_type(type.placed(places.CPU).to_mlir())
            key = replace(fetch.key, dtype=type.dtype)
            fetch.operation.attributes["kernel_key"] = to_attribute(key)


def _taken_sizes(block: ir.Block, feeds: list[PaddleOp]) -> set[Dim]:
    inputs = [*block.arguments, *(feed.results[0] for feed in feeds)]
    given = {size for value in inputs for size in types.tensor_type(value.type, lambda: 0).shape}
    return given | {dims.from_atom(size) for op in walk(block) for size in defined_sizes(op)}


def _name_sizes(feeds: list[PaddleOp], builder: PrimBuilder) -> None:
    """Give each dynamic size a symbol, unless it has one."""
    inputs: dict[str, TensorType] = {}
    for feed in feeds:
        with errors_at(feed.operation, feed.name):
            name, (result,) = feed.attributes["name"], feed.results
            if name not in inputs:
                inputs[name] = types.tensor_type(result.type, builder.new_size)
            _retype(result, inputs[name])


def _retype(value: ir.Value, type: TensorType) -> None:
    place = getattr(Type.from_mlir(value.type), "place", places.CPU)
    value.set_type(types.allocated(place, types.symbolic_tensor(type)))

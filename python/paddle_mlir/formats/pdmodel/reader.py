"""Read a `.pdmodel` or a `__model__`, and give the program that Paddle 3 would have."""

import itertools
from collections.abc import Callable, Mapping
from contextlib import suppress

from paddle_mlir.core import dtypes
from paddle_mlir.core.errors import Error, UnsupportedError, located, unsupported_ops
from paddle_mlir.core.places import UNDEFINED
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.pdmodel import array_rules, layer_rules, tensor_rules  # noqa: F401
from paddle_mlir.formats.pdmodel.blocks import CONTROL_FLOW, BlockTranslator
from paddle_mlir.formats.pdmodel.emitter import Emitter
from paddle_mlir.formats.pdmodel.name_table import renamings
from paddle_mlir.formats.pdmodel.old_program import OldBlock, OldOp, OldProgram, Variable, decode
from paddle_mlir.formats.pdmodel.site import RULES, Site, rule
from paddle_mlir.formats.pdmodel.values import Inferred
from paddle_mlir.formats.pdmodel.variables import Variables
from paddle_mlir.formats.syntax import Block, Module, Operation
from paddle_mlir.ir.paddle.attributes import DataType, Int32, IntArray
from paddle_mlir.ir.paddle.types import DenseTensorType
from paddle_mlir.ops.normalization import uses_stored_statistics

StoredTypes = Callable[[Mapping[str, TensorType]], Mapping[str, TensorType]]
"""From the declared types of the weights to those that their files have."""

_FETCHES = ("fetch", "fetch_v2")
_BATCH_NORMS = ("batch_norm", "sync_batch_norm")
_COPIES = ("assign", "share_data")

# These learn a scale for quantisation in training, and leave it alone afterwards.
_OBSERVERS = (
    *("fake_quantize_moving_average_abs_max", "fake_quantize_dequantize_moving_average_abs_max"),
    *("fake_quantize_range_abs_max", "moving_average_abs_max_scale"),
    *("quantize_linear", "dequantize_linear"),
)


def read_pdmodel(data: bytes, source: str, stored_types: StoredTypes) -> Module:
    with located(source):
        program = decode(data)
        _check_ops(program.block)
    # An error about the weights names their own file.
    stored = stored_types({name: _weight_type(x) for name, x in program.weights.items()})
    for name, type in stored.items():
        program.weights[name].type = DenseTensorType(type.dtype, type.static_shape)
    with located(source):
        return _translate(program)


def _weight_type(weight: Variable) -> TensorType:
    assert weight.type is not None
    return TensorType(tuple(weight.type.dims), dtypes.named(str(weight.type.dtype)))


def _check_ops(block: OldBlock) -> None:
    known = {*renamings(), *RULES, *CONTROL_FLOW}
    if unknown := [op.type for op in block.walk() if op.type not in known]:
        raise UnsupportedError(f"this Paddle 2 program has {unsupported_ops(unknown)}")
    if not any(op.type in _FETCHES for op in block.ops):
        raise Error(
            "the program has no outputs; export it with paddle.jit.save or "
            "paddle.static.save_inference_model, which add the fetch ops"
        )


def _translate(program: OldProgram) -> Module:
    """Until Paddle 2.5 a number had the shape [1]. Paddle 3 makes it 0-d, in old programs too.

    That decides the ranks of a model's outputs, so it comes first. But some programs then fail,
    as they concatenate or slice numbers. Those are translated again, with the old shapes.
    """
    _drop_idle_writes(program.block)
    # A model's inputs are in the order of its ops, and Paddle 2 inserts each feed at the front.
    feeds = sorted((op for op in program.block.ops if op.type == "feed"), key=_column)
    program.block.ops = feeds + [op for op in program.block.ops if op.type != "feed"]
    try:
        emit = _emitted(program, has_old_numbers=False)
    except Error:
        emit = _emitted(program, has_old_numbers=True)
    else:
        if emit.faults:
            with suppress(Error):
                other = _emitted(program, has_old_numbers=True)
                emit = other if other.faults < emit.faults else emit
    for op in emit.operations:
        _keep_unused_input(op)
    return Module(Block(operations=emit.operations))


def _emitted(program: OldProgram, has_old_numbers: bool) -> Emitter:
    emit = Emitter()
    variables = Variables(emit, has_old_numbers)
    weights = {each: _parameter(emit, each) for _, each in sorted(program.weights.items())}
    variables.bindings.update(weights)
    BlockTranslator(variables, sum(1 for _ in program.block.walk())).translate(program.block)
    for weight, first in weights.items():
        # The next run sees what this one assigns. That matters only if it reads the weight first.
        if first.is_used and (last := variables.read(weight)) is not first:
            emit.append("pd_op.assign_out_", [last, first], [first.type])
    return emit


def _keep_unused_input(op: Operation) -> None:
    """Paddle's predictor removes a `feed` that nothing reads, and then fails to find its input."""
    match op:
        case Operation("pd_op.feed", _, [Inferred(is_used=False) as input]):
            op.name = "pd_op.data"
            op.attributes = {
                "name": op.attributes["name"],
                "shape": IntArray(input.tensor.dims),
                "dtype": DataType(input.dtype),
                "place": UNDEFINED,
            }


def _column(op: OldOp) -> int:
    column = op.attributes.get("col", 0)
    return column if isinstance(column, int) else 0


def _parameter(emit: Emitter, weight: Variable) -> Inferred:
    attributes = {"parameter_name": weight.name, "persistable": (True,)}
    return emit.append("builtin.parameter", [], [weight.type], attributes)[0]


def _drop_idle_writes(block: OldBlock) -> None:
    """Remove the outputs that an op names but leaves as they are, so that they stay weights."""
    for op in block.ops:
        is_test = bool(op.attributes.get("is_test", op.type.endswith("quantize_linear")))
        if op.block:
            _drop_idle_writes(op.block)
        elif op.type in _BATCH_NORMS and uses_stored_statistics(
            is_test=is_test,
            use_global_stats=bool(op.attributes.get("use_global_stats")),
            trainable_statistics=bool(op.attributes.get("trainable_statistics")),
        ):
            op.outputs.pop("MeanOut", None)
            op.outputs.pop("VarianceOut", None)
        elif op.type in _OBSERVERS and is_test:
            for slot in ("InAccum", "InState", "Iter"):
                op.inputs.pop(slot, None)
            for slot in ("OutAccum", "OutState", "OutScales"):
                op.outputs.pop(slot, None)
            if any(each.is_weight for each in op.outputs.get("OutScale", [])):
                del op.outputs["OutScale"]
    block.ops = list(itertools.filterfalse(_does_nothing, block.ops))


def _does_nothing(op: OldOp) -> bool:
    if op.type in _COPIES:
        return op.inputs.get("X") == op.outputs.get("Out")
    return op.type in _OBSERVERS and not op.outputs


@rule()
def feed(site: Site) -> None:
    site.ignore("X")
    variable = site.output()
    if not isinstance(variable.type, DenseTensorType):
        raise UnsupportedError(f"the input {variable.name!r} is not declared as a dense tensor")
    attributes = {"name": variable.name, "col": Int32(site.attribute("col", int, 0))}
    site.give(site.emit.append("pd_op.feed", [], [variable.type], attributes)[0])


@rule(*_FETCHES)
def fetch(site: Site) -> None:
    x, name = site.input("X"), site.input_variable("X").name
    attributes = {"name": name, "col": Int32(site.attribute("col", int, 0))}
    site.emit.append("pd_op.fetch", [x], [x.type], attributes)

"""The builder functions that do not follow from one row of the signature table."""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.ir import Value
from numpy.typing import DTypeLike

from paddle_mlir.builder.arguments import attribute_value, checked
from paddle_mlir.builder.functions import building, create_op
from paddle_mlir.core import places
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.ir import control_flow
from paddle_mlir.ir.paddle.attributes import DataType, Int32, IntArray
from paddle_mlir.ir.paddle.result_types import Inference
from paddle_mlir.ir.paddle.types import (
    DenseTensorType,
    SelectedRowsType,
    ShapedType,
    SparseCooTensorType,
    SparseCsrTensorType,
    Type,
)
from paddle_mlir.ir.program import py_funcs_of
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.extensions import define_py_func, extension

__all__ = [
    "custom_op",
    "data",
    "embedding_grad",
    "fetch",
    "get_parameter",
    "if_",
    "py_func",
    "set_parameter",
    "while_",
]

_FORMATS: dict[str, type[ShapedType]] = {
    "dense": DenseTensorType,
    "coo": SparseCooTensorType,
    "csr": SparseCsrTensorType,
}


def _name(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise Error(f"{name!r:.60} is not a name")
    return name


def data(
    name: str, shape: Sequence[int], dtype: DTypeLike = "float32", format: str = "dense"
) -> Value:
    """An input. A size of -1 is dynamic. The format is "dense", "coo" or "csr"."""
    type = _FORMATS[one_of("format", format, *_FORMATS)](dtype, shape)
    named = {"name": _name(name), "shape": IntArray(type.dims), "dtype": DataType(dtype)}
    return create_op("pd_op.data", [], [type], named | {"place": places.UNDEFINED})[0]


def fetch(x: Value, name: str | None = None) -> Value:
    """The next output."""
    with building("pd_op.fetch"):
        col = sum(op.operation.name == "pd_op.fetch" for op in ir.InsertionPoint.current.block)
        named = {"name": _name(name or f"fetch_name_{col}"), "col": Int32(col)}
        type = checked(x).type
    return create_op("pd_op.fetch", [x], [type], named | {"persistable": [True]})[0]


def get_parameter(name: str, dtype: DTypeLike, shape: Sequence[int]) -> Value:
    """The weight that is `program.parameters[name]`."""
    named = {"parameter_name": _name(name), "persistable": [True]}
    return create_op("builtin.parameter", [], [DenseTensorType(dtype, shape)], named)[0]


def set_parameter(value: Value, name: str) -> None:
    """Store a value as a weight. A model keeps it for its next run."""
    create_op("builtin.set_parameter", [value], [], {"parameter_name": _name(name)})


def embedding_grad(
    x: Value, weight: Value, out_grad: Value, padding_idx: int = -1, sparse: bool = False
) -> Value:
    """The gradient of an embedding's table: dense, or with `sparse` as SelectedRows."""
    with building("pd_op.embedding_grad"):
        if not isinstance(table := Type.from_mlir(checked(weight).type), DenseTensorType):
            raise UnsupportedError(f"unimplemented: the weight must be dense, not {weight.type}")
        if type(padding := attribute_value(padding_idx, "i64")) is not int:
            raise Error(f"attribute 'padding_idx' must be i64, not {padding_idx!r}")
    name = "pd_op.embedding_sparse_grad" if sparse else "pd_op.embedding_grad"
    result = SelectedRowsType(table.dtype, table.dims) if sparse else table
    return create_op(name, [x, weight, out_grad], [result], {"padding_idx": padding})[0]


def custom_op(name: str, *operands: Value, **attributes: object) -> list[Value]:
    """Apply an op that `register_op` defined."""
    return _extension(f"custom_op.{_name(name)}", operands, attributes)


def py_func(
    function: Callable[..., object], operands: Sequence[Value], shape_rule: Callable[..., object]
) -> list[Value]:
    """Call a function on NumPy arrays in each run. `shape_rule` is as for `register_op`.

    Only this process knows the function. For a model that another will load, use `register_op`.
    """
    defined = define_py_func(function, shape_rule)
    results = _extension(f"py_op.{defined.name}", operands, {})
    py_funcs_of(ir.Context.current).add(defined)
    return results


def _extension(name: str, operands: Sequence[Value], attributes: dict[str, object]) -> list[Value]:
    with building(name):
        if (defined := extension(name)) is None:
            raise Error("define it first, with register_op")
        types = Inference().extension_types(defined, list(map(checked, operands)), attributes)
    return create_op(name, list(operands), types, attributes)


def if_(
    condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> list[Value]:
    """Each function builds a branch and returns its values. The results have the first's types."""
    with building("pd_op.if"):
        # The types are not known until a branch is built, and an op's results cannot be added to.
        draft = control_flow.create_if(checked(condition), [], {})
        yielded = []
        for block, branch in zip(control_flow.bodies(draft), (then, otherwise), strict=True):
            with ir.InsertionPoint(block):
                yielded.append([checked(each) for each in branch()])
        op = control_flow.with_results(draft, [each.type for each in yielded[0]])
        for block, values in zip(control_flow.bodies(op), yielded, strict=True):
            with ir.InsertionPoint(block):
                control_flow.create_yield(op, values, {})
    return list(op.results)


def while_(
    condition: Value, inputs: Sequence[Value], body: Callable[..., Sequence[Value]]
) -> list[Value]:
    """`body` takes the loop's values, and returns the next condition and then their next values."""
    with building("pd_op.while"):
        types = [checked(each).type for each in inputs]
        op = control_flow.create_while(checked(condition), inputs, types, {})
        (block,) = control_flow.bodies(op)
        with ir.InsertionPoint(block):
            control_flow.create_yield(op, [checked(each) for each in body(*block.arguments)], {})
    return list(op.results)

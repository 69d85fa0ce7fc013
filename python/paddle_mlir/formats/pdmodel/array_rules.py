"""The old ops on tensor arrays, and those that take either an array or a tensor."""

from typing import Any

from paddle_mlir.core.errors import Error
from paddle_mlir.formats.pdmodel.site import Site, rule
from paddle_mlir.formats.pdmodel.values import Inferred, widened
from paddle_mlir.ir.paddle.attributes import Int32
from paddle_mlir.ir.paddle.types import DenseTensorArrayType, DenseTensorType


def _array(value: Inferred) -> Inferred:
    if not value.is_array:
        raise Error("it is given a tensor in place of a tensor array")
    return value


def _item_type(site: Site, array: Inferred) -> DenseTensorType:
    """In a loop, an array may be read above the op that writes to it."""
    declared = site.output().type
    if array.item is None and not isinstance(declared, DenseTensorType):
        raise Error("it reads a tensor array that nothing has written to")
    return array.item or DenseTensorType(declared.dtype, declared.dims)  # type: ignore[union-attr]


def _derived_array(site: Site, name: str, array: Inferred, *operands: Inferred) -> Inferred:
    (result,) = site.emit.append(name, [array, *operands], [array.type])
    result.item = array.item
    site.give(result)
    return result


def _position(site: Site, given: Any) -> Inferred:
    """Paddle's kernels for arrays read an int64 of the shape [1]."""
    if not isinstance(given, Inferred):
        return site.emit("full_int_array", value=given, dtype="int64")
    if given.dtype != "int64":
        given = site.emit("cast", given, dtype="int64")
    return given if given.rank == 1 else site.emit("reshape", given, [1])


@rule("assign", "share_data", "memcpy", "memcpy_d2h", "memcpy_h2d")
def assign(site: Site) -> None:
    # Paddle copies a variable that has no value, and that does nothing.
    x = site.variables.find(site.input_variable("X")) if "X" in site.op.inputs else None
    if x is None:
        return
    if x.is_array:
        _derived_array(site, "pd_op.assign_array", x)
        return
    copy = site.emit("assign", x)
    copy.is_unset = x.is_unset
    site.give(copy)


@rule()
def write_to_array(site: Site) -> None:
    x, index = site.input("X"), _position(site, site.input("I"))
    array = site.variables.find(site.output())
    if array is None or not array.is_array:
        array = site.variables.new_array(DenseTensorArrayType(x.dtype))
    written = _derived_array(site, "pd_op.array_write_", array, x, index)
    written.item = widened(array.item, x.tensor)


@rule()
def read_from_array(site: Site) -> None:
    array, index = _array(site.input("X")), _position(site, site.input("I"))
    site.give(site.emit.append("pd_op.array_read", [array, index], [_item_type(site, array)])[0])


@rule()
def lod_array_length(site: Site) -> None:
    array, type = _array(site.input("X")), DenseTensorType("int64", [1])
    site.give(site.emit.append("pd_op.array_length", [array], [type])[0])


@rule()
def tensor_array_to_tensor(site: Site) -> None:
    array = _array(site.input("X"))
    axis, stacks = site.attribute("axis", int, 0), site.attribute("use_stack", bool, False)
    whole = _item_type(site, array)
    sizes = list(whole.dims)
    if array.item is not None and stacks:
        sizes.insert(axis % (len(sizes) + 1), -1)
    elif sizes:
        sizes[axis % len(sizes)] = -1
    else:
        site.emit.faults += 1
    types = [DenseTensorType(whole.dtype, sizes), DenseTensorType("int32", [-1])]
    attributes = {"axis": Int32(axis), "use_stack": stacks}
    out, lengths = site.emit.append("pd_op.array_to_tensor", [array], types, attributes)
    site.give(out)
    if "OutIndex" in site.op.outputs:
        site.give(lengths, "OutIndex")


def _bound(site: Site, name: str) -> Inferred:
    given = site.inputs(f"{name.title()}Tensor", f"{name.title()}TensorList")
    return _position(site, given[0] if given else site.integers(name))


@rule("slice")
def slice_axes(site: Site) -> None:
    x = site.input("Input")
    if not x.is_array:
        site.rename()
        return
    start, end = _bound(site, "starts"), _bound(site, "ends")
    if isinstance(site.output().type, DenseTensorArrayType):
        _derived_array(site, "pd_op.slice_array", x, start, end)
    else:
        site.give(site.emit.append("pd_op.slice_array_dense", [x, start], [_item_type(site, x)])[0])

"""Tensor arrays, and the stacks that gradients use. At run time both are lists of tensors."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL, FLOAT32, INT32, INT64, Array
from paddle_mlir.core.effects import Effect, HostFunction
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.limits import MAX_LIST_GAP
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import Traced, normalize_axis
from paddle_mlir.ops.arithmetic import as_scalar
from paddle_mlir.ops.registry import op, op_named
from paddle_mlir.prims import Store, Tensor, require
from paddle_mlir.prims.abstract_values import AbstractValue, Contents, lasting_abstract, typed
from paddle_mlir.prims.host import Value
from paddle_mlir.prims.movement import replace

Items = list[Any]


def _new_type(outline: AbstractValue) -> TensorType | None:
    return typed(outline, (prims.unknown_size() for _ in repeat(None)))


def _outline(array: Store) -> TensorType:
    match array.contents.read():
        case [TensorType() as outline]:
            return outline
    raise UnsupportedError("the array is read before anything is written, so its rank is not known")


def _derived(array: Store, function: HostFunction, *operands: Tensor) -> Store:
    (store,) = prims.call(function, [array, *operands], [None])
    return Store(store.handle, array.contents)


def _item(items: Items, index: int) -> Array:
    if not 0 <= index < len(items):
        raise Error(f"index {index} is out of range for an array of length {len(items)}")
    if items[index] is None:
        raise Error(f"nothing was written at index {index}")
    return items[index]


@prims.host_function("new_list", Effect.LIST)
def _new_list() -> tuple[Items]:
    return ([],)


@op(effects=Effect.LIST)
def create_array() -> Store:
    return Store(prims.call(_new_list, [], [None])[0].handle, Contents())


@prims.host_function("write_item", Effect.LIST)
def _write_item(items: Items, x: Array, index: Array) -> tuple[()]:
    if not 0 <= (at := int(index)) <= len(items) + MAX_LIST_GAP:
        raise Error(f"cannot write at index {at} of an array of length {len(items)}")
    items += [None] * (at + 1 - len(items))
    items[at] = x
    return ()


@op(effects=Effect.LIST)
def array_write_(array: Store, x: Tensor, i: Tensor) -> Store:
    array.contents.write([lasting_abstract(Tensor(x.type))])
    prims.call(_write_item, [array, x, as_scalar(i, INT64)], [])
    return array


@prims.host_function("read_item", Effect.LIST)
def _read_item(items: Items, index: Array, *, wraps: bool) -> tuple[Array]:
    return (_item(items, int(index) + len(items) * bool(wraps and index < 0)),)


def _read(array: Store, index: Tensor, wraps: bool) -> Tensor:
    type = _new_type(_outline(array))
    return prims.call(_read_item, [array, as_scalar(index, INT64)], [type], wraps=wraps)[0]


@op(effects=Effect.LIST)
def array_read(array: Store, i: Tensor) -> Tensor:
    return _read(array, i, wraps=False)


@op(effects=Effect.LIST)
def slice_array_dense(input: Store, starts: Tensor) -> Tensor:
    return _read(input, starts, wraps=True)


@prims.host_function("slice_list", Effect.LIST)
def _slice_list(items: Items, start: Array, end: Array) -> tuple[Items]:
    return (items[int(start) : int(end)],)


@op(effects=Effect.LIST)
def slice_array(input: Store, starts: Tensor, ends: Tensor) -> Store:
    return _derived(input, _slice_list, as_scalar(starts, INT64), as_scalar(ends, INT64))


@prims.host_function("copy_list", Effect.LIST)
def _copy_list(items: Items) -> tuple[Items]:
    return (list(items),)


@op_named("assign_array", "memcpy_d2h_multi_io", effects=Effect.LIST)
def assign_array(x: Store) -> Store:
    return _derived(x, _copy_list)


@prims.host_function("pop_item", Effect.LIST)
def _pop_item(items: Items, *, index: int) -> tuple[Array]:
    item = _item(items, index + len(items) * (index < 0))
    del items[index]
    return (item,)


@op(effects=Effect.LIST)
def array_pop(array: Store, *, index: int) -> tuple[Store, Tensor]:
    return array, prims.call(_pop_item, [array], [_new_type(_outline(array))], index=index)[0]


@prims.host_function("list_length", Effect.LIST)
def _list_length(items: Items) -> tuple[Array]:
    return (np.array([len(items)], INT64),)


@op_named("array_length", "lod_array_length", effects=Effect.LIST)
def array_length(x: Store) -> Tensor:
    return prims.call(_list_length, [x], [TensorType((1,), INT64)])[0]


def _add_into(total: Store, addend: Store) -> None:
    """The items that lie past the end of the total are appended."""

    def step(at: Tensor) -> list[Tensor]:
        item = array_read(addend, at)
        is_shared = at < array_length(total)
        (item,) = prims.branch(is_shared, lambda: [array_read(total, at) + item], lambda: [item])
        array_write_(total, item, at)
        return [at + 1 < count, at + 1]

    count = array_length(addend)
    prims.while_loop(count > 0, [prims.known(0, INT64)], step)


@op(effects=Effect.LIST)
def add_n_array(inputs: Traced) -> Store:
    arrays = inputs if isinstance(inputs, list) else []
    is_valid = bool(arrays) and all(isinstance(each, Store) for each in arrays)
    require(is_valid, "the inputs must be one or more tensor arrays")
    written = [each for each in arrays if each.contents.read() is not None]
    first, *others = written or arrays[:1]
    total = assign_array(first)
    for each in others:
        _add_into(total, each)
    return total


@prims.host_function("join_items", Effect.LIST)
def _join_items(items: Items, *, axis: int, stacks: bool) -> tuple[Array, Array]:
    arrays = [_item(items, index) for index in range(max(len(items), 1))]
    try:
        joined = (np.stack if stacks else np.concatenate)(arrays, axis)
    except ValueError:
        shapes = ", ".join(dict.fromkeys(str(list(each.shape)) for each in arrays))
        raise Error(f"cannot join the shapes {shapes} along axis {axis}") from None
    return joined, np.array([(*each.shape, 0)[axis] for each in arrays], INT32)


@op(effects=Effect.LIST)
def array_to_tensor(x: Store, *, axis: int, use_stack: bool) -> tuple[Tensor, ...]:
    item, count = _new_type(_outline(x)), prims.unknown_size()
    assert item is not None
    require(use_stack or item.rank > 0, "scalars cannot be concatenated")
    axis = normalize_axis(axis, item.rank + use_stack)
    if use_stack:
        shape = (*item.shape[:axis], count, *item.shape[axis:])
    else:
        shape = replace(item.shape, axis, prims.unknown_size())
    types = [TensorType(shape, item.dtype), TensorType((count,), INT32)]
    return tuple(prims.call(_join_items, [x], types, axis=axis, stacks=use_stack))


@prims.host_function("cut_items", Effect.LIST)
def _cut_items(items: Items, whole: Array, *, axis: int, stacks: bool) -> tuple[Items]:
    sizes = [1 if stacks else _item(items, index).shape[axis] for index in range(len(items))]
    if sum(sizes) != whole.shape[axis]:
        raise Error(f"cannot cut the shape {list(whole.shape)} into the array's items")
    parts = np.split(whole, np.cumsum(sizes), axis)[:-1]
    return ([(part.squeeze(axis) if stacks else part).copy() for part in parts],)


@op(effects=Effect.LIST)
def tensor_to_array(x: Store, out_grad: Tensor, *, axis: int, use_stack: bool) -> Store:
    item, axis = _outline(x), normalize_axis(axis, out_grad.rank)
    require(out_grad.rank == item.rank + use_stack, f"{out_grad.type} does not suit the array")
    (store,) = prims.call(_cut_items, [x, out_grad], [None], axis=axis, stacks=use_stack)
    return Store(store.handle, x.contents)


@prims.host_function("filled_items", Effect.LIST)
def _filled_items(items: Items, value: Array) -> tuple[Items]:
    return ([None if item is None else np.full_like(item, value) for item in items],)


@op(effects=Effect.LIST)
def create_array_like(input: Store, *, val: float) -> Store:
    return _derived(input, _filled_items, prims.known(val, FLOAT32))


# A stack's items are tuples. A value that is the same constant in all of them stays a constant.


@prims.host_function("push", Effect.LIST)
def _push(items: Items, *values: object) -> tuple[()]:
    items.append(values)
    return ()


@prims.host_function("pop", Effect.LIST)
def _pop(items: Items, *, places: tuple[int, ...]) -> list[Any]:
    if not items:
        raise Error("the stack is empty")
    item = items.pop()
    return [item[place] for place in places]


@prims.host_function("has_items", Effect.LIST)
def _has_items(items: Items) -> tuple[Array]:
    return (np.array([bool(items)]),)


def push(stack: Store, values: Sequence[Value]) -> None:
    stack.contents.write(list(map(lasting_abstract, values)))
    prims.call(_push, [stack, *values], [])


def pop(stack: Store, count: int) -> list[Value]:
    outlines = stack.contents.read()
    require(outlines is not None, "nothing is pushed on the stack before it")
    require(len(outlines) == count, f"the stack's items hold {len(outlines)} values")
    places = tuple(n for n, each in enumerate(outlines) if not isinstance(each, Tensor))
    popped = prims.call(_pop, [stack], [_new_type(outlines[n]) for n in places], places=places)
    values = list(outlines)
    for place, value in zip(places, popped, strict=True):
        values[place] = Store(value.handle, values[place]) if isinstance(value, Store) else value
    return values


def has_elements(stack: Store) -> Tensor:
    if stack.contents.read() is None:
        return prims.known([False], BOOL)
    return prims.call(_has_items, [stack], [TensorType((1,), BOOL)])[0]

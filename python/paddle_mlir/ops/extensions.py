"""Ops that a user defines by a Python function and a shape rule."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dims import Expr
from paddle_mlir.core.dtypes import Array, dtype_name, named, read_only
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import Traced, checked_shape
from paddle_mlir.ops.registry import Function
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.dynamic import HOST_FUNCTIONS

# How an operand lies among the arrays of a call: one of these, or the length of a vector.
_ONE, _ABSENT = -1, -2


@dataclass(frozen=True)
class Extension:
    name: str
    function: Callable[..., Any]
    shape_rule: Callable[..., Any]

    is_foreign = True

    @property
    def __name__(self) -> str:
        return f"custom_op.{self.name}"

    def trace(self, operands: Sequence[Traced], attributes: Mapping[str, Any]) -> list[Traced]:
        groups = tuple(map(_group, operands))
        tensors = [each for each in _flattened(operands) if isinstance(each, Tensor)]
        given = _grouped((each.type for each in tensors), groups)
        results = _as_tuple(self.shape_rule(*given, **_wanted(self.shape_rule, attributes)))
        types = list(map(_result_type, _flattened(results)))
        options = {f"attribute.{k}": v for k, v in _wanted(self.function, attributes).items()}
        values = prims.call(self, tensors, types, groups=groups, **options)
        return _grouped(values, map(_group, results))

    def __call__(self, *arrays: Array, groups: Sequence[int], **options: Any) -> list[Array]:
        """The function can neither change the model's arrays nor keep a hold on its results."""
        attributes = {name.partition(".")[2]: value for name, value in options.items()}
        results = self.function(*_grouped(map(read_only, arrays), groups), **attributes)
        return [np.array(each) for each in _flattened(_as_tuple(results))]


def register_op(name: str, shape_rule: Callable[..., Any]) -> Callable[[Function], Function]:
    """Let the decorated function, on NumPy arrays, run for `custom_op.NAME` and `py_op.NAME`.

    The rule takes a TensorType for each operand and returns the same for each result, with -1 for
    a size that depends on data. Both get the op's attributes that they name after a `*`.
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w*[^\W_]", name):
        raise Error(f"{name!r:.60} cannot name an op; use letters, digits and inner underscores")

    def register(function: Function) -> Function:
        if not (callable(function) and callable(shape_rule)):
            raise Error(f"{name}: the function and its shape rule must be callable")
        defined = Extension(name, function, shape_rule)
        HOST_FUNCTIONS[defined.__name__] = defined
        return function

    return register


def extension(op_name: str) -> Extension | None:
    """Paddle ends the name of a Python op with a hash of the function."""
    dialect, _, name = op_name.partition(".")
    names = {"custom_op": [name], "py_op": [name, re.sub(r"_-?\d+$", "", name)]}.get(dialect, [])
    found = (HOST_FUNCTIONS.get(f"custom_op.{each}") for each in names)
    return next((each for each in found if isinstance(each, Extension)), None)


def _wanted(function: Callable[..., Any], attributes: Mapping[str, Any]) -> dict[str, Any]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return {}
    keywords = [each for each in parameters if each.kind == each.KEYWORD_ONLY]
    for each in keywords:
        is_given = each.name in attributes or each.default is not each.empty
        require(is_given, f"its function takes '{each.name}', which is not among its attributes")
    return {each.name: attributes[each.name] for each in keywords if each.name in attributes}


def _result_type(type: object) -> TensorType:
    if not isinstance(type, TensorType) or not isinstance(type.shape, tuple | list):
        raise Error(f"its shape rule must give a TensorType for each result, not {type!r:.60}")
    is_sized = all(isinstance(size, int | np.integer | Expr) for size in type.shape)
    require(is_sized, f"its shape rule gave the shape {type.shape}")
    sizes = [size if isinstance(size, Expr) else int(size) for size in type.shape]
    checked_shape(tuple(size for size in sizes if size != -1))
    shape = tuple(prims.unknown_size() if size == -1 else size for size in sizes)
    return TensorType(shape, named(dtype_name(type.dtype)))


def _group(value: object) -> int:
    if isinstance(value, prims.Store):
        raise UnsupportedError("a tensor array cannot be its operand")
    return _ABSENT if value is None else len(value) if isinstance(value, list) else _ONE


def _flattened(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, list) else [] if value is None else [value]


def _grouped(values: Iterable[Any], groups: Iterable[int]) -> list[Any]:
    rest = iter(values)
    return [
        None if n == _ABSENT else next(rest) if n == _ONE else [next(rest) for _ in range(n)]
        for n in groups
    ]


def _as_tuple(results: object) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)

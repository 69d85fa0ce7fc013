"""Ops that a user defines by a Python function and a shape rule."""

import inspect
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_mlir import prims
from paddle_mlir.core.dims import Expr
from paddle_mlir.core.dtypes import Array, dtype_name, named, read_only
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.arguments import Traced, checked_shape
from paddle_mlir.ops.registry import Function
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.host import HOST_FUNCTIONS, PY_FUNCS
from paddle_mlir.prims.long_sizes import with_short_sizes

# How an operand lies among the arrays of a call: one of these, or the length of a vector.
_ONE, _ABSENT = -1, -2

# Paddle ends the name of a Python op with a hash of 64 bits. The number that ends the name of one
# of our py_funcs is longer, so it is never taken for such a hash and dropped.
_HASH = re.compile(r"_-?\d{1,20}$")
_PY_FUNC_DIGITS = 24


@dataclass(frozen=True, eq=False)
class Extension:
    name: str
    function: Callable[..., Any]
    shape_rule: Callable[..., Any]

    def __post_init__(self) -> None:
        if not (callable(self.function) and callable(self.shape_rule)):
            raise Error(f"{self.name}: the function and its shape rule must be callable")

    @property
    def callee(self) -> str:
        return f"custom_op.{self.name}"

    def effects(self, options: Mapping[str, Any]) -> Effect:
        return Effect.FOREIGN

    def trace(self, operands: Sequence[Traced], attributes: Mapping[str, Any]) -> list[Traced]:
        groups = tuple(map(_group, operands))
        tensors = [each for each in _flattened(operands) if isinstance(each, Tensor)]
        given = _grouped((each.type for each in tensors), groups)
        results = _as_tuple(self.shape_rule(*given, **_wanted(self.shape_rule, attributes)))
        types = list(map(_result_type, _flattened(results)))
        options = {f"attribute.{k}": v for k, v in _wanted(self.function, attributes).items()}
        values = prims.call(self, tensors, types, groups=groups, **options)
        return _grouped(map(with_short_sizes, values), map(_group, results))

    def __call__(self, *arrays: Any, **options: Any) -> list[Array]:
        """The function can neither change the model's arrays nor keep a hold on its results."""
        groups = options.pop("groups")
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
        defined = Extension(name, function, shape_rule)
        HOST_FUNCTIONS[defined.callee] = defined
        return function

    return register


def define_py_func(function: Callable[..., Any], shape_rule: Callable[..., Any]) -> Extension:
    """An op with a random name, which is forgotten once nothing holds the result.

    A function's own name does not identify it: lambdas and closures share theirs. So a model that
    another process loads finds no function under this name, rather than the wrong one.
    """
    title = re.sub(r"\W", "", getattr(function, "__name__", "")).strip("_") or "function"
    number = secrets.randbelow(10**_PY_FUNC_DIGITS)
    defined = Extension(f"{title}_{number:0{_PY_FUNC_DIGITS}}", function, shape_rule)
    PY_FUNCS[defined.callee] = defined
    return defined


def py_funcs_in(text: str) -> list[Extension]:
    """The py_funcs of this process that a program's text names."""
    living = (reference() for reference in PY_FUNCS.valuerefs())
    return [
        each
        for each in living
        if isinstance(each, Extension) and each.name[-_PY_FUNC_DIGITS:] in text
    ]


def extension(op_name: str) -> Extension | None:
    """The function of a `custom_op` or a `py_op`. The latter's name may end in Paddle's hash."""
    dialect, _, name = op_name.partition(".")
    names = {"custom_op": [name], "py_op": [name, _HASH.sub("", name)]}.get(dialect, [])
    for each in names:
        key = f"custom_op.{each}"
        if isinstance(found := HOST_FUNCTIONS.get(key) or PY_FUNCS.get(key), Extension):
            return found
    return None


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

"""Attach Python functions to rows of the signature table, and call them on traced values."""

import inspect
import keyword
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar, overload

from paddle_mlir.core.errors import located
from paddle_mlir.ops.arguments import CONVERTERS, Traced
from paddle_mlir.ops.facts import Facts
from paddle_mlir.ops.precision import call_with_halves
from paddle_mlir.ops.signatures import Signature, all_signatures
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.long_sizes import with_short_sizes

Function = TypeVar("Function", bound=Callable[..., Any])

FEEDS = ("pd_op.data", "pd_op.feed")
FETCH = "pd_op.fetch"

_functions: dict[str, Callable[..., Any]] = {}
_facts: dict[str, Facts] = {}
_complex_forms: dict[str, Callable[..., Any]] = {}
_NO_FACTS = Facts()
_derivers: list[Callable[[str], Callable[..., Any] | None]] = []


def op_named(*names: str, **known: Any) -> Callable[[Function], Function]:
    """Define these ops, and their in-place forms, by the decorated function.

    A name without a dialect is in `pd_op`. The keyword arguments are the fields of `Facts`.
    Positional parameters are the operands; their annotations say how each is passed (see
    `arguments.CONVERTERS`). Keyword-only parameters are the attributes that the op depends on.
    """

    def register(function: Function) -> Function:
        for name in names or [function.__name__]:
            full_name = name if "." in name else f"pd_op.{name}"
            _functions[full_name], _facts[full_name] = function, Facts(**known)
        definition.cache_clear()
        facts.cache_clear()
        return function

    return register


@overload
def op(function: Function, /) -> Function: ...
@overload
def op(**facts: Any) -> Callable[[Function], Function]: ...
def op(function: Callable[..., Any] | None = None, /, **facts: Any) -> Any:
    """Define the op that the function is named after, as `@op` or as `@op(is_view=True)`."""
    register = op_named(**facts)
    return register if function is None else register(function)


@overload
def opaque(function: Function, /) -> Function: ...
@overload
def opaque(**facts: Any) -> Callable[[Function], Function]: ...
def opaque(function: Callable[..., Any] | None = None, /, **facts: Any) -> Any:
    """Like `op`, for one whose work a host function does."""
    register = op_named(is_opaque=True, **facts)
    return register if function is None else register(function)


def complex_form(*names: str) -> Callable[[Function], Function]:
    """Use the decorated function for these ops of `pd_op` if an operand is complex.

    Most ops need none, as the primitives take complex tensors.
    """

    def register(function: Function) -> Function:
        _complex_forms.update({f"pd_op.{name}": function for name in names})
        return function

    return register


def derives(derive: Function) -> Function:
    """Ask the decorated function for each op that has no function of its own."""
    _derivers.append(derive)
    return derive


def _function(name: str) -> Callable[..., Any] | None:
    return _functions.get(name) or next(filter(None, (each(name) for each in _derivers)), None)


def _parameter(attribute: str) -> str:
    return f"{attribute}_" if keyword.iskeyword(attribute) else attribute


@dataclass(frozen=True)
class Definition:
    signature: Signature
    function: Callable[..., Any]

    @property
    def is_opaque(self) -> bool:
        return facts(self.signature.name).is_opaque

    @cached_property
    def parameters(self) -> tuple[list[inspect.Parameter], list[str]]:
        """The function's operands, and the names of its attributes."""
        everything = inspect.signature(self.function).parameters.values()
        operands = [each for each in everything if each.kind != each.KEYWORD_ONLY]
        keywords = [each.name for each in everything if each.kind == each.KEYWORD_ONLY]
        return operands, [name.removesuffix("_") for name in keywords]

    @cached_property
    def _for_complex(self) -> "Definition":
        forms = map(_complex_forms.get, _registered_names(self.signature.name))
        return Definition(self.signature, next(filter(None, forms), self.function))

    def form_for(self, operands: Iterable[object]) -> "Definition":
        """The op's complex form if it has one and an operand is complex, and else this."""
        is_complex = any(isinstance(x, Tensor) and x.dtype.kind == "c" for x in operands)
        return self._for_complex if is_complex else self

    def __call__(self, operands: Sequence[Traced], attributes: Mapping[str, Any]) -> list[Traced]:
        """The op's leading results. Those that only training needs may be left out."""
        form = self.form_for(operands)
        positional, keywords = form.parameters
        arguments = []
        for parameter, operand in zip(positional, operands, strict=True):
            with located(f"operand '{parameter.name}'"):
                arguments.append(CONVERTERS[parameter.annotation](operand))
        options = {_parameter(name): attributes[name] for name in keywords}
        results = call_with_halves(form.function, arguments, options)
        return _shortened(list(results) if isinstance(results, tuple) else [results])


def _shortened(results: list[Any]) -> list[Any]:
    """An op's results as the next op gets them: with a symbol for each long size."""

    def short(result: Traced) -> Traced:
        if isinstance(result, list):
            return _shortened(result)
        return with_short_sizes(result) if isinstance(result, Tensor) else result

    return list(map(short, results))


_dialects: dict[str, type[Definition]] = {"pd_op": Definition}


def defines(dialect: str) -> Callable[[type[Definition]], type[Definition]]:
    """Call the ops of a dialect through the decorated class."""
    return lambda kind: _dialects.setdefault(dialect, kind)


def _registered_names(name: str) -> list[str]:
    """Where an op's function may be, in order: `onednn_op.relu_` may have that of `pd_op.relu`."""
    twin = f"pd_op.{name.partition('.')[2]}"
    return [name, name.removesuffix("_"), twin, twin.removesuffix("_")]


@cache
def definition(name: str) -> Definition | None:
    """The meaning of an op such as `pd_op.relu`, if it or its twin in `pd_op` has one."""
    function = next(filter(None, map(_function, _registered_names(name))), None)
    signature = all_signatures().get(name)
    if function is None or signature is None:
        return None
    return _dialects[name.partition(".")[0]](signature, function)


@cache
def facts(name: str) -> Facts:
    """Those that `@op` gave. An op without a definition has the defaults."""
    for each in _registered_names(name):
        if each in _facts:
            return _facts[each]
    return _NO_FACTS


def pure_form(name: str) -> Signature | None:
    """For an op that works on tensors in place, the one that gives new memory instead."""
    signature = all_signatures().get(name)
    if signature is None or not (name.endswith("_") and signature.has("inplace")):
        return None
    other = facts(name).pure_form
    return all_signatures().get(f"{name.partition('.')[0]}.{other}" if other else name[:-1])


def is_supported(name: str) -> bool:
    return name in (*FEEDS, FETCH) or definition(name) is not None

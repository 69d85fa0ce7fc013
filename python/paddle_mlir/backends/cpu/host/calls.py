"""Emit the calls of host functions."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any, get_type_hints

import numpy as np

from paddle_mlir.backends.cpu import code
from paddle_mlir.backends.cpu.host.writer import HostWriter
from paddle_mlir.core import dims
from paddle_mlir.core.errors import Error
from paddle_mlir.native.functions import NATIVE_FUNCTIONS
from paddle_mlir.native.language import Byte, Pointer
from paddle_mlir.native.support import calls, steps
from paddle_mlir.native.support.state import List, Operands
from paddle_mlir.native.types import F32, F64, resolve
from paddle_mlir.native.writer import Instance, Operand
from paddle_mlir.plan.signature import declared_shape
from paddle_mlir.plan.steps import HostCall, pass_on

_REAL_TYPES = {
    np.dtype(name): type for name, type in zip("fFdD", (F32, F32, F64, F64), strict=True)
}


def native_function(call: HostCall) -> Instance | None:
    """None for a function that only Python has."""
    function = NATIVE_FUNCTIONS.get(call.function.callee)
    if function is None:
        return None
    if not function.is_generic:
        return Instance(function)
    first = call.operands[0].type if call.operands else None
    if first is None or first.dtype not in _REAL_TYPES:
        raise _misfit(call, "the first operand must hold float32 or float64")
    return Instance(function, _REAL_TYPES[first.dtype])


def emit_call(host: HostWriter, call: HostCall, known_steps: list[code.Step]) -> None:
    number, instance = len(known_steps), native_function(call)
    is_move = call.function is pass_on
    host.call(calls.begin, calls.UNTIMED if is_move else number, host.place(call.where))
    # The results may give new values to the symbols of the operands, as a loop's do.
    with host.sizes.scope():
        operands = [
            host.call(calls.lend, each.storage.number, *host.type(each.type))
            for each in call.operands
        ]
    with host.region(f"scf.if {host.call(calls.is_running).name} {{"):
        if is_move:
            host.call(calls.pass_on)
        elif instance:
            host.out.call(instance, host.run, *_arguments(host, call, instance, operands))
        else:
            host.call(steps.call_back, number)
    if not is_move:
        callback = None if instance else _callback(call)
        known_steps.append(
            code.Step(call.function.callee, call.origin.ops, call.origin.layers, callback)
        )
    _receive(host, call)
    host.call(calls.end)


def _callback(call: HostCall) -> code.Callback:
    types = tuple(each.type for each in call.results if each.type and each.type.is_static)
    if any(each.type is None for each in (*call.operands, *call.results)):
        raise _misfit(call, "it cannot take or give a list")
    is_static = len(types) == len(call.results)
    return code.Callback(call.function.callee, call.options, types if is_static else ())


def _receive(host: HostWriter, call: HostCall) -> None:
    host.call(calls.expect_results, len(call.results))
    pending = {dims.from_atom(symbol): symbol for symbol in call.sizes}
    for number, result in enumerate(call.results):
        for axis, size in enumerate(result.type.shape if result.type else ()):
            if isinstance(size, dims.Expr) and size in pending:
                host.sizes.assign(pending.pop(size), host.call(calls.result_size, number, axis))
    for number, result in enumerate(call.results):
        declared = declared_shape(result.type) if result.type else ""
        host.call(calls.receive, number, result.storage.number, *host.type(result.type), declared)


def _misfit(call: HostCall, cause: str) -> Error:
    name = call.function.callee
    return Error(f"{call.where}: its operands and options do not suit {name}: {cause}")


def _arguments(
    host: HostWriter, call: HostCall, instance: Instance, operands: Sequence[Operand]
) -> Iterator[Any]:
    """The function's annotations say what it takes. It checks dtypes and shapes by itself."""
    definition = instance.function.definition
    hints = get_type_hints(definition, include_extras=True)
    _, *parameters = inspect.signature(definition).parameters.values()
    options = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]
    kinds = [hints[each.name] for each in parameters if each.name not in options]
    named = [kind for kind in kinds if kind is not Operands]
    if len(operands) < len(named) or (len(operands) > len(named) and Operands not in kinds):
        raise _misfit(call, f"it takes {len(named)} operands, not {len(operands)}")
    for number, kind in enumerate(named):
        if (kind is List) != (call.operands[number].type is None):
            raise _misfit(call, f"operand {number} must be a {kind.__name__.lower()}")
        yield operands[number]
    if Operands in kinds:
        yield host.call(calls.all_operands)
    if set(options) != set(call.options):
        raise _misfit(call, f"it takes the options {options}, not {list(call.options)}")
    for name in options:
        value = call.options[name]
        if not _suits(value, hints[name]):
            raise _misfit(call, f"'{name}' cannot be {value!r:.60}")
        yield host.out.table([len(value), *value]) if isinstance(value, tuple) else value


def _suits(value: object, annotation: Any) -> bool:
    if annotation == Pointer[int]:
        return isinstance(value, tuple) and all(_suits(each, int) for each in value)
    if annotation == Pointer[Byte]:
        return isinstance(value, str)
    if isinstance(value, int):
        return -(1 << 63) <= value < 1 << 63
    return isinstance(value, float) and resolve(annotation).is_float

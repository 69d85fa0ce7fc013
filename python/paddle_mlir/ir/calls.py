"""Which functions of a program call which, by `func.call`.

A call means its callee's body, in the place of the call. Tensors are passed and returned by value,
and tensor arrays and stacks by reference. The weights are the same in all functions.
"""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.program import Program, entry_block, walk

CALL, RETURN = "func.call", "func.return"


def called_name(call: ir.Operation) -> str:
    return call.attributes["callee"].value


def function_name(function: ir.Operation) -> str:
    return function.attributes["sym_name"].value


def calls_in(function: ir.Operation) -> list[ir.Operation]:
    return [op for op in walk(entry_block(function)) if op.name == CALL]


def has_calls(program: Program) -> bool:
    """Whether a run can come to a call."""
    return any(map(calls_in, program.public_functions()))


def create_call(function: ir.Operation, operands: Collection[ir.Value]) -> ir.Operation:
    types = function.attributes["function_type"].value.results
    named = {"callee": ir.FlatSymbolRefAttr.get(function_name(function))}
    return ir.Operation.create(CALL, types, list(operands), named).operation


def callees_first(program: Program) -> dict[str, ir.Operation]:
    """The functions that a run can reach, each after those that it calls. Recursion is an Error."""
    functions = program.functions()
    graph: dict[str, dict[str, ir.Operation]] = {}
    pending = list(map(function_name, program.public_functions()))
    while pending:
        if (name := pending.pop()) not in graph:
            calls = {called_name(call): call for call in calls_in(functions[name])}
            graph[name] = {callee: call for callee, call in calls.items() if callee in functions}
            pending += graph[name]
    try:
        return {name: functions[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = " calls ".join(f"@{name}" for name in cycle)
        with errors_at(graph[cycle[0]][cycle[1]]):
            raise Error(f"recursion is not supported, and {path}; use a while loop") from None


def check_defined(call: ir.Operation, defined: Collection[str]) -> None:
    """A program may declare a function that another compiler provides, but it cannot run it."""
    if called_name(call) not in defined:
        with errors_at(call):
            raise Error(f"@{called_name(call)} is only declared; give it a body")

"""Read a program, in any format."""

import itertools
import re
from collections.abc import Sequence
from contextlib import suppress

from mlir import ir

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, resource_errors
from paddle_mlir.core.limits import MAX_BLOCK_DEPTH, check_depth
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.files.source import Source
from paddle_mlir.formats.files.weight_files import WeightFiles
from paddle_mlir.formats.importer import import_module
from paddle_mlir.formats.json.reader import read_json
from paddle_mlir.formats.mlir.reader import read_mlir
from paddle_mlir.formats.mlir.user_dialects import load_dialects
from paddle_mlir.formats.syntax import Module
from paddle_mlir.formats.text.reader import HEADING, read_text
from paddle_mlir.formats.text.scanner import SPACE
from paddle_mlir.ir.locations import errors_at
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.ops import PaddleOp, is_unsaved, parameter_name
from paddle_mlir.ir.paddle.stale_types import repair_types
from paddle_mlir.ir.paddle.type_checks import has_open_rank
from paddle_mlir.ir.program import Program, blocks, operations, py_funcs_of, walk
from paddle_mlir.ir.verifier import verify, verify_structure
from paddle_mlir.ops.extensions import py_funcs_in

_STARTS = {
    "json": re.compile(r'\s*\{\s*"'),
    "pir": re.compile(rf"{SPACE.pattern}(?:[{{(^]|{HEADING.pattern})"),
}


def parse(
    source: Source, dialects: Sequence[Source] = (), allow_unregistered: bool = False
) -> Program:
    """`dialects` are files of IRDL, whose ops the program may hold or be given."""

    def prepare(context: ir.Context) -> None:
        for each in dialects:
            load_dialects(each, context)
        context.allow_unregistered_dialects = allow_unregistered

    with resource_errors(source.name):
        if module := _read_syntax(source):
            program = import_module(module, source.name)
            prepare(program.context)
        else:
            program = read_mlir(source.text, source.name, prepare)
        _check_limits(program, may_be_repaired=bool(module))
        if module or program.version == 1:
            _repair(program)
        else:
            verify(program)
    program.folder = source.folder
    py_funcs_of(program.context).update(py_funcs_in(source.text))
    program.parameters = _read_weights(source, program)
    return program


def _read_syntax(source: Source) -> Module | None:
    """None for MLIR, which needs no translation."""
    if isinstance(source.program, bytes):
        from paddle_mlir.formats.pdmodel.reader import read_pdmodel  # Only it needs protobuf.

        return read_pdmodel(source.program, source.name, source.stored_types)
    reader = {"json": read_json, "pir": read_text}.get(_format(source))
    return reader(source.program, source.name) if reader else None


def _repair(program: Program) -> None:
    """Paddle's files hold stale types, and version 1 of our own text kept them as they were."""
    verify_structure(program)
    for function in program.functions().values():
        repair_types(function)
    program.set_current_version()


def _read_weights(source: Source, program: Program) -> dict[str, Array]:
    if source.params is None:
        return {}
    if isinstance(source.params, WeightFiles) and not source.params.are_present(
        parameter_names(program)
    ):
        return {}
    saved, declared = saved_parameters(program), declared_parameters(program)
    try:
        return source.weights(saved)
    except Error:
        # If a parameter that is not persistable was given a value, `save` has written that too.
        if saved != declared:
            with suppress(Error):
                return source.weights(declared)
        raise


def _check_limits(program: Program, may_be_repaired: bool) -> None:
    _check_depth(program)
    try:
        _check_types(program)
    except Error:
        if not may_be_repaired or not _has_stray_sizes(program):
            raise
        _repair(program)
        _check_types(program)


def _has_stray_sizes(program: Program) -> bool:
    return any(op and has_open_rank(op) for op in map(PaddleOp.of, program.walk()))


def _check_depth(program: Program) -> None:
    level = [program.module.body]
    for depth in itertools.count(-1):  # The first level holds the functions.
        if not (everything := [op for block in level for op in operations(block)]):
            return
        for op in everything:
            with errors_at(op):
                check_depth(depth, MAX_BLOCK_DEPTH)
        level = [block for op in everything for block in blocks(op)]


def _check_types(program: Program) -> None:
    checked: set[object] = set()
    for op in walk(program.module.body):
        arguments = (each for block in blocks(op) for each in block.arguments)
        for type in {each.type for each in (*op.results, *arguments)} - checked:
            checked.add(type)
            with errors_at(op):
                types.check_limits(type)


def _format(source: Source) -> str:
    """Both kinds of text are told by how they start, whatever the file is called."""
    found = (name for name, start in _STARTS.items() if start.match(source.text))
    return "json" if source.suffix == ".json" else next(found, source.suffix[1:])


def parameter_names(program: Program) -> list[str]:
    return sorted({name for op in program.walk() if (name := parameter_name(op)) is not None})


def declared_parameters(program: Program) -> dict[str, TensorType]:
    declared: dict[str, TensorType] = {}
    for op in program.walk():
        if (name := parameter_name(op)) is not None:
            with errors_at(op):
                type = types.tensor_type(op.result.type)
                if declared.setdefault(name, type) != type:
                    raise Error(f"{name!r} is declared as both {declared[name]} and {type}")
    return declared


def saved_parameters(program: Program) -> dict[str, TensorType]:
    """Those in its file of weights. Unless one has a value, the unsaved ones are left out."""
    declared = declared_parameters(program)
    unsaved = {parameter_name(op) for op in program.walk() if is_unsaved(op)}
    if unsaved & program.parameters.keys():
        return declared
    return {name: type for name, type in declared.items() if name not in unsaved}

"""Write a program in any format, and its weights beside it."""

from pathlib import Path

import numpy as np

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.output import is_stream, replacing, replacing_together
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.formats.exporter import export_module
from paddle_mlir.formats.files.layouts import WEIGHTS
from paddle_mlir.formats.files.pdiparams import write_pdiparams
from paddle_mlir.formats.json.writer import write_json
from paddle_mlir.formats.reading import saved_parameters
from paddle_mlir.formats.text.writer import write_text
from paddle_mlir.ir.paddle.pure_forms import for_paddle
from paddle_mlir.ir.paddle.stale_types import with_declared_types
from paddle_mlir.ir.program import Program
from paddle_mlir.passes.pd_op.inline import without_calls

FORMATS = ("mlir", "pir", "json")


def render(program: Program, format: str, builtin_spelling: bool = False) -> str:
    if format not in FORMATS:
        raise Error(f"unknown format {format!r}; use one of {', '.join(FORMATS)}")
    if format == "mlir":
        return str(program)
    program = with_declared_types(without_calls(program))
    module = export_module(for_paddle(program) if format == "json" else program)
    with located(program.source):
        return write_json(module) if format == "json" else write_text(module, builtin_spelling)


def save_program(program: Program, path: Path, format: str | None, is_folder: bool) -> None:
    """The program and its weights are replaced at the same instant."""
    is_folder = is_folder or path.is_dir() or not (path.suffix or path.exists())
    format = format or ("json" if is_folder else path.suffix[1:])
    if format not in FORMATS:
        raise Error(f"{path}: name a folder, or a file that ends in one of {', '.join(FORMATS)}")
    text, weights = render(program, format), _weights(program)
    file = _program_file(path, format, is_folder)
    if is_stream(file):
        with replacing(file) as stream:
            stream.write(text.encode())
        return
    params = file.with_suffix(WEIGHTS)
    if params == file:
        raise Error(f"{file}: the weights need this name; give the program another")
    with replacing_together(file.parent) as stage:
        sibling = _sibling_program(file) if params.is_file() else None
        with stage.create(file.name) as draft:
            draft.write(text.encode())
        if weights:
            with stage.create(params.name) as draft:
                write_pdiparams(draft, weights)
            if sibling and stage.changes(params.name):
                raise Error(
                    f"{params}: these are also the weights of {sibling.name}, and saving "
                    f"{file.name} would change them; use another name or folder"
                )
            if sibling:
                stage.discard(params.name)
        elif file.is_file() and params.is_file() and not (sibling or saved_parameters(program)):
            # They are the old program's, and Paddle would refuse the new one beside them.
            stage.remove(params.name)


def _sibling_program(file: Path) -> Path | None:
    """Another program that reads the same file of weights."""
    others = (file.with_suffix(f".{suffix}") for suffix in (*FORMATS, "mlirbc", "pdmodel"))
    return next((each for each in others if each != file and each.is_file()), None)


def _program_file(path: Path, format: str, is_folder: bool) -> Path:
    """The folders on the way are made if need be."""
    file = path / f"inference.{format}" if is_folder else path
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"{file.parent}: {error.strerror}") from None
    return file


def _weights(program: Program) -> dict[str, Array]:
    """Those that the program names. One that was read without its weights is saved without."""
    declared = saved_parameters(program) if program.parameters else {}
    weights = {}
    for name, type in declared.items():
        if name not in program.parameters:
            raise Error(f"{program.source}: there are no weights for {name!r}")
        array = weights[name] = np.asarray(program.parameters[name])
        if (given := TensorType(array.shape, array.dtype)) != type:
            raise Error(f"{program.source}: the weights for {name!r} are {given}, not {type}")
    return weights

"""Load, save and transform programs."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.formats.files.source import PathLike, Source, checked_path, read_params
from paddle_mlir.formats.reading import declared_parameters, parse
from paddle_mlir.formats.saving import render, save_program
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.verifier import verify
from paddle_mlir.passes import Cut, FixShapes, Pass
from paddle_mlir.passes.decompose.kept_ops import full_names
from paddle_mlir.passes.pd_op.inline import as_main
from paddle_mlir.pipelines import lower_program, prim_pipeline, run_pass


def load(
    path: PathLike, params: PathLike | None = None, irdl_files: Sequence[PathLike] = ()
) -> Program:
    """Read a model's folder or archive, a file in any format, or `-` for standard input.

    The weights come from `params`, or else from the `.pdiparams` file of the same name, or
    from one file each beside the program. `params` may name a folder of such files.
    `irdl_files` define dialects of your own.
    """
    if not isinstance(irdl_files, list | tuple):
        raise Error(f"irdl_files must be a list of paths, not {irdl_files!r:.80}")
    return parse(Source.read(path, params), list(map(Source.read_alone, irdl_files)))


def loads(text: str, params: PathLike | None = None) -> Program:
    """Read a program from a string of JSON, PIR text or MLIR."""
    if not isinstance(text, str) or text.encode(errors="ignore").decode() != text:
        raise Error(f"{text!r:.80} is not text")
    return parse(Source(text, "<text>", "", read_params(params)))


def dumps(program: Program, format: str = "mlir", builtin_spelling: bool = False) -> str:
    """A program as "mlir", "pir" or "json". PIR text can have 2024's `builtin.tensor` spelling."""
    verify(program)
    return render(program, format, builtin_spelling)


def save(program: Program, path: PathLike, format: str | None = None) -> None:
    """Write a program, and its weights beside it. A folder gets `inference.json`, for Paddle."""
    verify(program)
    save_program(program, checked_path(path), format, is_folder=os.fspath(path).endswith(os.sep))


def fix_shapes(program: Program, shapes: Mapping[str, Sequence[int]]) -> Program:
    """A copy whose inputs have these shapes, folded as far as they allow. -1 keeps a size."""
    if not isinstance(shapes, Mapping) or not all(map(np.iterable, shapes.values())):
        raise Error(f"the shapes must be a dict of lists of sizes by name, not {shapes!r:.80}")
    inputs = (f"{name}:{'x'.join(map(str, shape))}" for name, shape in shapes.items())
    return _after(FixShapes(tuple(inputs)), program)


def cut(program: Program, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> Program:
    """The part of a program between named values, with just the weights that it needs."""
    for names in (inputs, outputs):
        if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
            raise Error(f"the inputs and the outputs must be lists of names, not {names!r:.80}")
    part = _after(Cut(tuple(inputs), tuple(outputs), drop_weights=True), program)
    for name in declared_parameters(program).keys() - declared_parameters(part).keys():
        part.parameters.pop(name, None)
    return part


def _after(step: Pass, program: Program) -> Program:
    verify(program)
    run_pass(step, copy := program.copy())
    return copy


def to_linalg(
    program: Program,
    weights: str = "embedded",
    keep_ops: Sequence[str] = (),
    function: str = "main",
) -> ir.Module:
    """A function of a program, as the @main of a module in upstream dialects only.

    Its weights are "embedded", "external" or "elided". The ops in `keep_ops` become calls.
    """
    from paddle_mlir.backends.linalg.module import export_linalg  # It is slow to import.

    verify(program)
    if not isinstance(keep_ops, list | tuple) or not all(isinstance(x, str) for x in keep_ops):
        raise Error(f"keep_ops must be a list of names, not {keep_ops!r:.80}")
    program = as_main(program, function)
    lower_program(program, prim_pipeline(keep_ops), full_names(keep_ops))
    return export_linalg(program, weights)

"""Compile a program to a C library and its header."""

import json
import shutil
import string
import tempfile
from importlib import resources
from pathlib import Path
from typing import Any

from paddle_mlir.backends.cpu.standalone import Standalone, Target, build_standalone
from paddle_mlir.backends.cpu.toolchain import STATIC_SUFFIX, build_library, require_linker
from paddle_mlir.core.errors import Error, resource_errors
from paddle_mlir.core.output import replacing_together
from paddle_mlir.formats.files.streams import os_errors
from paddle_mlir.ir.program import Program
from paddle_mlir.pipelines import CPU_PIPELINE, for_cpu, lower_program


def standalone_of(program: Program, target: Target) -> Standalone:
    """The program is lowered in place."""
    with resource_errors(program.source):
        lower_program(program, for_cpu(CPU_PIPELINE, target.cpu_name))
        return build_standalone(program, target)


def write_library(program: Program, path: Path, target: Target) -> None:
    """The library and its header are replaced together. The program is lowered in place."""
    platform = target.platform
    if path.suffix not in (platform.library_suffix, STATIC_SUFFIX):
        raise Error(
            f"{path}: for {platform.triple}, the name must end in {platform.library_suffix} for a "
            f"shared library, {STATIC_SUFFIX} for a static one, or .pdc for a saved model"
        )
    if path.suffix != STATIC_SUFFIX:
        require_linker()
    header = path.with_suffix(".h")
    _require_replaceable(header)
    standalone = standalone_of(program, target)
    with os_errors(), tempfile.TemporaryDirectory() as scratch:
        files = build_library(standalone, platform, Path(scratch), path.name)
        with replacing_together(path.parent) as stage:
            for each in files:
                with each.open("rb") as built, stage.create(each.name) as file:
                    shutil.copyfileobj(built, file)
            with stage.create(header.name) as file:
                file.write(header_text(standalone.description, target.prefix).encode())


def _template() -> str:
    return (resources.files("paddle_mlir.backends.cpu") / "header.h.in").read_text(encoding="utf-8")


def _require_replaceable(header: Path) -> None:
    """The user named only the library, so a header of their own must not be lost."""
    first_line = _template().partition("\n")[0].encode()
    with os_errors():
        if header.is_file() and not header.read_bytes().startswith(first_line):
            raise Error(
                f"{header}: the library's header needs this name, but pd-compile did not write the "
                "file; move it, or give the library another name"
            )


def header_text(description: dict[str, Any], prefix: str) -> str:
    # As JSON, a name is ASCII on one line, so it cannot end its comment.
    interface = [
        f"// {kind[:-1].title()} {number}: {json.dumps(x['name'])}, {x['dtype']}{x['shape']}"
        for kind in ("inputs", "outputs")
        for number, x in enumerate(description[kind])
    ]
    return string.Template(_template()).substitute(
        prefix=prefix,
        PREFIX=prefix.upper(),
        interface="\n".join(interface),
        input_count=len(description["inputs"]),
        output_count=len(description["outputs"]),
    )

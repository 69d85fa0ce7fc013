"""What the commands share: their input, their output, and how they fail."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NoReturn

from paddle_mlir import Error, Pass, Program
from paddle_mlir.core.output import replacing
from paddle_mlir.formats.files.source import Source
from paddle_mlir.formats.reading import parse
from paddle_mlir.mpi import ranks
from paddle_mlir.passes import Cut, FixShapes, FreeAxes
from paddle_mlir.pipelines import parse_pipeline, run_pass
from paddle_mlir_tools.diagnostics import Diagnostic
from paddle_mlir_tools.plugins import load_plugin

REPEATED = {
    "input-shape": ("[NAME=]1,3,224,224", "fix the sizes of an input, and fold what follows"),
    "free-axes": ("[NAME=]2,3", "let these axes of an input take any size"),
    "cut-input": ("VALUE", "make an input of a value: a layer's name, or its %%N in PIR text"),
    "cut-output": ("VALUE", "make an output of a value, in place of the program's outputs"),
    "pass-pipeline": ("TEXT", "passes to run first, as for mlir-opt"),
    "load-pass-plugin": ("FILE.py", "your own passes"),
    "irdl-file": ("FILE", "your own dialects"),
}
"""The flags that say how a program is read and changed. Each may be given many times."""


class Parser(argparse.ArgumentParser):
    def __init__(
        self, name: str, description: str | None, reads_stdin: bool = False, add_help: bool = True
    ) -> None:
        super().__init__(name, description=description, allow_abbrev=False, add_help=add_help)
        self.add_argument(
            "program",
            nargs="?" if reads_stdin else None,
            default="-",
            help="a model's folder or archive, a .json, .pir or MLIR file, or - for stdin",
        )
        self.add_argument("--params", metavar="FILE", help="the weights, if not beside the program")
        for flag, (metavar, summary) in REPEATED.items():
            others = ["--load-pass"] if flag == "load-pass-plugin" else []
            self.add_argument(
                f"--{flag}", *others, action="append", default=[], metavar=metavar, help=summary
            )

    def error(self, message: str) -> NoReturn:
        self.exit(1, "".join(each.render(self.prog) for each in Diagnostic.parse(message)))

    def run(
        self, command: Callable[[argparse.Namespace], None], arguments: list[str] | None = None
    ) -> None:
        """Parse the command line and run. Bad input gives a message and the exit status 1."""
        try:
            args = self.parse_intermixed_args(arguments)
            for name in args.load_pass_plugin:
                load_plugin(name)
            command(args)
            sys.stdout.flush()
        except Error as error:
            ranks.ending.has_failed = True
            self.error(str(error))
        except BrokenPipeError:
            # The reader has seen enough, as `head` does. Python would complain again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            sys.exit(130)


def read_source(args: argparse.Namespace) -> Source:
    return Source.read(args.program, args.params or None)


def read_dialects(args: argparse.Namespace) -> list[Source]:
    return [Source.read_alone(path) for path in args.irdl_file]


def _by_input(texts: list[str]) -> tuple[str, ...]:
    """From NAME=1,2 to a pass's NAME:1x2."""
    given = (text.rpartition("=") for text in texts)
    return tuple(f"{name}:{numbers.replace(',', 'x')}" for name, _, numbers in given)


def edits(args: argparse.Namespace, drop_weights: bool = False) -> list[Pass]:
    """The cut comes first: its names are those of the file, and its inputs can be given shapes."""
    cut = Cut(tuple(args.cut_input), tuple(args.cut_output), drop_weights)
    freed, shapes = FreeAxes(_by_input(args.free_axes)), FixShapes(_by_input(args.input_shape))
    steps: list[Pass] = []
    if cut.inputs or cut.outputs:
        steps.append(cut)
    if freed.inputs:
        steps.append(freed)
    if shapes.inputs:
        steps.append(shapes)
    return steps + parse_pipeline(",".join(args.pass_pipeline))


def read_program(args: argparse.Namespace, drop_weights: bool = False) -> Program:
    steps = edits(args, drop_weights)
    program = parse(read_source(args), read_dialects(args))
    for step in steps:
        run_pass(step, program)
    return program


@contextmanager
def output(name: str) -> Iterator[BinaryIO]:
    """Standard output for `-`. A file is replaced only once it is complete."""
    if name == "-":
        yield sys.stdout.buffer
    else:
        with replacing(Path(name)) as file:
            yield file

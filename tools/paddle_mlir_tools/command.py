"""What the three commands share: their input, their output, and how they fail."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NoReturn

from paddle_mlir import Error
from paddle_mlir.formats.files import Source
from paddle_mlir.formats.output import replacing
from paddle_mlir_tools.diagnostics import Diagnostic


class Parser(argparse.ArgumentParser):
    def __init__(
        self, name: str, description: str | None, reads_stdin: bool = False, add_help: bool = True
    ) -> None:
        super().__init__(name, description=description, allow_abbrev=False, add_help=add_help)
        self.add_argument(
            "program",
            nargs="?" if reads_stdin else None,
            default="-",
            help="a model folder, a .json, .pir or .mlir file, or - for standard input",
        )
        self.add_argument("--params", metavar="FILE", help="the weights, if not beside the program")

    def error(self, message: str) -> NoReturn:
        self.exit(1, "".join(each.render(self.prog) for each in Diagnostic.parse(message)))

    def run(
        self, command: Callable[[argparse.Namespace], None], arguments: list[str] | None = None
    ) -> None:
        """Parse the command line and run. Bad input gives a message and the exit status 1."""
        try:
            command(self.parse_args(arguments))
            sys.stdout.flush()
        except Error as error:
            self.error(str(error))
        except BrokenPipeError:
            # The reader has seen enough, as `head` does. Python would complain again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            sys.exit(130)


def read_source(args: argparse.Namespace) -> Source:
    return Source.read(Path(args.program), Path(args.params) if args.params else None)


@contextmanager
def output(name: str) -> Iterator[BinaryIO]:
    """Standard output for `-`. A file is replaced only once it is complete."""
    if name == "-":
        yield sys.stdout.buffer
    else:
        with replacing(Path(name)) as file:
            yield file

"""What the three commands share: their input, their output, and how they fail."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NoReturn

from paddle_mlir import Error


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str | None, reads_stdin: bool = False) -> None:
        super().__init__(name, description=description, allow_abbrev=False)
        self.add_argument(
            "program",
            nargs="?" if reads_stdin else None,
            default="-",
            help="a model folder, a .json or .mlir file, or - for standard input",
        )
        self.add_argument("--params", metavar="FILE", help="the weights, if not beside the program")

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.prog}: error: {message}\n")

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


@contextmanager
def output(name: str) -> Iterator[BinaryIO]:
    """Standard output for `-`. A file is replaced only once it is complete."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name)
    is_device = path.exists() and not path.is_file()
    draft = path if is_device else path.resolve().with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield file
        if not is_device:
            draft.replace(path.resolve())
    except OSError as error:
        raise Error(f"{name}: {error.strerror}") from None
    finally:
        if not is_device and draft.exists():
            draft.unlink()

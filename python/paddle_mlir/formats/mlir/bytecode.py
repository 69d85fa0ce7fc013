"""Turn MLIR bytecode into text, which then meets all the checks and limits that text does."""

import os
import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.core.limits import MAX_PROGRAM_BYTES, check_file_size
from paddle_mlir.formats.mlir.probe import failing_step
from paddle_mlir.ir.context import upstream_context

# A damaged count makes MLIR's reader ask for any amount of memory. A sound file needs under this.
_BYTES_PER_BYTE, _SPARE_BYTES = 200, 1 << 30


def bytecode_to_text(data: bytes) -> str:
    """MLIR's reader aborts on some damage, so a child process does the work."""
    with tempfile.TemporaryFile() as text, tempfile.TemporaryFile() as message:
        has_crashed = failing_step(_convert(data, text, message)) is not None
        check_file_size(text.seek(0, os.SEEK_END), MAX_PROGRAM_BYTES)
        text.seek(0)
        message.seek(0)
        cause = message.read().decode(errors="replace")
        if cause or has_crashed:
            raise Error(f"cannot read this MLIR bytecode: {cause or 'it is damaged'}")
        return text.read().decode(errors="replace")


def _convert(data: bytes, text: BinaryIO, message: BinaryIO) -> Iterator[int]:
    yield 0
    _limit(resource.RLIMIT_FSIZE, MAX_PROGRAM_BYTES + 1)
    if (pages := Path("/proc/self/statm")).exists():
        used = int(pages.read_text().split()[0]) * resource.getpagesize()
        _limit(resource.RLIMIT_AS, used + _SPARE_BYTES + _BYTES_PER_BYTE * len(data))
    # Our dialects and the user's pass through as they are, and are checked as text.
    context = upstream_context()
    context.allow_unregistered_dialects = True
    try:
        module = ir.Module.parse(data, context)
    except ir.MLIRError as error:
        message.write("; ".join(each.message for each in error.error_diagnostics).encode())
        message.flush()
        raise
    module.operation.print(file=text, binary=True, enable_debug_info=True)
    text.flush()


def _limit(kind: int, most: int) -> None:
    soft, hard = resource.getrlimit(kind)
    if soft == resource.RLIM_INFINITY or soft > most:
        resource.setrlimit(kind, (most, hard))

"""Turn a standalone module into a library, with LLVM's tools and Zig's linker."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from mlir import ir
from mlir.dialects import llvm

from paddle_mlir.backends.cpu.objects import lower
from paddle_mlir.backends.cpu.standalone import PARAMETERS, Standalone
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.libllvm import library_file
from paddle_mlir.target.platforms import Platform

STATIC_SUFFIX = ".a"

# Code reaches its constants by offsets of 32 bits.
_MAX_PARAMETER_BYTES = 2000 << 20
_CONSTANT_SECTIONS = {"Linux": ".rodata", "Windows": '.rdata,"dr"', "Darwin": "__TEXT,__const"}
# Linux gets the oldest glibc that has all that we call.
_ZIG_TARGETS = {
    "x86_64-unknown-linux-gnu": "x86_64-linux-gnu.2.25",
    "aarch64-unknown-linux-gnu": "aarch64-linux-gnu.2.25",
    "x86_64-w64-windows-gnu": "x86_64-windows-gnu",
    "arm64-apple-macos14": "aarch64-macos.14.0",
}


def llvm_ir(module: ir.Module, platform: Platform) -> str:
    lower(module)
    triple = ir.StringAttr.get(platform.triple, module.context)
    module.operation.attributes["llvm.target_triple"] = triple
    return llvm.translate_module_to_llvmir(module.operation)


def assembly(text: str) -> bytes:
    return _compile(text, "asm", folder=None)


def require_linker() -> None:
    if importlib.util.find_spec("ziglang") is None:
        raise UnsupportedError(
            "a shared library needs a linker; install paddle-mlir[link], "
            f"or write a static library, whose name ends in {STATIC_SUFFIX}"
        )


def build_library(
    standalone: Standalone, platform: Platform, folder: Path, name: str
) -> list[Path]:
    """Write it in an empty folder. On Windows, a shared one comes with its import library."""
    work = folder / "work"
    work.mkdir()
    (work / "model.o").write_bytes(_object_code(standalone, platform, work))
    library = folder / name
    if library.suffix == STATIC_SUFFIX:
        _run([_llvm_tool("llvm-ar"), "rcsD", library, "model.o"], work)
        return [library]
    command: list[str | Path] = [sys.executable, "-m", "ziglang", "cc", "-shared", "-s", "-O2"]
    command += ["-target", _ZIG_TARGETS[platform.triple], "model.o", "-o", library]
    _run([*command, "-lm"] if platform.system == "Linux" else command, work)
    return [library, *folder.glob("*.lib")]


def _object_code(standalone: Standalone, platform: Platform, folder: Path) -> bytes:
    """The assembler reads the parameters from a file. As text they would take far longer."""
    if (size := sum(each.nbytes for each in standalone.parameters)) > _MAX_PARAMETER_BYTES:
        raise UnsupportedError(
            f"the weights take {size >> 20:,} MiB, and a library can hold "
            f"{_MAX_PARAMETER_BYTES >> 20:,} MiB; compile to a .pdc file"
        )
    with (folder / "parameters").open("wb") as file:
        for each in standalone.parameters:
            file.write(np.ascontiguousarray(each).reshape(-1).view(np.uint8).data)
        file.write(b"\0")
    label = f"_{PARAMETERS}" if platform.system == "Darwin" else PARAMETERS
    lines = [f".section {_CONSTANT_SECTIONS[platform.system]}", f"{label}:", '.incbin "parameters"']
    directives = "".join(f'module asm "{line}"\n' for line in map(_quoted, [*lines, ".text"]))
    return _compile(llvm_ir(standalone.module, platform) + directives, "obj", folder)


def _quoted(line: str) -> str:
    return line.replace('"', r"\22")


def _compile(text: str, file_type: str, folder: Path | None) -> bytes:
    optimised = _run([_llvm_tool("opt"), "-O2"], folder, text.encode())
    flags = ["-O2", "--relocation-model=pic", f"--filetype={file_type}"]
    return _run([_llvm_tool("llc"), *flags], folder, optimised)


def _llvm_tool(name: str) -> Path:
    return library_file().parents[1] / "bin" / name


def _run(command: Sequence[str | Path], folder: Path | None, given: bytes = b"") -> bytes:
    # Zig would otherwise keep copies of its work outside the folder.
    environment = os.environ | {"ZIG_LOCAL_CACHE_DIR": str(folder)}
    done = subprocess.run(command, input=given, capture_output=True, cwd=folder, env=environment)
    if done.returncode:
        tool = "the linker" if command[0] == sys.executable else Path(command[0]).name
        raise Error(f"{tool} failed: {done.stderr.decode(errors='replace').strip()[-2000:]}")
    return done.stdout

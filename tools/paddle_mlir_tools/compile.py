"""Compile a program to a C library with its header, or to a saved model."""

import argparse
from pathlib import Path

import paddle_mlir
from paddle_mlir import Error
from paddle_mlir.backends.cpu.standalone import Target
from paddle_mlir.formats.files.source import checked_path
from paddle_mlir.library import write_library
from paddle_mlir.target.cpu import CPUS
from paddle_mlir_tools.command import Parser, read_program


def compile(args: argparse.Namespace) -> None:
    path = checked_path(args.output)
    if path.suffix == ".pdc":
        _save(args, path)
    else:
        target = Target.named(args.target or "host", args.cpu, args.prefix or "pd")
        write_library(read_program(args), path, target)


def _save(args: argparse.Namespace, path: Path) -> None:
    if args.target or args.prefix:
        raise Error("--target and --prefix are for libraries; a .pdc file is for this platform")
    paddle_mlir.compile(read_program(args), cpu=args.cpu or "host", threads=1).save(path)


def main() -> None:
    parser = Parser("pd-compile", __doc__)
    parser.add_argument(
        "-o",
        dest="output",
        required=True,
        metavar="OUT",
        help="a shared library (.so, .dll, .dylib), a static one (.a), or a saved model (.pdc)",
    )
    parser.add_argument(
        "--target",
        metavar="TRIPLE",
        help="x86_64-linux-gnu, aarch64-linux-gnu, x86_64-windows-gnu or arm64-apple-macos",
    )
    parser.add_argument(
        "--cpu",
        metavar="NAME",
        help=f"host, {', '.join(CPUS)}; by default host, or with --target avx2 or neon",
    )
    parser.add_argument(
        "--prefix", metavar="NAME", help="what the C names start with, in place of pd"
    )
    parser.run(compile)

"""Write a program in another format."""

import argparse
from pathlib import Path
from typing import BinaryIO

import paddle_mlir
from paddle_mlir import Error, Program
from paddle_mlir.backends.linalg.module import argument_names
from paddle_mlir.backends.linalg.weights import WEIGHT_MODES
from paddle_mlir.core.output import is_stream, replacing_together
from paddle_mlir.formats.saving import FORMATS, render
from paddle_mlir.target.gpu import gpu_named
from paddle_mlir_tools.arrays import write_npz
from paddle_mlir_tools.command import Parser, output, read_program

_FORMATS_OF_FLAG = {
    "builtin-spelling": ["pir"],
    "weights": ["linalg"],
    "keep-ops": ["linalg"],
    "emit-bytecode": ["linalg"],
    "gpu": ["ptx"],
    "tf32": ["ptx"],
    "cpu": ["llvm", "asm"],
    "target": ["llvm", "asm"],
}


def translate(args: argparse.Namespace) -> None:
    for flag, formats in _FORMATS_OF_FLAG.items():
        if getattr(args, flag.replace("-", "_")) and args.to not in formats:
            raise Error(f"--{flag} is for --to {' or '.join(formats)}")
    saves_weights = args.to == "json" and args.output != "-"
    program = read_program(args, drop_weights=saves_weights)
    if args.to == "linalg":
        _write_linalg(program, args)
    elif args.to == "ptx":
        _write_ptx(program, args)
    elif args.to in ("llvm", "asm"):
        _write_llvm(program, args)
    elif saves_weights:
        paddle_mlir.save(program, args.output, "json")
    else:
        text = render(program, args.to, args.builtin_spelling)
        with output(args.output) as file:
            file.write(text.encode())


def _write_linalg(program: Program, args: argparse.Namespace) -> None:
    kept = [name.strip() for names in args.keep_ops or () for name in names.split(",")]
    module = paddle_mlir.to_linalg(program, args.weights or "embedded", list(filter(None, kept)))
    path = Path(args.output)
    weights = [
        (x, program.parameters[x]) for x in argument_names(module) if x in program.parameters
    ]
    if weights and path.suffix == ".npz":
        raise Error(f"{path}: the weights need this name; give the program another")

    def write_module(file: BinaryIO) -> None:
        if args.emit_bytecode:
            module.operation.write_bytecode(file)
        else:
            module.operation.print(file=file, binary=True, enable_debug_info=True)

    if not weights or args.output == "-" or is_stream(path):
        with output(args.output) as file:
            write_module(file)
        return
    arrays = path.with_suffix(".npz")
    with replacing_together(path.parent) as stage:
        with stage.create(path.name) as file:
            write_module(file)
        with stage.create(arrays.name) as file:
            write_npz(file, weights)
        if arrays.exists() and not _owns(path, arrays) and stage.changes(arrays.name):
            raise Error(
                f"{arrays}: the weights need this name, but the file is not {path.name}'s alone; "
                "remove it, or give the program another name"
            )


def _owns(program: Path, arrays: Path) -> bool:
    """Whether an .npz file lies beside this program, and beside no other MLIR of the same name."""
    others = {arrays.with_suffix(suffix) for suffix in (".mlir", ".mlirbc")} - {program}
    return program.exists() and not any(each.exists() for each in others)


def _write_ptx(program: Program, args: argparse.Namespace) -> None:
    from paddle_mlir.backends.gpu.listing import ptx_of

    gpu = gpu_named(args.gpu or "sm_90", args.tf32)
    paddle_mlir.run_pipeline(program, "pd-gpu-pipeline")
    ptx = ptx_of(program, gpu)
    with output(args.output) as file:
        file.write(ptx)


def _write_llvm(program: Program, args: argparse.Namespace) -> None:
    from paddle_mlir.backends.cpu.standalone import Target
    from paddle_mlir.backends.cpu.toolchain import assembly, llvm_ir
    from paddle_mlir.library import standalone_of

    target = Target.named(args.target or "host", args.cpu, "pd")
    standalone = standalone_of(program, target)
    standalone.embed_parameters()
    text = llvm_ir(standalone.module, target.platform)
    data = assembly(text) if args.to == "asm" else text.encode()
    with output(args.output) as file:
        file.write(data)


def main() -> None:
    parser = Parser("pd-translate", __doc__, reads_stdin=True)
    parser.add_argument(
        "--to",
        required=True,
        choices=(*FORMATS, "linalg", "llvm", "asm", "ptx"),
        help="the format to write",
    )
    parser.add_argument(
        "-o",
        dest="output",
        default="-",
        metavar="OUT",
        help="the file to write; JSON gets its weights beside it, and may go to a folder",
    )
    parser.add_argument(
        "--builtin-spelling",
        action="store_true",
        help="write PIR text as in 2024, with builtin.tensor<...> and typed attributes",
    )
    parser.add_argument(
        "--weights",
        choices=WEIGHT_MODES,
        help="for linalg: constants (the default), arguments with an .npz beside OUT, or left out",
    )
    parser.add_argument(
        "--keep-ops",
        action="append",
        metavar="NAME,...",
        help="for linalg: leave these ops as calls, for a back end that has its own",
    )
    parser.add_argument("--emit-bytecode", action="store_true", help="write linalg as bytecode")
    parser.add_argument("--cpu", metavar="NAME", help="for llvm and asm: as for pd-compile")
    parser.add_argument("--target", metavar="TRIPLE", help="for llvm and asm: as for pd-compile")
    parser.add_argument("--gpu", help="for ptx: sm_80, or sm_90 (the default)")
    parser.add_argument("--tf32", action="store_true", help="for ptx: use the tensor cores")
    parser.run(translate)

"""Write a program in another format."""

import argparse
from pathlib import Path

import paddle_mlir
from paddle_mlir import Error, Program
from paddle_mlir.backends.linalg.module import argument_names
from paddle_mlir.backends.linalg.weights import WEIGHT_MODES
from paddle_mlir.formats.saving import FORMATS, render
from paddle_mlir.target.gpu import gpu_named
from paddle_mlir_tools.arrays import write_npz
from paddle_mlir_tools.command import Parser, output, read_program

_FORMAT_OF_FLAG = {
    "builtin-spelling": "pir",
    "weights": "linalg",
    "emit-bytecode": "linalg",
    "gpu": "ptx",
    "tf32": "ptx",
}


def translate(args: argparse.Namespace) -> None:
    for flag, format in _FORMAT_OF_FLAG.items():
        if getattr(args, flag.replace("-", "_")) and args.to != format:
            raise Error(f"--{flag} is for --to {format}")
    saves_weights = args.to == "json" and args.output != "-"
    program = read_program(args, drop_weights=saves_weights)
    if args.to == "linalg":
        _write_linalg(program, args)
    elif args.to == "ptx":
        _write_ptx(program, args)
    elif saves_weights:
        paddle_mlir.save(program, args.output, "json")
    else:
        text = render(program, args.to, args.builtin_spelling)
        with output(args.output) as file:
            file.write(text.encode())


def _write_linalg(program: Program, args: argparse.Namespace) -> None:
    module, path = paddle_mlir.to_linalg(program, args.weights or "embedded"), Path(args.output)
    weights = [
        (x, program.parameters[x]) for x in argument_names(module) if x in program.parameters
    ]
    if weights and path.suffix == ".npz":
        raise Error(f"{path}: the weights need this name; give the program another")
    with output(args.output) as file:
        if args.emit_bytecode:
            module.operation.write_bytecode(file)
        else:
            module.operation.print(file=file, binary=True, enable_debug_info=True)
        if weights and args.output != "-" and (path.is_file() or not path.exists()):
            write_npz(str(path.with_suffix(".npz")), weights)


def _write_ptx(program: Program, args: argparse.Namespace) -> None:
    from paddle_mlir.backends.gpu.listing import ptx_of

    gpu = gpu_named(args.gpu or "sm_90", args.tf32)
    paddle_mlir.run_pipeline(program, "pd-gpu-pipeline")
    ptx = ptx_of(program, gpu)
    with output(args.output) as file:
        file.write(ptx)


def main() -> None:
    parser = Parser("pd-translate", __doc__, reads_stdin=True)
    parser.add_argument(
        "--to", required=True, choices=(*FORMATS, "linalg", "ptx"), help="the format to write"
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
    parser.add_argument("--emit-bytecode", action="store_true", help="write linalg as bytecode")
    parser.add_argument("--gpu", help="for ptx: sm_80, or sm_90 (the default)")
    parser.add_argument("--tf32", action="store_true", help="for ptx: use the tensor cores")
    parser.run(translate)

"""Run passes on a program, in the order given, and print it as MLIR."""

import argparse
import dataclasses
import io
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from paddle_mlir import Error, Pass, Program
from paddle_mlir.formats.files.source import Source
from paddle_mlir.formats.reading import parse
from paddle_mlir.ir.locations import describe
from paddle_mlir.passes import PASSES
from paddle_mlir.pipelines import PIPELINES, UpstreamPass, options, run_pass
from paddle_mlir_tools.command import REPEATED, Parser, edits, output, read_dialects, read_source
from paddle_mlir_tools.diagnostics import Diagnostic, unmet

SPLIT_MARKER = "// -----"

_SWITCHES = {
    "split-input-file": f"treat each part between `{SPLIT_MARKER}` lines on its own",
    "verify-diagnostics": "compare the errors with the file's expected-error comments",
    "allow-unregistered-dialect": "accept MLIR ops of unknown dialects",
    "mlir-print-ir-before-all": "print the IR before each pass, on standard error",
    "mlir-print-ir-after-all": "print the IR after each pass, on standard error",
    "mlir-print-debuginfo": "print whole locations, not only layer names",
    "mlir-print-op-generic": "print upstream's ops in generic form too",
    "mlir-print-local-scope": "print types and attributes in place, with no aliases",
    "emit-bytecode": "write MLIR's bytecode, and not text",
    "mlir-timing": "report the time of each pass, on standard error",
}
_NEW_WEIGHTS = (
    "the passes changed weights, which MLIR does not hold; to keep them, give the same passes to "
    "pd-translate --to json -o FOLDER"
)
_OWN_FLAGS = (*_SWITCHES, *REPEATED, "help", "params", "load-pass")


class _Driver:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.passes = edits(args)
        self.dialects = read_dialects(args)
        self.seconds: dict[str, float] = defaultdict(float)

    def run(self) -> None:
        if self.args.emit_bytecode and self.args.split_input_file:
            raise Error("bytecode holds one module, so it cannot go with --split-input-file")
        source = read_source(self.args)
        texts, has_failed = [], False
        for part in _parts(source) if self.args.split_input_file else [source]:
            text, diagnostics = self.process(part)
            if self.args.verify_diagnostics:
                diagnostics = unmet(part.name, part.text, diagnostics)
            sys.stderr.writelines(x.render("pd-opt", part.name, part.text) for x in diagnostics)
            has_failed |= any(each.severity == "error" for each in diagnostics)
            texts.append(text)
        if not has_failed or self.args.output == "-":
            with output(self.args.output) as file:
                file.write(f"{SPLIT_MARKER}\n".encode().join(texts))
        if self.args.mlir_timing:
            sys.stderr.write(_timing_report(self.seconds))
        if has_failed:
            sys.stdout.flush()
            sys.exit(1)

    def process(self, source: Source) -> tuple[bytes, list[Diagnostic]]:
        diagnostics: list[Diagnostic] = []
        try:
            with self.timed("Parser"):
                program = parse(source, self.dialects, self.args.allow_unregistered_dialect)
            weights = dict(program.parameters)
            with _collecting(program.context, diagnostics):
                for step in self.passes:
                    self.step(step, program)
            if any(weights.get(name) is not x for name, x in program.parameters.items()):
                diagnostics += Diagnostic.parse(_NEW_WEIGHTS, "warning")
            with self.timed("Output"):
                return self.result(program), diagnostics
        except Error as error:
            return b"", diagnostics + Diagnostic.parse(str(error))

    def step(self, step: Pass, program: Program) -> None:
        name = step.text if isinstance(step, UpstreamPass) else step.name
        title = f"{type(step).__name__} ({name})"
        if self.args.mlir_print_ir_before_all:
            sys.stderr.write(
                f"// -----// IR Dump Before {title} //----- //\n{self.text(program)}\n"
            )
        with self.timed(name):
            run_pass(step, program)
        if self.args.mlir_print_ir_after_all:
            sys.stderr.write(f"// -----// IR Dump After {title} //----- //\n{self.text(program)}\n")

    def result(self, program: Program) -> bytes:
        if not self.args.emit_bytecode:
            return self.text(program).encode()
        program.module.operation.write_bytecode(data := io.BytesIO())
        return data.getvalue()

    def text(self, program: Program) -> str:
        if self.args.mlir_print_debuginfo:
            generic = self.args.mlir_print_op_generic
            return program.module.operation.get_asm(
                enable_debug_info=True, print_generic_op_form=generic
            )
        return program.text(self.args.mlir_print_op_generic, not self.args.mlir_print_local_scope)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start


def _parts(source: Source) -> Iterator[Source]:
    """Each is padded with the lines before it, so that its line numbers are the file's."""
    if isinstance(source.program, bytes):
        yield source
        return
    lines = 0
    for text in re.split(rf"(?m)^[ \t]*{SPLIT_MARKER}[ \t\r]*$", source.text):
        yield dataclasses.replace(source, program="\n" * lines + text)
        lines += text.count("\n")


@contextmanager
def _collecting(context: ir.Context, diagnostics: list[Diagnostic]) -> Iterator[None]:
    """What passes report without failing, such as a warning, or `location.emit_error`."""

    def record(diagnostic: ir.Diagnostic) -> bool:
        text = f"{describe(diagnostic.location)}: {diagnostic.message}"
        diagnostics.extend(Diagnostic.parse(text, diagnostic.severity.name.lower()))
        return True

    with context.attach_diagnostic_handler(record):
        yield


def _timing_report(seconds: dict[str, float]) -> str:
    total, rule = sum(seconds.values()), f"==={'-' * 73}==="
    rows = [
        f"  {each:8.4f} ({100 * each / (total or 1):5.1f}%)  {name}"
        for name, each in [*seconds.items(), ("Total", total)]
    ]
    title = [rule, f"{'... Execution time report ...':^79}".rstrip(), rule]
    heading = [
        f"  Total Execution Time: {total:.4f} seconds",
        "",
        "  ----Wall Time----  ----Name----",
    ]
    return "".join(f"{line}\n" for line in (*title, *heading, *rows))


def _normalised(argument: str) -> str:
    """Any flag that is not the tool's own names a pass. As in mlir-opt, one dash does for two."""
    match = re.fullmatch(r"--?([a-zA-Z][\w-]+)(=.*)?", argument, re.DOTALL)
    if match is None:
        return argument
    if match[1] in _OWN_FLAGS:
        return f"--{argument.lstrip('-')}"
    return f"--pass-pipeline={match[1]}" + (f"{{{match[2][1:]}}}" if match[2] else "")


def _listing() -> str:
    lines = ["passes, as --NAME or --NAME='OPTION=VALUE ...'; upstream's work too:"]
    for name, kind in sorted(PASSES.items()):
        lines += [f"  --{name}", f"      {(kind.__doc__ or '').strip().partition(chr(10))[0]}"]
        for option, field in options(kind).items():
            has_default = field.default not in (dataclasses.MISSING, ())
            lines.append(f"      {option}={field.default if has_default else '...'}")
    lines += ["", "pipelines:"]
    for name, steps in PIPELINES.items():
        lines += [f"  --{name}", f"      {', '.join(step.name for step in steps)}"]
    return "\n".join(lines)


def main() -> None:
    parser = Parser("pd-opt", __doc__, reads_stdin=True, add_help=False)
    parser.add_argument("-h", "--help", action="store_true", help="show this, and the passes")
    parser.add_argument("-o", dest="output", default="-", metavar="OUT", help="the file to write")
    for name, summary in _SWITCHES.items():
        parser.add_argument(f"--{name}", action="store_true", help=summary)

    def optimize(args: argparse.Namespace) -> None:
        if args.help:
            print(f"{parser.format_help()}\n{_listing()}")
        else:
            _Driver(args).run()

    parser.run(optimize, [_normalised(argument) for argument in sys.argv[1:]])

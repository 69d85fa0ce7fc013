"""The passes in their order, and pipelines given as text."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass

from mlir.passmanager import PassManager

from paddle_mlir import passes
from paddle_mlir.core.errors import Error
from paddle_mlir.ir.locations import mlir_errors
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.verifier import verify
from paddle_mlir.passes import PASSES, Pass

CPU_PIPELINE: tuple[Pass, ...] = (
    passes.FoldConstants(),
    passes.FoldBatchNorm(),
    passes.OpToKernel(),
    passes.Decompose(),
    passes.ChannelsLast(),
    passes.PackWeights(),
    passes.HoistInitializers(),
    passes.Fuse(),
    passes.PlanMemory(),
)

PIPELINES = {"pd-cpu-pipeline": CPU_PIPELINE}


def pass_summaries() -> dict[str, str]:
    """What each of our passes and pipelines does, by name."""
    summaries = {name: (each.__doc__ or "").partition("\n")[0] for name, each in PASSES.items()}
    return summaries | {
        name: f"Run {', '.join(each.name for each in steps)}." for name, steps in PIPELINES.items()
    }


def run_pipeline(program: Program, pipeline: str) -> None:
    """Rewrite a program in place. The text is as for mlir-opt, and may name upstream's passes."""
    for step in list(_parse(pipeline)):
        step.apply(program)
        verify(program)


@dataclass(frozen=True)
class _Upstream(Pass):
    text: str

    def apply(self, program: Program) -> None:
        try:
            manager = PassManager.parse(f"builtin.module({self.text})", program.context)
        except ValueError as error:
            cause = re.search(r"error: (.*)", str(error))
            raise Error(
                f"cannot run {self.text!r}: {cause[1] if cause else str(error).strip()}"
            ) from None
        with mlir_errors():
            manager.run(program.module.operation)


def _parse(pipeline: str) -> Iterator[Pass]:
    # A PassManager cannot find a Python pass by name, so the text is split here.
    for item in _split(pipeline):
        nested = re.fullmatch(r"builtin\.module\((.*)\)", item, re.DOTALL)
        named = re.fullmatch(r"([\w-]+)\s*(?:\{(.*)\})?", item, re.DOTALL)
        if nested:
            yield from _parse(nested[1])
        elif item in PIPELINES:
            yield from PIPELINES[item]
        elif named and named[1] in PASSES:
            yield _configure(PASSES[named[1]], named[2] or "")
        else:
            yield _Upstream(item)


def _split(text: str) -> list[str]:
    items, depth = [""], 0
    for character in text:
        depth += (character in "({") - (character in ")}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def _configure(kind: type[Pass], options: str) -> Pass:
    assert dataclasses.is_dataclass(kind)
    defaults = {field.name.replace("_", "-"): field.default for field in dataclasses.fields(kind)}
    values = {}
    for name, _, text in (option.partition("=") for option in options.split()):
        if name not in defaults:
            raise Error(
                f"{kind.name} has no option {name!r}; it has {', '.join(defaults) or 'none'}"
            )
        try:
            values[name.replace("-", "_")] = type(defaults[name])(text)
        except ValueError:
            raise Error(f"{kind.name}: {text!r} is not a value for {name}") from None
    return kind(**values)

"""The passes in their order, and pipelines given as text."""

import dataclasses
import re
import shlex
import typing
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mlir.passmanager import PassManager

import paddle_mlir.backends.passes  # noqa: F401  Defining a pass registers its name.
from paddle_mlir import passes
from paddle_mlir.core.errors import Error, resource_errors
from paddle_mlir.core.progress import progress
from paddle_mlir.ir.context import upstream_context
from paddle_mlir.ir.locations import mlir_errors
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.support import check_supported
from paddle_mlir.ir.verifier import verify
from paddle_mlir.passes import PASSES, FunctionPass, Pass
from paddle_mlir.passes.decompose.kept_ops import full_names
from paddle_mlir.passes.rewriting.interception import check_not_in_a_pattern

CPU_PIPELINE: tuple[Pass, ...] = (
    passes.Upgrade(),
    passes.Functionalize(),
    passes.Inline(),
    passes.FoldConstants(),
    passes.FoldBatchNorm(),
    passes.OpToKernel(),
    passes.Decompose(),
    passes.GrowInPlace(),
    passes.ChannelsLast(),
    passes.FoldPadding(),
    passes.HoistBroadcasts(),
    passes.IntegerProducts(),
    passes.DotProducts(),
    passes.WidenScatters(),
    passes.HoistInvariants(),
    passes.UseWinograd(),
    passes.PackWeights(),
    passes.JournalRows(),
    passes.HoistInitializers(),
    passes.Fuse(strides=True, stages=True, results=True),
    passes.PlanMemory(),
)

GPU_PIPELINE: tuple[Pass, ...] = (
    *CPU_PIPELINE[: CPU_PIPELINE.index(passes.OpToKernel())],
    passes.OpToKernel(place="gpu"),
    passes.Decompose(),
    passes.ChannelsLast(),
    passes.FoldPadding(),
    passes.HoistBroadcasts(),
    passes.DotProducts(),
    passes.WidenScatters(),
    passes.HoistInvariants(),
    passes.HoistInitializers(),
    passes.Fuse(strides=True, stages=True, results=True, gpu=True),
    passes.PlanMemory(),
    passes.PlaceOnGpu(),
)


def prim_pipeline(keep_ops: Sequence[str] = ()) -> tuple[Pass, ...]:
    """What `to_linalg` reads: flat primitives, channels-last as linalg's named ops are."""
    steps = list(CPU_PIPELINE[: CPU_PIPELINE.index(passes.Decompose())])
    if "pd_op.batch_norm" in full_names(keep_ops):
        steps.remove(passes.FoldBatchNorm())
    return (*steps, passes.Decompose(tuple(keep_ops)), passes.ChannelsLast())


# The reference device takes the primitives as the ops' definitions give them. Fusion only groups
# them, as a plan needs; each is still evaluated on its own.
REFERENCE_PIPELINE: tuple[Pass, ...] = (
    *CPU_PIPELINE[: CPU_PIPELINE.index(passes.Decompose()) + 1],
    passes.Fuse(),
    passes.PlanMemory(),
)

PIPELINES: dict[str, tuple[Pass, ...]] = {
    "pd-cpu-pipeline": CPU_PIPELINE,
    "pd-gpu-pipeline": GPU_PIPELINE,
    # What Paddle's executor does before it runs a program.
    "pd-kernel-pipeline": (
        passes.Upgrade(),
        passes.Inline(),
        passes.OpToKernel(),
        passes.MarkInplace(),
    ),
    # Running statistics are among the weights that it stores.
    "pd-store-running-statistics": (passes.Functionalize(),),
}

_BOOLS = {"": True, "true": True, "1": True, "false": False, "0": False}


def for_cpu(steps: Sequence[Pass], cpu: str) -> list[Pass]:
    """A pass that depends on the target has an option `cpu`, which names it."""
    return [
        dataclasses.replace(step, cpu=cpu) if "cpu" in options(type(step)) else step  # type: ignore[type-var]
        for step in steps
    ]


def lower_program(program: Program, pipeline: Sequence[Pass], kept: Collection[str] = ()) -> None:
    """Run one of our own pipelines, with no verifier between its passes.

    Ops that cannot run are listed all at once, as soon as they have today's form.
    """
    for step in progress(pipeline, "lowering", len(pipeline)):
        step.apply(program)
        if isinstance(step, passes.Upgrade):
            check_supported(program, kept)


def run_pipeline(program: Program, pipeline: str) -> None:
    """Rewrite a program in place. The text is as for mlir-opt, and may name upstream's passes."""
    for step in parse_pipeline(pipeline):
        run_pass(step, program)


def run_pass(step: Pass, program: Program) -> None:
    check_not_in_a_pattern(program)
    with program.context, program.module.operation.location, resource_errors(program.source):
        step.apply(program)
    verify(program)


def options(kind: type[Pass]) -> dict[str, dataclasses.Field[Any]]:
    """A pass's fields, by their names on the command line."""
    if not dataclasses.is_dataclass(kind):
        return {}
    return {each.name.replace("_", "-"): each for each in dataclasses.fields(kind) if each.init}


@dataclass(frozen=True)
class UpstreamPass(Pass):
    text: str
    is_nested: bool

    def __post_init__(self) -> None:
        self._manager(upstream_context())

    def _manager(self, context: object) -> PassManager:
        """As in mlir-opt, a pass that needs a function gets one."""
        nested, causes = f"func.func({self.text})", []
        for text in [nested] if self.is_nested else [self.text, nested]:
            try:
                return PassManager.parse(f"builtin.module({text})", context)
            except ValueError as error:
                cause = re.search(r"error: (.*)", str(error))
                causes.append(cause[1] if cause else str(error).strip())
        raise Error(f"cannot run {self.text!r}: {causes[0]}")

    def apply(self, program: Program) -> None:
        with mlir_errors():
            self._manager(program.context).run(program.module.operation)


def parse_pipeline(pipeline: str) -> list[Pass]:
    return list(_parse(pipeline, is_nested=False))


def _parse(pipeline: str, is_nested: bool) -> Iterator[Pass]:
    # A PassManager cannot find a Python pass by name, so the text is split here.
    for item in _split(pipeline):
        anchored = re.fullmatch(r"(builtin\.module|func\.func|any)\s*\((.*)\)", item, re.DOTALL)
        named = re.fullmatch(r"([\w-]+)\s*(?:\{(.*)\})?", item, re.DOTALL)
        if anchored:
            yield from _parse(anchored[2], is_nested or anchored[1] == "func.func")
        elif named and named[1] in PIPELINES:
            yield from _named_pipeline(named[1], (named[2] or "").strip())
        elif named and named[1] in PASSES:
            if is_nested and not issubclass(PASSES[named[1]], FunctionPass):
                raise Error(f"{named[1]} runs on the module, not inside func.func(...)")
            yield _configure(PASSES[named[1]], named[2] or "")
        else:
            yield UpstreamPass(item, is_nested)


def _named_pipeline(name: str, text: str) -> Sequence[Pass]:
    steps, (option, _, cpu) = PIPELINES[name], text.partition("=")
    if not text:
        return steps
    if steps is not CPU_PIPELINE:
        raise Error(f"{name} has no options")
    if option != "cpu":
        raise Error(f"{name} has no option {option!r}; it has cpu")
    return for_cpu(steps, cpu)


def _split(text: str) -> list[str]:
    items, depth = [""], 0
    for character in text:
        depth += (character in "({") - (character in ")}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    if depth:
        raise Error(f"the brackets in the pipeline {text!r} do not match")
    return [item.strip() for item in items if item.strip()]


def _configure(kind: type[Pass], text: str) -> Pass:
    fields, hints, values = options(kind), typing.get_type_hints(kind), {}
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise Error(f"{kind.name}: {error}") from None
    for name, _, given in (word.partition("=") for word in words):
        if name not in fields:
            raise Error(f"{kind.name} has no option {name!r}; it has {', '.join(fields) or 'none'}")
        try:
            values[fields[name].name] = _option_value(given, hints[fields[name].name])
        except (KeyError, TypeError, ValueError):
            raise Error(f"{kind.name}: {given!r} is not a value for {name}") from None
    for name, field in fields.items():
        is_required = field.default is field.default_factory is dataclasses.MISSING
        if is_required and field.name not in values:
            raise Error(f"{kind.name} needs the option {name}")
    return kind(**values)


def _option_value(text: str, hint: Any) -> object:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (tuple, list):
        items = filter(None, text.strip("{}").split(","))
        return origin(_option_value(item, arguments[0]) for item in items)
    if arguments:
        return _option_value(text, arguments[0])  # Such as `int | None`.
    return _BOOLS[text.lower()] if hint is bool else hint(text)

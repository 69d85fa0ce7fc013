"""Put a whole model in one module: kernels, host code, the support library and the C interface."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePath
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import llvm

from paddle_mlir.backends.cpu.host.calls import native_function
from paddle_mlir.backends.cpu.host.initializers import Initialization
from paddle_mlir.backends.cpu.host.program import fill_struct, kernel_functions, write_host_code
from paddle_mlir.backends.cpu.objects import functions_of, lower, set_target
from paddle_mlir.backends.cpu.units import generate_kernels, kernel_module
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.program import Program
from paddle_mlir.native.language import Function
from paddle_mlir.native.support import c_api, processor
from paddle_mlir.native.translator import translate, translate_callees
from paddle_mlir.native.types import ADDRESS, Signature
from paddle_mlir.native.writer import FunctionWriter, Instance, ModuleWriter
from paddle_mlir.plan.plan import Plan
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.plan.signature import fixed_shape
from paddle_mlir.plan.steps import calls, pass_on
from paddle_mlir.target.cpu import BASELINES, Cpu, cpu_named
from paddle_mlir.target.cpuid import PLACES
from paddle_mlir.target.features import ARM_BITS
from paddle_mlir.target.instructions import InstructionSet
from paddle_mlir.target.platforms import Platform, platform_named

PARAMETERS = "model.parameters"
"""The global that holds the bytes of all the parameters."""

# For another machine, the instructions that nearly all those of its architecture have.
_COMMON_CPUS = {"x86_64": "avx2", "aarch64": "neon"}


@dataclass(frozen=True)
class Target:
    platform: Platform
    cpu_name: str
    prefix: str

    @staticmethod
    def named(triple: str, cpu: str | None, prefix: str) -> "Target":
        platform = platform_named(triple)
        if cpu is None:
            cpu = "host" if triple == "host" else _COMMON_CPUS[platform.architecture]
        if (found := cpu_named(cpu).architecture) != platform.architecture:
            raise Error(f"the CPU {cpu} is {found}, but the target is {platform.architecture}")
        if cpu == "host" and platform.architecture == "aarch64" and platform.system == "Darwin":
            cpu = "neon"  # macOS has no auxiliary vector to check other extensions against.
        if not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII):
            raise Error(
                f"the prefix must be a C name that starts with a letter, not {prefix!r:.60}"
            )
        return Target(platform, cpu, prefix)

    @property
    def cpu(self) -> Cpu:
        return cpu_named(self.cpu_name)


@dataclass(frozen=True)
class Standalone:
    module: ir.Module
    """It only declares PARAMETERS."""
    parameters: list[Array]
    """The contents of PARAMETERS, in order."""
    description: dict[str, Any]

    def embed_parameters(self) -> None:
        pieces = [np.ascontiguousarray(each).reshape(-1).view(np.uint8) for each in self.parameters]
        data = np.concatenate([*pieces, np.zeros(1, np.uint8)]).view(np.int8)
        with self.module.context:
            declared = ir.SymbolTable(self.module.operation)[PARAMETERS]
            declared.attributes["value"] = ir.DenseElementsAttr.get(data, signless=True)
            declared.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")


def build_standalone(program: Program, target: Target, for_engine: bool = False) -> Standalone:
    """The program must be fully lowered. `for_engine` adds the names that `invoke` looks for."""
    lowered = read_plan(program)
    _require_self_contained(lowered.plan, program.source)
    initialization = Initialization(lowered.weights, program.parameters)
    functions = kernel_functions(lowered, initialization)
    kernels, texts = generate_kernels(functions, target.cpu, program.context)
    writer = ModuleWriter(target.platform)
    write_host_code(writer, lowered, initialization, kernels, program.source, is_public=False)
    parameters = [np.asarray(program.parameters[name]) for name in initialization.parameters]
    description = _description(lowered.plan)
    _write_library(writer, parameters, description, program.source)
    _write_cpu_check(writer, InstructionSet.of(target.cpu).flags)
    for each in c_api.FUNCTIONS:
        assert isinstance(each, Function)
        name = f"{target.prefix}_{each.definition.__name__}"
        translate(writer, Instance(each), public_name=name)
        if for_engine:
            translate(writer, Instance(each), public_name=f"_mlir_ciface_{name}")
    translate_callees(writer, lambda _: True)
    module = ir.Module.parse(writer.text(), program.context)
    set_target(
        (x for x in functions_of(module) if x.body.blocks), BASELINES[target.cpu.architecture]
    )
    for symbol, text in texts.items():
        add_kernel(module, kernel_module(symbol, text, program.context), symbol, target.cpu)
    return Standalone(module, parameters, description)


def replace_by_standalone(program: Program, target: Target, is_lowered: bool) -> None:
    standalone = build_standalone(program, target, for_engine=True)
    standalone.embed_parameters()
    if is_lowered:
        lower(standalone.module)
    for op in reversed(list(program.module.body)):
        op.erase()
    for op in list(standalone.module.body):
        program.module.body.append(op)


def _require_self_contained(plan: Plan, source: str) -> None:
    for call in calls(plan.main):
        if call.function is not pass_on and native_function(call) is None:
            name = ", ".join(call.origin.ops) or call.function.callee
            raise UnsupportedError(
                f"{call.where}: {name} runs in Python, so it cannot be part of a library; "
                "cut the model before it, or compile to a .pdc file"
            )
    if changed := [*plan.signature.updates, *plan.signature.journaled]:
        raise UnsupportedError(
            f"{source}: a run changes the weight {changed[0]!r}, and those of a library are fixed; "
            "export the model for inference, or compile to a .pdc file"
        )


def _description(plan: Plan) -> dict[str, Any]:
    def entry(name: str, type: TensorType | None, squeezed: Sequence[int] = ()) -> dict[str, Any]:
        assert type is not None
        fields = {"name": name, "dtype": type.dtype.name, "shape": list(fixed_shape(type))}
        return fields | {"squeezed": list(squeezed)} if squeezed else fields

    outputs = zip(plan.signature.outputs, plan.fetches, strict=True)
    return {
        "inputs": [entry(name, type) for name, type in plan.signature.inputs.items()],
        "outputs": [entry(each.name, fetch.value.type, fetch.squeezed) for each, fetch in outputs],
    }


def _write_library(
    writer: ModuleWriter, parameters: Sequence[Array], description: object, source: str
) -> None:
    offsets = list(accumulate((each.nbytes for each in parameters), initial=0))
    type = f"!llvm.array<{offsets[-1] + 1} x i8>"
    writer.define(PARAMETERS, f"llvm.mlir.global constant @{PARAMETERS}() {{dso_local}} : {type}")
    out = FunctionWriter(writer, "model.describe_library", Signature((ADDRESS,), None))
    fill_struct(
        out,
        c_api.Library,
        description=json.dumps(description),
        # A library is given to others, who need not see the folders of the machine that built it.
        source=PurePath(source).name,
        parameters=out.address_of(PARAMETERS),
        offsets=out.table(offsets),
        parameter_count=len(parameters),
    )
    out.finish(is_public=False)


def _write_cpu_check(writer: ModuleWriter, flags: Sequence[str]) -> None:
    out = FunctionWriter(writer, "model.check_cpu", Signature((ADDRESS,), None))
    for flag in flags:
        if writer.platform.architecture == "x86_64":
            is_present = out.call(processor.has_x86_extension, *PLACES[flag])
        else:
            is_present = out.call(processor.has_arm_extension, *ARM_BITS[flag])
        out.call(c_api.report_lack, out.parameters[0], is_present, flag)
    out.lines.append("llvm.return")
    out.finish(is_public=False)


def add_kernel(module: ir.Module, kernel: ir.Module, symbol: str, cpu: Cpu) -> None:
    """It takes the place of its declaration. Its constants get names of their own."""
    symbols = ir.SymbolTable(module.operation)
    declaration = symbols[symbol]
    for op in list(kernel.body):
        name = op.attributes["sym_name"].value
        if isinstance(op, llvm.GlobalOp):
            ir.SymbolTable.replace_all_symbol_uses(name, f"{symbol}.{name}", kernel.operation)
            ir.SymbolTable.set_symbol_name(op, f"{symbol}.{name}")
        elif name == symbol:
            op.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<internal>", module.context)
            set_target([op], cpu)
    for op in list(kernel.body):
        op.move_before(declaration)
    declaration.erase()

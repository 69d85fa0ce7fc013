"""Take a program all the way: the passes, the plan and the machine code."""

from collections.abc import Sequence

from paddle_mlir import ops
from paddle_mlir.backends.cpu.code import CpuCode
from paddle_mlir.backends.cpu.host.initializers import Initialization
from paddle_mlir.backends.cpu.jit import compile_for_cpu
from paddle_mlir.backends.cpu.units import support_library
from paddle_mlir.backends.gpu.code import GpuProgram
from paddle_mlir.core.cache import Cache
from paddle_mlir.core.variation import Variation
from paddle_mlir.formats.reading import saved_parameters
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.program import Program
from paddle_mlir.passes import Decompose, Pass
from paddle_mlir.passes.pd_op.vary import vary
from paddle_mlir.pipelines import (
    CPU_PIPELINE,
    GPU_PIPELINE,
    REFERENCE_PIPELINE,
    for_cpu,
    lower_program,
)
from paddle_mlir.plan.reader import Lowered, read_plan
from paddle_mlir.plan.weights import Evaluator
from paddle_mlir.runtime.compiled import Compiled, digests
from paddle_mlir.runtime.interpreter import PlannedCode
from paddle_mlir.runtime.memory import aligned_copy
from paddle_mlir.target import cpu_named
from paddle_mlir.target.options import Options, gpu_host


def compile_program(program: Program, options: Options, cache: Cache) -> Compiled:
    """The program is lowered in place."""
    parameters = saved_parameters(program) if program.parameters else {}
    folded = _constant_names(program)
    if not options.has_machine_code:
        lowered = _lowered(program, options)
        return Compiled(lowered.plan.signature, parameters, {}, _planned(program, lowered))
    cpu = gpu_host() if options.gpu else cpu_named(options.cpu)
    with support_library(cpu, cache, program.context) as finish_support:
        lowered = _lowered(program, options)
        support = finish_support()
    code: CpuCode | GpuProgram
    if gpu := options.gpu:
        from paddle_mlir.backends.gpu.host.jit import compile_with_host_code
        from paddle_mlir.backends.gpu.host.program import plan_initialization

        initialization = plan_initialization(lowered, program.parameters)
        code = compile_with_host_code(program, lowered, initialization, support, cpu, gpu, cache)
    else:
        initialization = Initialization(lowered.weights, program.parameters)
        code = compile_for_cpu(program, lowered, initialization, support, cpu, cache)
    read = digests(program.parameters, sorted(folded | program.inspected | initialization.folded))
    return Compiled(lowered.plan.signature, parameters, read, code)


def check_variation(program: Program, variation: Variation) -> None:
    """Raise an Error if an op does not suit the inputs. The program is lowered in place."""
    vary(program, variation)
    lower_program(program, CPU_PIPELINE[: CPU_PIPELINE.index(Decompose()) + 1])


def _lowered(program: Program, options: Options) -> Lowered:
    lower_program(program, _pipeline(options))
    return read_plan(program)


def _planned(program: Program, lowered: Lowered) -> PlannedCode:
    evaluator = Evaluator(program.parameters)
    weights = {slot: aligned_copy(evaluator[each]) for slot, each in lowered.weights.items()}
    return PlannedCode(lowered.plan, weights, lowered.kernels)


def _pipeline(options: Options) -> Sequence[Pass]:
    if not options.has_machine_code:
        return REFERENCE_PIPELINE
    return GPU_PIPELINE if options.gpu else for_cpu(CPU_PIPELINE, options.cpu)


def _constant_names(program: Program) -> set[str]:
    """The values of `pir.constant` lie among the weights, and go into the code."""
    constants = (op for op in program.walk() if op.name == "pir.constant")
    names = (from_attribute(op.attributes["value"]) for op in constants)
    return {name for name in names if isinstance(name, str) and name in program.parameters}


def has_extensions(program: Program) -> bool:
    """Whether the caller's Python, which may change, has a say in what the program compiles to."""
    return any(op and ops.extension(op.name) for op in map(PaddleOp.of, program.walk()))

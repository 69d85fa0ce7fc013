"""Take a program all the way: the passes, the plan and the machine code."""

from collections.abc import Sequence

from paddle_mlir import ops
from paddle_mlir.backends.cpu.jit import compile_kernels
from paddle_mlir.backends.reference import ReferenceCode
from paddle_mlir.core.progress import progress
from paddle_mlir.formats.files import saved_parameters
from paddle_mlir.ir.paddle_ops import PaddleOp
from paddle_mlir.ir.program import Program
from paddle_mlir.ir.support import check_supported
from paddle_mlir.passes import Pass
from paddle_mlir.pipelines import CPU_PIPELINE, GPU_PIPELINE, REFERENCE_PIPELINE, for_cpu
from paddle_mlir.plan.reader import read_plan
from paddle_mlir.runtime.cache import Cache
from paddle_mlir.runtime.executable import Compiled
from paddle_mlir.runtime.memory import gather_weights
from paddle_mlir.target import cpu_named
from paddle_mlir.target.options import Options


def compile_program(program: Program, options: Options, cache: Cache) -> Compiled:
    """The program is lowered in place."""
    upgrade, *steps = _pipeline(options)
    parameters = saved_parameters(program) if program.parameters else {}
    upgrade.apply(program)
    check_supported(program)
    for step in progress(steps, "lowering", len(steps)):
        step.apply(program)
    plan, bodies = read_plan(program)
    if not options.has_machine_code:
        return Compiled(plan, ReferenceCode(bodies, program), parameters)
    plan.weights = dict(zip(plan.weights, gather_weights(list(plan.weights.values())), strict=True))
    if options.gpu:
        from paddle_mlir.backends.gpu.jit import compile_for_gpu

        return Compiled(plan, compile_for_gpu(bodies, options.gpu, cache), parameters)
    code = compile_kernels(bodies, cpu_named(options.cpu), cache, program.context)
    return Compiled(plan, code, parameters)


def _pipeline(options: Options) -> Sequence[Pass]:
    if not options.has_machine_code:
        return REFERENCE_PIPELINE
    return GPU_PIPELINE if options.gpu else for_cpu(CPU_PIPELINE, options.cpu)


def has_extensions(program: Program) -> bool:
    """Whether the caller's Python, which may change, has a say in what the program compiles to."""
    return any(op and ops.extension(op.name) for op in map(PaddleOp.of, program.walk()))

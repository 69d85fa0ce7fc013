"""The stored form of compiled code. `docs/formats.md` lists its fields.

A change here needs a new `container.VERSION`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle_mlir.backends.cpu.code import Callback, CpuCode, Step
from paddle_mlir.backends.gpu.code import GpuProgram, Image
from paddle_mlir.core import dims, dtypes
from paddle_mlir.core.container import Container
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.plan.signature import Output, Signature, fixed_shape
from paddle_mlir.runtime.compiled import Compiled
from paddle_mlir.target.instructions import InstructionSet

Fields = dict[str, Any]


def store(compiled: Compiled) -> Container:
    signature = compiled.signature
    fields: Fields = {
        "inputs": _store_types(signature.inputs),
        "sparse_inputs": signature.sparse_inputs,
        "outputs": [{"name": each.name, "sparse": each.sparse} for each in signature.outputs],
        "variables": signature.variables,
        "updates": signature.updates,
        "journaled": signature.journaled,
        "parameters": _store_types(compiled.parameters),
        "folded": compiled.folded,
    }
    code, images = compiled.code, []
    if isinstance(code, GpuProgram):
        fields["gpu"] = _store_gpu(code)
        images, code = [each.data for each in code.images], code.host
    assert isinstance(code, CpuCode)
    blocks = [code.support, code.host, *code.objects, *images]
    return Container(fields | {"cpu": _store_cpu(code)}, blocks)


def restore(container: Container) -> Compiled:
    fields, blocks = container.fields, container.blocks
    try:
        signature = Signature(
            inputs=_restore_types(fields["inputs"]),
            sparse_inputs=fields["sparse_inputs"],
            outputs=[Output(each["name"], each["sparse"]) for each in fields["outputs"]],
            variables=fields["variables"],
            updates=fields["updates"],
            journaled=fields["journaled"],
        )
        code = (
            _restore_gpu(fields, blocks)
            if "gpu" in fields
            else _restore_cpu(fields["cpu"], *blocks)
        )
        return Compiled(signature, _restore_types(fields["parameters"]), fields["folded"], code)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Error(f"its code is malformed: {error!r:.80}") from None


def _store_gpu(code: GpuProgram) -> Fields:
    machine = code.machine
    return {
        "machine": machine if isinstance(machine, str) else _store_instructions(machine),
        "kernels": [{"symbol": x.symbol, "starts_early": x.starts_early} for x in code.images],
        "regions": code.regions,
        "host_inputs": code.host_inputs,
    }


def _restore_gpu(fields: Fields, blocks: Sequence[bytes]) -> GpuProgram:
    """The last blocks are the kernels."""
    gpu = fields["gpu"]
    machine, first = gpu["machine"], len(blocks) - len(gpu["kernels"])
    kernels = zip(gpu["kernels"], blocks[first:], strict=True)
    return GpuProgram(
        _restore_cpu(fields["cpu"], *blocks[:first]),
        tuple(Image(each["symbol"], data, each["starts_early"]) for each, data in kernels),
        machine if isinstance(machine, str) else _restore_instructions(machine),
        gpu["regions"],
        tuple(gpu["host_inputs"]),
    )


def _store_instructions(machine: InstructionSet) -> Fields:
    return {
        "architecture": machine.architecture,
        "system": machine.system,
        "model": machine.model,
        "flags": machine.flags,
    }


def _restore_instructions(fields: Fields) -> InstructionSet:
    flags = tuple(fields["flags"])
    return InstructionSet(fields["architecture"], fields["model"], flags, fields["system"])


def _store_cpu(code: CpuCode) -> Fields:
    return _store_instructions(code.instruction_set) | {
        "parameters": code.parameters,
        "has_loops": code.has_loops,
        "steps": list(map(_store_step, code.steps)),
    }


def _restore_cpu(fields: Fields, support: bytes, host: bytes, *objects: bytes) -> CpuCode:
    return CpuCode(
        _restore_instructions(fields),
        support=support,
        objects=objects,
        host=host,
        parameters=tuple(fields["parameters"]),
        steps=tuple(map(_restore_step, fields["steps"])),
        has_loops=fields["has_loops"],
    )


def _store_step(step: Step) -> Fields:
    fields: Fields = {"name": step.name, "ops": step.ops, "layers": step.layers}
    if callback := step.callback:
        fields["options"] = {name: _store_option(x) for name, x in callback.options.items()}
        fields["results"] = list(map(_store_type, callback.static_results))
    return fields


def _restore_step(fields: Fields) -> Step:
    callback = None
    if "options" in fields:
        options = {name: _restore_option(x) for name, x in fields["options"].items()}
        callback = Callback(fields["name"], options, tuple(map(_restore_type, fields["results"])))
    return Step(fields["name"], tuple(fields["ops"]), tuple(fields["layers"]), callback)


def _store_option(value: object) -> object:
    if isinstance(value, tuple):
        return list(map(_store_option, value))
    if isinstance(value, np.dtype):
        return {"dtype": value.name}
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise UnsupportedError(f"{value!r:.80} cannot be stored")


def _restore_option(value: Any) -> object:
    if isinstance(value, list):
        return tuple(map(_restore_option, value))
    return _dtype(value["dtype"]) if isinstance(value, dict) else value


def _store_types(types: dict[str, TensorType]) -> Fields:
    return {name: _store_type(type) for name, type in types.items()}


def _restore_types(fields: Fields) -> dict[str, TensorType]:
    return {name: _restore_type(type) for name, type in fields.items()}


def _store_type(type: TensorType) -> Fields:
    return {"dtype": type.dtype.name, "shape": fixed_shape(type)}


def _restore_type(fields: Fields) -> TensorType:
    """Only the host code knows which dynamic sizes must be equal."""
    sizes = enumerate(fields["shape"])
    shape = tuple(dims.symbol(f"s{axis}") if size < 0 else size for axis, size in sizes)
    return TensorType(shape, _dtype(fields["dtype"]))


def _dtype(name: str) -> dtypes.DType:
    return dtypes.named(dtypes.STORABLE[name].name)

"""Write programs as Paddle 1 and 2 did, op by op, and run them in Paddle's predictor."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import paddle
from paddle.base.proto import framework_pb2 as proto

from paddle_mlir.core.dtypes import STORABLE
from paddle_mlir.formats.files.pdiparams import write_pdiparams

BOOL, INT32, INT64, FLOAT32, FLOAT64 = 0, 2, 3, 5, 6
_KINDS = {bool: ("BOOLEAN", "b"), int: ("INT", "i"), float: ("FLOAT", "f"), str: ("STRING", "s")}
_LISTS = {bool: "bools", int: "ints", float: "floats", str: "strings"}


@dataclass(frozen=True)
class Typed:
    """An attribute whose kind its value does not tell, such as `Typed("LONGS", "longs", [1])`."""

    kind: str
    field: str
    value: object


def longs(*values):
    return Typed("LONGS", "longs", list(values))


@dataclass(frozen=True)
class Op:
    type: str
    inputs: dict
    outputs: dict
    attributes: dict


def op(text, **attributes):
    """`op("concat X=a,b -> Out=c", axis=0)`. The attribute `sub_block` is a list of ops."""
    (type, *inputs), outputs = (part.split() for part in text.split("->"))

    def slots(items):
        return {slot: names.split(",") for slot, names in (each.split("=") for each in items)}

    return Op(type, slots(inputs), slots(outputs), attributes)


def constant(name, value, shape=(1,), dtype=INT32):
    text = f"fill_constant -> Out={name}"
    return op(text, shape=longs(*shape), value=float(value), str_value=str(value), dtype=dtype)


def _declare(block, name, dtype="float32", dims=(), persistable=False):
    variable = block.vars.add(name=name, persistable=persistable)
    is_array = name.startswith("array")
    variable.type.type = 13 if is_array else 11 if name.startswith("scope") else 7
    tensor = (variable.type.tensor_array if is_array else variable.type.dense_tensor).tensor
    tensor.data_type = STORABLE[np.dtype(dtype).name].pdiparams
    tensor.dims.extend(dims)


def _set_attribute(target, name, value):
    if not isinstance(value, Typed):
        is_list = isinstance(value, list)
        element = type(value[0] if value else 0) if is_list else type(value)
        kind, field = _KINDS[element]
        value = Typed(f"{kind}S", _LISTS[element], value) if is_list else Typed(kind, field, value)
    attribute = target.attrs.add(name=name, type=value.kind)
    if isinstance(value.value, list):
        getattr(attribute, value.field).extend(value.value)
    else:
        setattr(attribute, value.field, value.value)


def _add_ops(program, index, ops):
    for each in ops:
        added = program.blocks[index].ops.add(type=each.type)
        for slots, given in ((added.inputs, each.inputs), (added.outputs, each.outputs)):
            for slot, names in given.items():
                slots.add(parameter=slot, arguments=filter(None, names))
                for name in filter(None, names):
                    if all(variable.name != name for variable in program.blocks[0].vars):
                        _declare(program.blocks[0], name)
        for name, value in each.attributes.items():
            if name == "sub_block":
                inner = program.blocks.add(idx=len(program.blocks), parent_idx=index).idx
                _add_ops(program, inner, value)
                value = Typed("BLOCK", "block_idx", inner)
            _set_attribute(added, name, value)


def program_of(ops, inputs, weights=None, declared=None):
    """The first size of each input is dynamic. The variables named `out...` are fetched.

    All other variables are declared as a float32 of no axes, but for those in `declared`.
    """
    program = proto.ProgramDesc()
    block = program.blocks.add(idx=0, parent_idx=-1)
    block.vars.add(name="feed", persistable=True).type.type = 9
    block.vars.add(name="fetch", persistable=True).type.type = 10
    types = {name: (x.dtype, [-1, *x.shape[1:]][: x.ndim]) for name, x in inputs.items()}
    types |= {name: (x.dtype, x.shape) for name, x in (weights or {}).items()}
    for name, (dtype, dims) in (types | (declared or {})).items():
        _declare(block, name, dtype, dims, persistable=name in (weights or {}))
    feeds = [op(f"feed X=feed -> Out={name}", col=col) for col, name in enumerate(inputs)]
    _add_ops(program, 0, [*reversed(feeds), *ops])
    outputs = sorted(each.name for each in block.vars if each.name.startswith("out"))
    fetches = [op(f"fetch X={name} -> Out=fetch", col=col) for col, name in enumerate(outputs)]
    _add_ops(program, 0, fetches)
    return program


def weight_bytes(weights):
    write_pdiparams(file := io.BytesIO(), weights)
    return file.getvalue()


def write(folder, ops, inputs, weights=None, declared=None):
    file = Path(folder) / "inference.pdmodel"
    file.write_bytes(program_of(ops, inputs, weights, declared).SerializeToString())
    if weights:
        file.with_suffix(".pdiparams").write_bytes(weight_bytes(weights))
    return file


def predictor(file):
    """A function that runs a `.pdmodel` or a `.json` in Paddle."""
    weights = file.with_suffix(".pdiparams")
    config = paddle.inference.Config(str(file), str(weights) if weights.exists() else "")
    config.disable_glog_info()
    config.disable_onednn()
    config.switch_ir_optim(False)
    created = paddle.inference.create_predictor(config)

    def run(inputs):
        for name in created.get_input_names():
            created.get_input_handle(name).copy_from_cpu(inputs[name])
        created.run()
        return [created.get_output_handle(x).copy_to_cpu() for x in created.get_output_names()]

    return run

"""Put any op into a program of Paddle's, even one that Paddle's Python API cannot make."""

import tempfile

import paddle
from paddle.base.libpaddle import pir

import paddle_mlir
from paddle_mlir import ops, pd_op


def spliced(function, *inputs):
    """Apply a function of `paddle_mlir.pd_op` to Paddle's values.

    The function's ops are saved as a program, which Paddle reads and copies into the current one.
    """
    with paddle_mlir.build() as program:
        dtypes = [str(x.dtype).rpartition(".")[2].lower() for x in inputs]
        feeds = [pd_op.data(str(n), x.shape, dtypes[n]) for n, x in enumerate(inputs)]
        results = function(*feeds)
        is_several = isinstance(results, list | tuple)
        for each in results if is_several else [results]:
            pd_op.fetch(each)
    source = paddle.static.Program()
    with tempfile.TemporaryDirectory() as folder:
        paddle_mlir.save(program, folder)
        paddle.base.core.deserialize_pir_program(f"{folder}/inference.json", source)
    copies, outputs = pir.IrMapping(), []
    for op in source.global_block().ops:
        if op.name() == "pd_op.data":
            copies.add(op.result(0), inputs[int(op.attrs()["name"])])
        elif op.name() == "pd_op.fetch":
            outputs.append(copies.look_up(op.operand_source(0)))
        else:
            op.clone(copies, pir.CloneOptions(False, True, False))
    return outputs if is_several else outputs[0]


def raw(name, *operands, **attributes):
    """One op. The operands that are not tensors are passed as they are."""
    tensors = [x for x in operands if isinstance(x, pir.Value)]

    def function(*feeds):
        rest = iter(feeds)
        given = [next(rest) if isinstance(x, pir.Value) else x for x in operands]
        names = [slot.name for slot in ops.signatures()[f"pd_op.{name}"].operands]
        return getattr(pd_op, name)(**dict(zip(names, given, strict=False)), **attributes)

    return spliced(function, *tensors)

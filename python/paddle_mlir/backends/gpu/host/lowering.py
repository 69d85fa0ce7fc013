"""Turn the host's ops of the GPU dialect into calls of `native/support/device.py`."""

from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir
from mlir.dialects import arith, builtin, gpu, llvm, memref

from paddle_mlir.backends.gpu.host import ops
from paddle_mlir.codegen.emitter import i64
from paddle_mlir.native import abi
from paddle_mlir.native.language import Function
from paddle_mlir.native.support import device
from paddle_mlir.native.types import signature
from paddle_mlir.native.writer import Instance, ModuleWriter

_ENTRY_POINTS = device.allocate, device.copy, device.launch, device.push, device.wait
# By whether the target and the source are on the GPU.
_DIRECTIONS = {(True, False): abi.UPLOAD, (False, True): abi.DOWNLOAD, (True, True): abi.COPY}


def declare_entry_points(module: ModuleWriter) -> None:
    for function in _ENTRY_POINTS:
        assert isinstance(function, Function)
        module.declare(Instance(function).symbol, signature(function))


def lower_gpu_ops(module: ir.Module, symbols: Sequence[str]) -> None:
    """A launch names its kernel by its position in `symbols`."""
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    with module.context, ir.Location.unknown():
        for op in list(module.body):
            if isinstance(op, gpu.BinaryOp):
                op.erase()
            elif isinstance(op, llvm.LLVMFuncOp) and (found := _gpu_ops(op.operation)):
                lowering = _Lowering(op.body.blocks[0].arguments[0], numbers)
                for each in found:
                    with ir.InsertionPoint(each):
                        lowering.replace(each.opview)
                    each.erase()
        del module.operation.attributes["gpu.container_module"]


def _gpu_ops(function: ir.Operation) -> list[ir.Operation]:
    found = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if op.name.startswith("gpu."):
            found.append(op)
        return ir.WalkResult.ADVANCE

    function.walk(visit)
    return found


class _Lowering:
    def __init__(self, run: ir.Value, kernel_numbers: dict[str, int]) -> None:
        self._run, self._kernel_numbers = run, kernel_numbers

    def replace(self, op: ir.OpView) -> None:
        if isinstance(op, gpu.AllocOp):
            size = _word(op.dynamicSizes[0])
            address = self._call(device.allocate, op.attributes[ops.REGION].value, size, type=i64())
            type = ir.Type.parse(ops.descriptor_type(ops.DEVICE))
            descriptor = _call(ops.descriptor_function(ops.DEVICE), [address, size], type)
            cast = builtin.unrealized_conversion_cast([op.memref.type], [descriptor])
            op.memref.replace_all_uses_with(cast)
        elif isinstance(op, gpu.MemcpyOp):
            to_gpu, from_gpu = (each.type.memory_space is not None for each in (op.dst, op.src))
            ends = map(memref.extract_aligned_pointer_as_index, (op.dst, op.src))
            size = memref.dim(op.src, arith.constant(ir.IndexType.get(), 0))
            self._call(device.copy, _DIRECTIONS[to_gpu, from_gpu], *ends, size)
        elif op.operation.name == "gpu.launch_func":
            kernel, arguments = self._kernel_numbers[op.kernel.value[0]], list(op.kernelOperands)
            geometry = op.gridSizeX, op.blockSizeX, op.dynamicSharedMemorySize
            self._call(device.launch, kernel, *geometry, len(arguments))
            for each in arguments:
                self._call(device.push, each)
        else:
            assert isinstance(op, gpu.WaitOp), op
            self._call(device.wait)

    def _call(
        self, function: Callable[..., Any], *words: ir.Value | int, type: ir.Type | None = None
    ) -> ir.Value:
        assert isinstance(function, Function)
        return _call(Instance(function).symbol, [self._run, *map(_word, words)], type)


def _call(symbol: str, operands: list[ir.Value], type: ir.Type | None) -> ir.Value:
    op = llvm.CallOp(type, operands, [], [], callee=ir.FlatSymbolRefAttr.get(symbol))
    return op.result if type else None


def _word(value: ir.Value | int) -> ir.Value:
    if isinstance(value, int):
        return arith.constant(i64(), value)
    if isinstance(value.type, ir.IndexType):
        return arith.index_cast(i64(), value)
    if not isinstance(value.type, ir.IntegerType):
        return llvm.ptrtoint(i64(), value)
    return value if value.type.width == 64 else arith.extui(i64(), value)

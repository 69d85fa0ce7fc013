"""Turn MLIR in upstream dialects into machine code."""

import ctypes

from mlir import ir
from mlir.dialects import llvm
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

from paddle_mlir.codegen.emitter import pointer_type

_TO_LLVM = (
    "builtin.module(convert-scf-to-cf, convert-math-to-llvm, convert-math-to-libm, "
    "convert-vector-to-llvm, arith-expand, convert-to-llvm, reconcile-unrealized-casts)"
)


class NativeCode:
    """A compiled module. Its functions can be called for as long as this object lives."""

    def __init__(self, module: ir.Module, *exported: str) -> None:
        PassManager.parse(_TO_LLVM, module.context).run(module.operation)
        for name in exported:
            _add_address_getter(module, name)
        self._engine = ExecutionEngine(module, opt_level=2, enable_object_dump=False)
        self.addresses = {name: self._address(name) for name in exported}

    def _address(self, name: str) -> int:
        address = ctypes.c_uint64()
        getter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(
            self._engine.raw_lookup(f"address_of_{name}")
        )
        getter(ctypes.byref(ctypes.pointer(address)))
        return address.value


def _add_address_getter(module: ir.Module, name: str) -> None:
    """The engine only hands out wrappers that take their arguments packed in an array."""
    with ir.Location.unknown(module.context), ir.InsertionPoint(module.body):
        # Otherwise LLVM would compile it twice: as itself, and inside its wrapper.
        ir.SymbolTable(module.operation)[name].attributes["no_inline"] = ir.UnitAttr.get()
        type = ir.TypeAttr.get(ir.Type.parse("!llvm.func<ptr ()>"))
        with ir.InsertionPoint(llvm.LLVMFuncOp(f"address_of_{name}", type).body.blocks.append()):
            llvm.return_(arg=llvm.mlir_addressof(pointer_type(), name))

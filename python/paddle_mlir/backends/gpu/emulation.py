"""Make a `gpu.func` a function for this CPU, whose GPU ops call the services of `fibres.py`."""

import itertools
from collections.abc import Callable
from functools import partial

from mlir import ir
from mlir.dialects import arith, func, llvm

from paddle_mlir.backends.cpu.objects import emit
from paddle_mlir.backends.gpu.accesses import accesses
from paddle_mlir.backends.gpu.fibres import SERVICES, call_address
from paddle_mlir.backends.gpu.kernels import KernelModule
from paddle_mlir.backends.gpu.threads import i32
from paddle_mlir.codegen.emitter import advance, i64, pointer_type
from paddle_mlir.ir.program import walk
from paddle_mlir.target import host_cpu

_PLAIN = {
    "gpu.thread_id": "thread_id",
    "gpu.block_id": "block_id",
    "gpu.barrier": "barrier",
    "llvm.mlir.addressof": "shared_memory",
    "nvvm.cp.async.commit.group": "commit_copies",
}


def to_emulated(source: KernelModule) -> bytes:
    """Object code for a function that takes the addresses of the arguments and of the services.

    The source's extents follow the arguments, and each access to memory is checked against them.
    """
    with source.module.context, ir.Location.unknown():
        module, body = ir.Module.create(), source.function.regions[0].blocks[0]
        with ir.InsertionPoint(module.body):
            name = source.function.attributes["sym_name"].value
            entry = func.FuncOp(name, ([pointer_type()] * 2, [i64()])).add_entry_block()
        table, services = entry.arguments
        call, numbers = partial(_call, services), itertools.count()

        def next_word(type: ir.Type) -> ir.Value:
            return llvm.load(type, advance(table, next(numbers), i64()))

        with ir.InsertionPoint(entry):
            arguments = [next_word(each.type) for each in body.arguments]
            extents = {each: next_word(i64()) for each in arguments if each.type == pointer_type()}
            starts = {each: arith.subi(_to_word(each), next_word(i64())) for each in extents}
            (shared_bytes,) = call("shared_bytes", [], [i64()])
            end = func.ReturnOp([arith.constant(i64(), 0)])
        for old, new in zip(body.arguments, arguments, strict=True):
            old.replace_all_uses_with(new)
        ops = list(walk(body))
        for op in list(body.operations)[:-1]:
            op.move_before(end)
        for op in ops:
            for access in accesses(op):
                with ir.InsertionPoint(op):
                    base = access.base
                    span = starts.get(base, base), extents.get(base, shared_bytes)
                    call("check_access", [*access, *span], [])
        for op in list(walk(entry)):
            if op.name in _PLAIN or op.name.startswith(("gpu.", "nvvm.")):
                with ir.InsertionPoint(op):
                    for old, new in zip(op.results, _emulated(op, call), strict=True):
                        old.replace_all_uses_with(new)
                op.erase()
    return emit(module, host_cpu())


def _call(
    services: ir.Value, name: str, arguments: list[ir.Value | int], types: list[ir.Type]
) -> list[ir.Value]:
    address = llvm.load(i64(), advance(services, SERVICES.index(name), i64()))
    word = call_address(address, list(map(_to_word, arguments)))
    return [_from_word(word, type) for type in types]


def _emulated(op: ir.Operation, call: Callable[..., list[ir.Value]]) -> list[ir.Value]:
    operands, results = list(op.operands), [each.type for each in op.results]
    match op.name:
        case "gpu.shuffle":
            mode = str(op.attributes["mode"]).split()[-1].rstrip(">")
            return [
                *call(f"shuffle_{mode}", operands[:2], results[:1]),
                arith.constant(results[1], 1),
            ]
        case "nvvm.cp.async.shared.global":
            size = op.attributes["size"].value
            return call("start_copy", [*operands[:2], size, *(operands[2:] or [size])], [])
        case "nvvm.cp.async.wait.group":
            return call("await_copies", [op.attributes["n"].value], [])
        case "nvvm.mma.sync":
            call("post_fragments", operands[:6], [])
            totals = llvm.mlir_undef(results[0])
            for number, old in enumerate(operands[6:]):
                (new,) = call("multiply_fragments", [number, old], [old.type])
                totals = llvm.insertvalue(totals, new, [number])
            return [totals]
        case "nvvm.prefetch":
            return []
        case "nvvm.memory.barrier" | "nvvm.griddepcontrol":
            return []  # Blocks and kernels run one after another.
    assert op.name in _PLAIN, f"the emulator does not know {op.name}"
    return call(_PLAIN[op.name], [], results)


def _to_word(value: ir.Value | int) -> ir.Value:
    if isinstance(value, int):
        return arith.constant(i64(), value)
    if str(value.type).startswith("!llvm.ptr"):
        return llvm.ptrtoint(i64(), value)
    return value if value.type == i64() else arith.extui(i64(), arith.bitcast(i32(), value))


def _from_word(word: ir.Value, type: ir.Type) -> ir.Value:
    if str(type).startswith("!llvm.ptr"):
        return llvm.inttoptr(type, word)
    if isinstance(type, ir.IndexType):
        return arith.index_cast(type, word)
    return word if type == i64() else arith.bitcast(type, arith.trunci(i32(), word))

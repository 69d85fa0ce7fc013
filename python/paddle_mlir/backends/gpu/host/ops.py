"""Write the host's ops of the GPU dialect. Their memrefs are spans of bytes."""

from collections.abc import Sequence

from paddle_mlir.backends.cpu.host.sizes import Size
from paddle_mlir.backends.gpu.code import Variant
from paddle_mlir.native.types import ADDRESS, I32, I64, Type
from paddle_mlir.native.writer import FunctionWriter, ModuleWriter, Operand

HOST, DEVICE = 0, 1
"""The memory spaces."""
REGION = "pd_kernel.region"
"""The attribute of `gpu.alloc` that says whose memory it replaces. The runtime frees the last."""

_INDEX = Type("index", 8)


def descriptor_function(space: int) -> str:
    """It makes a memref's descriptor of an address and a size."""
    return f"memref.of_{'device' if space else 'host'}"


def descriptor_type(space: int) -> str:
    pointer = _pointer_type(space)
    return f"!llvm.struct<({pointer}, {pointer}, i64, array<1 x i64>, array<1 x i64>)>"


def _pointer_type(space: int) -> str:
    return f"!llvm.ptr<{space}>" if space else "!llvm.ptr"


def _memref_type(space: int) -> Type:
    return Type(f"memref<?xi8, {space}>" if space else "memref<?xi8>", 0)


def define_descriptor_functions(module: ModuleWriter) -> None:
    for space in (HOST, DEVICE):
        symbol, type = descriptor_function(space), descriptor_type(space)
        module.define(
            symbol,
            f"""llvm.func internal @{symbol}(%address: i64, %size: i64) -> {type} {{
              %data = llvm.inttoptr %address : i64 to {_pointer_type(space)}
              %one = llvm.mlir.constant(1 : i64) : i64
              %0 = llvm.mlir.zero : {type}
              %1 = llvm.insertvalue %data, %0[0] : {type}
              %2 = llvm.insertvalue %data, %1[1] : {type}
              %3 = llvm.insertvalue %size, %2[3, 0] : {type}
              %4 = llvm.insertvalue %one, %3[4, 0] : {type}
              llvm.return %4 : {type}
            }}""",
        )


def span(out: FunctionWriter, space: int, address: Operand, size: Size) -> Operand:
    words = ", ".join(out.convert(each, I64).name for each in (address, size))
    type, memref = descriptor_type(space), _memref_type(space)
    call = f"llvm.call @{descriptor_function(space)}({words}) : (i64, i64) -> {type}"
    descriptor = out.emit(call, Type(type, 0))
    cast = f"builtin.unrealized_conversion_cast {descriptor.name} : {type} to {memref.mlir}"
    return out.emit(cast, memref)


def alloc(out: FunctionWriter, region: int, size: Size) -> Operand:
    count = out.emit(f"arith.index_cast {out.convert(size, I64).name} : i64 to index", _INDEX)
    type = _memref_type(DEVICE)
    return out.emit(f"gpu.alloc ({count.name}) {{{REGION} = {region}}} : {type.mlir}", type)


def start_of(out: FunctionWriter, memref: Operand) -> Operand:
    op = f"memref.extract_aligned_pointer_as_index {memref.name} : {memref.type.mlir} -> index"
    word = out.emit(f"arith.index_cast {out.emit(op, _INDEX).name} : index to i64", I64)
    return out.convert(word, ADDRESS)


def memcpy(out: FunctionWriter, target: Operand, source: Operand) -> None:
    types = f"{target.type.mlir}, {source.type.mlir}"
    out.lines.append(f"gpu.memcpy {target.name}, {source.name} : {types}")


def wait(out: FunctionWriter) -> None:
    out.lines.append("gpu.wait")


def launch(out: FunctionWriter, variant: Variant, blocks: Size, given: Sequence[Operand]) -> None:
    symbol, geometry = variant.symbol, variant.geometry
    grid, block, one = (out.convert(each, I64).name for each in (blocks, geometry.threads, 1))
    shared = out.convert(geometry.shared_bytes, I32).name
    arguments = ", ".join(f"{each.name} : {each.type.mlir}" for each in given)
    out.lines.append(
        f"gpu.launch_func @{symbol}::@{symbol} blocks in ({grid}, {one}, {one}) "
        f"threads in ({block}, {one}, {one}) : i64 dynamic_shared_memory_size {shared} "
        f"args({arguments})"
    )

"""Emit the instructions that add several products of narrow integers to each lane of a sum."""

from mlir import ir
from mlir.dialects import arith, llvm, vector

from paddle_mlir.codegen.arithmetic import like, width_of
from paddle_mlir.core.dtypes import DType
from paddle_mlir.target.micro_kernels import MicroKernel

# LLVM's names, by the number of 32-bit lanes.
_INTRINSICS = {
    "pmaddwd": {4: "x86.sse2.pmadd.wd", 8: "x86.avx2.pmadd.wd", 16: "x86.avx512.pmaddw.d.512"},
    "pmaddubsw": {
        4: "x86.ssse3.pmadd.ub.sw.128",
        8: "x86.avx2.pmadd.ub.sw",
        16: "x86.avx512.pmaddubs.w.512",
    },
    "vpdpbusd": {lanes: f"x86.avx512.vpdpbusd.{32 * lanes}" for lanes in (4, 8, 16)},
    "vpdpwssd": {lanes: f"x86.avx512.vpdpwssd.{32 * lanes}" for lanes in (4, 8, 16)},
    "sdot": {4: "aarch64.neon.sdot"},
}


def add_dot_products(
    kernel: MicroKernel, left_dtype: DType, left: ir.Value, right: ir.Value, sums: ir.Value
) -> ir.Value:
    """All three are vectors of int32. Those of `left` and `right` are packed words."""
    name, lanes = kernel.instruction, width_of(sums) or 1
    if lanes not in _INTRINSICS.get(name, ()):
        return _widened(left_dtype, left, right, sums)
    factors = [_split(each, kernel.depth) for each in (left, right)]
    if name == "pmaddubsw":
        # It gives sums of pairs as int16, and multiplying by one adds those up in pairs again.
        pairs = _call(name, _parts_of(sums, 2), lanes, factors)
        return arith.addi(sums, _call("pmaddwd", sums.type, lanes, [pairs, like(pairs, 1)]))
    if name == "pmaddwd":
        return arith.addi(sums, _call(name, sums.type, lanes, factors))
    return _call(name, sums.type, lanes, [sums, *factors])


def _call(name: str, result: ir.Type, lanes: int, operands: list[ir.Value]) -> ir.Value:
    intrinsic = f"llvm.{_INTRINSICS[name][lanes]}"
    return llvm.CallIntrinsicOp(result, intrinsic, operands, [], []).results[0]


def _parts_of(words: ir.Value, count: int) -> ir.Type:
    return ir.VectorType.get(
        [words.type.shape[0] * count], ir.IntegerType.get_signless(32 // count)
    )


def _split(words: ir.Value, count: int) -> ir.Value:
    return vector.bitcast(_parts_of(words, count), words)


def _widened(left_dtype: DType, left: ir.Value, right: ir.Value, sums: ir.Value) -> ir.Value:
    """For any processor and any width: shift each factor out of its word."""
    bits = 8 * left_dtype.itemsize

    def factor(words: ir.Value, start: int, is_signed: bool) -> ir.Value:
        highest = arith.shli(words, like(words, 32 - bits - start))
        return (arith.shrsi if is_signed else arith.shrui)(highest, like(words, 32 - bits))

    for start in range(0, 32, bits):
        product = arith.muli(
            factor(left, start, left_dtype.kind == "i"), factor(right, start, True)
        )
        sums = arith.addi(sums, product)
    return sums

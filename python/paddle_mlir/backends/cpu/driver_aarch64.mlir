// The parts of driver.mlir that are particular to AArch64.

// `yield` does nothing on a core with one thread. `isb` waits for about as long as x86's `pause`.
func.func private @relax() {
  %full_system = arith.constant 15 : i32
  llvm.call_intrinsic "llvm.aarch64.isb"(%full_system) : (i32) -> ()
  return
}

func.func private @set_float_mode(%mode: i64) {
  llvm.call_intrinsic "llvm.aarch64.set.fpcr"(%mode) : (i64) -> ()
  return
}

// Set FZ in FPCR, round to nearest, and trap no exception. Return the old mode.
func.func private @flush_subnormals() -> i64 {
  %flushing = arith.constant 0x1000000 : i64
  %old = llvm.call_intrinsic "llvm.aarch64.get.fpcr"() : () -> i64
  call @set_float_mode(%flushing) : (i64) -> ()
  return %old : i64
}

// The parts of driver.mlir that are particular to x86-64.

func.func private @relax() {
  llvm.call_intrinsic "llvm.x86.sse2.pause"() : () -> ()
  return
}

func.func private @set_float_mode(%mode: i64) {
  %c1 = arith.constant 1 : i64
  %slot = llvm.alloca %c1 x i32 : (i64) -> !llvm.ptr
  %mxcsr = arith.trunci %mode : i64 to i32
  llvm.store %mxcsr, %slot : i32, !llvm.ptr
  llvm.call_intrinsic "llvm.x86.sse.ldmxcsr"(%slot) : (!llvm.ptr) -> ()
  return
}

// Set FTZ and DAZ in MXCSR, round to nearest, and mask all exceptions. Return the old mode.
func.func private @flush_subnormals() -> i64 {
  %c1 = arith.constant 1 : i64
  %flushing = arith.constant 0x9FC0 : i64
  %slot = llvm.alloca %c1 x i32 : (i64) -> !llvm.ptr
  llvm.call_intrinsic "llvm.x86.sse.stmxcsr"(%slot) : (!llvm.ptr) -> ()
  %mxcsr = llvm.load %slot : !llvm.ptr -> i32
  %old = arith.extui %mxcsr : i32 to i64
  call @set_float_mode(%flushing) : (i64) -> ()
  return %old : i64
}

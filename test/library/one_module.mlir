// RUN: pd-opt %s --pd-cpu-pipeline -o %t.fused.mlir
// RUN: pd-opt %t.fused.mlir --pd-kernels-to-cpu -o %t.vector.mlir
// RUN: FileCheck %s --check-prefix=VECTOR < %t.vector.mlir

// Stock mlir-opt knows none of our dialects, so it takes only a module that is free of them.
// RUN: mlir-opt %t.vector.mlir -o /dev/null

// RUN: pd-opt %t.fused.mlir --pd-kernels-to-cpu=stage=llvm -o %t.llvm.mlir
// RUN: FileCheck %s --check-prefix=LLVM --implicit-check-not=scf. --implicit-check-not=arith. < %t.llvm.mlir
// RUN: python -c "import numpy; numpy.savez('%t.npz', x=numpy.float32([3, -1, 0, 2]))"
// RUN: python -X importtime %S/../../examples/engine/run.py %t.llvm.mlir %t.npz 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OUTPUT --implicit-check-not=paddle_mlir

// RUN: not pd-opt %s --pd-kernels-to-cpu 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: not pd-opt %t.fused.mlir --pd-kernels-to-cpu=stage=asm 2>&1 | FileCheck %s --check-prefix=STAGE

// VECTOR-LABEL: llvm.func internal @model.main(
// VECTOR:         llvm.call @interface.take_input(
// VECTOR:         llvm.call @arena.reserve(
// VECTOR:         llvm.call @steps.launch(
// VECTOR:         llvm.call @steps.read_size(
// VECTOR:         llvm.call @steps.launch(
// VECTOR:         llvm.call @interface.give_output(
// VECTOR:       llvm.func @pd_run(
// VECTOR:       llvm.func internal @kernel.
// VECTOR:         scf.for

// LLVM: llvm.func @pd_create(%{{.*}}: i32, %{{.*}}: !llvm.ptr) -> i32
// LLVM: llvm.func @pd_run(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr) -> i32
// LLVM: llvm.func @pd_destroy(
// LLVM: llvm.func @pd_describe() -> !llvm.ptr
// LLVM: llvm.func @pd_last_error() -> !llvm.ptr

// OUTPUT:      where: int64[2, 1]
// OUTPUT-NEXT: {{\[\[}}0]
// OUTPUT-NEXT:  [3]]

// EARLY: error: the program has ops outside fused kernels; run pd-cpu-pipeline first
// STAGE: error: pd-kernels-to-cpu: the stage must be vector or llvm, not 'asm'

func.func @main() {
  %x = "pd_op.data"() {dtype = #pd_op.dtype<"float32">, name = "x", place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[-1]>} : () -> tensor<?xf32>
  %positive = "pd_op.relu"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %where = "pd_op.nonzero"(%positive) : (tensor<?xf32>) -> tensor<?x1xi64>
  %0 = "pd_op.fetch"(%where) {col = 0 : i32, name = "where"} : (tensor<?x1xi64>) -> tensor<?x1xi64>
  return
}

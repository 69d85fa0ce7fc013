// RUN: split-file --leading-lines %s %t
// RUN: not pd-opt %t/unknown_op.mlir 2>&1 | FileCheck %t/unknown_op.mlir
// RUN: not pd-opt %t/missing_attribute.mlir 2>&1 | FileCheck %t/missing_attribute.mlir
// RUN: not pd-opt %t/attribute_kind.mlir 2>&1 | FileCheck %t/attribute_kind.mlir
// RUN: not pd-opt %t/missing_key.mlir 2>&1 | FileCheck %t/missing_key.mlir
// RUN: not pd-opt %t/operand_count.mlir 2>&1 | FileCheck %t/operand_count.mlir
// RUN: not pd-opt %t/shape_rule.mlir 2>&1 | FileCheck %t/shape_rule.mlir

//--- unknown_op.mlir
func.func @f(%x: tensor<2xf32>) {
  // CHECK: unknown_op.mlir:[[@LINE+1]]:{{.*}}pd_op.rulu
  %y = "pd_op.rulu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

//--- missing_attribute.mlir
func.func @f(%x: tensor<2xf32>) {
  // CHECK: missing_attribute.mlir:[[@LINE+1]]:{{.*}}attribute "axis" is expected
  %y = "pd_op.softmax"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

//--- attribute_kind.mlir
func.func @f(%x: tensor<2xf32>) {
  // CHECK: attribute_kind.mlir:[[@LINE+1]]:8: pd_op.softmax: attribute 'axis' must be i32, not 0.5
  %y = "pd_op.softmax"(%x) {axis = 0.5} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

//--- missing_key.mlir
func.func @f() {
  // CHECK: attribute "kernel_key" is expected
  "pd_kernel.phi_kernel"() {op_name = "pd_op.relu", kernel_name = "relu",
    operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>,
    resultSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>} : () -> ()
  return
}

//--- operand_count.mlir
func.func @f() {
  // CHECK: pd_op.relu: it takes 1 operands and gives 1 results
  "pd_kernel.phi_kernel"() {op_name = "pd_op.relu", kernel_name = "relu",
    kernel_key = #pd_kernel.key<"CPU", "NCHW", f32>,
    operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>,
    resultSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>} : () -> ()
  return
}

//--- shape_rule.mlir
func.func @f(%x: tensor<2x3xf32>) {
  // CHECK: prim.reduce: its result is float32[2, 1], not float32[2]
  %y = "prim.reduce"(%x) {combiner = "add", axes = [1]} : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// RUN: pd-opt %s --load-pass-plugin %S/fold_transposes.py --fold-transposes \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @chain(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3x4xf32>
// CHECK-NEXT:    %[[Y:.+]] = "pd_op.transpose"(%[[X]]) {perm = array<i32: 1, 0, 2>}
// CHECK-SAME:      loc("/head/")
// CHECK-NEXT:    return %[[Y]]
func.func @chain(%x: tensor<2x3x4xf32>) -> tensor<3x2x4xf32> {
  %a = "pd_op.transpose"(%x) {perm = [1, 2, 0]} : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  %b = "pd_op.transpose"(%a) {perm = [0, 2, 1]} : (tensor<3x4x2xf32>) -> tensor<3x2x4xf32> loc("/head/")
  return %b : tensor<3x2x4xf32>
}

// -----

func.func @repeated_axis(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %a = "pd_op.transpose"(%x) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  // expected-error @below {{perm [0, 0] does not suit}}
  %b = "pd_op.transpose"(%a) {perm = [0, 0]} : (tensor<3x2xf32>) -> tensor<2x2xf32>
  return %b : tensor<2x2xf32>
}

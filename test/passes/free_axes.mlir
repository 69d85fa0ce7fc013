// RUN: pd-opt %s --free-axes 1 | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK-SAME:    tensor<2x?xf32>) -> tensor<?x2xf32>
// CHECK:         "pd_op.relu"({{.*}} -> tensor<2x?xf32>
// CHECK:         "pd_op.transpose"({{.*}} -> tensor<?x2xf32>
func.func @main(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %a = "pd_op.relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %b = "pd_op.transpose"(%a) {perm = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %b : tensor<3x2xf32>
}

// RUN: not pd-opt %s --free-axes 2 2>&1 | FileCheck %s --check-prefix=AXIS
// AXIS: input 'arg0' is tensor<2x3xf32>, which has no axis 2 to free

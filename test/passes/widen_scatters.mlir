// RUN: pd-opt %s --pd-widen-scatters | FileCheck %s

// CHECK-LABEL: func.func @many_updates(
// CHECK:         %[[SUMS:.+]] = "prim.scatter"{{.*}} -> tensor<4x8xf64>
// CHECK-NEXT:    %[[Y:.+]] = "prim.convert"(%[[SUMS]]) : (tensor<4x8xf64>) -> tensor<4x8xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @many_updates(%x: tensor<4x8xf32>, %ids: tensor<1000xi64>, %rows: tensor<1000x8xf32>) -> tensor<4x8xf32> {
  %y = "prim.scatter"(%x, %ids, %rows) {combiner = "add", axis = 0} : (tensor<4x8xf32>, tensor<1000xi64>, tensor<1000x8xf32>) -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @few_updates(
// CHECK-NOT:     f64
func.func @few_updates(%x: tensor<4x8xf32>, %ids: tensor<100xi64>, %rows: tensor<100x8xf32>) -> tensor<4x8xf32> {
  %y = "prim.scatter"(%x, %ids, %rows) {combiner = "add", axis = 0} : (tensor<4x8xf32>, tensor<100xi64>, tensor<100x8xf32>) -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

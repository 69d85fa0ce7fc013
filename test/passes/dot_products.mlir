// RUN: pd-opt %s --pd-dot-products | FileCheck %s

// CHECK-LABEL: func.func @one_column(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<9x32xf32>, %[[V:[^:]+]]: tensor<32x1xf32>
// CHECK-NEXT:    %[[ROWS:.+]] = "prim.reindex"(%[[V]]) {indices = ["i1", 0]}
// CHECK-NEXT:    %[[TERMS:.+]] = "prim.multiply"(%[[X]], %[[ROWS]])
// CHECK-NEXT:    "prim.reduce"(%[[TERMS]]) {axes = [1], combiner = "add"}
func.func @one_column(%x: tensor<9x32xf32>, %v: tensor<32x1xf32>) -> tensor<9x1xf32> {
  %y = "prim.contract"(%x, %v) : (tensor<9x32xf32>, tensor<32x1xf32>) -> tensor<9x1xf32>
  return %y : tensor<9x1xf32>
}

// CHECK-LABEL: func.func @shallow(
// CHECK-NEXT:    "prim.contract"
func.func @shallow(%x: tensor<9x3xf32>, %v: tensor<3x1xf32>) -> tensor<9x1xf32> {
  %y = "prim.contract"(%x, %v) : (tensor<9x3xf32>, tensor<3x1xf32>) -> tensor<9x1xf32>
  return %y : tensor<9x1xf32>
}

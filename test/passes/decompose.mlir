// RUN: pd-opt %s --pd-op-to-kernel --pd-decompose | FileCheck %s

#i64 = #pd_op.dtype<"int64">
#cpu = #pd_op.place<"cpu">

// CHECK-LABEL: func.func @softmax(
// CHECK-SAME:    %[[X:[^:]+]]: !pd_kernel.dense<"cpu", tensor<?x5xf32, ["s0"]>>
// CHECK-NEXT:    "prim.reduce"(%[[X]]) {axes = [1], combiner = "maximum"}
// CHECK:         %[[EXP:.+]] = "prim.exp"
// CHECK-NEXT:    "prim.reduce"(%[[EXP]]) {axes = [1], combiner = "add"}
func.func @softmax(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %y = "pd_op.softmax"(%x) {axis = -1} : (tensor<?x5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}

// CHECK-LABEL: func.func @shape_arithmetic_folds(
// CHECK-NEXT:    "prim.reshape"{{.*}} -> tensor<?x?xf32, ["s1", "s0"]>
// CHECK-NEXT:    return
func.func @shape_arithmetic_folds(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %t = "pd_op.transpose"(%x) {perm = [1, 0]} : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %shape = "pd_op.shape64"(%t) : (tensor<?x?xf32>) -> tensor<2xi64>
  %y = "pd_op.reshape"(%x, %shape) : (tensor<?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @what_is_not_proved_is_guarded(
// CHECK-NEXT:    "prim.require"() {condition = "s0 == 3", message = "cannot multiply float32[2, {s0}] by float32[3, 4]"}
// CHECK-NEXT:    "prim.contract"
func.func @what_is_not_proved_is_guarded(%x: tensor<2x?xf32>, %y: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %z = "pd_op.matmul"(%x, %y) {transpose_x = false, transpose_y = false} : (tensor<2x?xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %z : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @declared_types_are_inferred_again(
// CHECK-SAME:    -> tensor<2xf32>
func.func @declared_types_are_inferred_again(%x: tensor<2xf32>) -> tensor<?xf32> {
  %y = "pd_op.exp"(%x) : (tensor<2xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func.func @later_uses_see_an_in_place_result(
// CHECK-NEXT:    %[[NEW:.+]] = "prim.exp"
// CHECK-NEXT:    "prim.tanh"(%[[NEW]])
func.func @later_uses_see_an_in_place_result(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "pd_op.exp_"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %b = "pd_op.tanh"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %b : tensor<2xf32>
}

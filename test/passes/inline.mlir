// RUN: pd-opt %s --pd-inline --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @nested(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<?xf32>
// CHECK-NEXT:    %[[W:.+]] = "pir.parameter"
// CHECK-NEXT:    %[[A:.+]] = "pd_op.add"(%[[X]], %[[W]]) {{.*}} loc("/first/")
// CHECK-NEXT:    %[[B:.+]] = "pd_op.add"(%[[A]], %[[W]])
// CHECK-NEXT:    return %[[B]], %[[X]]
// CHECK-NOT:   func.func
func.func @nested(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %y:2 = call @twice(%x) : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  return %y#0, %y#1 : tensor<?xf32>, tensor<?xf32>
}
func.func private @twice(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %a = call @shift(%x) : (tensor<?xf32>) -> tensor<?xf32> loc("/first/")
  %b = call @shift(%a) : (tensor<?xf32>) -> tensor<?xf32>
  return %b, %x : tensor<?xf32>, tensor<?xf32>
}
func.func private @shift(%x: tensor<?xf32>) -> tensor<?xf32> {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> tensor<1xf32>
  %y = "pd_op.add"(%x, %w) : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK: // -----
// -----

// CHECK-LABEL: func.func @declared(
// CHECK-NEXT:    call @elsewhere
// CHECK:       func.func private @elsewhere
func.func @declared(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = call @elsewhere(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func private @elsewhere(tensor<2xf32>) -> tensor<2xf32>

// -----

func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{recursion is not supported, and @main calls @other calls @main}}
  %y = call @other(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func private @other(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

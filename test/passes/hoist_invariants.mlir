// RUN: pd-opt %s --pd-hoist-invariants | FileCheck %s

// The gather could fail, and the loop may not run.
// CHECK-LABEL: func.func @loop(
// CHECK:         %[[E:.+]] = "prim.exp"
// CHECK-NEXT:    scf.while
// CHECK:         } do {
// CHECK:           %[[G:.+]] = "prim.gather"(%[[E]]
// CHECK-NEXT:      "prim.add"(%[[G]]
func.func @loop(%go: tensor<i1>, %x: tensor<4xf32>, %ids: tensor<4xi64>) -> tensor<4xf32> {
  %y = scf.while (%c = %go, %a = %x) : (tensor<i1>, tensor<4xf32>) -> tensor<4xf32> {
    %bit = "pir.condition"(%c) : (tensor<i1>) -> i1
    scf.condition(%bit) %a : tensor<4xf32>
  } do {
  ^bb0(%a: tensor<4xf32>):
    %e = "prim.exp"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    %g = "prim.gather"(%e, %ids) {axis = 0} : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32>
    %b = "prim.add"(%g, %a) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    scf.yield %go, %b : tensor<i1>, tensor<4xf32>
  } attributes {sizes = []}
  return %y : tensor<4xf32>
}

// RUN: pd-opt %s --pd-hoist-initializers | FileCheck %s

// The broadcast stays behind: storing it would only add memory traffic.
// CHECK-LABEL: func.func @weights_only(
// CHECK-NEXT:    %[[W:.+]] = "pir.parameter"
// CHECK-NEXT:    %[[FOLDED:.+]] = "pd_kernel.initializer"(%[[W]]) {body = @[[BODY:weight_[0-9]+]]
// CHECK-NEXT:    "prim.reindex"(%[[FOLDED]])
// CHECK-NEXT:    "prim.add"
// CHECK:       func.func private @[[BODY]](
// CHECK-NEXT:    "prim.sqrt"
// CHECK-NEXT:    "prim.exp"
// CHECK-NEXT:    return
func.func @weights_only(%x: tensor<8x3xf32>) -> tensor<8x3xf32> {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> tensor<3xf32>
  %a = "prim.sqrt"(%w) : (tensor<3xf32>) -> tensor<3xf32>
  %b = "prim.exp"(%a) : (tensor<3xf32>) -> tensor<3xf32>
  %c = "prim.reindex"(%b) {indices = ["i1"]} : (tensor<3xf32>) -> tensor<8x3xf32>
  %y = "prim.add"(%x, %c) : (tensor<8x3xf32>, tensor<8x3xf32>) -> tensor<8x3xf32>
  return %y : tensor<8x3xf32>
}

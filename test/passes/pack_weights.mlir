// RUN: pd-opt %s --pd-pack-weights=columns=16 | FileCheck %s

// CHECK-LABEL: func.func @panels(
// CHECK:         "prim.concatenate"{{.*}} -> tensor<9x48xf32>
// CHECK:         %[[PACKED:.+]] = "prim.materialize"{{.*}} -> tensor<3x9x16xf32>
// CHECK-NEXT:    %[[VIEW:.+]] = "prim.reindex"(%[[PACKED]]) {indices = ["i1//16", "i0", "i1%16"]}
// CHECK-NEXT:    "prim.contract"(%{{.+}}, %[[VIEW]])
func.func @panels(%x: tensor<2x9xf32>) -> tensor<2x40xf32> {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> tensor<9x40xf32>
  %y = "prim.contract"(%x, %w) : (tensor<2x9xf32>, tensor<9x40xf32>) -> tensor<2x40xf32>
  return %y : tensor<2x40xf32>
}

// CHECK-LABEL: func.func @an_input_is_not_a_weight(
// CHECK-NEXT:    "prim.contract"
func.func @an_input_is_not_a_weight(%x: tensor<2x9xf32>, %w: tensor<9x40xf32>) -> tensor<2x40xf32> {
  %y = "prim.contract"(%x, %w) : (tensor<2x9xf32>, tensor<9x40xf32>) -> tensor<2x40xf32>
  return %y : tensor<2x40xf32>
}

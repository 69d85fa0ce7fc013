// RUN: pd-opt %s --pd-dce | FileCheck %s

// CHECK-LABEL: func.func @unused_chain(
// CHECK-NEXT:    return
func.func @unused_chain(%x: tensor<2xf32>) {
  %a = "pd_op.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %b = "pd_op.exp"(%a) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// CHECK-LABEL: func.func @effects_and_parameters_stay(
// CHECK-NEXT:    "pd_op.relu_"
// CHECK-NEXT:    "pir.parameter"
// CHECK-NEXT:    "pd_op.send_v2"
func.func @effects_and_parameters_stay(%x: tensor<2xf32>) {
  %a = "pd_op.relu_"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %w = "pir.parameter"() {parameter_name = "w"} : () -> tensor<2xf32>
  "pd_op.send_v2"(%x) {ring_id = 0, peer = 1, use_calc_stream = true, dynamic_shape = false} : (tensor<2xf32>) -> ()
  return
}

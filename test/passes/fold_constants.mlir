// RUN: pd-opt %s --pd-fold-constants | FileCheck %s

#f32 = #pd_op.dtype<"float32">
#cpu = #pd_op.place<"cpu">

// CHECK-LABEL: func.func @chain(
// CHECK-NEXT:    %[[C:.+]] = "pd_op.full"() {{.*}}value = 1.200000e+01
// CHECK-NEXT:    "pd_op.add"(%{{.+}}, %[[C]])
func.func @chain(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "pd_op.full"() {shape = [2], value = 3.0, dtype = #f32, place = #cpu} : () -> tensor<2xf32>
  %b = "pd_op.square"(%a) : (tensor<2xf32>) -> tensor<2xf32>
  %c = "pd_op.add"(%a, %b) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = "pd_op.add"(%x, %c) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @distinct_elements(
// CHECK-NEXT:    "pd_op.assign_value"() {{.*}}values = [1, 9007199254740993]
// CHECK-NEXT:    return
func.func @distinct_elements() -> tensor<2xi64> {
  %a = "pd_op.full_int_array"() {value = [-1, 9007199254740993], dtype = #pd_op.dtype<"int64">, place = #cpu} : () -> tensor<2xi64>
  %b = "pd_op.abs"(%a) : (tensor<2xi64>) -> tensor<2xi64>
  return %b : tensor<2xi64>
}

// CHECK-LABEL: func.func @large_results_stay_out_of_the_ir(
// CHECK:         "pd_op.exp"
func.func @large_results_stay_out_of_the_ir() -> tensor<999xf32> {
  %a = "pd_op.full"() {shape = [999], value = 3.0, dtype = #f32, place = #cpu} : () -> tensor<999xf32>
  %b = "pd_op.exp"(%a) : (tensor<999xf32>) -> tensor<999xf32>
  return %b : tensor<999xf32>
}

// CHECK-LABEL: func.func @overwritten_is_not_constant(
// CHECK:         "pd_op.exp"
func.func @overwritten_is_not_constant(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "pd_op.full"() {shape = [2], value = 3.0, dtype = #f32, place = #cpu} : () -> tensor<2xf32>
  %b = "pd_op.add_"(%a, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %c = "pd_op.exp"(%a) : (tensor<2xf32>) -> tensor<2xf32>
  return %c : tensor<2xf32>
}

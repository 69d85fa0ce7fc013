// RUN: pd-opt %s --pd-winograd="cpu=avx2" | FileCheck %s

// CHECK-LABEL: func.func @large(
// CHECK:         "prim.materialize"
// CHECK:         "prim.winograd"{{.*}}block = [3, 3]{{.*}}outputs = [4, 4]
// CHECK-SAME:      tensor<1x1x6x6x64x64xf32>, tensor<3x3x64x64xf32>) -> tensor<1x56x56x64xf32>
// CHECK-NOT:     prim.conv
func.func @large(%x: tensor<1x56x56x64xf32>) -> tensor<1x56x56x64xf32> {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> tensor<3x3x64x64xf32>
  %y = "prim.conv"(%x, %w) {window = [3, 3], strides = [1, 1], dilations = [1, 1], before = [1, 1], after = [1, 1], groups = 1} : (tensor<1x56x56x64xf32>, tensor<3x3x64x64xf32>) -> tensor<1x56x56x64xf32>
  return %y : tensor<1x56x56x64xf32>
}

// Reading the larger filter would take longer than the products that it saves.
// CHECK-LABEL: func.func @few_pixels(
// CHECK-NOT:     prim.winograd
// CHECK:         "prim.conv"
func.func @few_pixels(%x: tensor<1x2x2x512xf32>) -> tensor<1x2x2x512xf32> {
  %w = "pir.parameter"() {parameter_name = "v"} : () -> tensor<3x3x512x512xf32>
  %y = "prim.conv"(%x, %w) {window = [3, 3], strides = [1, 1], dilations = [1, 1], before = [1, 1], after = [1, 1], groups = 1} : (tensor<1x2x2x512xf32>, tensor<3x3x512x512xf32>) -> tensor<1x2x2x512xf32>
  return %y : tensor<1x2x2x512xf32>
}
